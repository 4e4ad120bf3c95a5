"""Brown clustering: classes of words with similar neighbours, and a binary tree of the classes."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from ime.models.corpus import TokenStream, count_words
from ime.models.ngram.feature_counts import FeatureCounts, FeatureKeyArray, count_features
from ime.models.ngram.runner import LocalRunner, Runner
from ime.training.arrays import IdArray
from ime_ext.training.brown import BrownMerger

BYTES_PER_CLASS_PAIR = 32


class BrownClustering:
    """Adds words to the clustering in order of id, so frequent words should have the low ids.

    Memory is quadratic in `class_count`, and so is the time per word. `runner` stores the bigram
    counts. To resume, pass the `slot_assignments` of an earlier run on the same corpus.
    """

    def __init__(
        self,
        corpus: TokenStream,
        class_count: int,
        slot_assignments: Iterable[int] = (),
        runner: Runner | None = None,
    ) -> None:
        vocabulary_size = len(corpus.vocabulary)
        self._bigrams_by_word = _iter_bigrams_by_word(corpus, runner or LocalRunner())
        self._word_slots = np.zeros(vocabulary_size, np.int32)
        self._merger = BrownMerger(
            min(class_count, vocabulary_size), np.maximum(count_words(corpus), 1), self._word_slots
        )
        for slot in slot_assignments:
            self._merger.add_word(*next(self._bigrams_by_word), slot)

    @property
    def remaining_word_count(self) -> int:
        return len(self._word_slots) - self._merger.added_word_count

    @property
    def slot_assignments(self) -> IdArray:
        """The provisional class of each word that has been added. This is the state to save."""
        return self._word_slots[: self._merger.added_word_count].copy()

    def add_words(self, max_count: int) -> None:
        """Add the next `max_count` words, or as many as remain."""
        for _ in range(min(max_count, self.remaining_word_count)):
            self._merger.add_word(*next(self._bigrams_by_word))

    def build_hierarchy(self) -> tuple[IdArray, list[str]]:
        """Return each word's class, and each class's path from the root as a bit string.

        Classes are numbered in order of path, so similar classes have close numbers. This adds the
        remaining words and consumes the clustering: call it only once.
        """
        self.add_words(self.remaining_word_count)
        word_slots = self.slot_assignments
        merges = [self._merger.merge_best_pair() for _ in range(len(np.unique(word_slots)) - 1)]
        paths = {int(self._word_slots[0]): ""}
        for kept, freed in reversed(merges):
            paths[kept], paths[freed] = paths[kept] + "0", paths[kept] + "1"
        sorted_slots = sorted(paths, key=paths.__getitem__)
        slot_classes = np.zeros(max(paths) + 1, np.int32)
        slot_classes[sorted_slots] = np.arange(len(sorted_slots))
        return slot_classes[word_slots], [paths[slot] for slot in sorted_slots]


def _iter_bigrams_by_word(corpus: TokenStream, runner: Runner) -> Iterator[FeatureCounts]:
    """Yield for each id from 0, without end, its bigrams with itself and with lower ids."""
    word = 0
    for keys, counts in count_features(corpus, 2, _make_bigram_keys, runner, low_bits=32):
        if len(keys):
            higher_ids = (keys >> np.uint64(32)).astype(np.int64)
            starts = np.searchsorted(higher_ids, np.arange(word, higher_ids[-1] + 2))
            for start, stop in pairwise(starts):
                yield FeatureCounts(keys[start:stop], counts[start:stop])
                word += 1
    while True:
        yield FeatureCounts(np.zeros(0, np.uint64), np.zeros(0, np.int64))


def _make_bigram_keys(bigrams: IdArray) -> FeatureKeyArray:
    """Pack each row as `higher id << 32 | lower id << 1 | (the lower id is on the left)`."""
    left, right = bigrams.T.astype(np.int64)
    keys = np.maximum(left, right) << 32 | np.minimum(left, right) << 1 | (left < right)
    return np.asarray(keys).view(np.uint64)
