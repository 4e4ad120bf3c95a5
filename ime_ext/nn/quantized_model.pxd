from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport lower_bound

cdef extern from "ime_ext/nn/int8_gemm.h" nogil:
    cdef struct QuantizedMatrix:
        const int8_t* tiles
        const float* scales
        const int32_t* row_sums
        size_t rows, columns

    cdef struct QuantizedVector:
        const uint8_t* bytes
        float scale

    int find_instruction_set(const char* name)
    void multiply_batch(
        int instruction_set, const QuantizedMatrix* matrix, const QuantizedVector* vectors,
        size_t count, float* out,
    )
    void CALL_VECTORISED(int instruction_set, ...)  # then a function and its arguments

cdef struct EmbeddingTable:  # row i is scales[i] times its int8 values
    const int8_t* rows
    const float* scales
    size_t count, dimension

cdef struct Alphabet:
    const uint32_t* code_points  # sorted; a character's id is its index
    size_t size
    uint32_t unknown_id  # shared by all characters that are not listed


cdef class QuantizedModel:
    cdef object sections
    cdef int instruction_set
    cdef Alphabet alphabet

    cdef void load_alphabet(self) except *
    cdef const void* get_section(self, str name, size_t size) except NULL
    cdef const float* get_floats(self, str name, size_t count) except NULL
    cdef EmbeddingTable get_embeddings(self, str name, size_t count, size_t dimension) except *
    cdef QuantizedMatrix get_matrix(self, str name, size_t rows, size_t columns) except *


cdef inline uint32_t find_character_id(
    const Alphabet* alphabet, uint32_t code_point
) noexcept nogil:
    cdef uint32_t* begin = <uint32_t*>alphabet.code_points
    cdef size_t index = lower_bound(begin, begin + alphabet.size, code_point) - begin
    return index if index < alphabet.size and begin[index] == code_point else alphabet.unknown_id


cdef inline float get_emission_log_prob(
    const Alphabet* alphabet, uint32_t character_id
) noexcept nogil:
    """Return ln P(character | its id): 0, except that about 1,000 share the unknown id."""
    return -7 if character_id == alphabet.unknown_id else 0


cdef inline void add_embedding(
    const EmbeddingTable* table, size_t index, float weight, float* out
) noexcept nogil:
    """Add `weight` times row `index` to `out`."""
    cdef const int8_t* row = table.rows + index * table.dimension
    cdef float scale = weight * table.scales[index]
    cdef size_t i
    for i in range(table.dimension):
        out[i] += scale * row[i]


cdef inline float dot_embedding(
    const EmbeddingTable* table, size_t index, const float* values
) noexcept nogil:
    """Return the dot product of row `index` and `values`. The dimension is a multiple of 16."""
    cdef const int8_t* row = table.rows + index * table.dimension
    cdef float lanes[16]  # independent sums, so that the loop vectorises
    cdef float total = 0
    cdef size_t i, lane
    memset(lanes, 0, sizeof(lanes))
    for i in range(table.dimension // 16):
        for lane in range(16):
            lanes[lane] += values[16 * i + lane] * row[16 * i + lane]
    for lane in range(16):
        total += lanes[lane]
    return total * table.scales[index]


cdef inline float quantise_vector(const float* values, size_t count, uint8_t* bytes) noexcept nogil:
    """Fill the `bytes` of a `QuantizedVector`, and return its scale."""
    # Magnitudes order as their bit patterns do, and an integer maximum vectorises.
    cdef int32_t bits, max_bits = 0x2F000000  # 2^-33, which prevents a division by zero
    cdef float max_magnitude
    cdef size_t i
    for i in range(count):
        memcpy(&bits, values + i, 4)
        max_bits = max(max_bits, bits & 0x7FFFFFFF)
    memcpy(&max_magnitude, &max_bits, 4)
    cdef float factor = <float>127 / max_magnitude
    for i in range(count):
        bytes[i] = <uint8_t><int>(values[i] * factor + <float>128.5)
    return max_magnitude / <float>127


cdef inline float fast_tanh(float x) noexcept nogil:
    """Lambert's continued fraction, truncated at the seventh power. The error is below 1e-4."""
    x = x if x < <float>4.97 else <float>4.97
    x = x if x > <float>-4.97 else <float>-4.97
    cdef float square = x * x
    return x * (<float>135135 + square * (<float>17325 + square * (<float>378 + square))) / (
        <float>135135 + square * (<float>62370 + square * (<float>3150 + square * <float>28))
    )
