// Float32 vector kernels of the trainers, compiled once per instruction set.
// Every `dimension` is a multiple of 16 floats, which is one cache line.
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// One SGD step of logistic regression on every pair of a hidden row and a target row.
struct LogisticBatch {
    float *const *hidden_rows;
    float *const *hidden_updates;  // each hidden row's update is added here; may be the row itself
    size_t hidden_count;
    float *const *target_rows;  // updated in place
    const float *labels;        // 1 or 0 per target
    float *biases;              // one per target, updated in place
    size_t target_count;
    size_t dimension;
    float learning_rate;
};

struct SimdKernels {
    const char *name;
    void (*train_logistic)(const LogisticBatch *);
    void (*average_rows)(float *const *rows, size_t count, size_t dimension, float *mean);
    void (*add_to_rows)(float *const *rows, size_t count, size_t dimension, const float *update);
    float (*compute_dot)(const float *, const float *, size_t dimension);
    // An AdaGrad step on two rows, where the gradient of each is `error` times the other. Each row
    // is followed in memory by its `dimension` sums of squared gradients.
    void (*update_row_pair)(float *, float *, size_t dimension, float error);
    // Replaces scores with probabilities. `count` is arbitrary.
    void (*apply_softmax)(float *values, size_t count);
    // An AdaGrad step on `count` weights. `count` is arbitrary.
    void (*apply_adagrad)(float *weights, float *squared_gradient_sums, const float *gradients,
                          size_t count, float learning_rate);
};

static inline void prefetch_row(const float *row, size_t dimension) {
    for (size_t i = 0; i < dimension; i += 16) __builtin_prefetch(row + i);
}

typedef float Float4 __attribute__((vector_size(16)));
typedef float Float8 __attribute__((vector_size(32)));

static inline float sum_lanes(Float4 x) { return (x[0] + x[2]) + (x[1] + x[3]); }

// Each namespace defines the register type `Lanes` and four operations on it, and then includes the
// kernels. `reduce_to_four` adds the lanes of a register in groups, down to four partial sums.
namespace portable_simd {
#define SIMD_TARGET
typedef Float4 Lanes;
static inline Lanes multiply_add(Lanes a, Lanes b, Lanes c) { return a * b + c; }
static inline Lanes compute_rsqrt(Lanes x) {
    return 1 / Lanes{sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}
static inline Lanes broadcast(float x) { return Lanes{x, x, x, x}; }
static inline Float4 reduce_to_four(Lanes x) { return x; }
static const char NAME[] = "plain";
#include "ime_ext/training/simd_body.h"
#undef SIMD_TARGET
}  // namespace portable_simd

#if defined(__x86_64__)
#include <immintrin.h>

namespace avx2_simd {
#define SIMD_TARGET __attribute__((target("avx2,fma")))
typedef __m256 Lanes;
SIMD_TARGET static inline Lanes multiply_add(Lanes a, Lanes b, Lanes c) {
    return _mm256_fmadd_ps(a, b, c);
}
SIMD_TARGET static inline Lanes compute_rsqrt(Lanes x) { return _mm256_rsqrt_ps(x); }
SIMD_TARGET static inline Lanes broadcast(float x) { return _mm256_set1_ps(x); }
SIMD_TARGET static inline Float4 reduce_to_four(Lanes x) {
    return _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
}
static const char NAME[] = "avx2";
#include "ime_ext/training/simd_body.h"
#undef SIMD_TARGET
}  // namespace avx2_simd

namespace avx512_simd {
#define SIMD_TARGET __attribute__((target("avx512f,avx512dq,avx512vl,avx2,fma")))
typedef __m512 Lanes;
SIMD_TARGET static inline Lanes multiply_add(Lanes a, Lanes b, Lanes c) {
    return _mm512_fmadd_ps(a, b, c);
}
SIMD_TARGET static inline Lanes compute_rsqrt(Lanes x) { return _mm512_maskz_rsqrt14_ps(0xFFFF, x); }
SIMD_TARGET static inline Lanes broadcast(float x) { return _mm512_set1_ps(x); }
SIMD_TARGET static inline Float4 reduce_to_four(Lanes x) {
    return avx2_simd::reduce_to_four(_mm512_extractf32x8_ps(x, 0) + _mm512_extractf32x8_ps(x, 1));
}
static const char NAME[] = "avx512";
#include "ime_ext/training/simd_body.h"
#undef SIMD_TARGET
}  // namespace avx512_simd

#elif defined(__aarch64__)
#include <arm_neon.h>

// The portable kernels also compile to NEON, but without fused multiply-add and with a division.
namespace neon_simd {
#define SIMD_TARGET
typedef float32x4_t Lanes;
static inline Lanes multiply_add(Lanes a, Lanes b, Lanes c) { return vfmaq_f32(c, a, b); }
static inline Lanes compute_rsqrt(Lanes x) {
    const Lanes estimate = vrsqrteq_f32(x);  // 8 bits, which one Newton-Raphson step doubles
    return estimate * vrsqrtsq_f32(x, estimate * estimate);
}
static inline Lanes broadcast(float x) { return vdupq_n_f32(x); }
static inline Float4 reduce_to_four(Lanes x) { return (Float4)x; }
static const char NAME[] = "neon";
#include "ime_ext/training/simd_body.h"
#undef SIMD_TARGET
}  // namespace neon_simd
#endif

// Returns the fastest kernels that the CPU supports. `limit` may cap them at "plain" or "avx2".
static inline const SimdKernels *select_simd_kernels(const char *limit) {
#if defined(__x86_64__)
    if (strcmp(limit, "plain") && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        bool has_avx512 = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
        return has_avx512 && strcmp(limit, "avx2") ? &avx512_simd::KERNELS : &avx2_simd::KERNELS;
    }
#elif defined(__aarch64__)
    if (strcmp(limit, "plain")) return &neon_simd::KERNELS;  // every AArch64 CPU has NEON
#endif
    return &portable_simd::KERNELS;
}
