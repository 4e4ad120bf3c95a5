"""Viterbi and forward-backward for all taggers.

A step costs the product of its label count and that of the previous step. `t` indexes steps, `i`
the labels of step `t - 1`, and `j` the labels of step `t`. A `path` holds one label index per step.
"""

from libc.math cimport exp, log

# Floor on a node's score relative to the best node of its step, so that no sum underflows to 0.
cdef double MIN_RELATIVE_SCORE = -300


cdef inline double compute_dot(const double* left, const double* right, size_t size) noexcept nogil:
    """Return the dot product. It keeps four partial sums, as the compiler may not reorder one."""
    cdef double sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0
    cdef size_t i = 0
    while i + 4 <= size:
        sum0 += left[i] * right[i]
        sum1 += left[i + 1] * right[i + 1]
        sum2 += left[i + 2] * right[i + 2]
        sum3 += left[i + 3] * right[i + 3]
        i += 4
    while i < size:
        sum0 += left[i] * right[i]
        i += 1
    return (sum0 + sum1) + (sum2 + sum3)


cdef inline const double* get_edge_row(const Trellis* trellis, size_t t, size_t i) noexcept nogil:
    """Return the edge factors from label `i` of step `t - 1` to each label of step `t`."""
    return &trellis.edge_factors[trellis.steps[t].edge_offset + i * trellis.steps[t].label_count]


cdef double compute_potentials(Trellis* trellis, size_t t) noexcept nogil:
    """Set the potentials of step `t` to exp(score - maximum score), and return the maximum."""
    cdef TrellisStep step = trellis.steps[t]
    cdef const double* scores = &trellis.node_scores[step.node_offset]
    cdef double max_score = scores[0]
    cdef size_t j
    trellis.potentials.resize(trellis.node_scores.size())
    for j in range(step.label_count):
        max_score = max(max_score, scores[j])
    for j in range(step.label_count):
        trellis.potentials[step.node_offset + j] = exp(
            max(scores[j] - max_score, MIN_RELATIVE_SCORE)
        )
    return max_score


cdef double run_forward_pass(Trellis* trellis, bint use_max) noexcept nogil:
    """Set `forward` to the sum over the paths into each node, or with `use_max` to the maximum.

    The forward values of a step are scaled to sum to 1, and its potentials by the same factor.
    Returns the logarithm of the product of all divisors.
    """
    cdef double log_scale = 0, total, inverse_total, previous_forward
    cdef double* forward
    cdef double* potentials
    cdef const double* edges
    cdef size_t t, i, j, label_count
    trellis.forward.assign(trellis.node_scores.size(), 0)
    for t in range(trellis.steps.size()):
        log_scale += compute_potentials(trellis, t)
        label_count, total = trellis.steps[t].label_count, 0
        forward = &trellis.forward[trellis.steps[t].node_offset]
        potentials = &trellis.potentials[trellis.steps[t].node_offset]
        for i in range(trellis.steps[t - 1].label_count if t else 0):
            previous_forward = trellis.forward[trellis.steps[t - 1].node_offset + i]
            edges = get_edge_row(trellis, t, i)
            if use_max:
                for j in range(label_count):
                    forward[j] = max(forward[j], previous_forward * edges[j])
            else:
                for j in range(label_count):
                    forward[j] += previous_forward * edges[j]
        for j in range(label_count):
            forward[j] = forward[j] * potentials[j] if t else potentials[j]
            total += forward[j]
        log_scale += log(total)
        inverse_total = 1 / total
        for j in range(label_count):
            forward[j] *= inverse_total
            potentials[j] *= inverse_total
    return log_scale


cdef double score_path(const Trellis* trellis, const int32_t* path) noexcept nogil:
    """Return the unnormalised log score of `path`."""
    cdef double total = trellis.node_scores[path[0]]
    cdef size_t t
    for t in range(1, trellis.steps.size()):
        total += trellis.node_scores[trellis.steps[t].node_offset + path[t]]
        total += log(get_edge_row(trellis, t, path[t - 1])[path[t]])
    return total


cdef void find_best_path(Trellis* trellis, int32_t* path) noexcept nogil:
    """Write the Viterbi path to `path`. Back pointers are recomputed along that path only."""
    cdef size_t last_step = trellis.steps.size() - 1, steps_from_end, t, label
    cdef double best_value, value
    run_forward_pass(trellis, True)
    for steps_from_end in range(last_step + 1):
        t, best_value = last_step - steps_from_end, -1
        path[t] = 0
        for label in range(trellis.steps[t].label_count):
            value = trellis.forward[trellis.steps[t].node_offset + label]
            if steps_from_end:
                value *= get_edge_row(trellis, t + 1, label)[path[t + 1]]
            if value > best_value:
                path[t], best_value = label, value


cdef double compute_log_partition(Trellis* trellis) noexcept nogil:
    """Return the logarithm of the sum of exp(score) over all paths."""
    return run_forward_pass(trellis, False)


cdef void normalise_locally(Trellis* trellis) noexcept nogil:
    """Subtract from each node's score the log sum of its outgoing transitions, as in a MEMM."""
    cdef size_t t, i
    cdef double max_score, total
    cdef TrellisStep step
    for t in range(1, trellis.steps.size()):
        max_score, step = compute_potentials(trellis, t), trellis.steps[t]
        for i in range(trellis.steps[t - 1].label_count):
            total = compute_dot(
                get_edge_row(trellis, t, i), &trellis.potentials[step.node_offset], step.label_count
            )
            trellis.node_scores[trellis.steps[t - 1].node_offset + i] -= max_score + log(total)


cdef void subtract_path_gradients(Trellis* trellis, const int32_t* path) noexcept nogil:
    """Subtract the derivatives of the score of `path` from the node and edge gradients."""
    cdef size_t t, edge
    cdef TrellisStep step
    for t in range(trellis.steps.size()):
        step = trellis.steps[t]
        trellis.node_gradients[step.node_offset + path[t]] -= 1
        if t:
            edge = step.edge_offset + path[t - 1] * step.label_count + path[t]
            trellis.edge_gradients[edge] -= 1 / trellis.edge_factors[edge]


cdef double compute_global_loss(Trellis* trellis, const int32_t* path) noexcept nogil:
    """Return -ln P(path) under one softmax over all paths, and set the gradients."""
    cdef double loss = compute_log_partition(trellis) - score_path(trellis, path)
    cdef double previous_forward
    cdef double* backward  # a step's potentials times its backward sums
    cdef double* edge_gradients
    cdef size_t steps_from_end, t, i, j
    cdef TrellisStep step, previous
    # Until its step is processed, a node's entry holds its backward sum.
    trellis.node_gradients.assign(trellis.node_scores.size(), 1)
    trellis.edge_gradients.assign(trellis.edge_factors.size(), 0)
    for steps_from_end in range(trellis.steps.size()):
        t = trellis.steps.size() - 1 - steps_from_end
        step, previous = trellis.steps[t], trellis.steps[t - 1] if t else TrellisStep(0, 0, 0)
        backward = &trellis.potentials[step.node_offset]
        for j in range(step.label_count):
            backward[j] *= trellis.node_gradients[step.node_offset + j]
            trellis.node_gradients[step.node_offset + j] *= trellis.forward[step.node_offset + j]
        for i in range(previous.label_count):
            previous_forward = trellis.forward[previous.node_offset + i]
            edge_gradients = &trellis.edge_gradients[step.edge_offset + i * step.label_count]
            for j in range(step.label_count):
                edge_gradients[j] += previous_forward * backward[j]
            trellis.node_gradients[previous.node_offset + i] = compute_dot(
                get_edge_row(trellis, t, i), backward, step.label_count
            )
    subtract_path_gradients(trellis, path)
    return loss


cdef double compute_local_loss(Trellis* trellis, const int32_t* path) noexcept nogil:
    """Return -ln P(path) under a softmax per step given the previous label, and set the gradients.

    The first step must have exactly one label.
    """
    cdef double loss = trellis.node_scores[0] - score_path(trellis, path), total, scaled_potential
    cdef const double* edges
    cdef size_t t, j, row_offset
    cdef TrellisStep step
    trellis.node_gradients.assign(trellis.node_scores.size(), 1)
    trellis.edge_gradients.assign(trellis.edge_factors.size(), 0)
    for t in range(1, trellis.steps.size()):
        loss += compute_potentials(trellis, t)
        step, edges = trellis.steps[t], get_edge_row(trellis, t, path[t - 1])
        total = compute_dot(edges, &trellis.potentials[step.node_offset], step.label_count)
        loss += log(total)
        row_offset = step.edge_offset + path[t - 1] * step.label_count
        for j in range(step.label_count):
            scaled_potential = trellis.potentials[step.node_offset + j] / total
            trellis.node_gradients[step.node_offset + j] = scaled_potential * edges[j]
            trellis.edge_gradients[row_offset + j] += scaled_potential
    subtract_path_gradients(trellis, path)
    return loss
