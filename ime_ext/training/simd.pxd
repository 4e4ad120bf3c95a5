from libc.stdint cimport uint32_t, uint64_t


# simd.h documents these.
cdef extern from "ime_ext/training/simd.h" nogil:
    cdef struct LogisticBatch:
        float** hidden_rows
        float** hidden_updates
        size_t hidden_count
        float** target_rows
        const float* labels
        float* biases
        size_t target_count
        size_t dimension
        float learning_rate

    cdef struct SimdKernels:
        const char* name
        void (*train_logistic)(const LogisticBatch* batch) noexcept nogil
        void (*average_rows)(
            float** rows, size_t count, size_t dimension, float* mean
        ) noexcept nogil
        void (*add_to_rows)(
            float** rows, size_t count, size_t dimension, float* update
        ) noexcept nogil
        float (*compute_dot)(const float* a, const float* b, size_t dimension) noexcept nogil
        void (*update_row_pair)(float* a, float* b, size_t dimension, float error) noexcept nogil
        void (*apply_softmax)(float* values, size_t count) noexcept nogil
        void (*apply_adagrad)(
            float* weights, float* squared_gradient_sums, const float* gradients, size_t count,
            float learning_rate,
        ) noexcept nogil

    void prefetch_row(const float* row, size_t dimension) noexcept
    const SimdKernels* select_simd_kernels(const char* limit) noexcept


cdef enum:
    CACHE_LINE_FLOATS = 16


cdef const SimdKernels* get_simd_kernels() except NULL


cdef inline uint32_t draw_integer(uint64_t* rng_state, uint32_t limit) noexcept nogil:
    """Return a random integer in [0, limit), from Knuth's linear congruential generator."""
    rng_state[0] = rng_state[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return (rng_state[0] >> 32) * limit >> 32


cdef inline float draw_uniform(uint64_t* rng_state) noexcept nogil:
    """Return a random float in [0, 1)."""
    return draw_integer(rng_state, 1 << 24) * <float>(1.0 / (1 << 24))
