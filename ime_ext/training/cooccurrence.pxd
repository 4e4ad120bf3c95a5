from libc.stdint cimport uint32_t


# A non-zero entry of the co-occurrence matrix. `row` and `column` are word ids.
cdef struct CooccurrenceCell:
    uint32_t row, column
    float count
