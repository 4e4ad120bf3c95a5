"""GloVe's weighted least squares (Pennington et al. 2014), minimised by AdaGrad.

The paper's loss omits pairs that never occur, so in a small corpus a rare word's vector is poorly
constrained. With `shrinkage`, each cell also pairs its words with those of the previous cell, which
are random, and regresses those pairs on the counts expected under independence.

Threads update the shared rows without locks. Word `w` has parameter row `2 w` as a centre word and
`2 w + 1` as a context word.
"""

from libc.math cimport logf, sqrtf
from libc.stdint cimport uint32_t, uint64_t

from ime_ext.training.cooccurrence cimport CooccurrenceCell
from ime_ext.training.simd cimport (
    CACHE_LINE_FLOATS, SimdKernels, draw_integer, get_simd_kernels, prefetch_row
)

cdef enum:
    PREFETCH_DISTANCE = 3  # cells


cdef struct GloveParameters:
    const SimdKernels* kernels
    float* vectors
    float* biases
    const float* log_marginals
    size_t dimension
    float learning_rate, x_max, shrinkage


cdef inline float* get_vector(const GloveParameters* model, size_t row) noexcept nogil:
    return model.vectors + 2 * model.dimension * row


cdef inline float train_pair(
    const GloveParameters* model, size_t word_row, size_t context_row, float log_count, float weight
) noexcept nogil:
    """Take one step on a pair of parameter rows. Return its weighted squared error beforehand."""
    cdef float* word_vector = get_vector(model, word_row)
    cdef float* context_vector = get_vector(model, context_row)
    cdef float* word_bias = model.biases + 2 * word_row
    cdef float* context_bias = model.biases + 2 * context_row
    cdef float error = word_bias[0] + context_bias[0] - log_count + model.kernels.compute_dot(
        word_vector, context_vector, model.dimension
    )
    cdef float gradient = model.learning_rate * weight * error
    model.kernels.update_row_pair(word_vector, context_vector, model.dimension, gradient)
    update_bias(word_bias, gradient)
    update_bias(context_bias, gradient)
    return weight * error * error


cdef inline void update_bias(float* bias, float gradient) noexcept nogil:
    """Take an AdaGrad step on `bias[0]`. `bias[1]` is its sum of squared gradients."""
    bias[1] += gradient * gradient
    bias[0] -= gradient / sqrtf(bias[1])


cdef inline float train_random_pair(
    const GloveParameters* model, size_t word, size_t context, float weight
) noexcept nogil:
    """Regress a pair of word ids on the count that they would have if they were independent."""
    cdef float log_count = model.log_marginals[word] + model.log_marginals[context]
    return train_pair(model, 2 * word, 2 * context + 1, log_count, model.shrinkage * weight)


cdef double run_pass(
    const GloveParameters* model, const CooccurrenceCell* cells, size_t cell_count
) noexcept nogil:
    cdef double loss = 0
    cdef size_t i, row, column
    cdef float root, weight, log_count
    cdef const CooccurrenceCell* upcoming
    for i in range(cell_count):
        if i + PREFETCH_DISTANCE < cell_count:
            upcoming = &cells[i + PREFETCH_DISTANCE]
            prefetch_row(get_vector(model, 2 * upcoming.row), 4 * model.dimension)
            prefetch_row(get_vector(model, 2 * upcoming.column), 4 * model.dimension)
        row, column, log_count = cells[i].row, cells[i].column, logf(cells[i].count)
        root = sqrtf(min(cells[i].count / model.x_max, <float>1))
        weight = root * sqrtf(root)  # (count / x_max) ** 0.75
        loss += train_pair(model, 2 * row, 2 * column + 1, log_count, weight)
        if row != column:
            loss += train_pair(model, 2 * column, 2 * row + 1, log_count, weight)
        if model.shrinkage and i:
            loss += train_random_pair(model, row, cells[i - 1].column, weight)
            loss += train_random_pair(model, column, cells[i - 1].row, weight)
    return loss


def train_cells(
    float[:, :, :, ::1] vectors not None, float[:, :, ::1] biases not None,
    const float[::1] log_marginals not None, const CooccurrenceCell[::1] cells not None, *,
    float learning_rate, float x_max, float shrinkage,
) -> float:
    """Train in place on `cells` and their transposes. Return the total weighted squared error.

    `vectors` has shape (words, 2, 2, dimension) and `biases` (words, 2, 2). Axis 1 is the role
    (centre, context), and axis 2 is (value, sum of squared gradients). `log_marginals[a] +
    log_marginals[b]` is the log count of the pair (a, b) under independence. Counts of `x_max` or
    more have weight 1. Releases the GIL.
    """
    cdef GloveParameters model = GloveParameters(
        get_simd_kernels(), &vectors[0, 0, 0, 0], &biases[0, 0, 0], &log_marginals[0],
        vectors.shape[3], learning_rate, x_max, shrinkage,
    )
    cdef uint32_t max_word = 0
    cdef Py_ssize_t i
    cdef double loss
    with nogil:
        for i in range(cells.shape[0]):
            max_word = max(max_word, cells[i].row, cells[i].column)
    if not max_word < vectors.shape[0] == biases.shape[0] == log_marginals.shape[0]:
        raise ValueError(
            f"vectors, biases and log_marginals must have one length above word id {max_word},"
            f" got {vectors.shape[0]}, {biases.shape[0]} and {log_marginals.shape[0]}"
        )
    if not vectors.shape[1] == vectors.shape[2] == biases.shape[1] == biases.shape[2] == 2:
        raise ValueError("axes 1 and 2 of vectors and biases must have length 2")
    if model.dimension % CACHE_LINE_FLOATS:
        raise ValueError(
            f"dimension must be a multiple of {CACHE_LINE_FLOATS}, got {model.dimension}"
        )
    with nogil:
        loss = run_pass(&model, &cells[0], cells.shape[0])
    return loss


def shuffle_cells(CooccurrenceCell[::1] cells not None, uint64_t seed):
    """Shuffle `cells` in place, by Fisher-Yates."""
    cdef Py_ssize_t i, j
    for i in range(1, cells.shape[0]):
        j = draw_integer(&seed, min(i + 1, 0xFFFFFFFF))
        cells[i], cells[j] = cells[j], cells[i]
