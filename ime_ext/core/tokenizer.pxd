# Splits whitespace-separated UTF-8 text into word ids.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ime_ext.core.vocabulary cimport NOT_FOUND, Vocabulary, find_word

cdef enum:
    WORD_CACHE_BITS = 16
    MAX_CACHED_WORD_BYTES = 12


cdef struct CachedWord:
    uint64_t head  # the first 8 bytes of the word, padded with zeros
    uint32_t tail  # the next 4
    uint32_t id


cdef struct WordCache:
    # A direct-mapped cache of the short words of one vocabulary. It must start zeroed.
    CachedWord words[1 << WORD_CACHE_BITS]


cdef inline size_t get_whitespace_size(const char* cursor) noexcept nogil:
    """Return the size in bytes of the whitespace character at `cursor`, or 0 if there is none.

    Whitespace is U+0000 to U+0020, U+00A0, U+2000 to U+200A, U+202F and U+3000.
    """
    cdef const uint8_t* utf8 = <const uint8_t*>cursor
    if utf8[0] <= 32:
        return 1
    if utf8[0] == 0xC2:
        return 2 * (utf8[1] == 0xA0)
    if utf8[0] == 0xE2 and utf8[1] == 0x80:
        return 3 * (utf8[2] <= 0x8A or utf8[2] == 0xAF)
    return 3 * (utf8[0] == 0xE3 and utf8[1] == 0x80 and utf8[2] == 0x80)


cdef inline uint64_t mask_before_whitespace(uint64_t eight_bytes) noexcept nogil:
    """Return a mask that has 0xFF for each byte before the first ASCII whitespace byte."""
    cdef uint64_t flags = (
        (eight_bytes - 0x2121212121212121ULL) & ~eight_bytes & 0x8080808080808080ULL
    )
    return ((flags & -flags) >> 7) - 1


cdef inline size_t count_mask_bytes(uint64_t mask) noexcept nogil:
    return (mask & 0x0101010101010101ULL) * 0x0101010101010101ULL >> 56


cdef inline uint32_t read_word(
    const Vocabulary* vocabulary, WordCache* cache, const char* cursor, const char* end,
    size_t* word_size,
) noexcept nogil:
    """Return the id of the word at `cursor`, or `NOT_FOUND`, and store its size in bytes.

    The text must have a zero byte at `end`. A cache hit needs no loop over the word's bytes, whose
    exit the CPU would mispredict.
    """
    cdef uint64_t[2] prefix = [0, 0]
    if end - cursor >= 16:
        memcpy(prefix, cursor, 16)
    else:
        memcpy(prefix, cursor, end - cursor)
    cdef uint64_t head_mask = mask_before_whitespace(prefix[0])
    cdef uint64_t tail_mask = mask_before_whitespace(prefix[1]) & -(head_mask >> 63)
    cdef uint64_t head = prefix[0] & head_mask, tail = prefix[1] & tail_mask
    cdef size_t masked_size = count_mask_bytes(head_mask) + count_mask_bytes(tail_mask)
    cdef CachedWord* cached = &cache.words[
        (head + tail * 0x10001) * 0x9E3779B97F4A7C15ULL >> (64 - WORD_CACHE_BITS)
    ]
    word_size[0] = masked_size
    if cached.head == head and cached.tail == tail:
        return cached.id
    word_size[0] = 0
    while not get_whitespace_size(cursor + word_size[0]):
        word_size[0] += 1
    cdef uint32_t word_id = find_word(vocabulary, cursor, word_size[0])
    if word_id != NOT_FOUND and word_size[0] == masked_size <= MAX_CACHED_WORD_BYTES:
        cached[0] = CachedWord(head, <uint32_t>tail, word_id)
    return word_id
