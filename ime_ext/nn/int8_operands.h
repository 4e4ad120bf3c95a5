// The operands of the int8 matrix product, and the layouts in which its kernels read a batch.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <vector>

#include "ime_ext/nn/instruction_sets.h"

// A tile is 64 rows of a matrix. A block is 4 columns of a tile, or 4 elements of a vector.
enum : size_t { TILE_ROWS = 64, BLOCK_COLUMNS = 4, BLOCK_BYTES = TILE_ROWS * BLOCK_COLUMNS };
enum : int { MAX_WEIGHT_MAGNITUDE = 63 };

// Stored as consecutive tiles. A tile has the shape (columns / 4, 64 rows, 4 columns).
struct QuantizedMatrix {
    const int8_t *tiles;
    const float *scales;      // per row
    const int32_t *row_sums;  // per row, the sum of its integer weights
    size_t rows, columns;
};

// Element i is (bytes[i] - 128) * scale.
struct QuantizedVector {
    const uint8_t *bytes;
    float scale;
};

static ALWAYS_INLINE uint32_t load_block(const uint8_t *bytes) {
    uint32_t block;
    memcpy(&block, bytes, sizeof block);
    return block;
}

// Returns the data of `buffer`, grown to at least `size` items. Shrinking would clear items again
// whenever calls alternate between matrices.
template <class Item> static inline Item *grow_buffer(std::vector<Item> &buffer, size_t size) {
    if (buffer.size() < size) buffer.resize(size);
    return buffer.data();
}

// The vectors that a kernel multiplies in one pass through a tile.
struct VectorGroup {
    static constexpr bool HAS_OFFSET = true;  // whether the kernel reads each element plus 128
    const QuantizedVector *vectors;
    size_t size, block_count;

    ALWAYS_INLINE void assign(const QuantizedVector *first_vector, size_t count, size_t columns) {
        vectors = first_vector;
        size = count;
        block_count = columns / BLOCK_COLUMNS;
    }
};

// A group with a copy of its vectors as signed bytes, in the shape (block, vector, 4 columns).
struct PackedGroup : VectorGroup {
    static constexpr bool HAS_OFFSET = false;
    static constexpr size_t MAX_SIZE = 8;
    std::vector<uint32_t> blocks;  // padded, so that MAX_SIZE items can be read at any block

    ALWAYS_INLINE void assign(const QuantizedVector *first_vector, size_t count, size_t columns) {
        VectorGroup::assign(first_vector, count, columns);
        uint32_t *packed = grow_buffer(blocks, block_count * count + MAX_SIZE);
        for (size_t v = 0; v < count; v++) {
            const uint8_t *bytes = first_vector[v].bytes;
            for (size_t i = 0; i < columns / BLOCK_COLUMNS; i++)
                packed[i * count + v] = load_block(bytes + i * BLOCK_COLUMNS) ^ 0x80808080;
        }
    }
};

// A run of blocks over which a kernel can accumulate in int16. Each row has two accumulators per
// vector: one for the first pair of columns of every block, and one for the second pair.
struct Segment {
    size_t block_count;
    // Per vector, -64 times the sum of each accumulator's elements, as two int16. It is the initial
    // value for a kernel that adds 64 to the weights to make them unsigned.
    uint32_t weight_offset_corrections[PackedGroup::MAX_SIZE];
};

// A packed group, divided into the longest segments whose sums fit in int16 for any weights. That
// is about 8 blocks for the LSTM's activations, and at least 2 for any input.
struct SegmentedGroup : PackedGroup {
    std::vector<Segment> segments;
    size_t segment_count;

    ALWAYS_INLINE void assign(const QuantizedVector *first_vector, size_t count, size_t columns) {
        typedef int16_t Signed __attribute__((vector_size(32)));  // one lane per accumulator
        typedef uint16_t Unsigned __attribute__((vector_size(32)));
        typedef uint64_t Words __attribute__((vector_size(32)));
        const uint16_t max_l1_norm = INT16_MAX / MAX_WEIGHT_MAGNITUDE;
        PackedGroup::assign(first_vector, count, columns);
        grow_buffer(segments, block_count / 2 + 1);
        segment_count = 0;
        Unsigned used_sign_bits = {};
        for (size_t lane = 0; lane < 2 * count; lane++) used_sign_bits[lane] = 0x8000;
        for (size_t end = 0; end < block_count;) {
            const size_t begin = end;
            Unsigned l1_norms = {}, sums = {};
            for (; end < block_count; end++) {
                Unsigned pairs;
                memcpy(&pairs, &blocks[end * count], sizeof pairs);
                const Signed low = (Signed)(pairs << 8) >> 8, high = (Signed)pairs >> 8;
                l1_norms += (Unsigned)((low ^ low >> 15) - (low >> 15));
                l1_norms += (Unsigned)((high ^ high >> 15) - (high >> 15));
                const Words overflows = (Words)((max_l1_norm - l1_norms) & used_sign_bits);
                if (overflows[0] | overflows[1] | overflows[2] | overflows[3]) break;
                sums += (Unsigned)(low + high);
            }
            const Unsigned corrections = -(sums << 6);
            Segment &segment = segments[segment_count++];
            segment.block_count = end - begin;
            memcpy(segment.weight_offset_corrections, &corrections, sizeof corrections);
        }
    }
};
