"""Converts float32 matrices to and from the quantised sections of model files.

Each row has its own scale, which is stored in the section NAME.scales.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ime.files.model_file import Sections

GEMM_TILE_ROWS = 64  # rows that the int8 matrix product kernel processes at a time


def quantise_rows(
    matrix: NDArray[np.float32], max_value: int = 127
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return integers within ±`max_value`, and for each row the scale that dequantises it."""
    scales = (np.abs(matrix).max(1).clip(1e-12) / max_value).astype(np.float32)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def pack_int8_table(name: str, rows: NDArray[np.float32]) -> dict[str, NDArray[Any]]:
    """Return the sections of a lookup table with one byte for each value."""
    values, scales = quantise_rows(rows)
    return {name: values, f"{name}.scales": scales}


def pack_int4_table(name: str, rows: NDArray[np.float32]) -> dict[str, NDArray[Any]]:
    """Return the sections of a lookup table with four bits for each value.

    The low nibbles of a row's bytes hold its first half, and the high nibbles its second half.
    """
    values, scales = quantise_rows(rows, max_value=7)
    low, high = np.hsplit(values, 2)
    return {name: low & 15 | high << 4, f"{name}.scales": scales}


def pack_gemm_matrix(name: str, matrix: NDArray[np.float32]) -> dict[str, NDArray[Any]]:
    """Return the sections of a matrix in the tiled layout of the int8 matrix product kernel.

    The row count must be a multiple of `GEMM_TILE_ROWS`, and the column count a multiple of 4.
    Weights have seven bits, so that AVX2's 16-bit sum of two byte products cannot overflow.
    """
    values, scales = quantise_rows(matrix, max_value=63)
    row_count, column_count = values.shape
    tiles = values.reshape(row_count // GEMM_TILE_ROWS, GEMM_TILE_ROWS, column_count // 4, 4)
    return {
        name: np.ascontiguousarray(tiles.swapaxes(1, 2)),
        f"{name}.scales": scales,
        f"{name}.sums": values.sum(1, dtype=np.int32),
    }


def unpack_table(sections: Sections, name: str, is_int4: bool = False) -> NDArray[np.float32]:
    """Dequantise the result of `pack_int8_table` or, if `is_int4`, of `pack_int4_table`."""
    scales = np.frombuffer(sections[f"{name}.scales"], np.float32)
    values = np.frombuffer(sections[name], np.int8).reshape(len(scales), -1)
    if is_int4:
        values = np.hstack([values << 4 >> 4, values >> 4])
    return np.asarray(values * scales[:, None])


def unpack_gemm_matrix(sections: Sections, name: str) -> NDArray[np.float32]:
    """Dequantise the result of `pack_gemm_matrix`."""
    scales = np.frombuffer(sections[f"{name}.scales"], np.float32)
    tiled_shape = len(scales) // GEMM_TILE_ROWS, -1, GEMM_TILE_ROWS, 4
    tiles = np.frombuffer(sections[name], np.int8).reshape(tiled_shape)
    return np.asarray(tiles.swapaxes(1, 2).reshape(len(scales), -1) * scales[:, None])
