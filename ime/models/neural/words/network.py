"""Base classes of the word networks, which encode a history as a state and then score words."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, Self

import numpy as np

from ime.models.neural.words.config import WordNetworkConfig
from ime.models.neural.words.corpus import BOUNDARY_ID, extract_contexts, find_line_starts
from ime.training.arrays import (
    NUMPY_BACKEND,
    Array,
    ArrayBackend,
    FloatArray,
    IntArray,
    logsumexp_rows,
)

type NetworkWeights = Mapping[str, Array]

_STREAM_COUNT, _SPAN_LENGTH = 64, 32  # the shape of a batch when a whole text is scored
_MAX_SCORES_PER_CHUNK = 1 << 20  # states times words; about the size of a CPU cache


class WordNetwork(ABC):
    """A network's equations over named weights, which are arrays of `backend`: numpy or PyTorch.

    A context is `order - 1` word ids, with the nearest word last.
    """

    name: ClassVar[str]  # stored in model files
    is_recurrent: ClassVar[bool] = False

    def __init__(
        self, order: int, weights: NetworkWeights, backend: ArrayBackend = NUMPY_BACKEND
    ) -> None:
        self.order, self.weights, self.backend = order, weights, backend

    def replace_weights(
        self, weights: NetworkWeights, backend: ArrayBackend = NUMPY_BACKEND
    ) -> Self:
        """Return a network with the same structure and other weights."""
        return type(self)(self.order, weights, backend)

    @abstractmethod
    def compute_states(self, contexts: IntArray, previous_states: Array) -> Array:
        """Map contexts shaped (time, stream, word) to states shaped (time, stream, `state_size`).

        `previous_states` has each stream's state one word earlier. Only recurrent networks use it,
        and not at the start of a line.
        """

    @abstractmethod
    def score_words(self, states: Array, word_ids: IntArray) -> Array:
        """Return ln P(word | state) plus the state's log normaliser, for each row and its word."""

    @abstractmethod
    def compute_log_normalisers(self, states: FloatArray) -> FloatArray:
        """Return ln Σ exp(score) over the vocabulary for each row. It needs the numpy backend."""

    @abstractmethod
    def compute_distribution(self, state: FloatArray) -> FloatArray:
        """Return ln P of every word for a state shaped (1, `state_size`), in the numpy backend."""

    @property
    @abstractmethod
    def state_size(self) -> int: ...

    def validate(self) -> None:
        """Raise `ValueError` or `LookupError` unless the weights have consistent shapes."""
        last_word = np.array([len(self.weights["features"]) - 1])
        zero_state = np.zeros((1, self.state_size), np.float32)
        state = self.compute_states(np.tile(last_word, (1, 1, self.order - 1)), zero_state)[0]
        if state.shape != zero_state.shape or self.score_words(state, last_word).shape != (1,):
            raise ValueError(f"the weights' shapes do not match a state size of {self.state_size}")
        self.compute_log_normalisers(state)

    def embed_contexts(self, contexts: IntArray) -> Array:
        """Return the concatenated word embeddings of each context."""
        embeddings = self.backend.gather_rows(self.weights["features"], contexts)
        return embeddings.reshape(*contexts.shape[:-1], -1)

    def build_carry_mask(self, contexts: IntArray) -> Array:
        """Return a factor for the previous state: 0 at the start of a line, and otherwise 1."""
        return self.backend.to_floats(contexts[..., -1:] != BOUNDARY_ID)

    def iter_states(self, ids: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
        """Yield batches of positions, covering all of `ids`, with the states that predict them."""
        line_starts = find_line_starts(ids)
        starts = line_starts[:: -(-len(line_starts) // _STREAM_COUNT)]
        ends = np.append(starts[1:], len(ids))
        previous_states = np.zeros((len(starts), self.state_size), np.float32)
        while len(starts):
            positions = starts + np.arange(_SPAN_LENGTH)[:, None]
            contexts = extract_contexts(ids, positions, self.order - 1)
            states = self.compute_states(contexts, previous_states)
            yield positions[positions < ends], states[positions < ends]
            is_unfinished = starts + _SPAN_LENGTH < ends
            starts, ends = starts[is_unfinished] + _SPAN_LENGTH, ends[is_unfinished]
            previous_states = states[-1][is_unfinished]

    def compute_log_probabilities(self, ids: IntArray) -> FloatArray:
        """Return ln P of each word of a text."""
        log_probabilities = np.empty(len(ids))
        for positions, states in self.iter_states(ids):
            scores = self.score_words(states, ids[positions])
            log_probabilities[positions] = scores - self.compute_log_normalisers(states)
        return log_probabilities


class FlatOutputNetwork(WordNetwork):
    """A network that normalises by scoring every word of the vocabulary."""

    @classmethod
    @abstractmethod
    def initialise_weights(
        cls, config: WordNetworkConfig, frequencies: FloatArray, rng: np.random.Generator
    ) -> NetworkWeights:
        """Return random weights under which each word's probability is about its frequency."""

    @abstractmethod
    def score_vocabulary(self, states: FloatArray) -> FloatArray:
        """Return the result of `score_words` for each state and every word."""

    def compute_log_normalisers(self, states: FloatArray) -> FloatArray:
        chunk_size = max(16, _MAX_SCORES_PER_CHUNK // len(self.weights["bias"]))
        chunks = np.split(states, range(chunk_size, len(states), chunk_size))
        return np.concatenate([logsumexp_rows(self.score_vocabulary(chunk)) for chunk in chunks])

    def compute_distribution(self, state: FloatArray) -> FloatArray:
        scores = self.score_vocabulary(state)[0]
        return np.asarray(scores - logsumexp_rows(scores.copy()))


class SoftmaxNetwork(FlatOutputNetwork):
    """A word's score is its bias plus the dot product of its output embedding and the state."""

    @property
    def output_embeddings(self) -> Array:
        return self.weights["outputs"]

    @property
    def state_size(self) -> int:
        return int(self.output_embeddings.shape[1])

    def score_words(self, states: Array, word_ids: IntArray) -> Array:
        products = (states * self.backend.gather_rows(self.output_embeddings, word_ids)).sum(-1)
        return products + self.backend.gather_rows(self.weights["bias"], word_ids)

    def score_vocabulary(self, states: FloatArray) -> FloatArray:
        scores: FloatArray = states @ self.output_embeddings.T
        scores += self.weights["bias"]
        return scores


def initialise_embeddings(rng: np.random.Generator, row_count: int, dimension: int) -> FloatArray:
    return rng.normal(0, 0.1, (row_count, dimension))


def initialise_layer(rng: np.random.Generator, input_size: int, output_size: int) -> FloatArray:
    """Return a random matrix that preserves the variance of its input (LeCun initialisation)."""
    return rng.normal(0, input_size**-0.5, (input_size, output_size))
