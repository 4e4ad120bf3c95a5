"""Collapsed Gibbs sampling for HMM-LDA (Griffiths et al. 2005).

A Markov chain moves between classes. Class 0 emits from the topics of the document, and each other
class from its own word distribution. A token's class and topic are sampled jointly, as one state:
the first states are the topics, and the rest are classes 1 and up. This block sampler has the
paper's posterior and mixes faster.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libcpp.vector cimport vector

from ime_ext.training.simd cimport draw_uniform

cdef enum:
    LANE_COUNT = 8


# Parameters of the symmetric Dirichlet priors. Python passes a dict with these keys.
cdef struct DirichletPriors:
    float topic, topic_word, class_word, transition


@cython.final
cdef class HmmLdaSampler:
    """Resamples `states`, which has one item per item of `ids`, in place.

    `emission_counts` is an output of shape (words, states), and an id of `words` or more ends a
    line. `document_starts` has the index in `ids` of each document, and then the end.
    """

    cdef const int32_t[::1] ids
    cdef const int64_t[::1] document_starts
    cdef uint16_t[::1] states
    cdef int32_t[:, ::1] emission_counts
    cdef DirichletPriors priors
    cdef int32_t word_count, topic_count, state_count
    cdef int32_t boundary_class  # the class of line ends, which is the last class
    cdef vector[int64_t] state_totals
    cdef vector[float] word_priors  # per state
    cdef vector[float] inverse_totals  # per state: 1 / (total + word_count * word prior)
    cdef vector[int64_t] transition_counts  # row-major (source class, target class)
    cdef vector[int64_t] transition_totals  # per source class
    cdef vector[int32_t] document_topic_counts  # of the current document
    cdef int64_t document_topic_total
    cdef vector[float] state_weights  # scratch, padded with zeros to a multiple of LANE_COUNT

    def __init__(
        self, const int32_t[::1] ids not None, const int64_t[::1] document_starts not None,
        uint16_t[::1] states not None, int32_t[:, ::1] emission_counts not None,
        int32_t topic_count, DirichletPriors priors,
    ):
        cdef Py_ssize_t i
        cdef int32_t state
        self.ids, self.document_starts, self.states = ids, document_starts, states
        self.emission_counts, self.topic_count, self.priors = emission_counts, topic_count, priors
        self.word_count, self.state_count = emission_counts.shape[0], emission_counts.shape[1]
        self.boundary_class = self.state_count - topic_count + 1
        if len(states) != len(ids):
            raise ValueError(f"states must have the length of ids, {len(ids)}, got {len(states)}")
        if not 0 < topic_count < self.state_count:
            raise ValueError(f"topic_count must be 1 to {self.state_count - 1}, got {topic_count}")
        for i in range(document_starts.shape[0]):
            if not (document_starts[i - 1] if i else 0) <= document_starts[i] <= ids.shape[0]:
                raise ValueError(
                    f"document_starts must ascend from 0 to {len(ids)},"
                    f" got {document_starts[i]} at index {i}"
                )
        self.state_totals.resize(self.state_count)
        self.inverse_totals.resize(self.state_count)
        self.state_weights.resize((self.state_count + LANE_COUNT - 1) // LANE_COUNT * LANE_COUNT)
        self.transition_counts.resize((self.boundary_class + 1) * (self.boundary_class + 1))
        self.transition_totals.resize(self.boundary_class + 1)
        emission_counts[:, :] = 0
        for state in range(self.state_count):
            self.word_priors.push_back(
                priors.topic_word if state < topic_count else priors.class_word
            )
            self.count_emission(0, state, 0)  # initialises inverse_totals
        for i in range(ids.shape[0]):
            if ids[i] < 0 or states[i] >= self.state_count:
                raise ValueError(
                    f"token {i} must have a non-negative id and a state below {self.state_count},"
                    f" got id {ids[i]} and state {states[i]}"
                )
            if ids[i] < self.word_count:
                self.count_emission(ids[i], states[i], 1)
        for i in range(ids.shape[0] + 1):
            self.count_transition(self.get_class(i - 1), self.get_class(i), 1)

    def run_sweep(self, uint64_t seed):
        """Resample the state of each token once. Releases the GIL."""
        cdef Py_ssize_t document, start, end, i
        with nogil:
            for document in range(self.document_starts.shape[0] - 1):
                start, end = self.document_starts[document], self.document_starts[document + 1]
                self.document_topic_counts.assign(self.topic_count, 0)
                self.document_topic_total = 0
                for i in range(start, end):
                    if self.ids[i] < self.word_count:
                        self.count_topic(self.states[i], 1)
                for i in range(start, end):
                    if self.ids[i] < self.word_count:
                        self.resample_token(i, draw_uniform(&seed))

    cdef inline int32_t get_class(self, Py_ssize_t i) noexcept nogil:
        if not 0 <= i < self.ids.shape[0] or self.ids[i] >= self.word_count:
            return self.boundary_class
        return max(0, self.states[i] - self.topic_count + 1)

    cdef inline void count_emission(self, int32_t word_id, int32_t state, int delta) noexcept nogil:
        self.emission_counts[word_id, state] += delta
        self.state_totals[state] += delta
        self.inverse_totals[state] = <float>1 / (
            self.state_totals[state] + self.word_count * self.word_priors[state]
        )

    cdef inline void count_topic(self, int32_t state, int delta) noexcept nogil:
        if state < self.topic_count:
            self.document_topic_counts[state] += delta
            self.document_topic_total += delta

    cdef inline void count_transition(
        self, int32_t source, int32_t target, int delta
    ) noexcept nogil:
        self.transition_counts[source * (self.boundary_class + 1) + target] += delta
        self.transition_totals[source] += delta

    cdef inline void count_token(
        self, Py_ssize_t i, int32_t previous_class, int32_t next_class, int delta
    ) noexcept nogil:
        """Add `delta` to every count that depends on the state of token `i`."""
        self.count_emission(self.ids[i], self.states[i], delta)
        self.count_topic(self.states[i], delta)
        self.count_transition(previous_class, self.get_class(i), delta)
        self.count_transition(self.get_class(i), next_class, delta)

    cdef inline float compute_transition_weight(
        self, int32_t previous_class, int32_t token_class, int32_t next_class
    ) noexcept nogil:
        """Return the unnormalised probability of the transitions into and out of `token_class`.

        The comparisons add the first transition to the counts that the second one uses.
        """
        cdef int32_t class_count = self.boundary_class + 1
        cdef float prior = self.priors.transition
        return (
            (self.transition_counts[previous_class * class_count + token_class] + prior)
            * (
                self.transition_counts[token_class * class_count + next_class]
                + (previous_class == token_class == next_class) + prior
            )
            / (
                self.transition_totals[token_class] + (previous_class == token_class)
                + class_count * prior
            )
        )

    cdef inline void resample_token(self, Py_ssize_t i, float uniform) noexcept nogil:
        """Sample the state of token `i` given all others. `uniform` is random in [0, 1)."""
        cdef int32_t previous_class = self.get_class(i - 1), next_class = self.get_class(i + 1)
        cdef int32_t topic_count = self.topic_count, state_count = self.state_count, state
        cdef const int32_t* counts = &self.emission_counts[self.ids[i], 0]
        cdef const int32_t* topic_counts = self.document_topic_counts.data()
        cdef const float* inverse_totals = self.inverse_totals.data()
        cdef float* weights = self.state_weights.data()
        cdef DirichletPriors priors = self.priors
        self.count_token(i, previous_class, next_class, -1)
        cdef float topic_scale = self.compute_transition_weight(previous_class, 0, next_class) / (
            self.document_topic_total + topic_count * priors.topic
        )
        for state in range(topic_count):
            weights[state] = (
                topic_scale * (topic_counts[state] + priors.topic)
                * (counts[state] + priors.topic_word) * inverse_totals[state]
            )
        for state in range(topic_count, state_count):
            weights[state] = (
                self.compute_transition_weight(previous_class, state - topic_count + 1, next_class)
                * (counts[state] + priors.class_word) * inverse_totals[state]
            )
        state = sample_index(weights, self.state_weights.size(), uniform)
        self.states[i] = min(state, state_count - 1)
        self.count_token(i, previous_class, next_class, 1)


cdef inline int32_t sample_index(const float* weights, size_t size, float uniform) noexcept nogil:
    """Sample an index in proportion to `weights`, whose `size` is a multiple of LANE_COUNT.

    It selects a lane and then an item of that lane, so the sums vectorise and the scans are short.
    """
    cdef float lane_sums[LANE_COUNT]
    cdef float remainder = 0
    cdef size_t block, lane, index
    for lane in range(<size_t>LANE_COUNT):
        lane_sums[lane] = 0
    for block in range(size // LANE_COUNT):
        for lane in range(<size_t>LANE_COUNT):
            lane_sums[lane] += weights[block * LANE_COUNT + lane]
    for lane in range(<size_t>LANE_COUNT):
        remainder += lane_sums[lane]
    remainder *= uniform
    index = 0
    while index < LANE_COUNT - 1 and remainder >= lane_sums[index]:
        remainder -= lane_sums[index]
        index += 1
    while index + LANE_COUNT < size and remainder >= weights[index]:
        remainder -= weights[index]
        index += LANE_COUNT
    return index
