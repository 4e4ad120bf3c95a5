"""Builds and scores batches of windows. A window is a row of word ids: a history, then a word."""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset
from libcpp.vector cimport vector

from ime_ext.core.vocabulary cimport NOT_FOUND
from ime_ext.ngram.table cimport NgramState, NgramTable, NgramTableView, find_entry, score_word

import numpy as np


cdef inline void slide_window(
    vector[int32_t]& window, int32_t word_id, int begin, int end
) noexcept nogil:
    """Shift `word_id` in from the right. After the word `end`, the history becomes `begin`."""
    cdef size_t i
    cdef bint starts_line = window.back() == end
    for i in range(1, window.size()):
        window[i - 1] = begin if starts_line else window[i]
    window[window.size() - 1] = word_id


cdef int32_t intern_window(
    const vector[int32_t]& window, vector[int32_t]& rows, vector[int32_t]& slots
) noexcept nogil:
    """Return the index of `window` in the flattened `rows`, appending it if it is new.

    `slots` is a hash table of row indices, with -1 for free. Its size is a power of two.
    """
    cdef uint64_t window_hash = 0
    cdef size_t i, order = window.size(), mask = slots.size() - 1
    for i in range(order):
        window_hash = (window_hash + <uint32_t>window[i] + 1) * 0x9E3779B97F4A7C15ULL
        window_hash ^= window_hash >> 32
    i = window_hash & mask
    while slots[i] >= 0:
        if memcmp(&rows[slots[i] * order], window.data(), 4 * order) == 0:
            return slots[i]
        i = (i + 1) & mask
    slots[i] = rows.size() // order
    rows.insert(rows.end(), window.const_begin(), window.const_end())
    return slots[i]


cdef copy_to_array(const vector[int32_t]& values):
    array = np.empty(values.size(), np.int32)
    cdef int32_t[::1] view = array
    if values.size():
        memcpy(&view[0], values.data(), 4 * values.size())
    return array


def build_distinct_windows(context, continuations, int order, int begin, int end) -> tuple:
    """Build the window of each word of each continuation of `context`, without duplicates.

    `begin` and `end` are the ids of <s> and </s>. A window does not cross a line break, and is
    padded on the left with `begin`. Returns the distinct windows, of shape (count, `order`), and
    for each word of the concatenated continuations the index of its window.
    """
    if order < 1:
        raise ValueError(f"order must be at least 1, got {order}")
    cdef vector[int32_t] context_window = vector[int32_t](order, begin)
    cdef vector[int32_t] window, rows, row_indices, slots
    cdef int32_t word_id
    slots.assign(2 << sum(map(len, continuations)).bit_length(), -1)
    for word_id in context:
        slide_window(context_window, word_id, begin, end)
    for continuation in continuations:
        window = context_window
        for word_id in continuation:
            slide_window(window, word_id, begin, end)
            row_indices.push_back(intern_window(window, rows, slots))
    return copy_to_array(rows).reshape(-1, order), copy_to_array(row_indices)


cdef inline NgramState compute_history_state(
    const NgramTableView* table, const int32_t[:, :] rows, Py_ssize_t row
) noexcept nogil:
    """Return the state after all but the last word of `rows[row]`."""
    cdef NgramState state
    cdef Py_ssize_t column, last = rows.shape[1] - 1
    memset(&state, 0, sizeof(NgramState))
    for column in range(max(0, last + 1 - <Py_ssize_t>table.order), last):
        score_word(table, &state, rows[row, column], &state)
    return state


def score_table_windows(NgramTable model not None, const int32_t[:, :] rows not None):
    """Return ln P(last word | the others) for each window in `rows`, as float32."""
    cdef Py_ssize_t row, last = rows.shape[1] - 1
    cdef NgramState state
    result = np.zeros(rows.shape[0], np.float32)
    cdef float[::1] scores = result
    with nogil:
        for row in range(rows.shape[0] if last >= 0 else 0):
            state = compute_history_state(&model.table, rows, row)
            scores[row] = score_word(&model.table, &state, rows[row, last], &state)
    return result


def get_matched_lengths(NgramTable model not None, const int32_t[:, :] rows not None):
    """Return, for each window in `rows`, the length of its longest suffix that `model` lists."""
    cdef Py_ssize_t row, last = rows.shape[1] - 1
    cdef NgramState state
    cdef int depth
    result = np.ones(rows.shape[0], np.int32)
    cdef int32_t[::1] lengths = result
    with nogil:
        for row in range(rows.shape[0] if last >= 0 else 0):
            state = compute_history_state(&model.table, rows, row)
            for depth in range(<int>model.table.order - 1):
                if find_entry(&model.table, state.contexts[depth], rows[row, last]) != NOT_FOUND:
                    lengths[row] = depth + 2
    return result
