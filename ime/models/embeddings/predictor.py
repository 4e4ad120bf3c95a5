"""The next-word predictor: a two-layer network that predicts the next word's representation.

A word's representation is its fixed word vector followed by a trained auxiliary embedding. The
inputs are the topic vector and the last three words. `ime_ext.nn.predictor` runs the exported
network while typing. Checkpoints store the module's attribute names.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ime.models.quantisation import GEMM_TILE_ROWS, pack_gemm_matrix, pack_int4_table
from ime_ext.nn.embedding_features import PREDICTOR_WINDOW_SIZE, TOPIC_DECAY, TOPIC_NORM_OFFSET

_INPUT_GAIN = 6  # scales the inputs to a standard deviation of about 1


class PredictorNetwork(nn.Module):
    """A word's auxiliary embedding is the sum of up to three rows of `table`.

    The table has a row for each of `code_points` as a word's first character, then for each as its
    last character, then for each word id below `word_row_count`.
    """

    def __init__(
        self,
        dimension: int,
        auxiliary_dimension: int,
        hidden_size: int,
        code_points: NDArray[np.uint32],
        word_row_count: int,
    ) -> None:
        super().__init__()
        self._code_points, self._word_row_count = code_points, word_row_count
        row_count, word_size = (
            2 * len(code_points) + word_row_count,
            dimension + auxiliary_dimension,
        )
        self.table = nn.Embedding(row_count, auxiliary_dimension, sparse=True)
        self.first = nn.Linear(dimension + PREDICTOR_WINDOW_SIZE * word_size, hidden_size)
        self.second = nn.Linear(hidden_size, word_size)
        nn.init.normal_(self.table.weight, std=0.03)

    def find_table_rows(self, words: list[str], word_ids: NDArray[np.int64]) -> Tensor:
        """Return each word's three rows of `table`, with -1 for a row that it lacks.

        `word_ids` are the words' rows in the word vectors, or -1.
        """
        character_ids = {chr(code): index for index, code in enumerate(self._code_points.tolist())}
        first_ids, last_ids = (
            np.array([character_ids.get(word[position], -1) for word in words])
            for position in (0, -1)
        )
        own_ids = np.where(word_ids < self._word_row_count, word_ids, -1)
        ids = np.column_stack([first_ids, last_ids, own_ids])
        return torch.from_numpy(np.where(ids < 0, -1, ids + np.arange(3) * len(character_ids)))

    def embed_auxiliary(self, table_rows: Tensor) -> Tensor:
        """Return the auxiliary embedding for each result of `find_table_rows`."""
        distinct_rows, inverse = torch.unique(table_rows.clamp(min=0), return_inverse=True)
        is_present = (table_rows >= 0).float()
        return nn.functional.embedding_bag(
            inverse, self.table(distinct_rows), mode="sum", per_sample_weights=is_present
        )

    def forward(self, topics: Tensor, previous_words: Tensor) -> Tensor:
        """Return vectors whose dot product with a word estimates ln P(word | context) - ln P(word).

        `previous_words` has the shape (row, word, dimension), with the latest word first.
        """
        inputs = torch.cat([topics.to(previous_words.dtype), previous_words.flatten(1)], 1)
        return self.second.forward(self.first.forward(inputs * _INPUT_GAIN).relu())

    def export_sections(self) -> dict[str, NDArray[Any]]:
        """Return the quantised sections that a vectors file stores for its predictor."""
        arrays = {name: weights.numpy(force=True) for name, weights in self.named_parameters()}
        padding = 0, -self.second.out_features % GEMM_TILE_ROWS
        return {
            **pack_gemm_matrix("first", arrays["first.weight"] * _INPUT_GAIN),
            **pack_gemm_matrix("second", np.pad(arrays["second.weight"], (padding, (0, 0)))),
            "first_bias": arrays["first.bias"],
            "second_bias": np.pad(arrays["second.bias"], padding),
            "characters": self._code_points,
            **pack_int4_table("traits", arrays["table.weight"]),
        }


def compute_topic_vectors(vectors: Tensor, weights: Tensor) -> Tensor:
    """Return, for each word, the decayed and softly normalised sum of the vectors before it.

    `vectors` has the shape (span, word, dimension), and `weights` the shape (span, word).
    """
    positions = torch.arange(vectors.shape[1], device=vectors.device)
    decays = (TOPIC_DECAY ** (positions[:, None] - positions - 1).clamp(min=0)).tril(-1)
    topics = (decays * weights[:, None]).to(vectors.dtype) @ vectors
    norms: Tensor = torch.linalg.vector_norm(topics, dim=-1, keepdim=True)
    return topics / (TOPIC_NORM_OFFSET + norms)
