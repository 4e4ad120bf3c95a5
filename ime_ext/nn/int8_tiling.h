// The loops around the int8 kernels: over tiles, groups of vectors and segments of columns.
//
// A kernel is a struct with
//   Group           the layout in which it reads vectors, from int8_operands.h
//   MAX_GROUP_SIZE  the most vectors whose accumulators fit in registers
//   multiply_tile<N>(tile, group, totals, prefetcher)
//                   sets totals[v][row] to the integer dot product, for a group of N vectors
#pragma once
#include "ime_ext/nn/int8_operands.h"

typedef int32_t TileTotals[TILE_ROWS];

// Prefetches the matrix at a constant rate, over all of a batch's passes through each tile.
struct TilePrefetcher {
    static constexpr size_t LINE_BYTES = 64, MIN_DISTANCE = 4096;
    uintptr_t address;
    size_t stride;

    // The first pass reads the whole tile, while the prefetcher advances by only its share of one.
    TilePrefetcher(const int8_t *tile, size_t tile_bytes, size_t pass_count)
        : address((uintptr_t)tile + tile_bytes - tile_bytes / pass_count + MIN_DISTANCE),
          stride((LINE_BYTES + pass_count - 1) / pass_count) {}

    // Call this once per `BYTE_COUNT` bytes that a pass reads.
    template <size_t BYTE_COUNT> void advance() {
#pragma GCC unroll 4
        for (size_t i = 0; i < BYTE_COUNT / LINE_BYTES; i++, address += stride)
            __builtin_prefetch((const void *)address, 0, 2);
    }
};

// Implements `multiply_tile` for a kernel that accumulates in int16. It calls the kernel's
// `add_strip<N, ROWS>` for each strip of `ROWS` rows of each segment. The strips are the inner
// loop, so that the tile is read almost sequentially.
template <class Kernel, int N, size_t ROWS>
static ALWAYS_INLINE void multiply_segments(const int8_t *tile, const SegmentedGroup &group,
                                            TileTotals *totals, TilePrefetcher &prefetcher) {
    TilePrefetcher local_prefetcher = prefetcher;  // a copy can stay in registers
    const uint32_t *blocks = group.blocks.data();
    const Segment *segment = group.segments.data(), *end = segment + group.segment_count;
    memset(totals, 0, N * sizeof *totals);
    for (; segment < end; segment++) {
#pragma GCC unroll 1
        for (size_t row = 0; row < TILE_ROWS; row += ROWS)
            Kernel::template add_strip<N, ROWS>(tile + row * BLOCK_COLUMNS, blocks, *segment,
                                                totals, row, local_prefetcher);
        tile += segment->block_count * BLOCK_BYTES;
        blocks += segment->block_count * N;
    }
    prefetcher = local_prefetcher;
}

// Calls the instance of `multiply_tile` for the size of `group`.
template <class Kernel, int N = Kernel::MAX_GROUP_SIZE>
static ALWAYS_INLINE void multiply_group(const int8_t *tile, const typename Kernel::Group &group,
                                         TileTotals *totals, TilePrefetcher &prefetcher) {
    if constexpr (N > 1)
        if (group.size < N) return multiply_group<Kernel, N - 1>(tile, group, totals, prefetcher);
    Kernel::template multiply_tile<N>(tile, group, totals, prefetcher);
}

// Converts the totals of the tile at `row` to floats, less the vector's offset if it has one.
template <bool HAS_OFFSET>
static ALWAYS_INLINE void dequantise_tile(const QuantizedMatrix *matrix, size_t row,
                                          const int32_t *totals, float vector_scale,
                                          float *__restrict out) {
    const float *scales = matrix->scales + row;
    const int32_t *row_sums = matrix->row_sums + row;
    for (size_t i = 0; i < TILE_ROWS; i++) {
        uint32_t centred = (uint32_t)totals[i] - (HAS_OFFSET ? 128u * (uint32_t)row_sums[i] : 0);
        out[row + i] = (float)(int32_t)centred * scales[i] * vector_scale;
    }
}

// Computes rows [begin, end) of the product. The outer loop is over tiles, so each tile is read
// from memory once per batch. The groups differ in size by at most 1.
template <class Kernel>
static ALWAYS_INLINE void multiply_tiles(const QuantizedMatrix *matrix, size_t begin, size_t end,
                                         const QuantizedVector *vectors, size_t count, float *out) {
    typedef typename Kernel::Group Group;
    if (!count || begin == end) return;
    const size_t group_count = (count + Kernel::MAX_GROUP_SIZE - 1) / Kernel::MAX_GROUP_SIZE;
    static thread_local std::vector<Group> group_buffer;  // reused, to avoid page faults
    Group *groups = grow_buffer(group_buffer, group_count);
    for (size_t i = 0, first = 0; i < group_count; first += groups[i++].size)
        groups[i].assign(vectors + first, (count - first) / (group_count - i), matrix->columns);
    alignas(64) TileTotals totals[Kernel::MAX_GROUP_SIZE];
    for (size_t row = begin; row < end; row += TILE_ROWS) {
        const int8_t *tile = matrix->tiles + row * matrix->columns;
        TilePrefetcher prefetcher(tile, TILE_ROWS * matrix->columns, group_count);
        for (size_t i = 0, index = 0; i < group_count; i++) {
            multiply_group<Kernel>(tile, groups[i], totals, prefetcher);
            for (size_t v = 0; v < groups[i].size; v++, index++)
                dequantise_tile<Group::HAS_OFFSET>(matrix, row, totals[v], vectors[index].scale,
                                                   out + index * matrix->rows);
        }
    }
}
