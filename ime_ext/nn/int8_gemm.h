// Multiplies a matrix of 7-bit weights by a batch of 8-bit vectors, with one kernel per instruction
// set. The kernels sum integers exactly, so their results are identical. The weights have 7 bits so
// that short sums of products fit in int16, as the kernels without a dot-product instruction need.
#pragma once
#include "ime_ext/nn/int8_tiling.h"
#if defined(__x86_64__)
#include "ime_ext/nn/int8_kernels_x86.h"
#elif defined(__aarch64__)
#include "ime_ext/nn/int8_kernels_arm.h"
#endif

struct PlainKernel {
    typedef VectorGroup Group;
    static constexpr size_t MAX_GROUP_SIZE = 1;

    template <int>
    static void multiply_tile(const int8_t *__restrict weights, const Group &group,
                              TileTotals *__restrict totals, TilePrefetcher &) {
        TileTotals sums = {};
        for (size_t block = 0; block < group.block_count; block++) {
            const uint8_t *bytes = group.vectors->bytes + block * BLOCK_COLUMNS;
            const int16_t x[4] = {bytes[0], bytes[1], bytes[2], bytes[3]};
            for (size_t row = 0; row < TILE_ROWS; row++, weights += BLOCK_COLUMNS)
                sums[row] += (int16_t)(weights[0] * x[0] + weights[1] * x[1]) +
                             (int16_t)(weights[2] * x[2] + weights[3] * x[3]);
        }
        memcpy(totals, sums, sizeof sums);
    }
};

// Like multiply_batch, for rows [begin, end) only. Both are multiples of 64.
static inline void multiply_rows(int instruction_set, const QuantizedMatrix *matrix, size_t begin,
                                 size_t end, const QuantizedVector *vectors, size_t count,
                                 float *out) {
    switch (instruction_set) {
#if defined(__x86_64__)
        case INSTRUCTION_SET_VNNI:
            return multiply_vnni(matrix, begin, end, vectors, count, out);
        case INSTRUCTION_SET_AVX2:
            return multiply_avx2(matrix, begin, end, vectors, count, out);
#elif defined(__aarch64__)
#if defined(TARGET_DOTPROD)
        case INSTRUCTION_SET_DOTPROD:
            return multiply_tiles<DotprodKernel>(matrix, begin, end, vectors, count, out);
#endif
        case INSTRUCTION_SET_NEON:
            return multiply_tiles<NeonKernel>(matrix, begin, end, vectors, count, out);
#endif
        default:
            return multiply_tiles<PlainKernel>(matrix, begin, end, vectors, count, out);
    }
}

// Sets out[v * matrix->rows + r] to the dot product of row r and vectors[v], for v < count.
static inline void multiply_batch(int instruction_set, const QuantizedMatrix *matrix,
                                  const QuantizedVector *vectors, size_t count, float *out) {
    multiply_rows(instruction_set, matrix, 0, matrix->rows, vectors, count, out);
}
