# cython: auto_pickle=False
"""A sparse log-linear model that predicts the next word's class, and then the word in that class.

Outcomes are numbered with the classes first, and then the words in order of class. A feature is a
64-bit key: 39 bits of a hash of the history above 25 bits of outcome. Features are sorted, so those
of one history that compete in one softmax are contiguous.

A window is a row of word ids: the history, and then the predicted word. A template has one of
`IGNORED`, `WORD` and `CLASS` per history position, which says what the hash includes of it.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from ime_ext.core.prefetch cimport prefetch
from ime_ext.training.simd cimport SimdKernels, get_simd_kernels

import numpy as np

cdef enum:
    OUTCOME_BITS = 25
    OUTCOME_MASK = (1 << OUTCOME_BITS) - 1
    MAX_TEMPLATES = 32
    USE_NOTHING = 0
    USE_WORD = 1
    USE_CLASS = 2

IGNORED, WORD, CLASS = USE_NOTHING, USE_WORD, USE_CLASS

cdef struct IndexRange:
    size_t start
    size_t end  # exclusive


cdef class OutcomeIndex:
    """Numbers the outcomes, given each word's class. Word ids in windows are not bounds-checked."""

    cdef const int32_t[::1] word_classes, word_outcomes
    cdef const int32_t[::1] class_starts  # the outcome of each class's first word, and the end
    cdef int class_count, outcome_count

    def __init__(self, word_classes):
        class_sizes = np.bincount(word_classes)
        word_ranks = np.argsort(np.argsort(word_classes, kind="stable"))
        self.word_classes, self.class_count = word_classes, len(class_sizes)
        self.outcome_count = self.class_count + len(word_classes)
        self.word_outcomes = (self.class_count + word_ranks).astype(np.int32)
        self.class_starts = (
            self.class_count + np.append(0, np.cumsum(class_sizes))
        ).astype(np.int32)

    cdef inline uint64_t hash_history(
        self, const int32_t* window, const vector[int]& template
    ) noexcept nogil:
        """Return the feature key with outcome 0. Model files store these hashes."""
        cdef uint64_t digest = 0, value
        cdef size_t i
        for i in range(template.size()):
            value = window[i] if template[i] == USE_WORD else self.word_classes[window[i]]
            digest += (4 * value if template[i] != USE_NOTHING else 0) + template[i] + 1
            digest *= 0x9E3779B97F4A7C15ULL
            digest ^= digest >> 32
        return (digest * 0x9E3779B97F4A7C15ULL) >> OUTCOME_BITS << OUTCOME_BITS

    cdef inline IndexRange get_class_members(self, int32_t word_id) noexcept nogil:
        """Return the outcomes of the words in the class of `word_id`."""
        cdef int32_t word_class = self.word_classes[word_id]
        return IndexRange(self.class_starts[word_class], self.class_starts[word_class + 1])

    def extract_features(self, vector[int] template, const int32_t[:, ::1] windows):
        """Return two features per window: one for the predicted word's class, one for the word."""
        cdef Py_ssize_t row
        cdef uint64_t history_key
        cdef int32_t word_id
        features = np.empty(2 * windows.shape[0], np.uint64)
        cdef uint64_t[::1] features_view = features
        with nogil:
            for row in range(windows.shape[0]):
                history_key = self.hash_history(&windows[row, 0], template)
                word_id = windows[row, template.size()]
                features_view[2 * row] = history_key | self.word_classes[word_id]
                features_view[2 * row + 1] = history_key | self.word_outcomes[word_id]
        return features


cdef class MaxentParameters:
    """A view of the sorted `features`, their weights `lambdas`, and one bias per outcome.

    Raises `ValueError` if the arrays are inconsistent.
    """

    cdef OutcomeIndex outcomes
    cdef vector[vector[int]] templates
    cdef const uint64_t[::1] features
    cdef const float[::1] lambdas, biases
    cdef const int64_t[::1] bucket_starts  # first feature for each value of `key >> bucket_shift`
    cdef int bucket_shift
    cdef vector[float] squared_gradient_sums  # for the lambdas and then the biases; training only
    cdef object lambda_array, bias_array  # training takes writable views of these
    cdef const SimdKernels* kernels

    def __init__(self, OutcomeIndex outcomes not None, templates, features, lambdas, biases):
        if len(lambdas) != len(features):
            raise ValueError(f"lambdas must have {len(features)} items, got {len(lambdas)}")
        if len(biases) != outcomes.outcome_count:
            raise ValueError(f"biases must have {outcomes.outcome_count} items, got {len(biases)}")
        if len(templates) > MAX_TEMPLATES:
            raise ValueError(f"at most {MAX_TEMPLATES} templates are allowed, got {len(templates)}")
        if (features[1:] < features[:len(features) - 1]).any():
            raise ValueError("features must be in ascending order")
        self.outcomes, self.templates, self.features = outcomes, templates, features
        self.lambdas, self.biases = lambdas, biases
        self.lambda_array, self.bias_array = lambdas, biases
        self.kernels = get_simd_kernels()
        bucket_bits = max(1, len(features).bit_length() - 4)
        self.bucket_shift = 64 - bucket_bits
        first_keys = np.arange(1 << bucket_bits, dtype=np.uint64) << np.uint64(self.bucket_shift)
        self.bucket_starts = np.append(np.searchsorted(features, first_keys), len(features))

    cdef inline void find_lower_bounds(
        self, const uint64_t* keys, vector[IndexRange]& ranges
    ) noexcept nogil:
        """Set `ranges[i].start` to the index of the first feature that is at least `keys[i]`.

        The binary searches are interleaved, so that their cache misses overlap.
        """
        cdef const uint64_t* features = &self.features[0]
        cdef size_t[MAX_TEMPLATES] sizes
        cdef size_t i, half, max_size = 0
        cdef const int64_t* bucket
        for i in range(ranges.size()):
            bucket = &self.bucket_starts[keys[i] >> self.bucket_shift]
            ranges[i].start, sizes[i] = bucket[0], bucket[1] - bucket[0]
            max_size = max(max_size, sizes[i])
        while max_size:
            max_size >>= 1
            for i in range(ranges.size()):
                half = sizes[i] >> 1
                if sizes[i]:
                    ranges[i].start += (sizes[i] - half) & -<size_t>(
                        features[ranges[i].start + half] < keys[i]
                    )
                sizes[i] = half

    cdef void predict_outcomes(
        self, const int32_t* window, IndexRange candidates, float* probabilities,
        vector[IndexRange]& active_features,
    ) noexcept nogil:
        """Write the softmax over the outcomes in `candidates` to that range of `probabilities`.

        `active_features` receives, per template, the range of the features that contributed.
        """
        cdef const uint64_t* features = &self.features[0]
        cdef const float* lambdas = &self.lambdas[0]
        cdef uint64_t[MAX_TEMPLATES] first_keys
        cdef uint64_t end_key
        cdef size_t i, feature, feature_count = self.features.shape[0]
        cdef size_t candidate_count = candidates.end - candidates.start
        for i in range(active_features.size()):
            first_keys[i] = self.outcomes.hash_history(window, self.templates[i]) + candidates.start
        self.find_lower_bounds(first_keys, active_features)
        for i in range(active_features.size()):
            prefetch(lambdas + active_features[i].start)
            if self.squared_gradient_sums.size():
                prefetch(self.squared_gradient_sums.data() + active_features[i].start)
        memcpy(
            probabilities + candidates.start, &self.biases[candidates.start],
            sizeof(float) * candidate_count,
        )
        for i in range(active_features.size()):
            feature, end_key = active_features[i].start, first_keys[i] + candidate_count
            while feature < feature_count and features[feature] < end_key:
                probabilities[features[feature] & OUTCOME_MASK] += lambdas[feature]
                feature += 1
            active_features[i].end = feature
        self.kernels.apply_softmax(probabilities + candidates.start, candidate_count)

    def compute_probabilities(self, const int32_t[:, ::1] windows):
        """Return P(last word | history) for each window.

        A run of consecutive windows with the same history computes each softmax only once.
        """
        cdef OutcomeIndex outcomes = self.outcomes
        cdef IndexRange all_classes = IndexRange(0, outcomes.class_count)
        cdef vector[float] probabilities = vector[float](outcomes.outcome_count)
        cdef vector[IndexRange] active_features = vector[IndexRange](self.templates.size())
        # Per class: the first row of the run for which its words' softmax was last computed.
        cdef vector[Py_ssize_t] computed_runs = vector[Py_ssize_t](outcomes.class_count, -1)
        cdef Py_ssize_t row, column, run_start = -1, history_length = windows.shape[1] - 1
        cdef int32_t word_id, word_class
        result = np.zeros(windows.shape[0], np.float32)
        cdef float[::1] result_view = result
        with nogil:
            for row in range(windows.shape[0]):
                for column in range(history_length if row else 0):
                    if windows[row, column] != windows[row - 1, column]:
                        run_start = -1
                if run_start < 0:
                    run_start = row
                    self.predict_outcomes(
                        &windows[row, 0], all_classes, probabilities.data(), active_features
                    )
                word_id = windows[row, history_length]
                word_class = outcomes.word_classes[word_id]
                if computed_runs[word_class] != run_start:
                    computed_runs[word_class] = run_start
                    self.predict_outcomes(
                        &windows[row, 0], outcomes.get_class_members(word_id), probabilities.data(),
                        active_features,
                    )
                result_view[row] = (
                    probabilities[word_class] * probabilities[outcomes.word_outcomes[word_id]]
                )
        return result

    def train_factor(
        self, const int32_t[:, ::1] windows, bint is_class_factor, float learning_rate
    ):
        """Take one AdaGrad step per window on ln P(class | history) or ln P(word | class, history).

        It updates `lambdas` and `biases` in place and releases the GIL. The two factors share no
        parameters, so two threads may train one each.
        """
        cdef OutcomeIndex outcomes = self.outcomes
        cdef const SimdKernels* kernels = self.kernels
        cdef float[::1] lambdas = self.lambda_array, biases = self.bias_array
        cdef vector[float] outcome_gradients = vector[float](outcomes.outcome_count)
        cdef vector[float] feature_gradients = vector[float](outcomes.outcome_count)
        cdef vector[IndexRange] active_features = vector[IndexRange](self.templates.size())
        cdef IndexRange candidates, active
        cdef Py_ssize_t row
        cdef size_t i
        cdef int32_t word_id, observed
        self.squared_gradient_sums.resize(lambdas.shape[0] + biases.shape[0], 1)
        cdef const uint64_t* features = &self.features[0]
        cdef float* lambda_sums = self.squared_gradient_sums.data()
        cdef float* bias_sums = lambda_sums + lambdas.shape[0]
        with nogil:
            for row in range(windows.shape[0]):
                word_id = windows[row, windows.shape[1] - 1]
                if is_class_factor:
                    candidates = IndexRange(0, outcomes.class_count)
                    observed = outcomes.word_classes[word_id]
                else:
                    candidates = outcomes.get_class_members(word_id)
                    observed = outcomes.word_outcomes[word_id]
                if candidates.end - candidates.start == 1:
                    continue
                self.predict_outcomes(
                    &windows[row, 0], candidates, outcome_gradients.data(), active_features
                )
                outcome_gradients[observed] -= 1
                i = candidates.start
                kernels.apply_adagrad(
                    &biases[i], &bias_sums[i], &outcome_gradients[i], candidates.end - i,
                    learning_rate,
                )
                for active in active_features:
                    for i in range(active.start, active.end):
                        feature_gradients[i - active.start] = (
                            outcome_gradients[features[i] & OUTCOME_MASK]
                        )
                    i = active.start
                    kernels.apply_adagrad(
                        &lambdas[i], &lambda_sums[i], feature_gradients.data(), active.end - i,
                        learning_rate,
                    )
