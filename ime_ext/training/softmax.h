// The dense loops of a log-linear model, on arrays of any length. simd_body.h includes this.
// The compiler vectorises them per instruction set, and the results are bit-identical on all.

// Returns e^x with a relative error under 1e-5. x is clipped to ±60, so that sums of the results
// neither overflow nor are 0.
SIMD_TARGET static inline float compute_clipped_exp(float x) {
    const float rounding_constant = 12582912;  // 1.5 * 2^23: the sum has an integer in its low bits
    x = x > -60 ? x : -60;
    x = x < 60 ? x : 60;
    // x = n ln 2 + r, where n is the integer in `rounded`. Then e^x = 2^n e^r.
    const float rounded = x * 1.44269504f + rounding_constant;
    const float r = x - (rounded - rounding_constant) * 0.69314718f, square = r * r;
    float result = (1 + r) + square * ((0.49999232f + r * 0.16667114f) +
                                       square * (0.04189012f + r * 0.00831253f));
    uint32_t result_bits, exponent_bits;
    memcpy(&result_bits, &result, 4);
    memcpy(&exponent_bits, &rounded, 4);
    result_bits += exponent_bits << 23;
    memcpy(&result, &result_bits, 4);
    return result;
}

SIMD_TARGET static void apply_softmax(float *values, size_t count) {
    typedef float Unaligned8 __attribute__((vector_size(32), aligned(4), may_alias));
    Unaligned8 sums = {};
    float total = 0;
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) values[i] = compute_clipped_exp(values[i]);
    for (; offset + 16 <= count; offset += 16)
        sums += *(Unaligned8 *)(values + offset) + *(Unaligned8 *)(values + offset + 8);
    for (; offset < count; offset++) total += values[offset];
    for (int i = 0; i < 8; i++) total += sums[i];
    for (size_t i = 0; i < count; i++) values[i] *= 1 / total;
}

SIMD_TARGET static void apply_adagrad(float *__restrict weights,
                                      float *__restrict squared_gradient_sums,
                                      const float *__restrict gradients, size_t count,
                                      float learning_rate) {
    for (size_t i = 0; i < count; i++) {
        squared_gradient_sums[i] += gradients[i] * gradients[i];
        weights[i] -= learning_rate * gradients[i] / sqrtf(squared_gradient_sums[i]);
    }
}
