"""N-gram counts in memory, and the statistics of counts that smoothers use."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ime.models.ngram.trie import Trie
from ime.training.arrays import BoolArray, IdArray, IntArray

_HISTOGRAM_SIZE = 1 << 12  # counts below this are tallied with `np.bincount`


@dataclass
class Counts:
    """`counts[k]` has the occurrences of each n-gram in level k of `trie`.

    The unigram <s> has a count of 0, since it is never predicted.
    """

    trie: Trie
    counts: list[IdArray]

    def count_predecessors(self, level: int) -> IntArray:
        """Return the number of distinct words before each n-gram; 0 at the highest order."""
        if level == self.trie.order - 1:
            return np.zeros(self.trie.sizes[level], np.int32)
        return np.bincount(self.trie.get_suffixes(level + 1), minlength=self.trie.sizes[level])


class LowerOrderCount(Enum):
    """What a smoother takes as the count of an n-gram that is a suffix of longer ones."""

    OCCURRENCES = auto()
    PREDECESSORS = auto()  # Kneser-Ney's continuation count: the distinct words before it
    ZERO = auto()  # the lower orders are then uniform

    def select_counts(
        self, occurrences: IntArray, predecessors: IntArray, is_maximal: BoolArray
    ) -> IntArray:
        """Return the counts to smooth.

        `is_maximal` marks the n-grams that cannot be a suffix of another: those of the highest
        order and those that start with <s>. They always count their occurrences.
        """
        if self is LowerOrderCount.OCCURRENCES or is_maximal.all():
            return occurrences
        return np.where(
            is_maximal, occurrences, predecessors if self is LowerOrderCount.PREDECESSORS else 0
        )


class CountOfCounts(NamedTuple):
    """Statistics of the n-grams of one length, from which discounts are estimated."""

    n: Counter[int]  # n[r] is the number of n-grams whose count is r, for r > 0
    history_count: int  # the distinct histories of those n-grams

    @classmethod
    def from_counts(cls, counts: IntArray, histories: IntArray) -> CountOfCounts:
        """`histories` has the index of each n-gram's history, and must be ascending."""
        clipped = np.minimum(counts, _HISTOGRAM_SIZE)
        histogram = np.bincount(clipped, minlength=_HISTOGRAM_SIZE)[:_HISTOGRAM_SIZE]
        n = Counter({r: int(histogram[r]) for r in np.flatnonzero(histogram).tolist() if r})
        n.update(counts[counts >= _HISTOGRAM_SIZE].tolist())
        seen = histories[counts > 0] if histogram[0] else histories
        return cls(n, int(np.count_nonzero(seen[1:] != seen[:-1])) + bool(len(seen)))

    @classmethod
    def from_shards(cls, shards: Iterable[CountOfCounts]) -> CountOfCounts:
        """Sum the statistics of shards that have no history in common."""
        n: Counter[int] = Counter()
        history_count = 0
        for shard in shards:
            n.update(shard.n)
            history_count += shard.history_count
        return cls(n, history_count)
