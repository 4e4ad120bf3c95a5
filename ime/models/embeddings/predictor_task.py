"""Trains the next-word predictor, mostly on rare bigrams, which an n-gram model estimates worst."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ime.errors import ImeError
from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.models.embeddings.predictor import PredictorNetwork, compute_topic_vectors
from ime.models.embeddings.vectors import WordVectors, compute_topic_weights
from ime.training.muon import Muon
from ime.training.torch_device import get_training_device, get_training_dtype
from ime_ext.nn.embedding_features import PREDICTOR_WINDOW_SIZE

_AUXILIARY_DIMENSION = 64
_HIDDEN_SIZE = 512
_MAX_CHARACTER_COUNT = 5000  # characters that have auxiliary embeddings
_SPAN_LENGTH = 48  # tokens; each span starts with an empty topic
_MIN_SPAN_COUNT = 20
_MAX_SPANS_PER_BATCH = 384
_MAX_HELD_OUT_SPANS = 4000  # and at most a twentieth of the corpus
_NOISE_WORD_COUNT = 256  # shared by a batch
_SUBSAMPLING_EXPONENT = 0.65  # a bigram of count n is a target with probability n ** -0.65
_SELF_NORMALISATION_WEIGHT = 0.1  # of (log Z)² in the loss
_LAYER_LEARNING_RATE, _TABLE_LEARNING_RATE = 1.5e-3, 0.04


class PredictorTask:
    """The `TorchTask` that discriminates each target word from noise words.

    Noise words are sampled from the distribution of the targets. The first `word_row_count` words
    of `vectors` get their own auxiliary embeddings. `save_sections` writes the exported network.
    """

    def __init__(
        self,
        vectors: WordVectors,
        corpus: EmbeddingCorpus,
        word_row_count: int,
        seed: int,
        save_sections: Callable[[dict[str, NDArray[Any]], Path], None],
    ) -> None:
        self._ids, self._seed, self._save_sections = corpus.ids, seed, save_sections
        words = [*corpus.words, "\0", "\n"]  # with the unknown word and the line end
        vector_ids = np.array([vectors.word_ids.get(word, -1) for word in words])
        rng = np.random.default_rng(seed)
        starts, stops = corpus.sample_epoch_spans(_SPAN_LENGTH, rng).T
        starts = starts[stops - starts == _SPAN_LENGTH]
        distinct_starts = np.unique(starts)
        if len(distinct_starts) < _MIN_SPAN_COUNT or vector_ids.max() < 0:
            raise ImeError(
                f"the corpus is too small: it needs {_MIN_SPAN_COUNT * _SPAN_LENGTH} tokens or"
                " more, including words that have vectors"
            )
        held_out_count = min(_MAX_HELD_OUT_SPANS, len(distinct_starts) // 20)
        self._held_out_starts = rng.choice(distinct_starts, held_out_count, replace=False)
        self._training_starts = starts[~np.isin(starts, self._held_out_starts)]
        span_count = len(self._training_starts)
        self._spans_per_batch = int(np.clip(span_count // 100, 1, _MAX_SPANS_PER_BATCH))
        self.steps_per_epoch = span_count // self._spans_per_batch

        self._target_probabilities = _count_bigrams(corpus.ids) ** -_SUBSAMPLING_EXPONENT
        target_counts = np.zeros(len(words))
        for start, stop, weight in corpus.get_weighted_ranges():
            ids, probabilities = corpus.ids[start:stop], self._target_probabilities[start:stop]
            target_counts += weight * np.bincount(ids, probabilities, len(words))
        self._cumulative_noise = np.cumsum(target_counts)

        torch.manual_seed(seed)
        self.model = PredictorNetwork(
            vectors.matrix.shape[1],
            _AUXILIARY_DIMENSION,
            _HIDDEN_SIZE,
            _select_boundary_characters(corpus),
            min(word_row_count, len(vectors.words)),
        )
        # These three tables are indexed by the corpus's ids.
        device = get_training_device()
        self._table_rows = self.model.find_table_rows(words, vector_ids).to(device)
        matrix = torch.from_numpy(vectors.matrix[vector_ids] * (vector_ids >= 0)[:, None])
        self._vectors = matrix.to(device, get_training_dtype())
        topic_weights = compute_topic_weights(vectors.frequencies)[vector_ids]
        self._topic_weights = torch.from_numpy(topic_weights).to(device)

    def create_optimisers(self) -> list[torch.optim.Optimizer]:
        layers, table = (self.model.first, self.model.second), self.model.table.weight
        # The checks are off by default, but Adagrad warns unless they are disabled explicitly.
        torch.sparse.check_sparse_tensor_invariants.disable()  # type: ignore[no-untyped-call]
        return [
            Muon([layer.weight for layer in layers], _LAYER_LEARNING_RATE, weight_decay=0.02),
            torch.optim.Adam([layer.bias for layer in layers], _LAYER_LEARNING_RATE, fused=True),
            torch.optim.Adagrad([table], _TABLE_LEARNING_RATE, initial_accumulator_value=2e-9),
        ]

    def compute_loss(self, step: int) -> Tensor:
        epoch, batch_index = divmod(step, self.steps_per_epoch)
        first = batch_index * self._spans_per_batch
        starts = self._training_starts[first : first + self._spans_per_batch]
        rng = np.random.default_rng([self._seed, epoch + 1, batch_index])
        return self._compute_span_loss(starts, rng)

    def compute_held_out_loss(self) -> float:
        rng = np.random.default_rng(self._seed)
        return self._compute_span_loss(self._held_out_starts, rng).item()

    def save(self, path: Path) -> None:
        self._save_sections(self.model.export_sections(), path)

    def _compute_span_loss(self, starts: NDArray[np.int64], rng: np.random.Generator) -> Tensor:
        """Return the mean self-normalised softmax loss over targets sampled from the spans."""
        device = self._vectors.device
        positions = starts[:, None] + np.arange(_SPAN_LENGTH)
        is_target = rng.random(positions.shape, np.float32) < self._target_probabilities[positions]
        span_ids = torch.from_numpy(self._ids[positions]).to(device)
        span_vectors = nn.functional.embedding(span_ids, self._vectors)
        topics = compute_topic_vectors(span_vectors, self._topic_weights[span_ids])
        # Each row is a target and then the words before it, latest first.
        ngram_ids = self._ids[positions[is_target][:, None] - np.arange(1 + PREDICTOR_WINDOW_SIZE)]
        quantiles = rng.random(_NOISE_WORD_COUNT) * self._cumulative_noise[-1]
        noise_ids = np.searchsorted(self._cumulative_noise, quantiles, "right")
        embedded = self._embed_words(torch.from_numpy(np.append(ngram_ids, noise_ids)).to(device))
        ngrams, noise_words = torch.split(embedded, [ngram_ids.size, _NOISE_WORD_COUNT])
        ngrams = torch.unflatten(ngrams, 0, ngram_ids.shape)
        targets, previous_words = torch.split(ngrams, [1, PREDICTOR_WINDOW_SIZE], 1)
        target_topics = topics[torch.from_numpy(is_target).to(device)]
        predictions = self.model.forward(target_topics, previous_words)
        scores = (predictions * targets[:, 0]).sum(-1, dtype=torch.float32)
        log_z = torch.logaddexp(scores, (predictions @ noise_words.T).float().logsumexp(1))
        log_z = log_z - float(np.log(1 + _NOISE_WORD_COUNT))
        losses = log_z - scores + _SELF_NORMALISATION_WEIGHT * log_z.square()
        return losses.sum() / max(1, len(losses))

    def _embed_words(self, ids: Tensor) -> Tensor:
        """Return each word's fixed vector followed by its auxiliary embedding."""
        distinct_ids, inverse = torch.unique(ids, return_inverse=True)
        auxiliary = self.model.embed_auxiliary(self._table_rows[distinct_ids])
        auxiliary = auxiliary.index_select(0, inverse)
        vectors = self._vectors.index_select(0, ids)
        return torch.cat([vectors, auxiliary.to(vectors.dtype)], 1)


def _count_bigrams(ids: NDArray[np.int32]) -> NDArray[np.float32]:
    """Return, for each position, the count in `ids` of the bigram that ends there."""
    keys = np.roll(ids, 1).astype(np.int64) << 32 | ids
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts.astype(np.float32)[inverse]


def _select_boundary_characters(corpus: EmbeddingCorpus) -> NDArray[np.uint32]:
    """Return the sorted code points that most often begin or end a word, and the line end's."""
    counts: Counter[str] = Counter()
    for word, count in zip(corpus.words, corpus.counts.tolist(), strict=True):
        counts[word[0]] += count
        counts[word[-1]] += count
    characters = {"\n", *(character for character, _ in counts.most_common(_MAX_CHARACTER_COUNT))}
    return np.array(sorted(map(ord, characters)), np.uint32)
