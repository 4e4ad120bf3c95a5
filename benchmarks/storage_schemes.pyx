# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Storage schemes for a back-off model, compiled so that `storage.py` times them fairly.

Every class has `size`, its storage in bytes.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ime_ext.ngram.table cimport MAX_ORDER, NgramTable, NgramState, get_begin_state, score_word

import numpy as np

cdef extern from *:
    uint64_t swap_bytes "__builtin_bswap64"(uint64_t) noexcept

cdef enum:
    BLOCK_SIZE = 16  # values that are decoded sequentially from one stored bit offset
    MISSING = -1


cdef class IntColumn:
    """An array of 32-bit integers. Subclasses compress it."""

    cdef const uint32_t[::1] values
    cdef readonly size_t size

    def __init__(self, values):
        self.values = values.astype(np.uint32)
        self.size = 4 * len(values)

    cdef uint32_t get_value(self, size_t index) noexcept:
        return self.values[index]

    cdef Py_ssize_t find_index(self, size_t start, size_t stop, uint32_t value) noexcept:
        """Return the index of `value` in the ascending range `start:stop`, or `MISSING`."""
        cdef size_t size = stop - start
        while size > 1:
            start += size >> 1 if self.get_value(start + (size >> 1)) <= value else 0
            size -= size >> 1
        return <Py_ssize_t>start if size and self.get_value(start) == value else MISSING


cdef class BitColumn(IntColumn):
    """Concatenated big-endian codes of up to 56 bits each."""

    cdef uint8_t[::1] data

    def __init__(self, const uint64_t[::1] codes, const uint64_t[::1] lengths):
        cdef size_t index, offset = 0
        cdef uint64_t word
        self.size = (int(np.sum(lengths)) + 7) // 8
        self.data = np.zeros(self.size + 8, np.uint8)
        for index in range(<size_t>codes.shape[0]):
            memcpy(&word, &self.data[offset >> 3], 8)
            word |= swap_bytes(codes[index] << (64 - lengths[index] - (offset & 7)))
            memcpy(&self.data[offset >> 3], &word, 8)
            offset += lengths[index]


cdef inline uint64_t peek_bits(BitColumn bits, size_t offset) noexcept:
    """Return the bits from bit `offset` on, left-aligned."""
    cdef uint64_t word
    memcpy(&word, &bits.data[offset >> 3], 8)
    return swap_bytes(word) << (offset & 7)


cdef class PackedColumn(BitColumn):
    """Fixed-width codes, as wide as the largest value needs."""

    cdef int width

    def __init__(self, values):
        self.width = max(int(values.max()).bit_length(), 1)
        lengths = np.full(len(values), self.width, np.uint64)
        BitColumn.__init__(self, values.astype(np.uint64), lengths)

    cdef uint32_t get_value(self, size_t index) noexcept:
        return peek_bits(self, index * self.width) >> (64 - self.width)


cdef class BlockColumn(BitColumn):
    """Variable-length codes, with the bit offset of the first of each block."""

    cdef const uint32_t[::1] starts

    def __init__(self, codes, lengths):
        BitColumn.__init__(self, codes.astype(np.uint64), lengths.astype(np.uint64))
        self.starts = (np.cumsum(lengths) - lengths)[::BLOCK_SIZE].astype(np.uint32)
        self.size += 4 * len(self.starts)

    cdef uint32_t decode_next(self, size_t* offset, uint32_t previous) noexcept:
        """Return the value that follows `previous`, and advance the bit offset past its code."""
        return 0

    cdef uint32_t get_value(self, size_t index) noexcept:
        cdef size_t offset = self.starts[index // BLOCK_SIZE], _step
        cdef uint32_t value = 0
        for _step in range(index % BLOCK_SIZE + 1):
            value = self.decode_next(&offset, value)
        return value

    cdef Py_ssize_t find_index(self, size_t start, size_t stop, uint32_t value) noexcept:
        if start == stop:
            return MISSING
        cdef size_t block = start // BLOCK_SIZE, size = (stop - 1) // BLOCK_SIZE - block + 1, index
        while size > 1:
            block += size >> 1 if self.get_value((block + (size >> 1)) * BLOCK_SIZE) <= value else 0
            size -= size >> 1
        cdef size_t offset = self.starts[block]
        cdef uint32_t found = 0
        for index in range(block * BLOCK_SIZE, min(block * BLOCK_SIZE + BLOCK_SIZE, stop)):
            found = self.decode_next(&offset, found)
            if index >= start and found >= value:
                return <Py_ssize_t>index if found == value else MISSING
        return MISSING


cdef class VarintColumn(BlockColumn):
    """Delta coding with zigzag varints: the sign in the low bit, and 7 bits per byte."""

    def __init__(self, values):
        deltas = np.diff(values.astype(np.int64), prepend=0)
        deltas[::BLOCK_SIZE] = values[::BLOCK_SIZE]
        zigzag = deltas << 1 ^ deltas >> 63
        codes, lengths = np.zeros((2, len(values)), np.int64)
        has_more_bytes = np.ones(len(values), bool)
        while has_more_bytes.any():
            codes = np.where(has_more_bytes, codes << 8 | zigzag & 127 | (zigzag > 127) << 7, codes)
            lengths += 8 * has_more_bytes
            zigzag >>= 7
            has_more_bytes = zigzag > 0
        BlockColumn.__init__(self, codes, lengths)

    cdef uint32_t decode_next(self, size_t* offset, uint32_t previous) noexcept:
        cdef uint32_t delta = 0, shift = 0, byte = 128
        while byte & 128:
            byte = self.data[offset[0] >> 3]
            delta |= (byte & 127) << shift
            offset[0] += 8
            shift += 7
        return previous + (delta >> 1 ^ -(delta & 1))


cdef class HuffmanColumn(BlockColumn):
    """A canonical HuffmanColumn code. `lengths[value]` is the length of the code of `value`."""

    cdef const uint32_t[::1] symbols
    cdef const uint64_t[::1] limits  # by length: the end of the left-aligned codes of that length
    cdef const uint64_t[::1] symbol_offsets  # by length: the number of codes up to that length
    cdef int min_code_length

    def __init__(self, values, lengths):
        used = np.flatnonzero(lengths)
        symbols = used[np.argsort(lengths[used], kind="stable")]
        spans = 1 << (32 - lengths[symbols])  # of the 32-bit numbers that start with each code
        codes = np.zeros(len(lengths), np.int64)
        codes[symbols] = (np.cumsum(spans) - spans) // spans
        BlockColumn.__init__(self, codes[values], lengths[values])
        counts = np.bincount(lengths[symbols], minlength=33)
        self.limits = np.cumsum(counts << (32 - np.arange(33))).astype(np.uint64)
        self.symbol_offsets = np.cumsum(counts).astype(np.uint64)
        self.symbols, self.min_code_length = symbols.astype(np.uint32), lengths[symbols[0]]
        self.size += 4 * len(symbols)

    cdef uint32_t decode_next(self, size_t* offset, uint32_t previous) noexcept:
        cdef uint64_t next_bits = peek_bits(self, offset[0]) >> 32
        cdef int n = self.min_code_length
        while next_bits >= self.limits[n]:
            n += 1
        offset[0] += n
        cdef uint64_t rank = (next_bits - self.limits[n - 1]) >> (32 - n)  # among codes of n bits
        return self.symbols[self.symbol_offsets[n - 1] + rank]


cdef class ScoreColumn:
    """Scores as float32 bit patterns, indices into `codebook`, or multiples of `unit`."""

    cdef IntColumn codes
    cdef const float[::1] codebook
    cdef float unit
    cdef readonly size_t size

    def __init__(self, IntColumn codes, codebook=(), float unit=0):
        self.codes, self.codebook, self.unit = codes, np.array(codebook, np.float32), unit
        self.size = codes.size + 4 * len(codebook)


cdef inline float get_score(ScoreColumn values, size_t index) noexcept:
    cdef uint32_t code = values.codes.get_value(index)
    cdef float exact
    if values.codebook.shape[0]:
        return values.codebook[code]
    memcpy(&exact, &code, 4)
    return code * values.unit if values.unit else exact


cdef class BloomFilter:
    """10 bits per n-gram. Its 4 bits are in one 64-bit word, so a query is one cache miss."""

    cdef uint64_t[::1] words
    cdef readonly size_t size

    def __init__(self, const int32_t[::1] parents, const int32_t[::1] last_words):
        cdef Py_ssize_t i
        cdef uint64_t mask
        cdef uint64_t* word
        self.words = np.zeros(len(parents) * 10 // 64 + 1, np.uint64)
        self.size = 8 * len(self.words)
        for i in range(parents.shape[0]):
            word = locate_bloom_word(self, parents[i], last_words[i], &mask)
            word[0] |= mask


cdef inline uint64_t* locate_bloom_word(
    BloomFilter bloom, uint64_t parent, int word_id, uint64_t* mask
) noexcept:
    """Return the 64-bit word of an n-gram, and store the mask of its bits in that word."""
    cdef uint64_t ngram_hash = (parent << 32 | word_id) * 0x9E3779B97F4A7C15ULL
    cdef int shift
    ngram_hash = (ngram_hash ^ ngram_hash >> 32) * 0x9E3779B97F4A7C15ULL
    mask[0] = 0
    for shift in range(8, 32, 6):
        mask[0] |= 1ULL << (ngram_hash >> shift & 63)
    return &bloom.words[(ngram_hash >> 32) * bloom.words.shape[0] >> 32]


cdef class NgramLevel:
    """The n-grams of one length. This base class stores unigrams, whose index is their id."""

    cdef ScoreColumn scores, backoffs
    cdef readonly size_t size

    def __init__(self, ScoreColumn scores, ScoreColumn backoffs):
        self.scores, self.backoffs = scores, backoffs
        self.size = scores.size + (backoffs.size if backoffs else 0)

    cdef Py_ssize_t find_index(self, size_t parent, const int32_t* last_word) noexcept:
        """Return the index of the n-gram that ends offset `last_word`, or `MISSING`.

        `parent` is the index of its history in the level below.
        """
        return last_word[0]


cdef class SortedRowsLevel(NgramLevel):
    """Stores every word id of each n-gram, for binary search."""

    cdef const int32_t[:, ::1] rows

    def __init__(self, scores, backoffs, rows):
        NgramLevel.__init__(self, scores, backoffs)
        self.rows = rows
        self.size += rows.nbytes

    cdef Py_ssize_t find_index(self, size_t parent, const int32_t* last_word) noexcept:
        cdef Py_ssize_t low = 0, high = self.rows.shape[0], length = self.rows.shape[1]
        cdef Py_ssize_t middle, column
        cdef int32_t difference = 0
        while low < high:
            middle = (low + high) >> 1
            for column in range(length):
                difference = self.rows[middle, column] - last_word[column + 1 - length]
                if difference:
                    break
            if not difference:
                return middle
            low, high = (middle + 1, high) if difference < 0 else (low, middle)
        return MISSING


cdef class TrieLevel(NgramLevel):
    """Stores each n-gram's last word, and the index of each history's first successor."""

    cdef IntColumn words, starts
    cdef BloomFilter bloom

    def __init__(self, scores, backoffs, IntColumn words, IntColumn starts, BloomFilter bloom):
        NgramLevel.__init__(self, scores, backoffs)
        self.words, self.starts, self.bloom = words, starts, bloom
        self.size += words.size + starts.size + (bloom.size if bloom else 0)

    cdef Py_ssize_t find_index(self, size_t parent, const int32_t* last_word) noexcept:
        cdef uint64_t mask, bits
        if self.bloom is not None:
            bits = locate_bloom_word(self.bloom, parent, last_word[0], &mask)[0]
            if bits & mask != mask:
                return MISSING
        return self.words.find_index(
            self.starts.get_value(parent), self.starts.get_value(parent + 1), last_word[0]
        )


def score_levels(tuple levels, const int32_t[::1] text, int32_t begin) -> float:
    """Return ln P of `text`, word by word. Each line starts with the id `begin`."""
    cdef Py_ssize_t[MAX_ORDER] histories, indices  # by level, for the previous and this word
    cdef Py_ssize_t position
    cdef int k, order = len(levels)
    cdef double total = 0
    cdef bint found
    for position in range(text.shape[0]):
        memset(indices, MISSING, sizeof(indices))
        indices[0], found = text[position], False
        if text[position] != begin:
            for k in range(order - 1, 0, -1):
                if histories[k - 1] != MISSING:
                    indices[k] = (<NgramLevel>levels[k]).find_index(
                        histories[k - 1], &text[position]
                    )
                    if not found and indices[k] == MISSING:
                        total += get_score((<NgramLevel>levels[k - 1]).backoffs, histories[k - 1])
                    elif not found:
                        total += get_score((<NgramLevel>levels[k]).scores, indices[k])
                        found = True
            if not found:
                total += get_score((<NgramLevel>levels[0]).scores, text[position])
        memcpy(histories, indices, sizeof(indices))
    return total


def score_table(NgramTable model, const int32_t[::1] text, int32_t begin) -> float:
    """Do `score_levels` with the engine's format, through the lookup that the decoder uses."""
    cdef NgramState line_start_state = get_begin_state(&model.table), state = line_start_state
    cdef Py_ssize_t position
    cdef double total = 0
    for position in range(text.shape[0]):
        if text[position] == begin:
            state = line_start_state
        else:
            total += score_word(&model.table, &state, text[position], &state)
    return total
