"""The hierarchical softmax: a binary tree with words at its leaves, and its base network."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from ime.models.neural.words.network import NetworkWeights, WordNetwork
from ime.training.arrays import (
    NUMPY_BACKEND,
    Array,
    ArrayBackend,
    FloatArray,
    IntArray,
    concatenate_ranges,
)

# Divides word ids into two smaller sets, which may overlap.
type SplitFunction = Callable[[IntArray], tuple[IntArray, IntArray]]


class WordCodes(NamedTuple):
    """All codes of some words, flattened."""

    steps: IntArray
    code_indices: IntArray  # for each step
    word_indices: IntArray  # for each code, its index in the words that were looked up


@dataclass(frozen=True)
class WordTree:
    """A code is the path from the root to a leaf. A word has one or more codes.

    Model files store the fields as sections of the same names.
    """

    steps: IntArray  # the concatenated codes; a step is 2 * node, plus 1 for the right branch
    first_steps: IntArray  # each code's offset in `steps`, then `len(steps)`
    first_codes: IntArray  # the index of each word's first code, then the number of codes

    @classmethod
    def build(cls, word_count: int, split_words: SplitFunction, tree_count: int = 1) -> WordTree:
        """Split the vocabulary recursively. Several trees are joined by a balanced top part."""
        codes_by_word: list[list[list[int]]] = [[] for _ in range(word_count)]
        node_ids = count()

        def build_subtree(word_ids: IntArray, tree_count: int, code: list[int]) -> None:
            if len(word_ids) == 1:
                codes_by_word[word_ids[0]].append(code)
                return
            if tree_count > 1:
                branches = [(word_ids, tree_count // 2), (word_ids, tree_count - tree_count // 2)]
            else:
                parts = split_words(word_ids) if len(word_ids) > 2 else split_in_half(word_ids)
                branches = [(part, 1) for part in parts]
            node = next(node_ids)
            for side, branch in enumerate(branches):
                build_subtree(*branch, [*code, 2 * node + side])

        build_subtree(np.arange(word_count), tree_count, [])
        codes = [code for word_codes in codes_by_word for code in word_codes]
        return cls(
            np.array([step for code in codes for step in code], np.int32),
            np.cumsum([0, *map(len, codes)], dtype=np.int32),
            np.cumsum([0, *map(len, codes_by_word)], dtype=np.int32),
        )

    def validate(self, word_count: int, node_count: int) -> None:
        """Raise `ValueError` unless every word has a code and every step names a valid node."""
        if not (
            len(self.first_codes) == word_count + 1
            and _is_partition(self.first_codes, len(self.first_steps) - 1)
            and _is_partition(self.first_steps, len(self.steps))
            and 0 <= self.steps.min() <= self.steps.max() < 2 * node_count
        ):
            raise ValueError(f"the tree is not valid for {word_count} words and {node_count} nodes")

    def look_up_codes(self, word_ids: IntArray) -> WordCodes:
        codes, word_indices = _expand_groups(self.first_codes, word_ids)
        step_offsets, code_indices = _expand_groups(self.first_steps, codes)
        return WordCodes(self.steps[step_offsets], code_indices, word_indices)

    def compute_unigram_logits(self, frequencies: FloatArray) -> FloatArray:
        """Return each node's log odds of the right branch, such that P(word) is its frequency."""
        codes = self.look_up_codes(np.arange(len(frequencies)))
        mass_per_code = frequencies / np.diff(self.first_codes)
        step_masses = mass_per_code[codes.word_indices[codes.code_indices]]
        left, right = np.bincount(codes.steps, step_masses).reshape(-1, 2).T
        return np.asarray(np.log(right / left))


class TreeNetwork(WordNetwork):
    """P(word) is the sum, over the word's codes, of the product of the branch probabilities."""

    def __init__(
        self,
        order: int,
        weights: NetworkWeights,
        tree: WordTree,
        backend: ArrayBackend = NUMPY_BACKEND,
    ) -> None:
        super().__init__(order, weights, backend)
        self.tree = tree

    def replace_weights(
        self, weights: NetworkWeights, backend: ArrayBackend = NUMPY_BACKEND
    ) -> Self:
        return type(self)(self.order, weights, self.tree, backend)

    def validate(self) -> None:
        node_count = min(len(self.weights["nodes"]), len(self.weights["node_bias"]))
        self.tree.validate(len(self.weights["features"]), node_count)
        super().validate()

    @abstractmethod
    def score_nodes(self, states: Array, state_rows: IntArray, nodes: IntArray) -> Array:
        """For each row of `states` and its node, return the right branch's logit without bias."""

    def score_words(self, states: Array, word_ids: IntArray) -> Array:
        codes = self.tree.look_up_codes(word_ids)
        state_rows = codes.word_indices[codes.code_indices]
        return self._sum_codes(self._compute_logits(states, state_rows, codes.steps // 2), codes)

    def compute_log_normalisers(self, states: FloatArray) -> FloatArray:
        return np.zeros(len(states))

    def compute_distribution(self, state: FloatArray) -> FloatArray:
        codes = self.tree.look_up_codes(np.arange(len(self.weights["features"])))
        nodes = np.arange(len(self.weights["node_bias"]))
        logits = self._compute_logits(state, np.zeros_like(nodes), nodes)
        return np.asarray(self._sum_codes(logits[codes.steps // 2], codes))

    def _compute_logits(self, states: Array, state_rows: IntArray, nodes: IntArray) -> Array:
        biases = self.backend.gather_rows(self.weights["node_bias"], nodes)
        return self.score_nodes(states, state_rows, nodes) + biases

    def _sum_codes(self, step_logits: Array, codes: WordCodes) -> Array:
        """Return ln P of each word, given the right branch's logit at each step of its codes."""
        backend = self.backend
        step_costs = backend.softplus(step_logits * backend.to_floats(1 - 2 * (codes.steps % 2)))
        code_log_probabilities = -backend.sum_groups(step_costs, codes.code_indices)
        return backend.logsumexp_groups(code_log_probabilities, codes.word_indices)


def split_in_half(word_ids: IntArray) -> tuple[IntArray, IntArray]:
    return word_ids[: len(word_ids) // 2], word_ids[len(word_ids) // 2 :]


def _is_partition(offsets: IntArray, size: int) -> bool:
    """Return whether `offsets` divide range(size) into non-empty groups."""
    return bool(offsets[0] == 0 and offsets[-1] == size and (offsets[1:] > offsets[:-1]).all())


def _expand_groups(offsets: IntArray, groups: IntArray) -> tuple[IntArray, IntArray]:
    """Return the members of `groups`, and for each member the index of its group in `groups`."""
    sizes = offsets[groups + 1] - offsets[groups]
    return concatenate_ranges(offsets[groups], sizes), np.repeat(np.arange(len(groups)), sizes)
