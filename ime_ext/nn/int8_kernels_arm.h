// The NEON kernels of the int8 matrix product. int8_tiling.h defines a kernel.
#pragma once
#include <arm_neon.h>

#include "ime_ext/nn/int8_tiling.h"

// For any AArch64 CPU: `smlal` accumulates each column of a block in int16, once per 8 products.
struct NeonKernel {
    typedef SegmentedGroup Group;
    static constexpr size_t MAX_GROUP_SIZE = 3;

    template <int N, size_t ROWS>
    static ALWAYS_INLINE void add_strip(const int8_t *weights, const uint32_t *blocks,
                                        const Segment &segment, TileTotals *totals, size_t row,
                                        TilePrefetcher &prefetcher) {
        constexpr int WIDTH = ROWS / 4;  // in registers
        int16x8_t low_sums[N][WIDTH] = {}, high_sums[N][WIDTH] = {};
        const uint32_t *end = blocks + N * segment.block_count;
        do {
            prefetcher.advance<ROWS * BLOCK_COLUMNS>();
#pragma GCC unroll 8
            for (int i = 0; i < WIDTH; i++) {
                const int8x16_t w = vld1q_s8(weights + 16 * i);
#pragma GCC unroll 4
                for (int v = 0; v < N; v++) {
                    const int8x16_t x = vreinterpretq_s8_u32(vdupq_n_u32(blocks[v]));
                    low_sums[v][i] = vmlal_s8(low_sums[v][i], vget_low_s8(w), vget_low_s8(x));
                    high_sums[v][i] = vmlal_high_s8(high_sums[v][i], w, x);
                }
            }
            weights += BLOCK_BYTES;
            blocks += N;
        } while (blocks != end);
#pragma GCC unroll 16
        for (int index = 0; index < N * WIDTH; index++) {
            const int v = index / WIDTH, i = index % WIDTH;
            int32_t *total = totals[v] + row + 4 * i;
            const int16x8_t pair_sums = vpaddq_s16(low_sums[v][i], high_sums[v][i]);
            vst1q_s32(total, vpadalq_s16(vld1q_s32(total), pair_sums));
        }
    }

    template <int N>
    __attribute__((noinline)) static void multiply_tile(const int8_t *tile, const Group &group,
                                                        TileTotals *totals,
                                                        TilePrefetcher &prefetcher) {
        multiply_segments<NeonKernel, N, N == 1 ? 32 : 16>(tile, group, totals, prefetcher);
    }
};

#if defined(TARGET_DOTPROD)
// `sdot` adds the 4 products of a block to an int32 accumulator, for 4 rows at once.
struct DotprodKernel {
    typedef PackedGroup Group;
    static constexpr size_t MAX_GROUP_SIZE = 6;

    // Accumulates `weights` times the blocks of vectors V to N - 1. It is recursive because the
    // lane that selects a vector's block must be a constant expression.
    template <int N, int V = 0>
    TARGET_DOTPROD static ALWAYS_INLINE void add_products(int32x4_t *sums, int8x16_t weights,
                                                          const int8x16_t *x) {
        sums[V] = vdotq_laneq_s32(sums[V], weights, x[V / 4], V % 4);
        if constexpr (V + 1 < N) add_products<N, V + 1>(sums, weights, x);
    }

    template <int N>
    TARGET_DOTPROD __attribute__((noinline)) static void multiply_tile(
        const int8_t *tile, const Group &group, TileTotals *totals, TilePrefetcher &prefetcher) {
        constexpr int WIDTH = N == 1 ? 16 : N == 2 ? 8 : 4;  // of a strip, in registers of 4 rows
        TilePrefetcher local_prefetcher = prefetcher;        // a copy can stay in registers
#pragma GCC unroll 1
        for (size_t row = 0; row < TILE_ROWS; row += 4 * WIDTH) {
            int32x4_t sums[WIDTH][N] = {};
            const int8_t *weights = tile + row * BLOCK_COLUMNS;
            const uint32_t *blocks = group.blocks.data(), *end = blocks + N * group.block_count;
            for (; blocks != end; blocks += N, weights += BLOCK_BYTES) {
                local_prefetcher.advance<16 * WIDTH>();
                const int8x16_t x[2] = {vreinterpretq_s8_u32(vld1q_u32(blocks)),
                                        vreinterpretq_s8_u32(vld1q_u32(blocks + 4))};
#pragma GCC unroll 16
                for (int i = 0; i < WIDTH; i++)
                    add_products<N>(sums[i], vld1q_s8(weights + 16 * i), x);
            }
#pragma GCC unroll 32
            for (int i = 0; i < N * WIDTH; i++)
                vst1q_s32(totals[i / WIDTH] + row + i % WIDTH * 4, sums[i % WIDTH][i / WIDTH]);
        }
        prefetcher = local_prefetcher;
    }
};
#endif
