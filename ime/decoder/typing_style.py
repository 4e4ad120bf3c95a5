"""How often a user abbreviates, mistypes and writes English, and how that changes those costs."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from ime_ext.decoder.nbest import DecodedWord

_COUNT_PATTERN = re.compile(r"[0-9]{1,4}")
_DECAY = 0.998  # per commit, so that about the last 500 count
_PRIOR_COMMIT_COUNT = 30  # at the default rates
# The shares of commits for which the default costs are right.
_DEFAULT_ABBREVIATION_RATE = 0.15
_DEFAULT_TYPO_RATE = 0.04
_DEFAULT_ENGLISH_RATE = 0.04
_MAX_DECREASE = 2.5  # nats
# Lower, since a cost that keeps a candidate from being chosen would confirm itself.
_MAX_INCREASE = 1.5


class CostOffsets(NamedTuple):
    """Nats to add to the costs of `ime.pinyin.costs`."""

    abbreviation: float = 0
    typo: float = 0
    english: float = 0


class TypingStyle(NamedTuple):
    """Exponentially decayed counts of commits: all of them, and those with each trait."""

    commit_count: float = 0
    abbreviated_count: float = 0
    corrected_count: float = 0
    english_count: float = 0

    def add_commit(self, words: Iterable[DecodedWord]) -> TypingStyle:
        """Return the counts after a commit of `words`. A commit without words changes nothing."""
        words = tuple(words)
        if not words:
            return self
        return TypingStyle(
            _DECAY * self.commit_count + 1,
            _DECAY * self.abbreviated_count + any(word.is_abbreviated for word in words),
            _DECAY * self.corrected_count + any(any(word.is_corrected) for word in words),
            _DECAY * self.english_count + any(word.text.isascii() for word in words),
        )

    def serialize(self) -> str:
        """Return the counts as whole numbers, which say nothing about a single commit."""
        return " ".join(str(round(count)) for count in self)

    @classmethod
    def parse(cls, text: str) -> TypingStyle:
        """Invert `serialize`. Any other text gives the initial style."""
        fields = text.split()
        is_valid = len(fields) == len(cls._fields) and all(map(_COUNT_PATTERN.fullmatch, fields))
        return cls(*map(float, fields)) if is_valid else cls()

    def compute_cost_offsets(self) -> CostOffsets:
        return CostOffsets(
            self._compute_offset(self.abbreviated_count, _DEFAULT_ABBREVIATION_RATE),
            self._compute_offset(self.corrected_count, _DEFAULT_TYPO_RATE),
            self._compute_offset(self.english_count, _DEFAULT_ENGLISH_RATE),
        )

    def _compute_offset(self, count: float, default_rate: float) -> float:
        """Return the log odds of `default_rate` minus those of the user's smoothed rate."""
        with_trait = 1 + count / (_PRIOR_COMMIT_COUNT * default_rate)
        other_count = max(self.commit_count - count, 0)
        without_trait = 1 + other_count / (_PRIOR_COMMIT_COUNT * (1 - default_rate))
        return min(max(math.log(without_trait / with_trait), -_MAX_DECREASE), _MAX_INCREASE)
