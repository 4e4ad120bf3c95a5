// The AVX2 and AVX-512 VNNI kernels of the int8 matrix product. int8_tiling.h defines a kernel.
#pragma once
#include <immintrin.h>

#include "ime_ext/nn/int8_tiling.h"

// `vpmaddwd`, which widens int16 sums, competes with `vpmaddubsw` for the multipliers, so it runs
// once per segment. The segments' bound holds for signed vectors, and `vpmaddubsw` needs one
// unsigned operand, so 64 is added to the weights. An accumulator may wrap around within a segment;
// its final value is exact.
struct Avx2Kernel {
    typedef SegmentedGroup Group;
    static constexpr size_t MAX_GROUP_SIZE = 6;

    template <int N, size_t ROWS>
    TARGET_AVX2 static inline void add_strip(const int8_t *weights, const uint32_t *blocks,
                                             const Segment &segment, TileTotals *totals, size_t row,
                                             TilePrefetcher &prefetcher) {
        // With __m256i as the accumulators' type, GCC copies each of them in every iteration.
        typedef uint16_t Sums __attribute__((vector_size(32)));
        constexpr int WIDTH = ROWS / 8;  // in registers
        Sums sums[N][WIDTH];
#pragma GCC unroll 16
        for (int i = 0; i < N * WIDTH; i++)
            sums[i / WIDTH][i % WIDTH] =
                (Sums)_mm256_set1_epi32(segment.weight_offset_corrections[i / WIDTH]);
        const uint32_t *end = blocks + N * segment.block_count;
        do {
            prefetcher.advance<ROWS * BLOCK_COLUMNS>();
            __m256i unsigned_weights[WIDTH];
#pragma GCC unroll 8
            for (int i = 0; i < WIDTH; i++)
                unsigned_weights[i] = _mm256_add_epi8(
                    _mm256_loadu_si256((const __m256i *)weights + i), _mm256_set1_epi8(64));
#pragma GCC unroll 8
            for (int v = 0; v < N; v++) {
                const __m256i x = _mm256_set1_epi32(blocks[v]);
#pragma GCC unroll 8
                for (int i = 0; i < WIDTH; i++)
                    sums[v][i] += (Sums)_mm256_maddubs_epi16(unsigned_weights[i], x);
            }
            weights += BLOCK_BYTES;
            blocks += N;
        } while (blocks != end);
#pragma GCC unroll 16
        for (int i = 0; i < N * WIDTH; i++) {
            __m256i *total = (__m256i *)(totals[i / WIDTH] + row) + i % WIDTH;
            const __m256i pair_sums = (__m256i)sums[i / WIDTH][i % WIDTH];
            *total = _mm256_add_epi32(*total, _mm256_madd_epi16(pair_sums, _mm256_set1_epi16(1)));
        }
    }

    template <int N>
    TARGET_AVX2 __attribute__((noinline, flatten)) static void multiply_tile(
        const int8_t *tile, const Group &group, TileTotals *totals, TilePrefetcher &prefetcher) {
        constexpr size_t ROWS = N == 1 ? 64 : N == 2 ? 32 : 16;
        multiply_segments<Avx2Kernel, N, ROWS>(tile, group, totals, prefetcher);
    }
};

struct VnniKernel {
    typedef VectorGroup Group;
    static constexpr size_t MAX_GROUP_SIZE = 4;

    template <int N>
    TARGET_VNNI static void multiply_tile(const int8_t *tile, const Group &group,
                                          TileTotals *totals, TilePrefetcher &prefetcher) {
        __m512i sums[N][4] = {};
        for (size_t block = 0; block < group.block_count; block++, tile += BLOCK_BYTES) {
            prefetcher.advance<BLOCK_BYTES>();
#pragma GCC unroll 8
            for (int v = 0; v < N; v++) {
                const uint8_t *bytes = group.vectors[v].bytes + block * BLOCK_COLUMNS;
                const __m512i x = _mm512_set1_epi32(load_block(bytes));
#pragma GCC unroll 4
                for (int i = 0; i < 4; i++)
                    sums[v][i] =
                        _mm512_dpbusd_epi32(sums[v][i], x, _mm512_loadu_si512(tile + i * 64));
            }
        }
#pragma GCC unroll 32
        for (int i = 0; i < 4 * N; i++)
            _mm512_store_si512(totals[i / 4] + i % 4 * 16, sums[i / 4][i % 4]);
    }
};

TARGET_AVX2 static inline void multiply_avx2(const QuantizedMatrix *matrix, size_t begin,
                                             size_t end, const QuantizedVector *vectors,
                                             size_t count, float *out) {
    multiply_tiles<Avx2Kernel>(matrix, begin, end, vectors, count, out);
}

TARGET_VNNI static inline void multiply_vnni(const QuantizedMatrix *matrix, size_t begin,
                                             size_t end, const QuantizedVector *vectors,
                                             size_t count, float *out) {
    multiply_tiles<VnniKernel>(matrix, begin, end, vectors, count, out);
}
