cdef inline bint is_hanzi(Py_UCS4 character) noexcept nogil:
    return (
        0x4E00 <= character <= 0x9FFF  # CJK Unified Ideographs
        or 0x3400 <= character <= 0x4DBF  # Extension A
        or 0x20000 <= character <= 0x3FFFF  # the ideographic planes
        or 0xF900 <= character <= 0xFAFF  # Compatibility Ideographs
        or character == 0x3007  # the ideographic zero
    )
