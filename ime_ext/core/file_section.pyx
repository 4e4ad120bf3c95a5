"""Model sections that are read with `pread`, so that none of their pages becomes resident."""

from posix.unistd cimport close

import os


cdef class FileBackedSection:
    """The section at byte `offset` of a file, for `read_section_bytes`.

    It duplicates `descriptor`, so the caller may close the file, and the file may be replaced.
    """

    def __cinit__(self):
        self.location.descriptor = -1

    def __init__(self, int descriptor, size_t offset):
        self.location = FileLocation(os.dup(descriptor), offset)

    def __dealloc__(self):
        if self.location.descriptor >= 0:
            close(self.location.descriptor)
