"""What the n-gram model, which has one token for all Latin text, does not know about English.

A letter n-gram model scores words that no lexicon has. A table of pairs holds the pointwise mutual
information (PMI) of a frequent word with the hanzi or the Latin word next to it.
"""

from libc.stdint cimport int8_t, uint64_t
from libcpp.vector cimport vector

from ime_ext.core.hashing cimport finish_hash, get_fnv_offset_basis, update_fnv
from ime_ext.core.vocabulary cimport starts_character

cdef enum:
    MAX_PROBES = 64  # bounds a look-up in a corrupt table
    HANZI_BYTES = 3  # in UTF-8. The table has no pair with a longer or shorter character.

cdef float UNIFORM_LETTER_COST = 3.3  # ln LETTER_COUNT


cdef class EnglishModel:
    """A read-only view of the sections `letters` and `pairs`. Threads may share it."""

    def __init__(self, sections):
        cdef const uint8_t[::1] letters = sections["letters"], pairs = sections["pairs"]
        letter_bytes = int(LETTER_COUNT) ** int(LETTER_ORDER)
        if letters.shape[0] != letter_bytes:
            raise ValueError(
                f"section 'letters' must have {letter_bytes} bytes, got {letters.shape[0]}"
            )
        if pairs.shape[0] < 4:
            raise ValueError(f"section 'pairs' must have at least 4 bytes, got {pairs.shape[0]}")
        self.sections = sections["letters"], sections["pairs"]
        self.tables = EnglishTables(&letters[0], <const uint32_t*>&pairs[0], pairs.shape[0] // 4)


cdef inline int get_letter_index(char key) noexcept nogil:
    return (key | 0x20) - c"a" + 1 if c"a" <= key | 0x20 <= c"z" else 0


cdef float get_letter_cost(
    const EnglishTables* tables, const char* letters, int length, int index
) noexcept nogil:
    """Return -ln P(`letters[index]` | the letters before). Index `length` is the word's end."""
    cdef int ngram = 0, i
    if tables.letter_costs == NULL or index < length and not get_letter_index(letters[index]):
        return UNIFORM_LETTER_COST
    for i in range(max(0, index + 1 - LETTER_ORDER), index + 1):
        ngram = ngram * LETTER_COUNT + (get_letter_index(letters[i]) if i < length else 0)
    return tables.letter_costs[ngram] * <float>(1.0 / SCORE_UNITS_PER_NAT)


cdef uint64_t hash_pair(Utf8View left, Utf8View right) noexcept nogil:
    """The hash ignores the case of ASCII letters. Model files depend on it."""
    cdef uint64_t state = get_fnv_offset_basis()
    cdef uint32_t i
    for i in range(left.size):
        state = update_fnv(state, to_lower(left.bytes[i]))
    state = update_fnv(state, c" ")
    for i in range(right.size):
        state = update_fnv(state, to_lower(right.bytes[i]))
    return finish_hash(state)


cdef inline char to_lower(char byte) noexcept nogil:
    return byte | 0x20 if c"A" <= byte <= c"Z" else byte


cdef inline uint32_t find_slot(const EnglishTables* tables, uint64_t key) noexcept nogil:
    """Return the index of the slot that holds `key`, or else of one that does not."""
    cdef uint32_t index = (key >> 32) % tables.pair_slot_count, slot
    cdef int _probe
    for _probe in range(MAX_PROBES):
        slot = tables.pair_slots[index]
        if not slot or slot >> 8 == key & 0xFFFFFF:
            break
        index = (index + 1) % tables.pair_slot_count
    return index


cdef bint find_pair(
    const EnglishTables* tables, Utf8View left, Utf8View right, float* score
) noexcept nogil:
    """Return whether the pair is listed, and if so set `score`."""
    cdef uint64_t key = hash_pair(left, right)
    cdef uint32_t slot = tables.pair_slots[find_slot(tables, key)]
    if slot >> 8 != key & 0xFFFFFF:
        return False
    score[0] = <int8_t>(slot & 0xFF) * <float>(1.0 / SCORE_UNITS_PER_NAT)
    return True


cdef float score_neighbours(
    const EnglishTables* tables, Utf8View left, bint is_left_latin, Utf8View right,
    bint is_right_latin,
) noexcept nogil:
    """Return the PMI of two adjacent words, at least one of which is Latin, or 0 if unknown.

    Of a Chinese word, only the adjacent character counts. A pair with an empty side holds the
    Latin word's PMI with the characters that are not listed on that side.
    """
    cdef float score = 0
    cdef Utf8View empty = Utf8View(NULL, 0)
    if tables.pair_slots == NULL:
        return 0
    if is_left_latin and is_right_latin:
        find_pair(tables, left, right, &score)
    elif is_left_latin and right.size >= HANZI_BYTES:
        if not find_pair(tables, left, Utf8View(right.bytes, HANZI_BYTES), &score):
            find_pair(tables, left, empty, &score)
    elif is_right_latin and left.size >= HANZI_BYTES:
        left = Utf8View(left.bytes + left.size - HANZI_BYTES, HANZI_BYTES)
        if starts_character(left.bytes[0]) and not find_pair(tables, left, right, &score):
            find_pair(tables, empty, right, &score)
    return score


def compile_pair_table(dict scores) -> bytes:
    """Return the section `pairs` for {(left text, right text): PMI in nats}."""
    cdef vector[uint32_t] slots = vector[uint32_t](len(scores) * 3 // 2 + 1, 0)
    cdef EnglishTables tables = EnglishTables(NULL, slots.data(), slots.size())
    cdef bytes left, right
    cdef uint64_t key
    cdef int fixed_point
    for (left_text, right_text), score in sorted(scores.items()):
        left, right = left_text.encode("utf-8"), right_text.encode("utf-8")
        key = hash_pair(Utf8View(left, len(left)), Utf8View(right, len(right)))
        fixed_point = min(max(round(score * SCORE_UNITS_PER_NAT), -127), 127)
        slots[find_slot(&tables, key)] = (key & 0xFFFFFF) << 8 | <uint8_t>fixed_point
    return (<char*>slots.data())[:slots.size() * sizeof(uint32_t)]
