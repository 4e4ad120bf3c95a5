# cython: auto_pickle=False
"""Selection and scoring of trigger pairs: a word, and a target that it makes likelier soon after.

The strength of a pair is the target's decay-weighted relative frequency in the windows that follow
the trigger word, minus its unigram probability.
"""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.algorithm cimport lower_bound, nth_element
from libcpp.pair cimport pair
from libcpp.vector cimport vector

import numpy as np

cdef enum:
    WINDOW_SIZE = 150  # words
    HALF_WEIGHT_DISTANCE = 40  # words between a trigger and a target that halve its weight
    MAX_OCCURRENCES = 20000  # per trigger word; a more frequent one is sampled evenly
    MIN_PASSAGE_COUNT = 3  # a pair that occurs in fewer passages is treated as noise

TRIGGER_WINDOW_SIZE = WINDOW_SIZE
TRIGGER_DTYPE = np.dtype([("targets", np.int32), ("strengths", np.float32)])

cdef struct TriggerOccurrence:
    uint32_t window_start  # index in `TriggerSelector.window_tokens`
    uint32_t passage

cdef struct TargetStatistics:
    double weight
    uint32_t last_passage
    int passage_count


cdef inline float compute_decay(Py_ssize_t distance) noexcept nogil:
    return <float>HALF_WEIGHT_DISTANCE / (HALF_WEIGHT_DISTANCE + distance - 1)


cdef tuple plan_sampling(word_counts):
    """Return, per word, the stride between sampled occurrences and the size of the sample."""
    strides = 1 + word_counts // MAX_OCCURRENCES
    return strides, (word_counts + strides - 1) // strides


def split_vocabulary(word_counts, token_count, size_t memory_bytes) -> list:
    """Split the word ids into ranges, such that each one's `TriggerSelector` fits in the memory."""
    cumulative_sizes = np.append(0, np.cumsum(plan_sampling(word_counts)[1]))
    memory_bytes = min(memory_bytes, 1ULL << 33)  # `window_start` has 32 bits
    # The stored tokens are bounded both by a full window per occurrence and by the whole corpus.
    cdef int64_t max_occurrences = max(
        memory_bytes // (sizeof(TriggerOccurrence) + 4 * (WINDOW_SIZE + 1)),
        (int(memory_bytes) - 4 * token_count) // int(sizeof(TriggerOccurrence) + 4),
        MAX_OCCURRENCES,
    )
    ranges, start = [], 0
    while start < len(word_counts):
        limit = cumulative_sizes[start] + max_occurrences
        stop = int(np.searchsorted(cumulative_sizes, limit, "right")) - 1
        ranges.append(range(start, stop))
        start = stop
    return ranges


cdef class TriggerSelector:
    """Collects the windows that follow the ids in the range `words`, and selects their targets.

    `word_counts` covers the whole vocabulary, in a corpus of `token_count` ids. A word whose count
    is 0 is in no pair.
    """

    cdef const double[::1] unigram_probabilities
    cdef uint32_t first_word
    # These four are indexed by `word - first_word`.
    cdef const int64_t[::1] strides
    cdef const int64_t[::1] occurrence_starts
    cdef vector[int64_t] skip_counts  # occurrences left to skip before the next sampled one
    cdef vector[int64_t] sampled_counts
    cdef vector[TriggerOccurrence] occurrences  # grouped by word
    cdef vector[int32_t] window_tokens  # the union of the windows; -1 ends a passage
    cdef vector[TargetStatistics] target_statistics  # scratch, per word id
    cdef uint32_t current_passage  # counted from 1

    def __init__(self, word_counts, size_t token_count, words):
        self.first_word, self.unigram_probabilities = words.start, word_counts / token_count
        self.strides, sample_sizes = plan_sampling(word_counts[words.start:words.stop])
        self.occurrence_starts = np.append(0, np.cumsum(sample_sizes))
        self.skip_counts.resize(len(words))
        self.sampled_counts.resize(len(words))
        self.occurrences.resize(sample_sizes.sum())
        self.window_tokens.reserve(
            min(self.occurrences.size() * WINDOW_SIZE, token_count) + self.occurrences.size()
        )
        self.target_statistics.resize(len(word_counts))

    def add_passages(self, const int32_t[::1] ids, const int64_t[::1] boundaries):
        """Scan the next passages. `boundaries` has the start of each in `ids`, and then the end."""
        cdef Py_ssize_t passage, position, window_end
        cdef uint32_t word_index
        for passage in range(boundaries.shape[0] - 1):
            self.current_passage += 1
            window_end = -1
            for position in range(boundaries[passage], boundaries[passage + 1]):
                if position <= window_end:
                    self.window_tokens.push_back(ids[position])
                word_index = ids[position] - self.first_word
                if word_index < self.sampled_counts.size() and self.sample_occurrence(word_index):
                    window_end = position + WINDOW_SIZE
            if window_end >= 0:
                self.window_tokens.push_back(-1)

    cdef inline bint sample_occurrence(self, uint32_t word_index) noexcept:
        """Record the current occurrence of a word and return True, if it is in the sample."""
        cdef int64_t index = self.occurrence_starts[word_index] + self.sampled_counts[word_index]
        self.skip_counts[word_index] -= 1
        if self.skip_counts[word_index] >= 0 or index == self.occurrence_starts[word_index + 1]:
            return False
        self.occurrences[index] = TriggerOccurrence(self.window_tokens.size(), self.current_passage)
        self.skip_counts[word_index] = self.strides[word_index] - 1
        self.sampled_counts[word_index] += 1
        return True

    cdef double count_targets(self, uint32_t word_index, vector[int32_t]& targets) noexcept nogil:
        """Fill `target_statistics` from a word's windows, and return the total weight.

        `targets` receives the distinct word ids that occur in the windows.
        """
        cdef const TriggerOccurrence* occurrences = (
            self.occurrences.data() + self.occurrence_starts[word_index]
        )
        cdef const int32_t* window
        cdef TargetStatistics* statistics
        cdef double total_weight = 0
        cdef int64_t i
        cdef int offset
        for i in range(self.sampled_counts[word_index]):
            window = self.window_tokens.data() + occurrences[i].window_start
            for offset in range(WINDOW_SIZE):
                if window[offset] < 0:
                    break
                statistics = &self.target_statistics[window[offset]]
                if statistics.passage_count == 0:
                    targets.push_back(window[offset])
                statistics.passage_count += statistics.last_passage != occurrences[i].passage
                statistics.last_passage = occurrences[i].passage
                statistics.weight += compute_decay(offset + 1)
                total_weight += compute_decay(offset + 1)
        return total_weight

    def select_targets(self, uint32_t word_id, size_t max_count):
        """Return up to `max_count` targets that have the most mutual information with `word_id`.

        The result is an array of `TRIGGER_DTYPE`, in order of target id.
        """
        cdef vector[int32_t] targets
        cdef vector[pair[double, int32_t]] candidates
        cdef double observed, expected, total_weight
        cdef int32_t target
        if word_id - self.first_word >= self.sampled_counts.size():
            raise IndexError(
                f"word_id must be {self.first_word} to"
                f" {self.first_word + self.sampled_counts.size() - 1}, got {word_id}"
            )
        total_weight = self.count_targets(word_id - self.first_word, targets)
        for target in targets:
            if self.target_statistics[target].passage_count < MIN_PASSAGE_COUNT:
                continue
            observed = self.target_statistics[target].weight / total_weight
            expected = self.unigram_probabilities[target]
            if observed > expected > 0:
                # The pair's term of the mutual information, negated so that the best sort first.
                candidates.push_back(
                    (observed - expected - observed * log(observed / expected), target)
                )
        max_count = min(max_count, candidates.size())
        nth_element(candidates.begin(), candidates.begin() + max_count, candidates.end())
        selected = []
        for target in sorted([candidates[i].second for i in range(max_count)]):
            observed = self.target_statistics[target].weight / total_weight
            selected.append((target, observed - self.unigram_probabilities[target]))
        for target in targets:
            self.target_statistics[target] = TargetStatistics(0, 0, 0)
        return np.array(selected, TRIGGER_DTYPE)


cdef class TriggerTable:
    """A view of the selected pairs. Raises `ValueError` if the arrays are inconsistent.

    Word `w` has the sorted `targets` and their `strengths` from `starts[w]` to `starts[w + 1]`.
    """

    cdef const int32_t[::1] starts, targets
    cdef const float[::1] strengths
    cdef const double[::1] total_strengths  # per trigger word

    def __init__(self, starts, targets, strengths):
        covers_targets = len(starts) and starts[0] == 0 and starts[len(starts) - 1] == len(targets)
        if not covers_targets or (np.diff(starts) < 0).any():
            raise ValueError(f"starts must ascend from 0 to {len(targets)}, the number of targets")
        if len(strengths) != len(targets):
            raise ValueError(f"strengths must have {len(targets)} items, got {len(strengths)}")
        self.starts, self.targets, self.strengths = starts, targets, strengths
        self.total_strengths = np.diff(np.append(0, np.cumsum(strengths, dtype=np.float64))[starts])

    cdef (double, double) sum_for_last_word(self, const vector[int32_t]& words) noexcept nogil:
        cdef const int32_t* targets = &self.targets[0]
        cdef const int32_t* match
        cdef const int32_t* end
        cdef Py_ssize_t i, last = words.size() - 1
        cdef int32_t target = words[last]
        cdef double target_sum = 0, total_sum = 0
        for i in range(max(0, last - WINDOW_SIZE), last):
            if not 0 <= words[i] < self.total_strengths.shape[0]:
                continue
            end = targets + self.starts[words[i] + 1]
            match = lower_bound(targets + self.starts[words[i]], end, target)
            if match != end and match[0] == target:
                target_sum += compute_decay(last - i) * self.strengths[match - targets]
            total_sum += compute_decay(last - i) * self.total_strengths[words[i]]
        return target_sum, total_sum

    def sum_strengths(self, context, continuations):
        """Return decay-weighted sums over the triggers in the window before each word.

        Each continuation follows `context`. The result has shape (2, words in all continuations).
        Row 0 sums the strengths towards that word, and row 1 those towards all words.
        """
        cdef vector[int32_t] words = context
        cdef size_t context_length = words.size(), column = 0
        sums = np.zeros((2, sum(map(len, continuations))))
        cdef double[:, ::1] sums_view = sums
        for continuation in continuations:
            words.resize(context_length)
            for word in continuation:
                words.push_back(word)
                sums_view[0, column], sums_view[1, column] = self.sum_for_last_word(words)
                column += 1
        return sums
