# Word-to-id lookups over the `word_*` sections of a model file (docs/reference/formats.md).
# Offsets and ids from the file are checked before use.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

cdef enum:
    NOT_FOUND = 0x7FFFFFFF
    ID_BITS = 24
    ID_MASK = 0xFFFFFF
    MAX_PROBES = 4096  # bounds a lookup in a corrupt table that has no free slot


cdef struct Vocabulary:
    uint32_t size  # the number of words
    const char* text  # the words in UTF-8, concatenated in order of id
    uint32_t text_size
    const uint32_t* offsets  # word i is text[offsets[i]:offsets[i + 1]]
    const uint32_t* slots  # linear probing: 8 hash bits above 24 bits of id + 1, or 0 if free
    uint32_t slot_count
    const uint8_t* prefix_filter  # a Bloom filter of the proper prefixes of 2 or more characters
    uint32_t prefix_filter_bits


cdef inline uint64_t extend_hash(uint64_t word_hash, const char* utf8, size_t size) noexcept nogil:
    """Return the hash of a string with hash `word_hash` after appending `utf8[:size]`.

    The empty string has hash 0. Model files depend on this function, so it cannot change.
    """
    cdef size_t i
    for i in range(size):
        word_hash = (word_hash + <uint8_t>utf8[i] + 1) * 0x9E3779B97F4A7C15ULL
        word_hash ^= word_hash >> 29
    return word_hash


cdef inline uint32_t reduce_hash(uint64_t word_hash, uint32_t limit) noexcept nogil:
    """Map a hash to the range 0 to `limit` - 1."""
    return <uint32_t>((word_hash >> 32) * limit >> 32)


cdef inline uint32_t find_hashed_word(
    const Vocabulary* vocabulary, uint64_t word_hash, const char* utf8, size_t size
) noexcept nogil:
    """Do `find_word` for a caller that already has the `extend_hash` of the word."""
    cdef uint32_t index = reduce_hash(word_hash, vocabulary.slot_count), slot, word_id, start, end
    cdef int _probe
    for _probe in range(MAX_PROBES):
        slot = vocabulary.slots[index]
        if slot == 0:
            break
        word_id = (slot & ID_MASK) - 1
        if slot >> ID_BITS == <uint8_t>word_hash and word_id < vocabulary.size:
            start, end = vocabulary.offsets[word_id], vocabulary.offsets[word_id + 1]
            if start + size == end and end <= vocabulary.text_size:
                if memcmp(vocabulary.text + start, utf8, size) == 0:
                    return word_id
        index = index + 1 if index + 1 < vocabulary.slot_count else 0
    return NOT_FOUND


cdef inline uint32_t find_word(
    const Vocabulary* vocabulary, const char* utf8, size_t size
) noexcept nogil:
    """Return the id of the word `utf8[:size]`, or `NOT_FOUND`."""
    return find_hashed_word(vocabulary, extend_hash(0, utf8, size), utf8, size)


cdef inline bint may_be_prefix(const Vocabulary* vocabulary, uint64_t prefix_hash) noexcept nogil:
    """Return False only if no longer word starts with this string of two or more characters."""
    cdef uint32_t bit = reduce_hash(prefix_hash, vocabulary.prefix_filter_bits)
    return vocabulary.prefix_filter[bit >> 3] >> (bit & 7) & 1


cdef inline bint starts_character(char byte) noexcept nogil:
    """Return whether `byte` is not a UTF-8 continuation byte."""
    return <uint8_t>byte & 0xC0 != 0x80


cdef class WordIndex:
    cdef Vocabulary vocabulary
    cdef object sections  # keeps alive the memory that `vocabulary` points into
    cpdef str word(self, Py_ssize_t word_id)


cdef const void* get_section_items(object section, size_t item_size, uint32_t* count) except? NULL
cdef const void* get_named_section(
    dict sections, str name, size_t item_size, uint32_t* count
) except? NULL
