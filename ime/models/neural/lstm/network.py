"""A self-normalised character LSTM, whose scores approximate log probabilities with no softmax.

With each character it reads embeddings of the bigram and the trigram that end there. They give a
small network lexical knowledge for the cost of a table lookup.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ime.models.neural.sampling import compute_inclusion_probabilities
from ime.training.checkpoint import format_record

_SELF_NORMALISATION_WEIGHT = 0.3  # of (log Z)² in the loss (Devlin et al. 2014)
_SOFTMAX_SAMPLE_COUNT = 1024  # characters

type LstmState = tuple[Tensor, Tensor]  # the hidden state and the cell state


@dataclass(frozen=True)
class LstmShape:
    """The sizes of the tables and layers. The defaults are those of the bundled model."""

    vocabulary_size: int = 6144
    bigram_count: int = 77_704
    trigram_count: int = 38_296
    character_dimension: int = 160
    ngram_dimension: int = 96
    hidden_size: int = 448
    output_dimension: int = 256
    word_end_dimension: int = 64  # the leading part of the output vector that predicts word ends

    def format_for_hash(self) -> str:
        """Return the text that represents this shape in a checkpoint's config hash."""
        return format_record(
            "Shape",
            vocabulary=self.vocabulary_size,
            bigrams=self.bigram_count,
            trigrams=self.trigram_count,
            character_width=self.character_dimension,
            ngram_width=self.ngram_dimension,
            hidden=self.hidden_size,
            output_width=self.output_dimension,
            word_end_width=self.word_end_dimension,
        )


def compute_ngram_keys(ids: Tensor) -> Tensor:
    """Return the keys of the bigram and trigram that end at each of ids[2:], on a new last axis.

    A key packs id + 1 of each character into 16 bits, with the last character lowest.
    """
    digits = ids + 1
    bigram_keys = digits[1:-1] << 16 | digits[2:]
    return torch.stack([bigram_keys, digits[:-2] << 32 | bigram_keys], -1)


class CharacterLstm(nn.Module):
    """Checkpoints store the attribute names of the parameters and buffers."""

    keys: Tensor  # the sorted keys of the n-grams that have an embedding
    inclusion: Tensor  # each character's probability of being in the sampled softmax

    def __init__(
        self, shape: LstmShape, ngram_keys: Tensor, frequencies: Tensor, ngram_dropout: float
    ) -> None:
        """`frequencies` has one entry for each character. Training drops n-grams at random."""
        super().__init__()
        self._ngram_dropout = ngram_dropout
        character_count = len(frequencies)
        input_dimension = shape.character_dimension + shape.ngram_dimension
        self.register_buffer("keys", ngram_keys)
        inclusion = compute_inclusion_probabilities(frequencies.numpy(), _SOFTMAX_SAMPLE_COUNT)
        self.register_buffer("inclusion", torch.from_numpy(inclusion).double())
        self.characters = nn.Embedding(character_count, shape.character_dimension)
        self.ngrams = nn.Embedding(len(ngram_keys), shape.ngram_dimension, sparse=True)
        self.lstm = nn.LSTM(input_dimension, shape.hidden_size)
        self.projection = nn.Linear(shape.hidden_size, shape.output_dimension, bias=False)
        self.shortcut = nn.Linear(input_dimension, shape.output_dimension, bias=False)
        self.outputs = nn.Parameter(torch.randn(character_count, shape.output_dimension) * 0.02)
        self.bias = nn.Parameter(frequencies.log())
        word_end_dimension = min(shape.word_end_dimension, shape.output_dimension)
        self.word_ends = nn.Embedding(character_count, word_end_dimension)
        self.word_end_bias = nn.Embedding(character_count, 1)
        nn.init.zeros_(self.word_ends.weight)
        nn.init.zeros_(self.word_end_bias.weight)
        nn.init.normal_(self.characters.weight, std=0.3)
        nn.init.zeros_(self.ngrams.weight)

    def forward(self, ids: Tensor, state: LstmState | None = None) -> tuple[Tensor, LstmState]:
        """Return the output vector after each of ids[2:], and the final state.

        `ids` has the shape (time, stream). Its first two rows only complete the n-grams: `state`
        has already consumed them.
        """
        keys = compute_ngram_keys(ids)
        rows = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
        is_used = self.keys[rows] == keys
        if self.training:
            is_used &= torch.rand(is_used.shape, device=is_used.device) >= self._ngram_dropout
        used_indices = is_used.flatten().nonzero()[:, 0]
        embeddings = self.ngrams(rows.flatten()[used_indices])
        # Sum the bigram's and the trigram's embedding at each position.
        ngram_sums = embeddings.new_zeros(ids[2:].numel(), embeddings.shape[1])
        ngram_sums.index_add_(0, used_indices // 2, embeddings)
        inputs = torch.cat([self.characters(ids[2:]), ngram_sums.unflatten(0, ids[2:].shape)], -1)
        if torch.is_autocast_enabled("cpu"):
            inputs = inputs.bfloat16()
        with torch.autocast("cuda", enabled=False):  # it would choose float16, which underflows
            hidden, final_state = self.lstm(inputs, state)
        return self.projection(hidden) + self.shortcut(inputs), final_state

    def score_characters(self, output_vectors: Tensor) -> Tensor:
        """Return every character's score, which training keeps near its log probability."""
        return nn.functional.linear(output_vectors, self.outputs, self.bias)

    def compute_word_end_logits(self, output_vectors: Tensor, next_ids: Tensor) -> Tensor:
        """Return the log odds that each of `next_ids` ends a word, given the vector before it."""
        rows, bias = self.word_ends.forward(next_ids), self.word_end_bias.forward(next_ids)
        return torch.sum(output_vectors[..., : rows.shape[-1]] * rows, -1) + bias[..., 0]

    def compute_sampled_loss(self, output_vectors: Tensor, targets: Tensor) -> Tensor:
        """Return the self-normalised cross-entropy, with Z estimated from sampled characters."""
        # Systematic sampling: take each character at which the running total passes an integer.
        totals = (self.inclusion.cumsum(0) + torch.rand((), device=targets.device)).floor()
        is_sampled = torch.diff(totals, prepend=totals.new_zeros(1)) > 0
        bias = (self.bias - self.inclusion.log().float())[is_sampled]
        sampled_scores = nn.functional.linear(output_vectors, self.outputs[is_sampled], bias)
        with torch.no_grad():  # the target is added exactly below; exp(-inf) passes no gradient
            rows = is_sampled[targets].nonzero()[:, 0]
            sampled_scores[rows, (is_sampled.cumsum(0) - 1)[targets[rows]]] = -torch.inf
        target_scores = (output_vectors * nn.functional.embedding(targets, self.outputs)).sum(-1)
        target_scores = target_scores + self.bias.index_select(0, targets)
        log_z = (sampled_scores.exp().sum(-1).float() + target_scores.exp()).log()
        return _compute_self_normalised_loss(target_scores, log_z)


def compute_distillation_loss(student_scores: Tensor, teacher_scores: Tensor) -> Tensor:
    """Return the self-normalised cross-entropy against the softmax of `teacher_scores`."""
    student_scores = student_scores.float()
    expected_scores = (teacher_scores.float().softmax(-1) * student_scores).sum(-1)
    return _compute_self_normalised_loss(expected_scores, student_scores.logsumexp(-1))


def _compute_self_normalised_loss(target_scores: Tensor, log_z: Tensor) -> Tensor:
    return (log_z - target_scores + _SELF_NORMALISATION_WEIGHT * log_z.square()).mean()
