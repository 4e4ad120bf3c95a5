"""The in-memory back-off model, and the streaming interface from which model files are written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ime.models.ngram.trie import Trie
from ime.training.arrays import BoolArray, FloatArray, IdArray

type ScoreArray = NDArray[np.float32]  # natural logarithms

LOG_ZERO = -99 * float(np.log(10))  # the score of probability 0, which ARPA writes as -99
_MIN_BACKOFF_MASS = 1e-6  # a smaller probability is below the rounding error of float32 scores
_BLOCK_NGRAMS = 1 << 18


def to_log_scores(probabilities: FloatArray) -> ScoreArray:
    """Return natural logarithms, floored at `LOG_ZERO`."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.maximum(np.log(probabilities), LOG_ZERO), np.float32)


class ScoredNgrams(NamedTuple):
    """N-grams of one length, in any order."""

    ngrams: IdArray  # a row of word ids for each
    scores: ScoreArray
    backoffs: ScoreArray


class NgramBlock(NamedTuple):
    """N-grams of one length that are consecutive in sorted order."""

    ngrams: IdArray  # a row of word ids for each
    scores: ScoreArray
    backoffs: ScoreArray
    successor_counts: IdArray  # the number of n-grams that have each as their history


class BackoffMass(NamedTuple):
    """For each history h, the total probability of the words that are not listed after h."""

    upper: FloatArray  # given h
    lower: FloatArray  # given h without its first word


class NgramSource(Protocol):
    """A model that can be read block by block, and so need not fit in memory."""

    @property
    def vocabulary(self) -> Sequence[str]: ...

    @property
    def sizes(self) -> list[int]:
        """The number of unigrams, of bigrams and so on."""

    @property
    def probabilistic(self) -> bool:
        """Whether the probabilities after each history sum to one."""

    def iter_blocks(self, level: int) -> Iterator[NgramBlock]:
        """Yield all n-grams of `level` + 1 words, in sorted order."""


@dataclass
class BackoffModel:
    """An `NgramSource` in memory.

    `scores[k]` and `backoffs[k]` are parallel to level k of `trie`: ln P(last word | history), and
    the ln back-off weight. The vocabulary includes <s>, </s> and <unk>. Lookups are fastest if it
    is sorted by descending frequency.
    """

    trie: Trie
    scores: list[ScoreArray]
    backoffs: list[ScoreArray]
    probabilistic: bool = True

    @classmethod
    def from_scores(cls, trie: Trie, scores: list[ScoreArray]) -> BackoffModel:
        """Build a model whose ln back-off weights are all 0."""
        return cls(trie, scores, [np.zeros(size, np.float32) for size in trie.sizes])

    @classmethod
    def build_normalised(cls, trie: Trie, scores: list[ScoreArray]) -> BackoffModel:
        """Build a model with the back-off weights that make every distribution sum to one."""
        model = cls.from_scores(trie, scores)
        for level in range(1, trie.order):
            mass = model.compute_backoff_mass(level, model.score_suffixes(level))
            model.backoffs[level - 1] = to_log_scores(mass.upper / mass.lower)
        return model

    @classmethod
    def from_levels(cls, vocabulary: Sequence[str], levels: Sequence[ScoredNgrams]) -> BackoffModel:
        """Build a model from its unigrams, bigrams and so on.

        A history that is not listed is added, with the score that backing off gives it.
        """
        trie = Trie.from_ngrams(vocabulary, [listed.ngrams for listed in levels])
        model = cls.from_scores(trie, [np.full(size, np.nan, np.float32) for size in trie.sizes])
        for level, listed in enumerate(levels):
            indices = trie.locate(listed.ngrams)
            model.scores[level][indices] = listed.scores
            if level < trie.order - 1:
                model.backoffs[level][indices] = listed.backoffs
            missing = np.isnan(model.scores[level])
            if missing.any():
                model.scores[level][missing] = (
                    model.score(trie.get_ngrams(level, missing)[:, 1:])
                    + model.backoffs[level - 1][trie.parents[level][missing]]
                )
        return model

    @classmethod
    def filter_model(cls, model: NgramSource, queries: IdArray) -> BackoffModel:
        """Return the part of `model` needed to score `queries`, n-grams of its order."""
        suffixes = [queries[:, start:] for start in range(queries.shape[1])]
        required = Trie.from_ngrams(model.vocabulary, suffixes)
        levels = []
        for level in range(len(model.sizes)):
            parts = []
            for block in model.iter_blocks(level):
                mask = required.locate(block.ngrams) >= 0
                parts.append((block.ngrams[mask], block.scores[mask], block.backoffs[mask]))
            levels.append(ScoredNgrams._make(map(np.concatenate, zip(*parts, strict=True))))
        return cls.from_levels(model.vocabulary, levels)

    @property
    def vocabulary(self) -> Sequence[str]:
        return self.trie.vocabulary

    @property
    def sizes(self) -> list[int]:
        return self.trie.sizes

    def iter_blocks(self, level: int) -> Iterator[NgramBlock]:
        trie = self.trie
        for start in range(0, trie.sizes[level], _BLOCK_NGRAMS):
            rows = slice(start, start + _BLOCK_NGRAMS)
            scores = self.scores[level][rows]
            successor_counts = np.zeros(len(scores), np.int32)
            if level + 1 < trie.order:
                successor_counts = np.diff(trie.get_child_offsets(level + 1)[start : rows.stop + 1])
            yield NgramBlock(
                trie.get_ngrams(level, rows), scores, self.backoffs[level][rows], successor_counts
            )

    def score(self, ngrams: IdArray) -> ScoreArray:
        """Return ln P(last word | the others) for each row. A history may have -1 for a word."""
        words = np.ascontiguousarray(ngrams[:, -1])
        scores = self.scores[0][words]
        for level in range(1, min(ngrams.shape[1], self.trie.order)):
            histories = self.trie.locate(ngrams[:, -level - 1 : -1])
            indices = self.trie.find_children(level, histories, words)
            # The appended 0 is the weight of index -1, a history that is not listed.
            scores += np.append(self.backoffs[level - 1], np.float32(0))[histories]
            hits = np.flatnonzero(indices >= 0)
            scores[hits] = self.scores[level][indices[hits]]
        return scores

    def score_suffixes(self, level: int) -> ScoreArray:
        """Return the score of each n-gram of `level` without its first word."""
        suffixes = self.trie.get_suffixes(level)
        missing = suffixes < 0
        scores = np.append(self.scores[level - 1], np.float32(0))[suffixes]
        if missing.any():
            scores[missing] = self.score(self.trie.get_ngrams(level, missing)[:, 1:])
        return scores

    def compute_backoff_mass(self, level: int, suffix_scores: ScoreArray) -> BackoffMass:
        """Return the mass of each history of `level`, given `score_suffixes(level)`."""
        return BackoffMass._make(
            np.maximum(1 - self.trie.sum_by_parent(level, np.exp(scores)), _MIN_BACKOFF_MASS)
            for scores in (self.scores[level], suffix_scores)
        )

    def select_ngrams(self, masks: Sequence[BoolArray]) -> BackoffModel:
        """Keep the n-grams in `masks` (one per level) and their scores, and renormalise."""
        scores = [self.scores[level][mask] for level, mask in enumerate(masks)]
        return BackoffModel.build_normalised(self.trie.select_ngrams(masks), scores)
