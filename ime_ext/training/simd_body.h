// The implementations of `SimdKernels`. simd.h includes this once per instruction set.

enum : size_t {
    LANE_COUNT = sizeof(Lanes) / sizeof(float),
    MAX_TILE_TARGETS = 6,  // so that the targets and their updates fit in 16 registers
    MAX_TILE_HIDDEN_ROWS = 12,
};

SIMD_TARGET static inline Lanes load_lanes(const float *source) {
    Lanes lanes;
    memcpy(&lanes, source, sizeof lanes);
    return lanes;
}

SIMD_TARGET static inline void store_lanes(float *destination, Lanes lanes) {
    memcpy(destination, &lanes, sizeof lanes);
}

// Trains `N` targets from `first_target` against `hidden_count` rows from `first_hidden`. All errors
// are computed before any row changes, so a target register is loaded once for all hidden rows.
template <size_t N>
SIMD_TARGET static inline void train_logistic_tile(const LogisticBatch *batch, size_t first_target,
                                                   size_t first_hidden, size_t hidden_count) {
    const size_t dimension = batch->dimension;
    float *const *hidden = batch->hidden_rows + first_hidden;
    float *const *hidden_updates = batch->hidden_updates + first_hidden;
    float *targets[N];
    Float8 labels = {}, biases = {}, bias_updates = {};  // lane t belongs to target t
    Float8 errors[MAX_TILE_HIDDEN_ROWS];                 // dot products at first
    for (size_t t = 0; t < N; t++) {
        targets[t] = batch->target_rows[first_target + t];
        labels[t] = batch->labels[first_target + t];
        biases[t] = batch->biases[first_target + t];
    }
    for (size_t h = 0; h < hidden_count; h++) {
        Lanes sums[N] = {};
        for (size_t i = 0; i < dimension; i += LANE_COUNT) {
            Lanes x = load_lanes(hidden[h] + i);
            for (size_t t = 0; t < N; t++)
                sums[t] = multiply_add(x, load_lanes(targets[t] + i), sums[t]);
        }
        Float8 scores = {};
        for (size_t t = 0; t < N; t++) scores[t] = sum_lanes(reduce_to_four(sums[t]));
        errors[h] = scores;
    }
    for (size_t h = 0; h < hidden_count; h++) {
        // exp(-score) as the 32nd power of a degree-4 Taylor series. The sigmoid is within 1e-6.
        const Float8 limit = Float8{} + 0.5f;
        Float8 y = (errors[h] + biases) * (-1.0f / 32);
        y = y < limit ? y : limit;
        y = y > -limit ? y : -limit;
        Float8 square = y * y;
        Float8 odds = (1 + y) + square * ((0.5f + y * (1.0f / 6)) + square * (1.0f / 24));
        for (int i = 0; i < 5; i++) odds *= odds;
        errors[h] = batch->learning_rate * (labels - 1 / (1 + odds));
        bias_updates += errors[h];
    }
    for (size_t t = 0; t < N; t++) batch->biases[first_target + t] += bias_updates[t];
    for (size_t i = 0; i < dimension; i += LANE_COUNT) {
        Lanes target_values[N], target_updates[N] = {};
        for (size_t t = 0; t < N; t++) target_values[t] = load_lanes(targets[t] + i);
        for (size_t h = 0; h < hidden_count; h++) {
            Lanes x = load_lanes(hidden[h] + i), updated = load_lanes(hidden_updates[h] + i);
            for (size_t t = 0; t < N; t++) {
                Lanes error = broadcast(errors[h][t]);
                updated = multiply_add(error, target_values[t], updated);
                target_updates[t] = multiply_add(error, x, target_updates[t]);
            }
            store_lanes(hidden_updates[h] + i, updated);
        }
        // Reloaded, because two targets may be the same row.
        for (size_t t = 0; t < N; t++)
            store_lanes(targets[t] + i, load_lanes(targets[t] + i) + target_updates[t]);
    }
}

SIMD_TARGET static void train_logistic(const LogisticBatch *batch) {
    for (size_t h = 0; h < batch->hidden_count; h += MAX_TILE_HIDDEN_ROWS) {
        size_t remaining = batch->hidden_count - h;
        size_t count = remaining < MAX_TILE_HIDDEN_ROWS ? remaining : MAX_TILE_HIDDEN_ROWS;
        for (size_t t = 0; t < batch->target_count; t += MAX_TILE_TARGETS) {
            switch (batch->target_count - t) {
                case 1: train_logistic_tile<1>(batch, t, h, count); break;
                case 2: train_logistic_tile<2>(batch, t, h, count); break;
                case 3: train_logistic_tile<3>(batch, t, h, count); break;
                case 4: train_logistic_tile<4>(batch, t, h, count); break;
                case 5: train_logistic_tile<5>(batch, t, h, count); break;
                default: train_logistic_tile<MAX_TILE_TARGETS>(batch, t, h, count);
            }
        }
    }
}

SIMD_TARGET static void average_rows(float *const *rows, size_t count, size_t dimension,
                                     float *mean) {
    const Lanes scale = broadcast(1.0f / count);
    for (size_t i = 0; i < dimension; i += LANE_COUNT) {
        Lanes sum = {};
        for (size_t r = 0; r < count; r++) sum += load_lanes(rows[r] + i);
        store_lanes(mean + i, sum * scale);
    }
}

SIMD_TARGET static void add_to_rows(float *const *rows, size_t count, size_t dimension,
                                    const float *update) {
    for (size_t r = 0; r < count; r++) {
        float *row = rows[r];
        for (size_t i = 0; i < dimension; i += LANE_COUNT)
            store_lanes(row + i, load_lanes(row + i) + load_lanes(update + i));
    }
}

SIMD_TARGET static float compute_dot(const float *a, const float *b, size_t dimension) {
    Lanes sum = {};
    for (size_t i = 0; i < dimension; i += LANE_COUNT)
        sum = multiply_add(load_lanes(a + i), load_lanes(b + i), sum);
    return sum_lanes(reduce_to_four(sum));
}

// An AdaGrad step on one register of a row, whose squared-gradient sums are `dimension` further on.
SIMD_TARGET static inline void update_lanes(float *values, size_t dimension, Lanes gradient) {
    Lanes squared_sums = multiply_add(gradient, gradient, load_lanes(values + dimension));
    store_lanes(values, load_lanes(values) - gradient * compute_rsqrt(squared_sums));
    store_lanes(values + dimension, squared_sums);
}

SIMD_TARGET static void update_row_pair(float *a, float *b, size_t dimension, float error) {
    for (size_t i = 0; i < dimension; i += LANE_COUNT) {
        Lanes a_gradient = load_lanes(b + i) * error, b_gradient = load_lanes(a + i) * error;
        update_lanes(a + i, dimension, a_gradient);
        update_lanes(b + i, dimension, b_gradient);
    }
}

#include "ime_ext/training/softmax.h"

static const SimdKernels KERNELS = {NAME,        train_logistic,  average_rows,  add_to_rows,
                                    compute_dot, update_row_pair, apply_softmax, apply_adagrad};
