"""A trained word network as a `LanguageModel`. It needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ime.models.language_model import LanguageModel, WordIdSequence
from ime.models.neural.words.corpus import BOUNDARY_ID, extract_contexts, find_line_starts
from ime.models.neural.words.network import WordNetwork
from ime.models.neural.words.storage import open_network
from ime.training.arrays import FloatArray, IntArray
from ime_ext.ngram.table import BEGIN

_MAX_CACHED_SCORES = 50_000  # for one context; the cache is cleared when it exceeds this


class _ScoreCacheNode:
    """A node of a prefix tree of continuations, with the results computed for that prefix."""

    __slots__ = ("children", "log_normaliser", "score")

    def __init__(self) -> None:
        self.children: dict[int, _ScoreCacheNode] = {}  # by the id of the next word
        self.score: float | None = None  # ln P of the prefix's last word
        self.log_normaliser: float | None = None  # of the distribution after the prefix


@dataclass
class WordNetworkState:
    """A context and its score cache. Consecutive keystrokes share most of their hypotheses."""

    context_ids: IntArray  # the last `order - 1` words
    previous_state: FloatArray  # the network's state before the last word, shaped (1, state size)
    cache_root: _ScoreCacheNode = field(default_factory=_ScoreCacheNode)
    cached_score_count: int = 0


class WordNetworkLanguageModel(LanguageModel[WordNetworkState]):
    """The network has no <s>. As an input it is treated as </s>, and its probability is 0."""

    def __init__(self, network: WordNetwork, vocabulary: Sequence[str]) -> None:
        super().__init__([*vocabulary, BEGIN])
        self.network = network

    def read(self, context: WordIdSequence) -> WordNetworkState:
        network, ids = self.network, self._to_network_ids([*context, BOUNDARY_ID])
        last_line_positions = np.arange(find_line_starts(ids)[-1], len(ids))
        contexts = extract_contexts(ids, last_line_positions, network.order - 1)
        previous_state = np.zeros((1, network.state_size), np.float32)
        if network.is_recurrent and len(contexts) > 1:
            previous_state = network.compute_states(contexts[:-1, None], previous_state)[-1]
        return WordNetworkState(contexts[-1], previous_state)

    def scores(
        self, state: WordNetworkState, continuations: Sequence[WordIdSequence]
    ) -> FloatArray:
        if state.cached_score_count > _MAX_CACHED_SCORES:
            state.cache_root, state.cached_score_count = _ScoreCacheNode(), 0
        nodes = []
        # Maps each node that lacks a score to its parent, word index and continuation index.
        unscored: dict[_ScoreCacheNode, tuple[_ScoreCacheNode, int, int]] = {}
        for row, words in enumerate(continuations):
            parent = state.cache_root
            for column, word in enumerate(words):
                if (node := parent.children.get(word)) is None:
                    node = parent.children[word] = _ScoreCacheNode()
                if node.score is None:
                    unscored[node] = parent, column, row
                nodes.append(parent := node)
        if unscored:
            state.cached_score_count += len(unscored)
            parents, columns, rows = zip(*unscored.values(), strict=True)
            scores = self._score_words(
                state, continuations, parents, np.array(rows), np.array(columns)
            )
            for node, score in zip(unscored, scores.tolist(), strict=True):
                node.score = score
        return np.array([node.score for node in nodes], np.float64)

    def distribution(self, state: WordNetworkState) -> FloatArray:
        states = self.network.compute_states(state.context_ids[None, None], state.previous_state)
        return np.append(self.network.compute_distribution(states[0]).astype(np.float64), -np.inf)

    def _score_words(
        self,
        state: WordNetworkState,
        continuations: Sequence[WordIdSequence],
        parents: Sequence[_ScoreCacheNode],
        rows: IntArray,
        columns: IntArray,
    ) -> FloatArray:
        """Return ln P of each `continuations[row][column]`, and cache its parent's normaliser."""
        network, context_length = self.network, len(state.context_ids)
        row_length = context_length + max(map(len, continuations))
        padded = np.zeros((len(continuations), row_length), np.int32)
        padded[:, :context_length] = state.context_ids
        for padded_row, words in zip(padded, continuations, strict=True):
            padded_row[context_length : context_length + len(words)] = words
        ids = self._to_network_ids(padded.ravel())
        continuation_starts = context_length + np.arange(0, padded.size, row_length)
        positions = continuation_starts[rows] + columns
        if network.is_recurrent:  # it must also run over the words that already have scores
            all_positions = continuation_starts + np.arange(columns.max() + 1)[:, None]
            contexts = extract_contexts(ids, all_positions, context_length)
            previous_states = state.previous_state.repeat(len(padded), 0)
            states = network.compute_states(contexts, previous_states)[columns, rows]
        else:
            contexts = extract_contexts(ids, positions[None], context_length)
            states = network.compute_states(contexts, None)[0]

        uncached = {
            node: index for index, node in enumerate(parents) if node.log_normaliser is None
        }
        if uncached:
            new_normalisers = network.compute_log_normalisers(states[list(uncached.values())])
            for parent, log_normaliser in zip(uncached, new_normalisers.tolist(), strict=True):
                parent.log_normaliser = log_normaliser
        log_normalisers = np.array([parent.log_normaliser for parent in parents])
        scores: FloatArray = network.score_words(states, ids[positions]) - log_normalisers
        scores[padded.ravel()[positions] == self.begin_id] = -np.inf
        return scores

    def _to_network_ids(self, words: WordIdSequence | IntArray) -> IntArray:
        ids = np.asarray(words, np.int32)
        return np.where(ids == self.begin_id, BOUNDARY_ID, ids)


def open_network_model(path: Path) -> WordNetworkLanguageModel:
    return WordNetworkLanguageModel(*open_network(path))
