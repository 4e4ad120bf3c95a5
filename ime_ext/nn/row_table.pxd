# A large int8 or int4 embedding table of which each key needs only a few rows. The rows can be read
# from the file with pread, so that the table does not become resident.

from libc.stdint cimport int8_t

from ime_ext.core.file_section cimport FileLocation, read_section_bytes

cdef struct RowTable:
    const int8_t* rows
    const float* scales  # one per row
    size_t row_bytes
    bint is_int4  # the low nibbles hold the first half of a row, and the high nibbles the second
    FileLocation location  # of `rows`; its descriptor is -1 to read them from memory
    size_t mapped_row_count  # the leading rows, which are always read from memory


cdef inline bint is_int4_table(sections, str bits_section) except -1:
    """Whether the optional section `bits_section` is present. Its only valid value is 4."""
    if bits_section in sections and bytes(sections[bits_section]) != b"\4\0\0\0":
        raise ValueError(f"section {bits_section!r} must hold the uint32 value 4")
    return bits_section in sections


cdef inline void add_table_row(
    const RowTable* table, size_t index, int8_t* buffer, float* out
) noexcept nogil:
    """Add the dequantised row `index` to `out`. `buffer` is scratch space of `row_bytes` bytes."""
    cdef size_t size = table.row_bytes, i
    cdef const int8_t* row = table.rows + index * size
    cdef float scale = table.scales[index]
    if index >= table.mapped_row_count:
        row = <const int8_t*>read_section_bytes(
            table.location, table.rows, index * size, size, buffer
        )
    if table.is_int4:
        for i in range(size):
            out[i] += scale * (((row[i] & 15) ^ 8) - 8)
            out[size + i] += scale * (row[i] >> 4)
    else:
        for i in range(size):
            out[i] += scale * row[i]
