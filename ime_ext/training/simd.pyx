"""Run-time selection of the float32 vector kernels in simd.h, which the trainers share."""

import os

FLOATS_PER_CACHE_LINE = CACHE_LINE_FLOATS  # the Python name of the C constant


cdef const SimdKernels* get_simd_kernels() except NULL:
    """Return the fastest kernels, capped by `IME_INSTRUCTIONS` if that is `avx2` or `plain`."""
    cdef bytes limit = os.environb.get(b"IME_INSTRUCTIONS", b"")
    return select_simd_kernels(limit)


def get_simd_kernel_name() -> str:
    """Return the instruction set that the trainers use: `avx512`, `avx2`, `neon` or `plain`."""
    return get_simd_kernels().name.decode()
