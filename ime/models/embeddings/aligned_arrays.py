"""Allocates matrices in the layout that the SIMD training kernels require."""

import math

import numpy as np
from numpy.typing import NDArray

from ime_ext.training.simd import FLOATS_PER_CACHE_LINE


def allocate_aligned_rows(*shape: int) -> NDArray[np.float32]:
    """Return zeros whose rows start on cache lines. The last axis is padded to whole lines."""
    shape = (*shape[:-1], -(-shape[-1] // FLOATS_PER_CACHE_LINE) * FLOATS_PER_CACHE_LINE)
    size = math.prod(shape)
    buffer = np.zeros(size + FLOATS_PER_CACHE_LINE, np.float32)
    offset = -(buffer.ctypes.data // buffer.itemsize) % FLOATS_PER_CACHE_LINE
    return buffer[offset : offset + size].reshape(shape)
