"""The PyTorch implementation of `ime.training.arrays.ArrayBackend`, which documents the methods."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ime.training.arrays import IntArray

_CHUNK_ELEMENTS = 1 << 17  # floats that fit in the CPU cache
_MIN_CHUNK_ROWS = 128  # matrix products on fewer rows are inefficient


class TorchBackend:
    """The `ArrayBackend` for training. It creates its tensors on `device`."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def to_indices(self, values: IntArray) -> Tensor:
        """Convert a numpy array to an int64 tensor."""
        return torch.from_numpy(values.astype(np.int64)).to(self._device)

    def to_floats(self, values: NDArray[Any]) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self._device)

    def to_numpy(self, array: Tensor) -> NDArray[np.float32]:
        return array.numpy(force=True)

    def gather_rows(self, table: Tensor, indices: IntArray) -> Tensor:
        rows = table.index_select(0, self.to_indices(indices.ravel()))
        return rows.view(*indices.shape, *table.shape[1:])

    def dot_row_pairs(
        self, left: Tensor, left_indices: IntArray, right: Tensor, right_indices: IntArray
    ) -> Tensor:
        products: Tensor = _RowPairDotProduct.apply(
            left, right, self.to_indices(left_indices), self.to_indices(right_indices)
        )
        return products

    def stack(self, arrays: Sequence[Tensor]) -> Tensor:
        return torch.stack(list(arrays))

    def concatenate(self, arrays: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(arrays), -1)

    def split(self, array: Tensor, sizes: IntArray) -> Sequence[Tensor]:
        return torch.split(array, sizes.tolist())

    def tanh(self, values: Tensor) -> Tensor:
        return values.tanh()

    def sigmoid(self, values: Tensor) -> Tensor:
        return values.sigmoid()

    def softplus(self, values: Tensor) -> Tensor:
        return -nn.functional.logsigmoid(-values)

    def detach(self, values: Tensor) -> Tensor:
        return values.detach()

    def sum_groups(self, values: Tensor, groups: IntArray) -> Tensor:
        sums = values.new_zeros(int(groups.max()) + 1)
        return sums.index_add(0, self.to_indices(groups), values)

    def logsumexp_groups(self, log_values: Tensor, groups: IntArray) -> Tensor:
        return self.sum_groups(log_values.double().exp(), groups).log()


class _RowPairDotProduct(torch.autograd.Function):
    """`dot_row_pairs` without gathering all rows at once, which dominates hierarchical softmax."""

    @staticmethod
    def forward(
        context: Any, left: Tensor, right: Tensor, left_indices: Tensor, right_indices: Tensor
    ) -> Tensor:
        context.save_for_backward(left, right, left_indices, right_indices)
        chunk_rows = get_chunk_row_count(left, len(left_indices))
        chunks = zip(
            torch.split(left_indices, chunk_rows),
            torch.split(right_indices, chunk_rows),
            strict=True,
        )
        return torch.cat(
            [
                left.index_select(0, left_chunk).mul_(right.index_select(0, right_chunk)).sum(-1)
                for left_chunk, right_chunk in chunks
            ]
        )

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        left, right, left_indices, right_indices = context.saved_tensors

        def compute_gradient(
            row_count: int, indices: Tensor, other_table: Tensor, other_indices: Tensor
        ) -> Tensor:
            """For each row of one table, sum the rows paired with it, weighted by the gradient."""
            indices, permutation = indices.sort(stable=True)
            offsets = torch.searchsorted(indices, torch.arange(row_count, device=indices.device))
            return nn.functional.embedding_bag(
                other_indices[permutation],
                other_table,
                offsets,
                mode="sum",
                per_sample_weights=gradients[0][permutation],
            )

        left_gradient = compute_gradient(len(left), left_indices, right, right_indices)
        right_gradient = compute_gradient(len(right), right_indices, left, left_indices)
        return left_gradient, right_gradient, None, None


def get_chunk_row_count(table: Tensor, row_count: int) -> int:
    """Return how many rows as wide as those of `table` to process at once.

    On a CPU a chunk fits in the cache. On a GPU it is all `row_count` rows.
    """
    return max(_MIN_CHUNK_ROWS, _CHUNK_ELEMENTS // table.shape[-1]) if table.is_cpu else row_count
