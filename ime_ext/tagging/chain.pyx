"""Decoding and gradients of a linear-chain model whose weights are a sparse table."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport exp, sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.vector cimport vector

from ime_ext.core.prefetch cimport prefetch
from ime_ext.tagging.trellis cimport (
    Trellis,
    TrellisStep,
    compute_global_loss,
    compute_local_loss,
    compute_log_partition,
    find_best_path,
    normalise_locally,
    score_path,
)

# Transition weights are clipped to this magnitude. The trellis raises node scores to at least 300
# below the best of their step, and the two transitions of such a node must not make up for that.
cdef double MAX_TRANSITION_WEIGHT = 50


# The destination of weight gradients. If `squared_gradient_sums` is NULL, they are added to
# `values`. Otherwise `values` are the weights, and each gradient is applied as an AdaGrad step.
cdef struct GradientSink:
    float* values
    float* squared_gradient_sums
    const float* weight_decays  # per table row: the L2 gradient per unit weight and per use
    float learning_rate


cdef class LinearChain:
    """A batch of sentences bound to a weight table. Not thread-safe.

    The table is in compressed sparse row form: row `r` is `targets` and `weights` from
    `row_starts[r]` to `row_starts[r + 1]`. Row -1 is empty.

    Sentence `s` is the tokens `boundaries[s]` to `boundaries[s + 1]` inclusive. Those two boundary
    tokens have one label each. For token `t`:
    - `label_counts[t]` is the number of labels that it can take;
    - each row in `attribute_rows[t]` adds its weights to the labels that its targets index;
    - row `transition_rows[t]` has the incoming transitions, whose targets are
      `previous label * label_counts[t] + label`.

    `network_output` is `(scores, offsets)`: dense label scores to add, which for token `t` start at
    `offsets[t]`. With `is_locally_normalised`, each step has its own softmax, as in a MEMM.

    Only `targets` is bounds-checked. The caller must validate all other indices.
    """

    cdef const uint32_t[::1] row_starts, targets
    cdef const float[::1] weights, network_scores
    cdef const int64_t[::1] boundaries, network_offsets
    cdef const int32_t[::1] label_counts, transition_rows
    cdef const int32_t[:, ::1] attribute_rows
    cdef bint is_locally_normalised, has_network
    cdef Trellis trellis

    def __init__(
        self, row_starts, targets, weights, boundaries, label_counts, attribute_rows,
        transition_rows, bint is_locally_normalised, network_output=None,
    ):
        self.row_starts, self.targets, self.weights = row_starts, targets, weights
        self.boundaries, self.label_counts = boundaries, label_counts
        self.attribute_rows, self.transition_rows = attribute_rows, transition_rows
        self.is_locally_normalised = is_locally_normalised
        self.has_network = network_output is not None
        if self.has_network:
            self.network_scores, self.network_offsets = network_output

    cdef void build_trellis(self, size_t sentence) noexcept nogil:
        """Fill `trellis`. Consecutive steps with equal transitions share one block of edges."""
        cdef Trellis* trellis = &self.trellis
        cdef size_t first_token = self.boundaries[sentence], t
        cdef TrellisStep step = TrellisStep(0, 0, 0)
        self.prefetch_rows(first_token, self.boundaries[sentence + 1])
        trellis.steps.clear()
        trellis.node_scores.clear()
        trellis.edge_factors.clear()
        for t in range(first_token, <size_t>self.boundaries[sentence + 1] + 1):
            step.label_count, step.node_offset = self.label_counts[t], trellis.node_scores.size()
            self.add_nodes(t)
            if t > first_token and not (
                t > first_token + 1
                and self.transition_rows[t] == self.transition_rows[t - 1]
                and self.label_counts[t] == self.label_counts[t - 1] == self.label_counts[t - 2]
            ):
                step.edge_offset = trellis.edge_factors.size()
                self.add_edges(t)
            trellis.steps.push_back(step)

    cdef void prefetch_rows(self, size_t start_token, size_t end_token) noexcept nogil:
        """Prefetch the attribute rows of a range of tokens, so that their cache misses overlap."""
        cdef size_t t, column, cell
        for t in range(start_token, end_token):
            for column in range(<size_t>self.attribute_rows.shape[1]):
                cell = self.row_starts[max(self.attribute_rows[t, column], 0)]
                prefetch(&self.targets[cell])
                prefetch(&self.weights[cell])

    cdef void add_nodes(self, size_t t) noexcept nogil:
        """Append the label scores of token `t` to the trellis."""
        cdef size_t label_count = self.label_counts[t], start = self.trellis.node_scores.size()
        cdef size_t label, column, cell
        cdef int32_t row
        self.trellis.node_scores.resize(start + label_count, 0)
        cdef double* scores = &self.trellis.node_scores[start]
        for label in range(label_count if self.has_network else 0):
            scores[label] = self.network_scores[self.network_offsets[t] + label]
        for column in range(<size_t>self.attribute_rows.shape[1]):
            row = self.attribute_rows[t, column]
            if row >= 0:
                for cell in range(self.row_starts[row], self.row_starts[row + 1]):
                    if self.targets[cell] < label_count:
                        scores[self.targets[cell]] += self.weights[cell]

    cdef void add_edges(self, size_t t) noexcept nogil:
        """Append the block of transitions from token `t - 1` to token `t` to the trellis."""
        cdef size_t edge_count = <size_t>self.label_counts[t - 1] * self.label_counts[t], cell
        cdef size_t start = self.trellis.edge_factors.size()
        cdef int32_t row = self.transition_rows[t]
        cdef double weight
        self.trellis.edge_factors.resize(start + edge_count, 1)
        if row >= 0:
            for cell in range(self.row_starts[row], self.row_starts[row + 1]):
                if self.targets[cell] < edge_count:
                    weight = max(<double>self.weights[cell], -MAX_TRANSITION_WEIGHT)
                    weight = min(weight, MAX_TRANSITION_WEIGHT)
                    self.trellis.edge_factors[start + self.targets[cell]] = exp(weight)

    cdef void build_decoding_trellis(self, size_t sentence) noexcept nogil:
        self.build_trellis(sentence)
        if self.is_locally_normalised:
            normalise_locally(&self.trellis)

    def find_best_labels(self, int32_t[::1] label_indices):
        """Write each token's label on the Viterbi path of its sentence to `label_indices`."""
        cdef Py_ssize_t sentence
        with nogil:
            for sentence in range(self.boundaries.shape[0] - 1):
                self.build_decoding_trellis(sentence)
                find_best_path(&self.trellis, &label_indices[self.boundaries[sentence]])

    def compute_log_probs(self, size_t sentence, paths) -> list:
        """Return ln P(path | sentence) for each path. A path includes both boundary tokens."""
        cdef vector[int32_t] path
        cdef size_t t
        self.build_decoding_trellis(sentence)
        cdef double log_partition = compute_log_partition(&self.trellis)
        cdef size_t step_count = self.trellis.steps.size()
        log_probs = []
        for labels in paths:
            path = labels
            if path.size() != step_count:
                raise ValueError(f"path must have {step_count} labels, got {path.size()}")
            for t in range(step_count):
                if <size_t>path[t] >= self.trellis.steps[t].label_count:
                    raise ValueError(
                        f"path[{t}] must be 0 to {self.trellis.steps[t].label_count - 1},"
                        f" got {path[t]}"
                    )
            log_probs.append(score_path(&self.trellis, path.data()) - log_partition)
        return log_probs

    def accumulate_gradients(
        self,
        const int32_t[::1] label_indices,
        float[::1] weight_gradients,
        float[::1] score_gradients=None,
    ) -> float:
        """Return -ln P(label_indices) summed over all sentences, and add up its derivatives.

        `weight_gradients` is parallel to the weights, and `score_gradients` to the network scores.
        """
        cdef GradientSink sink = GradientSink(&weight_gradients[0], NULL, NULL, 0)
        cdef double loss = 0
        cdef Py_ssize_t sentence
        cdef size_t t, j
        cdef int64_t offset
        cdef TrellisStep step
        for sentence in range(self.boundaries.shape[0] - 1):
            loss += self.backpropagate_loss(sentence, &label_indices[0], &sink)
            for t in range(self.trellis.steps.size() if score_gradients is not None else 0):
                step = self.trellis.steps[t]
                offset = self.network_offsets[self.boundaries[sentence] + t]
                for j in range(step.label_count):
                    score_gradients[offset + j] += self.trellis.node_gradients[step.node_offset + j]
        return loss

    def train_sentences(
        self,
        const int64_t[::1] sentences,
        const int32_t[::1] label_indices,
        float[::1] squared_gradient_sums,
        const float[::1] weight_decays,
        float learning_rate,
    ) -> float:
        """Update the weights in place, with one AdaGrad step per sentence. Return the total loss.

        `squared_gradient_sums` has one item per weight, and `weight_decays` one per table row.
        """
        cdef float[::1] weights = self.weights.base  # raises if the array is read-only
        cdef GradientSink sink = GradientSink(
            &weights[0], &squared_gradient_sums[0], &weight_decays[0], learning_rate
        )
        cdef double loss = 0
        cdef Py_ssize_t i
        for i in range(sentences.shape[0]):
            loss += self.backpropagate_loss(sentences[i], &label_indices[0], &sink)
            PyErr_CheckSignals()
        return loss

    cdef double backpropagate_loss(
        self, size_t sentence, const int32_t* label_indices, GradientSink* sink
    ) noexcept nogil:
        """Return the loss of one sentence, and send its weight gradients to `sink`."""
        cdef Trellis* trellis = &self.trellis
        cdef size_t first_token = self.boundaries[sentence], t, column, edge, block_end
        cdef size_t template_count = self.attribute_rows.shape[1], block_use_count = 0
        cdef TrellisStep step
        cdef double loss
        self.build_trellis(sentence)
        if self.is_locally_normalised:
            loss = compute_local_loss(trellis, label_indices + first_token)
        else:
            loss = compute_global_loss(trellis, label_indices + first_token)
        for t in range(1, trellis.steps.size()):
            step = trellis.steps[t]
            block_use_count += 1
            for column in range(template_count if step.label_count > 1 else 0):
                self.apply_row_gradients(
                    self.attribute_rows[first_token + t, column],
                    &trellis.node_gradients[step.node_offset], 1, sink,
                )
            block_end = trellis.edge_factors.size()
            if t + 1 < trellis.steps.size():
                block_end = trellis.steps[t + 1].edge_offset
            if block_end > step.edge_offset:  # this is the last step that uses the block
                for edge in range(step.edge_offset, block_end):
                    # Chain rule: the weight is the logarithm of the edge factor.
                    trellis.edge_gradients[edge] *= trellis.edge_factors[edge]
                self.apply_row_gradients(
                    self.transition_rows[first_token + t],
                    &trellis.edge_gradients[step.edge_offset], block_use_count, sink,
                )
                block_use_count = 0
        return loss

    cdef inline void apply_row_gradients(
        self, int32_t row, const double* gradients, size_t use_count, GradientSink* sink
    ) noexcept nogil:
        """Send `gradients[target]` to `sink` for each cell of `row`.

        Targets are not bounds-checked here: only tables built in this process are trained.
        """
        cdef size_t cell
        cdef float gradient, decay, learning_rate = sink.learning_rate
        if row < 0:
            return
        if sink.squared_gradient_sums == NULL:
            for cell in range(self.row_starts[row], self.row_starts[row + 1]):
                sink.values[cell] += gradients[self.targets[cell]]
            return
        decay = use_count * sink.weight_decays[row]
        for cell in range(self.row_starts[row], self.row_starts[row + 1]):
            gradient = <float>gradients[self.targets[cell]] + decay * sink.values[cell]
            sink.squared_gradient_sums[cell] += gradient * gradient
            sink.values[cell] -= learning_rate * gradient / sqrtf(sink.squared_gradient_sums[cell])
