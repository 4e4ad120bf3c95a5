"""How ambiguous each word is, given only its reading."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from ime.pinyin.lexicon import LexiconEntry
from ime.recipe.vocabulary.readings import Reading


def compute_ambiguities(entries: Iterable[LexiconEntry]) -> dict[str, float]:
    """Return, for each word, 1 - P(word | its commonest reading) under a unigram model.

    Sequences of shorter words with the same syllables count as alternatives.
    """
    reading_probabilities: dict[Reading, float] = defaultdict(float)
    commonest: dict[str, tuple[float, Reading]] = {}
    for entry in entries:
        if not entry.text.isascii():
            probability = math.exp(entry.unigram_log_prob + entry.pronunciation_log_prob)
            reading_probabilities[entry.reading] += probability
            previous = commonest.get(entry.text, (0.0, ()))
            commonest[entry.text] = max(previous, (probability, entry.reading))

    @cache
    def sum_segmentations(reading: Reading) -> float:
        return reading_probabilities.get(reading, 0) + sum(
            reading_probabilities.get(reading[:index], 0) * sum_segmentations(reading[index:])
            for index in range(1, len(reading))
        )

    return {text: 1 - p / sum_segmentations(reading) for text, (p, reading) in commonest.items()}
