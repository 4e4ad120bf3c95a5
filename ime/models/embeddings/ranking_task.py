"""Trains a ranking network with the pairwise hinge loss."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ime.errors import ImeError
from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.models.embeddings.ranking import (
    GROUP_SIZE,
    HuangRankingNetwork,
    RankingBatch,
    SennaRankingNetwork,
)

_REPLACEMENTS_PER_WINDOW = 4
_MAX_BATCH_SIZE = 4096  # windows
_MIN_STEPS_PER_EPOCH = 300  # a small corpus gets smaller batches
_MAX_HELD_OUT_WINDOWS = 40_000  # and at most a twentieth of the corpus


class RankingTask:
    """The `TorchTask` of a ranking network. Unknown words and line ends are never targets.

    `ids` gives the row of `model.table` for each token of `corpus`. Replacements are sampled by
    their counts raised to `noise_power`. The papers use 0, but then the more frequent word nearly
    always wins, and the network is slow to learn anything else. `save_model` writes the output.
    """

    def __init__(
        self,
        model: SennaRankingNetwork | HuangRankingNetwork,
        corpus: EmbeddingCorpus,
        ids: NDArray[np.int32],
        noise_power: float,
        seed: int,
        save_model: Callable[[Path], None],
    ) -> None:
        self.model, self._corpus, self._ids = model, corpus, ids
        self._seed, self._save_model = seed, save_model
        batch_size = int(np.clip(len(ids) // _MIN_STEPS_PER_EPOCH, 4 * GROUP_SIZE, _MAX_BATCH_SIZE))
        self._segment_length = min(model.max_segment_length, batch_size // GROUP_SIZE * GROUP_SIZE)
        self._segments_per_batch = batch_size // self._segment_length
        starts = np.random.default_rng(seed).permutation(range(0, len(ids), self._segment_length))
        held_out_count = 1 + min(_MAX_HELD_OUT_WINDOWS, len(ids) // 20) // self._segment_length
        self._held_out_starts, self._training_starts = np.split(starts, [held_out_count])
        self.steps_per_epoch = len(self._training_starts) // self._segments_per_batch
        if self.steps_per_epoch < 2:
            raise ImeError(
                f"the corpus is too small: it has {len(ids)} tokens, and a ranking network needs"
                " a few hundred"
            )
        self._epoch, self._epoch_starts = 0, self._training_starts
        noise_weights = np.bincount(ids, minlength=model.table.num_embeddings) ** float(noise_power)
        noise_weights[[corpus.unknown_id, corpus.line_end_id]] = 0
        self._noise_cdf = noise_weights.cumsum() / noise_weights.cumsum()[-1]

    def create_optimisers(self) -> list[torch.optim.Optimizer]:
        table = self.model.table.weight
        layers = [weights for weights in self.model.parameters() if weights is not table]
        # The checks are off by default, but Adagrad warns unless they are disabled explicitly.
        torch.sparse.check_sparse_tensor_invariants.disable()  # type: ignore[no-untyped-call]
        return [torch.optim.Adam(layers, 1e-2, fused=True), torch.optim.Adagrad([table], 0.1)]

    def compute_loss(self, step: int) -> Tensor:
        epoch, batch_index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            rng = np.random.default_rng([self._seed, epoch])
            self._epoch, self._epoch_starts = epoch, rng.permutation(self._training_starts)
        first = batch_index * self._segments_per_batch
        starts = self._epoch_starts[first : first + self._segments_per_batch]
        return self._compute_hinge_loss(starts, noise_seed=step + 1)

    def compute_held_out_loss(self) -> float:
        batch_count = -(-len(self._held_out_starts) // self._segments_per_batch)
        batches = np.array_split(self._held_out_starts, batch_count)
        losses = [self._compute_hinge_loss(starts, noise_seed=0).item() for starts in batches]
        return float(np.mean(losses))

    def save(self, path: Path) -> None:
        self._save_model(path)

    def _compute_hinge_loss(self, starts: NDArray[np.int64], noise_seed: int) -> Tensor:
        """Return the mean of max(0, 1 - margin) over the segments that begin at `starts`."""
        model, corpus, length = self.model, self._corpus, self._segment_length
        positions = starts[:, None] + np.arange(-model.left_size, length + model.right_size)
        target_columns = slice(model.left_size, model.left_size + length)
        documents = np.searchsorted(corpus.document_bounds, positions[:, target_columns], "right")
        document_ids = (np.diff(documents, prepend=-1) != 0).cumsum() - 1
        rng = np.random.default_rng([self._seed, noise_seed, 1])
        quantiles = rng.random((documents.size // GROUP_SIZE, _REPLACEMENTS_PER_WINDOW))
        replacement_ids = np.searchsorted(self._noise_cdf, quantiles, "right")
        arrays = self._ids.take(positions, mode="wrap"), document_ids, replacement_ids
        device = model.table.weight.device
        batch = RankingBatch(*(torch.from_numpy(array).long().to(device) for array in arrays))
        is_word = (batch.ids != corpus.unknown_id) & (batch.ids != corpus.line_end_id)
        is_target = is_word[:, target_columns].reshape(-1, GROUP_SIZE)
        losses = torch.relu(1 - model(batch).float()).mean(-1)
        return (losses * is_target).sum() / is_target.sum().clamp(min=1)
