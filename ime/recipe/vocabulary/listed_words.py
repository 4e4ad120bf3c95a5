"""Selects the words of the word lists that the lexicon needs, and estimates their frequencies.

These words are in the lexicon only. The trigram does not have them, so the decoder scores them by
frequency. A phrase that the trigram already predicts from its parts gains nothing from an entry.
"""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pypinyin.phrases_dict import phrases_dict

from ime.models.corpus import Corpus
from ime.recipe.vocabulary.readings import ReadingWeights, normalise_weights
from ime.recipe.vocabulary.word_lists import iter_word_list_rows
from ime.training.segmentation import build_unigram_segmenter
from ime_ext.core.text import is_all_hanzi
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import UNKNOWN, NgramTable

CHARACTERS_PER_WORD = 1.6  # the mean in segmented text

_MAX_WORD_LENGTH = 10  # characters
_MIN_FREQUENCY = 2e-9
_FREQUENCY_PER_WEIGHT = 4e-10  # a fifth of the lists' own scale: the corpus count is preferred
_MIN_LINEAR_WEIGHT = 2000  # the lists inflate weights below this, for the sake of their ranking
_MIN_GAIN = 2.0  # nats by which a word's frequency must exceed the trigram's score for its parts
_MAX_GAIN = 10.0  # nats; from here on the parts are never converted correctly
_LATIN_RUN = re.compile(r"[A-Za-z]+")
_MAX_MIXED_HANZI_COUNT = 3  # on each side of a mixed word's Latin run


def convert_weight_to_frequency(weight: int) -> float:
    """Return the relative frequency that a weight in a `phrases` list stands for."""
    deflation = min(1.0, weight / _MIN_LINEAR_WEIGHT) ** 1.5
    return max(weight * deflation * _FREQUENCY_PER_WEIGHT, _MIN_FREQUENCY)


class ListedWords:
    """The all-hanzi words of the `phrases` and `terms` lists and of pypinyin that are not known."""

    def __init__(self, word_list_directory: Path, known_words: Mapping[str, object]) -> None:
        def is_new(text: str) -> bool:
            return (
                1 < len(text) <= _MAX_WORD_LENGTH and text not in known_words and is_all_hanzi(text)
            )

        self._readings: dict[str, ReadingWeights] = defaultdict(dict)
        self._frequencies: dict[str, float] = defaultdict(float)
        for text, reading, weight in iter_word_list_rows(word_list_directory, "phrases"):
            if is_new(text) and len(reading) == len(text):
                self._readings[text][reading] = weight + 1
                frequency = convert_weight_to_frequency(weight)
                self._frequencies[text] = max(self._frequencies[text], frequency)
        terms = [row.text for row in iter_word_list_rows(word_list_directory, "terms")]
        self._terms = set(filter(is_new, [*terms, *phrases_dict]))
        for text in self._terms:
            self._frequencies.setdefault(text, _MIN_FREQUENCY)

    def count_in_corpus(
        self, blocks: Iterable[str], known_frequencies: Mapping[str, float]
    ) -> None:
        """Raise each word's frequency to that in normalised `blocks`, if that is higher."""
        frequencies = {**known_frequencies, **self._frequencies}
        segmenter = build_unigram_segmenter({w: math.log(p) for w, p in frequencies.items() if p})
        corpus = Corpus.from_normalised(blocks, segmenter)
        for word, count in corpus.word_counts().items():
            if word in self._frequencies:
                self._frequencies[word] = max(self._frequencies[word], count / corpus.size)

    def select_words(
        self, trigram: NgramTable, known_frequencies: Mapping[str, float], max_count: int
    ) -> dict[str, float]:
        """Return {word: frequency} for the `max_count` words whose entries prevent most errors."""
        priorities = []
        for word, frequency in self._frequencies.items():
            first, *rest = segment_text(trigram, word)
            parts_log_prob = math.log(known_frequencies.get(first) or _MIN_FREQUENCY)
            parts_log_prob += sum(trigram.score_with_residuals(rest, [UNKNOWN, first]))
            gain = math.log(frequency) - parts_log_prob
            if gain >= _MIN_GAIN:
                priorities.append(
                    (word in self._terms, frequency * min(gain, _MAX_GAIN) ** 2, word)
                )
        return {word: self._frequencies[word] for *_, word in heapq.nlargest(max_count, priorities)}

    def get_readings(self, word: str) -> ReadingWeights:
        """Return P(reading | word), which is empty for a term whose list gives no reading."""
        return normalise_weights(self._readings.get(word, {}))


def estimate_mixed_word_frequencies(
    words: Iterable[str], weighted_texts: Sequence[tuple[str, float]]
) -> dict[str, float]:
    """Return the relative frequencies of words such as B站 in (raw text, weight) pairs.

    Case is ignored. A word that does not occur is left out.
    """
    word_by_key = {word.lower(): word for word in words}
    latin_runs = {run for key in word_by_key for run in _LATIN_RUN.findall(key)}
    frequencies: dict[str, float] = defaultdict(float)
    for text, weight in weighted_texts:
        counts = Counter(
            text[match.start() - left : match.end() + right].lower()
            for match in _LATIN_RUN.finditer(text)
            if match[0].lower() in latin_runs
            for left in range(_MAX_MIXED_HANZI_COUNT + 1)
            for right in range(_MAX_MIXED_HANZI_COUNT + 1)
        )
        for key in counts.keys() & word_by_key.keys():
            frequencies[word_by_key[key]] += weight * counts[key] * CHARACTERS_PER_WORD / len(text)
    return dict(frequencies)
