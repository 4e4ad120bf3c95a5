"""A hashed unigram model of phrases, which scores a text by its best segmentation.

Section `offsets` has one uint32 per bucket and a final one: bucket b is the entries from
offsets[b] to offsets[b + 1]. Sections `fingerprints` (uint16) and `costs` (uint8) are parallel.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from ime_ext.core.hashing cimport mix_hash
from ime_ext.core.prefetch cimport prefetch
from ime_ext.core.vocabulary cimport get_named_section

cdef enum:
    MAX_LENGTH = 5  # characters
    UNITS_PER_NAT = 8  # of `costs`

MAX_PHRASE_LENGTH, COST_UNITS_PER_NAT = MAX_LENGTH, UNITS_PER_NAT

cdef float UNLISTED_CHARACTER_COST = 16  # nats; such a character is a segment of its own


cdef inline uint64_t prepend_character(uint64_t suffix_hash, Py_UCS4 character) noexcept nogil:
    return mix_hash((suffix_hash + <uint64_t>character) * 0x9E3779B97F4A7C15ULL)


def hash_phrase(str phrase) -> int:
    """Return the hash whose high 32 bits select the bucket and low 16 are the fingerprint."""
    cdef uint64_t phrase_hash = 0
    cdef Py_UCS4 character
    for character in reversed(phrase):
        phrase_hash = prepend_character(phrase_hash, character)
    return phrase_hash


cdef struct Segmentation:  # the best one of a prefix of the text
    float cost
    int segment_count


@cython.final
cdef class PhraseTable:
    """Immutable, so threads may share it. Raises `ValueError` for inconsistent `sections`."""

    cdef dict sections  # keeps the buffers alive
    cdef const uint32_t* offsets
    cdef const uint16_t* fingerprints
    cdef const uint8_t* costs
    cdef uint32_t bucket_count, entry_count

    def __init__(self, sections, str section_prefix):
        cdef uint32_t offset_count, cost_count
        self.sections = dict(sections)
        self.offsets = <const uint32_t*>get_named_section(
            self.sections, f"{section_prefix}offsets", 4, &offset_count
        )
        self.fingerprints = <const uint16_t*>get_named_section(
            self.sections, f"{section_prefix}fingerprints", 2, &self.entry_count
        )
        self.costs = <const uint8_t*>get_named_section(
            self.sections, f"{section_prefix}costs", 1, &cost_count
        )
        if offset_count < 2:
            raise ValueError(
                f"section '{section_prefix}offsets': expected 2 items or more, got {offset_count}"
            )
        if cost_count != self.entry_count:
            raise ValueError(
                f"section '{section_prefix}costs': expected {self.entry_count} items,"
                f" got {cost_count}"
            )
        self.bucket_count = offset_count - 1

    cdef inline size_t get_bucket(self, uint64_t phrase_hash) noexcept nogil:
        return (phrase_hash >> 32) * self.bucket_count >> 32

    cdef float find_cost(self, uint64_t phrase_hash) noexcept nogil:
        """Return -ln P(phrase), or infinity if it is not listed."""
        cdef size_t bucket = self.get_bucket(phrase_hash), i
        for i in range(self.offsets[bucket], min(self.offsets[bucket + 1], self.entry_count)):
            if self.fingerprints[i] == <uint16_t>phrase_hash:
                return <float>self.costs[i] / <int>UNITS_PER_NAT
        return INFINITY

    cdef void replace_suffix(
        self, str text, size_t start, vector[Py_UCS4]& characters, vector[Segmentation]& best
    ) noexcept:
        """Make `text` the end of `characters` from index `start`.

        `best` has the segmentation of each prefix. Those that do not change are kept.
        """
        cdef Segmentation current
        cdef Py_UCS4 character
        cdef uint64_t phrase_hash
        cdef size_t length, end
        cdef float cost
        cdef uint64_t hashes[MAX_LENGTH]
        end = start
        for character in text:
            end += 1
            if end <= characters.size() and characters[end - 1] == character:
                continue
            characters.resize(end - 1)
            best.resize(end)
            characters.push_back(character)
            phrase_hash, current = 0, best.back()
            current.cost += UNLISTED_CHARACTER_COST
            current.segment_count += 1
            for length in range(1, min(end, <size_t>MAX_LENGTH) + 1):
                phrase_hash = prepend_character(phrase_hash, characters[end - length])
                hashes[length - 1] = phrase_hash
                prefetch(self.offsets + self.get_bucket(phrase_hash))
            for length in range(1, min(end, <size_t>MAX_LENGTH) + 1):
                prefetch(self.fingerprints + self.offsets[self.get_bucket(hashes[length - 1])])
            for length in range(1, min(end, <size_t>MAX_LENGTH) + 1):
                cost = self.find_cost(hashes[length - 1])
                if best[end - length].cost + cost < current.cost:
                    current.cost = best[end - length].cost + cost
                    current.segment_count = best[end - length].segment_count + 1
            best.push_back(current)
        characters.resize(end)
        best.resize(end + 1)

    def score_texts(self, str context, texts) -> tuple:
        """Segment `context` followed by each of `texts` into the most probable phrases.

        Returns two lists parallel to `texts`: log probabilities, and numbers of segments.
        """
        cdef vector[Py_UCS4] characters
        cdef vector[Segmentation] best = vector[Segmentation](1, Segmentation(0, 0))
        cdef list log_probs = [], segment_counts = []
        self.replace_suffix(context, 0, characters, best)
        for text in texts:
            self.replace_suffix(<str?>text, len(context), characters, best)
            log_probs.append(-best.back().cost)
            segment_counts.append(best.back().segment_count)
        return log_probs, segment_counts
