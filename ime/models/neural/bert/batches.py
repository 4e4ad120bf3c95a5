"""Packs several training examples into each fixed-length row of a batch."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ime.models.neural.bert.hard_examples import TrainingExample
from ime.models.neural.character_corpus import CharacterIds
from ime.rerank.bert_input import build_bert_input
from ime.rerank.bert_selection import MAX_COMPETITORS

_ROW_LENGTH = 64  # tokens
_MAX_TOKEN_COMPONENTS = MAX_COMPETITORS + 2  # the hypotheses' characters and two special tokens


class BertBatch(NamedTuple):
    """A token is a weighted sum of characters. A span is where an example's hypotheses differ."""

    # Indexed by row and token:
    ids: Tensor  # the token's characters, on a third axis
    mixture_weights: Tensor  # their weights
    positions: Tensor  # the token's position in its example
    example_indices: Tensor  # -1 for padding
    # Indexed by the tokens of all spans:
    span_token_indices: Tensor  # into the flattened rows
    span_character_ids: Tensor  # each hypothesis's character, the correct hypothesis first
    span_example_indices: Tensor
    # Indexed by example and hypothesis:
    decoder_scores: Tensor  # -inf where an example has fewer hypotheses

    def to(self, device: torch.device) -> BertBatch:
        return BertBatch(*(tensor.to(device) for tensor in self))

    def build_attention_mask(self) -> Tensor:
        """Return (row, query, key) booleans that confine attention to one example."""
        return self.example_indices[:, :, None] == self.example_indices[:, None, :]


def pack_examples(
    examples: Iterable[TrainingExample], encode: Callable[[str], CharacterIds]
) -> BertBatch:
    """Pack by first-fit decreasing: longest first, each into the first row with enough capacity."""
    inputs = [
        (build_bert_input(example.context, example.texts, example.clause_end_weight), example)
        for example in examples
    ]
    inputs.sort(key=lambda pair: -len(pair[0].tokens))
    capacity = len(inputs) * _ROW_LENGTH
    ids = np.zeros((capacity, _MAX_TOKEN_COMPONENTS), np.int64)
    mixture_weights = np.zeros(ids.shape, np.float32)
    positions, example_indices = np.zeros(capacity, np.int64), np.full(capacity, -1)
    decoder_scores = np.full((len(inputs), MAX_COMPETITORS), -np.inf, np.float32)
    row_lengths = [0] * len(inputs)
    span_indices, span_ids = [], []
    for example_index, (bert_input, example) in enumerate(inputs):
        length, span_length = len(bert_input.tokens), len(bert_input.span_texts[0])
        row = next(row for row, used in enumerate(row_lengths) if used + length <= _ROW_LENGTH)
        start = row * _ROW_LENGTH + row_lengths[row]
        row_lengths[row] += length
        for token_index, token in enumerate(bert_input.tokens, start):
            ids[token_index, : len(token)] = encode("".join(token))
            mixture_weights[token_index, : len(token)] = [*token.values()]
        positions[start : start + length] = np.arange(length)
        example_indices[start : start + length] = example_index
        decoder_scores[example_index, : len(example.scores)] = example.scores
        span_indices.append(start + bert_input.span_start + np.arange(span_length))
        columns = encode("".join(bert_input.span_texts)).reshape(-1, span_length).T.astype(np.int64)
        span_ids.append(np.pad(columns, ((0, 0), (0, MAX_COMPETITORS - len(example.texts)))))
    row_count = int(np.count_nonzero(row_lengths))
    token_arrays = [
        array[: row_count * _ROW_LENGTH].reshape(row_count, _ROW_LENGTH, *array.shape[1:])
        for array in (ids, mixture_weights, positions, example_indices)
    ]
    all_span_indices = np.concatenate(span_indices)
    span_arrays = [all_span_indices, np.concatenate(span_ids), example_indices[all_span_indices]]
    return BertBatch(*map(torch.from_numpy, [*token_arrays, *span_arrays, decoder_scores]))
