"""A set of n-grams as a trie of flat arrays. Counts and scores are parallel to its levels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ime.training.arrays import BoolArray, FloatArray, IdArray
from ime_ext.training.trie_search import find_children


class Trie:
    """Level k holds the n-grams of k + 1 words, sorted by parent and then by last word.

    `words[k]` has the id of each n-gram's last word, and `parents[k]` the index of its history in
    level k - 1. Level 0 is the whole vocabulary, under the single parent 0. An index or id of -1
    means "not found".
    """

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        self.parents: list[IdArray] = [np.zeros(len(vocabulary), np.int32)]
        self.words: list[IdArray] = [np.arange(len(vocabulary), dtype=np.int32)]
        self._child_offsets: dict[int, IdArray] = {}  # cached, by level
        self._suffixes: dict[int, IdArray] = {}  # cached, by level

    @classmethod
    def from_ngrams(cls, vocabulary: Sequence[str], ngrams: Sequence[IdArray]) -> Trie:
        """Build the trie of `ngrams` and their prefixes. Each array has a row of ids per n-gram."""
        trie = cls(vocabulary)
        prefixes = [np.ascontiguousarray(rows[:, 0]) for rows in ngrams]  # in the level below
        for level in range(1, max(rows.shape[1] for rows in ngrams)):
            words = {i: rows[:, level] for i, rows in enumerate(ngrams) if rows.shape[1] > level}
            trie._add_unsorted_level(
                np.concatenate([prefixes[i] for i in words]), np.concatenate(list(words.values()))
            )
            for i in words:
                if ngrams[i].shape[1] > level + 1:
                    prefixes[i] = trie.find_children(level, prefixes[i], words[i])
        return trie

    @classmethod
    def from_union(cls, vocabulary: Sequence[str], tries: Sequence[Trie]) -> Trie:
        """Build the trie of every n-gram in `tries`. `vocabulary` must have all their words."""
        unigrams = cls(vocabulary)
        ngrams = []
        for trie in tries:
            ids = unigrams.get_ids(trie.vocabulary)
            ngrams += [ids[trie.get_ngrams(level)] for level in range(trie.order)]
        return cls.from_ngrams(vocabulary, ngrams)

    @property
    def order(self) -> int:
        return len(self.words)

    @property
    def sizes(self) -> list[int]:
        """The number of n-grams in each level."""
        return [len(words) for words in self.words]

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: word_id for word_id, word in enumerate(self.vocabulary)}

    def get_ids(self, words: Sequence[str]) -> IdArray:
        """Return the id of each word, or -1."""
        return np.array([self.ids.get(word, -1) for word in words], np.int32)

    def add_level(self, parents: IdArray, word_ids: IdArray) -> None:
        """Append a level of n-grams that are already sorted and distinct."""
        self.parents.append(parents)
        self.words.append(word_ids)

    def _add_unsorted_level(self, parents: IdArray, word_ids: IdArray) -> None:
        keys = parents.astype(np.int64) << 32 | word_ids
        keys.sort()
        is_first = np.ones(len(keys), bool)
        is_first[1:] = keys[1:] != keys[:-1]
        keys = keys[is_first]
        self.add_level((keys >> 32).astype(np.int32), keys.astype(np.int32))

    def _count_parents(self, level: int) -> int:
        return len(self.words[level - 1]) if level else 1

    def get_child_offsets(self, level: int) -> IdArray:
        """Return offsets such that parent p has the n-grams `offsets[p]:offsets[p + 1]`."""
        if level not in self._child_offsets:
            counts = np.bincount(self.parents[level], minlength=self._count_parents(level))
            self._child_offsets[level] = np.concatenate([[0], np.cumsum(counts)], dtype=np.int32)
        return self._child_offsets[level]

    def sum_by_parent(self, level: int, values: FloatArray | IdArray) -> NDArray[np.float64]:
        """Sum `values`, one per n-gram of `level`, over the children of each parent."""
        sums = np.bincount(self.parents[level], values, self._count_parents(level))
        return sums.astype(np.float64, copy=False)

    def find_children(self, level: int, parents: IdArray, word_ids: IdArray) -> IdArray:
        """Return the index in `level` of each pair of a parent and a last word, or -1."""
        return find_children(
            self.get_child_offsets(level),
            self.words[level],
            parents,
            np.ascontiguousarray(word_ids),
        )

    def locate(self, ngrams: IdArray) -> IdArray:
        """Return the index of each row of ids in the level of its length, or -1."""
        indices = np.ascontiguousarray(ngrams[:, 0])
        for level in range(1, ngrams.shape[1]):
            indices = self.find_children(level, indices, ngrams[:, level])
        return indices

    def get_suffixes(self, level: int) -> IdArray:
        """Return, for each n-gram, the index in the level below of all but its first word.

        Counted n-grams always have their suffixes. In a pruned model an index may be -1.
        """
        if level == 1:
            return self.words[1]
        if level not in self._suffixes:
            histories = self.get_suffixes(level - 1)[self.parents[level]]
            self._suffixes[level] = self.find_children(level - 1, histories, self.words[level])
        return self._suffixes[level]

    def get_ngrams(
        self, level: int, selection: slice | BoolArray | IdArray = slice(None)
    ) -> IdArray:
        """Return the selected n-grams of `level` as rows of word ids."""
        columns = [self.words[level][selection]]
        parents = self.parents[level][selection]
        for lower_level in reversed(range(level)):
            columns.append(self.words[lower_level][parents])
            parents = self.parents[lower_level][parents]
        return np.stack(columns[::-1], axis=1)

    def mask_by_words(self, word_mask: BoolArray) -> list[BoolArray]:
        """Return, for each level, a mask of the n-grams whose words are all in `word_mask`."""
        masks = [word_mask]
        for level in range(1, self.order):
            masks.append(masks[-1][self.parents[level]] & word_mask[self.words[level]])
        return masks

    def select_ngrams(self, masks: Sequence[BoolArray]) -> Trie:
        """Return the trie of the n-grams in `masks`, which has one mask per level to keep.

        The history and the words of a selected n-gram must be selected too.
        """
        trie = Trie([self.vocabulary[word] for word in np.flatnonzero(masks[0]).tolist()])
        new_indices = [np.cumsum(mask, dtype=np.int32) - 1 for mask in masks]
        for level in range(1, len(masks)):
            trie.add_level(
                new_indices[level - 1][self.parents[level][masks[level]]],
                new_indices[0][self.words[level][masks[level]]],
            )
        return trie
