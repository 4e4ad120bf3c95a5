from posix.unistd cimport pread

cdef struct FileLocation:  # where a model section starts in an open file
    int descriptor  # -1 if the section is only in memory
    size_t offset


cdef class FileBackedSection:
    cdef FileLocation location


cdef inline const void* read_section_bytes(
    FileLocation location, const void* section, size_t start, size_t size, void* buffer
) noexcept nogil:
    """Return a pointer to the `size` bytes at offset `start` of a section.

    They are read from the file into `buffer`, in about a microsecond. If there is no file, or the
    read fails, the result points into `section`, the same section in memory.
    """
    if (
        location.descriptor >= 0
        and <size_t>pread(location.descriptor, buffer, size, location.offset + start) == size
    ):
        return buffer
    return <const char*>section + start
