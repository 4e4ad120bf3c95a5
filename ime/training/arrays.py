"""Array type aliases, numpy helpers, and the backend interface of neural networks.

`ArrayBackend` covers the operations that numpy and PyTorch spell differently. A network's forward
pass uses only these and the arithmetic operators, so it is written once: training runs it on
tensors and inference on numpy arrays.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = Any  # a numpy array or a PyTorch tensor, depending on the backend
type IdArray = NDArray[np.int32]  # word ids or n-gram indices, as the kernels take them
type BoolArray = NDArray[np.bool_]
type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.integer[Any]]


class ArrayBackend(Protocol):
    """Differentiable operations on `Array`. Indices are numpy arrays under every backend."""

    def to_floats(self, values: NDArray[Any]) -> Array:
        """Convert a numpy array to a float32 array of this backend."""

    def to_numpy(self, array: Array) -> NDArray[np.float32]:
        """Convert to a numpy array on the CPU, without a gradient."""

    def gather_rows(self, table: Array, indices: IntArray) -> Array:
        """Return `table[indices]`, of shape `indices.shape + table.shape[1:]`."""

    def dot_row_pairs(
        self, left: Array, left_indices: IntArray, right: Array, right_indices: IntArray
    ) -> Array:
        """Return `left[left_indices[i]] @ right[right_indices[i]]` for each i."""

    def stack(self, arrays: Sequence[Array]) -> Array:
        """Stack along a new first axis."""

    def concatenate(self, arrays: Sequence[Array]) -> Array:
        """Concatenate along the last axis."""

    def split(self, array: Array, sizes: IntArray) -> Sequence[Array]:
        """Split along the first axis into consecutive parts of `sizes` rows."""

    def tanh(self, values: Array) -> Array: ...

    def sigmoid(self, values: Array) -> Array: ...

    def softplus(self, values: Array) -> Array:
        """Return ln(1 + exp(values))."""

    def detach(self, values: Array) -> Array:
        """Return the same values, through which no gradient flows."""

    def sum_groups(self, values: Array, groups: IntArray) -> Array:
        """Sum `values` by group. `groups[i]` is the group of `values[i]`, from 0 with no gap."""

    def logsumexp_groups(self, log_values: Array, groups: IntArray) -> Array:
        """Return ln Σ exp(log_values) for each group, with `groups` as in `sum_groups`."""


class NumpyBackend:
    """The `ArrayBackend` for inference."""

    def to_floats(self, values: NDArray[Any]) -> Array:
        return values.astype(np.float32)

    def to_numpy(self, array: Array) -> NDArray[np.float32]:
        return np.asarray(array)

    def gather_rows(self, table: Array, indices: IntArray) -> Array:
        return table.take(indices, 0)

    def dot_row_pairs(
        self, left: Array, left_indices: IntArray, right: Array, right_indices: IntArray
    ) -> Array:
        return np.einsum("ij,ij->i", left.take(left_indices, 0), right.take(right_indices, 0))

    def stack(self, arrays: Sequence[Array]) -> Array:
        return np.stack(arrays)

    def concatenate(self, arrays: Sequence[Array]) -> Array:
        return np.concatenate(arrays, -1)

    def split(self, array: Array, sizes: IntArray) -> Sequence[Array]:
        return [array[start:end] for start, end in pairwise([0, *np.cumsum(sizes).tolist()])]

    def tanh(self, values: Array) -> Array:
        return np.tanh(values)

    def sigmoid(self, values: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * values)

    def softplus(self, values: Array) -> Array:
        return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))

    def detach(self, values: Array) -> Array:
        return values

    def sum_groups(self, values: Array, groups: IntArray) -> Array:
        return np.bincount(groups, values)

    def logsumexp_groups(self, log_values: Array, groups: IntArray) -> Array:
        return np.log(np.bincount(groups, np.exp(log_values, dtype=np.float64)))


NUMPY_BACKEND = NumpyBackend()


def concatenate_ranges(starts: IntArray, sizes: IntArray) -> NDArray[np.int64]:
    """Return the concatenation of `arange(start, start + size)` for each start and size."""
    ends = np.cumsum(sizes, dtype=np.int64)
    return np.asarray(np.repeat(starts - ends + sizes, sizes) + np.arange(sizes.sum()))


def logsumexp_rows(log_values: FloatArray) -> FloatArray:
    """Return ln Σ exp along the last axis. Overwrites `log_values`."""
    maxima = log_values.max(-1, keepdims=True)
    log_values -= maxima
    return np.asarray(np.log(np.exp(log_values, out=log_values).sum(-1)) + maxima[..., 0])
