"""The inner loops of n-gram counting. An n-gram is a row of int32 word ids."""

from libc.stdint cimport int32_t, uint32_t
from libcpp.vector cimport vector

import numpy as np

cdef enum:
    MAX_ROW_LENGTH = 5

# A row, then its index in the input. One type per length lets the compiler unroll the loops.
cdef struct Record1:
    int32_t cells[2]
cdef struct Record2:
    int32_t cells[3]
cdef struct Record3:
    int32_t cells[4]
cdef struct Record4:
    int32_t cells[5]
cdef struct Record5:
    int32_t cells[6]

ctypedef fused Record:
    Record1
    Record2
    Record3
    Record4
    Record5

cdef struct RowGroups:  # the groups of equal rows, in sorted order
    int32_t* rows  # one row per group, flattened
    int32_t* ends  # the cumulative size of the groups
    int32_t* inverse  # the group of each input row


def build_windows(const int32_t[::1] ids, int order, int32_t begin):
    """Return the n-gram of `order` ids that ends at each position of `ids` from `order` - 1 on.

    `begin`, the id of <s>, ends no n-gram. It pads on the left those near the start of a line.
    """
    result = np.empty((max(ids.shape[0] - order + 1, 0), order), np.int32)
    cdef int32_t[:, ::1] rows = result
    cdef Py_ssize_t position, row_count = 0
    cdef int32_t word_id
    cdef int distance
    with nogil:
        for position in range(order - 1, ids.shape[0]):
            word_id = rows[row_count, order - 1] = ids[position]
            for distance in range(1, order):
                word_id = begin if word_id == begin else ids[position - distance]
                rows[row_count, order - 1 - distance] = word_id
            row_count += ids[position] != begin
    return result[:row_count]


cdef Py_ssize_t sort_and_group(
    const int32_t[:, :] rows, uint32_t vocabulary_size, Record* records, RowGroups groups
) noexcept nogil:
    """Fill `groups` and return their number, or -1 if an id is not below `vocabulary_size`.

    It is an LSD radix sort with a whole id as the digit. Most writes go to the buckets of the few
    frequent words, which stay in the cache. `records` is scratch memory for twice the rows.
    """
    cdef int length = sizeof(Record) // sizeof(int32_t) - 1, column
    cdef Py_ssize_t row_count = rows.shape[0], i, group = -1
    cdef vector[uint32_t] histograms = vector[uint32_t](<size_t>vocabulary_size * length)
    cdef uint32_t* offsets
    cdef uint32_t word_id, total
    cdef bint starts_group
    cdef Record* destination = records + row_count
    for i in range(row_count):
        for column in range(length):
            word_id = rows[i, column]
            if word_id >= vocabulary_size:
                return -1
            records[i].cells[column] = word_id
            histograms[<size_t>column * vocabulary_size + word_id] += 1
        records[i].cells[length] = i
    for column in range(length - 1, -1, -1):
        offsets, total = &histograms[<size_t>column * vocabulary_size], 0
        for word_id in range(vocabulary_size):
            offsets[word_id], total = total, total + offsets[word_id]
        for i in range(row_count):
            word_id = records[i].cells[column]
            destination[offsets[word_id]] = records[i]
            offsets[word_id] += 1
        records, destination = destination, records
    for i in range(row_count):
        starts_group = i == 0
        for column in range(length):
            starts_group |= records[i].cells[column] != records[i - (i > 0)].cells[column]
        group += starts_group
        for column in range(length):
            groups.rows[group * length + column] = records[i].cells[column]
        groups.ends[group] = i + 1
        groups.inverse[records[i].cells[length]] = group
    return group + 1


cdef int32_t* get_data_pointer(array) except? NULL:
    cdef int32_t[::1] view = array.reshape(-1)
    return &view[0]


def find_unique_rows(const int32_t[:, :] rows, uint32_t vocabulary_size):
    """Return the sorted unique rows, the count of each, and each input row's index among them.

    The time is linear in the number of rows and in `vocabulary_size`.
    """
    cdef Py_ssize_t row_count = rows.shape[0], length = rows.shape[1], group_count
    if not 1 <= length <= MAX_ROW_LENGTH:
        raise ValueError(f"row length must be 1 to {MAX_ROW_LENGTH}, got {length}")
    if row_count >> 31:
        raise ValueError(f"row count must be below 2**31, got {row_count}")
    unique_rows = np.empty((row_count, length), np.int32)
    ends, inverse = np.empty(row_count, np.int32), np.empty(row_count, np.int32)
    scratch = np.empty(2 * row_count * (length + 1), np.int32)
    cdef RowGroups groups = RowGroups(
        get_data_pointer(unique_rows), get_data_pointer(ends), get_data_pointer(inverse)
    )
    cdef int32_t* records = get_data_pointer(scratch)
    with nogil:
        if length == 1:
            group_count = sort_and_group(rows, vocabulary_size, <Record1*>records, groups)
        elif length == 2:
            group_count = sort_and_group(rows, vocabulary_size, <Record2*>records, groups)
        elif length == 3:
            group_count = sort_and_group(rows, vocabulary_size, <Record3*>records, groups)
        elif length == 4:
            group_count = sort_and_group(rows, vocabulary_size, <Record4*>records, groups)
        else:
            group_count = sort_and_group(rows, vocabulary_size, <Record5*>records, groups)
    if group_count < 0:
        raise IndexError(f"every word id must be 0 to {vocabulary_size - 1}")
    del scratch
    return (
        unique_rows[:group_count].copy(), np.diff(ends[:group_count], prepend=np.int32(0)), inverse
    )


def index_histories(const int32_t[:, ::1] rows):
    """Return, for each of the sorted `rows`, the index of its history among the distinct ones.

    The history of a row is all but its last word.
    """
    result = np.zeros(rows.shape[0], np.intp)
    cdef Py_ssize_t[::1] indices = result
    cdef Py_ssize_t i, column, index = 0
    cdef bint is_new_history
    with nogil:
        for i in range(1, rows.shape[0]):
            is_new_history = False
            for column in range(rows.shape[1] - 1):
                is_new_history |= rows[i, column] != rows[i - 1, column]
            index += is_new_history
            indices[i] = index
    return result


cdef inline bint sorts_before(const int32_t* row, const int32_t* prefix, int length) noexcept nogil:
    cdef int column
    for column in range(length):
        if row[column] != prefix[column]:
            return row[column] < prefix[column]
    return False


def search_rows(const int32_t[:, ::1] rows, prefixes):
    """Return the lower bound (leftmost insertion point) of each prefix in the sorted `rows`."""
    cdef const int32_t[:, ::1] queries = np.ascontiguousarray(prefixes)
    if queries.shape[1] > rows.shape[1]:
        raise ValueError(f"prefix length must be at most {rows.shape[1]}, got {queries.shape[1]}")
    result = np.empty(queries.shape[0], np.intp)
    cdef Py_ssize_t[::1] indices = result
    cdef Py_ssize_t i, low, high, middle
    with nogil:
        for i in range(queries.shape[0]):
            low, high = 0, rows.shape[0]
            while low < high:
                middle = (low + high) >> 1
                if sorts_before(&rows[middle, 0], &queries[i, 0], queries.shape[1]):
                    low = middle + 1
                else:
                    high = middle
            indices[i] = low
    return result
