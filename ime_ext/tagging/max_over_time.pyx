"""The max layer of SENNA's sentence network, in time linear in the sentence length."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector


cdef inline void update_maxima(
    float* maxima, int32_t* argmax_tokens, const float* token_row, const float* distance_row,
    int32_t token, int unit_count,
) noexcept nogil:
    """Record `token` for each unit where `token_row + distance_row` exceeds `maxima`."""
    cdef int unit
    cdef int32_t mask
    cdef float value
    for unit in range(unit_count):
        value = token_row[unit] + distance_row[unit]
        mask = -<int32_t>(value > maxima[unit])  # branch-free, so that the loop is vectorised
        argmax_tokens[unit] = (token & mask) | (argmax_tokens[unit] & ~mask)
        maxima[unit] = max(maxima[unit], value)


def find_argmax_tokens(
    const float[:, ::1] token_activations,
    const float[:, ::1] distance_activations,
    const int64_t[::1] boundaries,
    int32_t[:, ::1] argmax_tokens,
):
    """Set `argmax_tokens[t, unit]` to the token `s` of the sentence of `t` that maximises

        token_activations[s, unit] + distance_activations[clip(s - t, -D, D) + D, unit].

    `token_activations` and `argmax_tokens` have shape (tokens, units), and `distance_activations`
    (2 D + 1, units). A sentence is the tokens strictly between two consecutive `boundaries`. A
    boundary token gets its own index.
    """
    cdef int unit_count = token_activations.shape[1]
    cdef int max_distance = distance_activations.shape[0] // 2
    cdef int first, last, t, s, unit, side, direction, offset
    cdef Py_ssize_t sentence
    cdef vector[float] sentence_maxima, distant_maxima
    cdef vector[int32_t] distant_argmax = vector[int32_t](unit_count)
    cdef float* maxima
    cdef int32_t mask
    for t in range(token_activations.shape[0]):
        argmax_tokens[t, :] = t
    for sentence in range(boundaries.shape[0] - 1):
        first, last = boundaries[sentence] + 1, boundaries[sentence + 1] - 1
        sentence_maxima.assign(<size_t>(last - first + 1) * unit_count, -INFINITY)
        for t in range(first, last + 1):
            maxima = &sentence_maxima[<size_t>(t - first) * unit_count]
            for s in range(max(first, t - max_distance + 1), min(last + 1, t + max_distance)):
                update_maxima(
                    maxima, &argmax_tokens[t, 0], &token_activations[s, 0],
                    &distance_activations[s - t + max_distance, 0], s, unit_count,
                )
        # All tokens at max_distance or more on one side share a distance row, so one running
        # maximum per side covers them. Side 0 is the left.
        for side in range(2):
            direction = -1 if side else 1
            distant_maxima.assign(unit_count, -INFINITY)
            for offset in range(last - first + 1 - max_distance):
                s = last - offset if side else first + offset
                t = s + direction * max_distance
                update_maxima(
                    distant_maxima.data(), distant_argmax.data(), &token_activations[s, 0],
                    &distance_activations[2 * max_distance * side, 0], s, unit_count,
                )
                maxima = &sentence_maxima[<size_t>(t - first) * unit_count]
                for unit in range(unit_count):
                    mask = -<int32_t>(distant_maxima[unit] > maxima[unit])
                    argmax_tokens[t, unit] ^= (argmax_tokens[t, unit] ^ distant_argmax[unit]) & mask
                    maxima[unit] = max(maxima[unit], distant_maxima[unit])
