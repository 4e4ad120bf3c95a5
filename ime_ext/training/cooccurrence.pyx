# cython: auto_pickle=False
"""Counts the co-occurrence matrix row by row from an inverted index, without a hash table."""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.vector cimport vector

from ime_ext.core.prefetch cimport prefetch


cdef class CooccurrenceCounter:
    """An inverted index of the corpus `ids`. An id of `word_count` or more ends a line."""

    cdef const int32_t[::1] ids
    cdef vector[uint32_t] positions  # indices into `ids`, grouped by word
    cdef vector[int64_t] word_starts  # where each word's group starts in `positions`, and the end

    def __init__(self, const int32_t[::1] ids not None, uint32_t word_count):
        cdef Py_ssize_t position
        cdef uint32_t word_id
        self.ids = ids
        # A counting sort. While it fills `positions`, item `word + 1` is the word's write cursor.
        self.word_starts.assign(word_count + 2, 0)
        for position in range(ids.shape[0]):
            if <uint32_t>ids[position] < word_count:
                self.word_starts[ids[position] + 2] += 1
        for word_id in range(word_count):
            self.word_starts[word_id + 2] += self.word_starts[word_id + 1]
        self.positions.resize(self.word_starts.back())
        for position in range(ids.shape[0]):
            if <uint32_t>ids[position] < word_count:
                self.positions[self.word_starts[ids[position] + 1]] = position
                self.word_starts[ids[position] + 1] += 1
        self.word_starts.pop_back()

    def count_cells(self, uint32_t first_row, uint32_t row_stride, int32_t window) -> bytes:
        """Return the packed cells with column >= row in rows `first_row::row_stride`.

        A pair of words at distance d <= `window` in one line counts 1/d. Releases the GIL.
        """
        cdef uint32_t word_count = self.word_starts.size() - 1, word = first_row, other
        cdef vector[double] row = vector[double](word_count)
        cdef vector[uint32_t] nonzero_columns
        cdef vector[CooccurrenceCell] cells
        cdef Py_ssize_t i, position, direction, distance
        with nogil:
            while word < word_count and row_stride:
                for i in range(self.word_starts[word], self.word_starts[word + 1]):
                    prefetch(&self.ids[self.positions[min(i + 8, self.word_starts.back() - 1)]])
                    for direction in range(-1, 2, 2):
                        for distance in range(1, window + 1):
                            position = self.positions[i] + direction * distance
                            if not 0 <= position < self.ids.shape[0]:
                                break
                            other = self.ids[position]
                            if other >= word_count:
                                break
                            if other >= word:
                                if row[other] == 0:
                                    nonzero_columns.push_back(other)
                                row[other] += 1.0 / distance
                for other in nonzero_columns:
                    cells.push_back(CooccurrenceCell(word, other, row[other]))
                    row[other] = 0
                nonzero_columns.clear()
                word += row_stride
        if cells.empty():
            return b""
        return (<char*>cells.data())[:cells.size() * sizeof(CooccurrenceCell)]
