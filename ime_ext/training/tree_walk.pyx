"""Traversal of the tree of a decision-tree language model."""

from libc.stdint cimport int32_t, uint8_t

import numpy as np


def find_leaves(
    const int32_t[:, ::1] nodes, const uint8_t[:, ::1] answer_sets, const int32_t[:, :] histories
):
    """Return the index of the leaf that each row of `histories` reaches, from 0 to `len(nodes)`.

    A row of `nodes` is (history column, child for no, child for yes). `answer_sets[node, value]` is
    non-zero if the answer for that value of the column is yes. A child is the index of a later
    node, or `~leaf`. Every index is clamped, so a corrupt tree gives wrong leaves but cannot crash.
    """
    cdef Py_ssize_t row, node_count = min(nodes.shape[0], answer_sets.shape[0])
    cdef size_t column, value
    cdef int32_t node, child
    leaves = np.zeros(histories.shape[0], np.int32)
    cdef int32_t[::1] leaves_view = leaves
    with nogil:
        for row in range(histories.shape[0] if node_count else 0):
            node, child = -1, 0
            while node < child < node_count:
                node = child
                column = min(<size_t>nodes[node, 0], <size_t>histories.shape[1] - 1)
                value = min(<size_t>histories[row, column], <size_t>answer_sets.shape[1] - 1)
                child = nodes[node, 1 + (answer_sets[node, value] != 0)]
            leaves_view[row] = min(max(~child, 0), node_count)
    return leaves
