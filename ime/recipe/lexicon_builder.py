"""Collects the words of the default lexicon, with their readings and frequencies."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ime.models.corpus import Corpus
from ime.pinyin.lexicon import LexiconEntry
from ime.recipe.corpus_groups import GroupText, weigh_raw_samples
from ime.recipe.settings import Recipe
from ime.recipe.vocabulary.english import collect_english_entries
from ime.recipe.vocabulary.listed_words import ListedWords, estimate_mixed_word_frequencies
from ime.recipe.vocabulary.new_words import find_new_words
from ime.recipe.vocabulary.readings import (
    ReadingEstimator,
    ReadingWeights,
    add_variant_readings,
    normalise_weights,
)
from ime.recipe.vocabulary.word_lists import iter_word_list_rows
from ime.training.segmentation import build_unigram_segmenter
from ime_ext.core.text import LATIN_TOKEN, is_all_hanzi
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import NgramTable

# Frequencies of entries that occur in no source. The basic CJK block has the best font support.
_UNSEEN_WORD_FREQUENCY = 5e-9
_UNSEEN_MIXED_WORD_FREQUENCY = 1e-7
_UNSEEN_BASIC_HANZI_FREQUENCY = 1e-10
_UNSEEN_HANZI_FREQUENCY = 1e-12
_CALIBRATION_SAMPLE_LENGTH = 60_000  # characters of each sample block
_SECOND_READING_WEIGHT = 0.1


class LexiconBuilder:
    """Starts from a dictionary and its word frequencies. Each `add_` method adds a source."""

    def __init__(
        self, dictionary: Mapping[str, ReadingWeights], frequencies: Mapping[str, float]
    ) -> None:
        self._estimator = ReadingEstimator(dictionary, frequencies)
        self._readings = {
            word: self._estimator.estimate_word(word)
            for word in self._estimator.list_words()
            if not word.isascii()
        }
        self._segmentation_frequencies = dict(frequencies)
        self._lexicon_only_frequencies: dict[str, float] = {}  # of words that no trigram has

    def build_segmenter(self) -> NgramTable:
        """Return the unigram model that divides the corpus into the trigram's words."""
        frequencies = self._segmentation_frequencies
        return build_unigram_segmenter({word: math.log(p) for word, p in frequencies.items() if p})

    def calibrate_segmenter(self, reference: NgramTable, texts: Sequence[GroupText]) -> None:
        """Lower the frequency of each word that `reference` segments into shorter words.

        Models mix well if they segment text alike, but `reference` is too slow for the corpus.
        """
        sample = [block[:_CALIBRATION_SAMPLE_LENGTH] for text in texts for block in text.sample]
        reference_counts = Corpus.from_normalised(sample, reference).word_counts()
        unigram_counts = Corpus.from_normalised(sample, self.build_segmenter()).word_counts()
        for word, count in unigram_counts.items():
            if len(word) > 1 and word in self._segmentation_frequencies:
                ratio = (reference_counts.get(word, 0) + 1) / (count + 1)
                self._segmentation_frequencies[word] *= min(ratio, 1) ** 2

    def add_corpus_words(self, texts: Sequence[GroupText]) -> None:
        """Add the new words that the corpus samples contain. They join the trigram too."""
        blocks = (block for text in texts for block in text.sample)
        corpus = Corpus.from_normalised(blocks, self.build_segmenter())
        for parts, frequency in find_new_words(corpus).items():
            word = "".join(parts)
            if word not in self._segmentation_frequencies and (
                readings := self._estimator.estimate_compound(parts)
            ):
                self._readings.setdefault(word, readings)
                self._segmentation_frequencies[word] = frequency

    def add_listed_words(
        self,
        word_list_directory: Path,
        texts: Sequence[GroupText],
        trigram: NgramTable,
        frequencies: Mapping[str, float],
        max_count: int,
    ) -> None:
        """Add at most `max_count` phrases and terms that `trigram` underestimates."""
        listed = ListedWords(word_list_directory, self._readings)
        listed.count_in_corpus((block for text in texts for block in text.blocks), frequencies)
        segmenter = self.build_segmenter()
        for word, frequency in listed.select_words(trigram, frequencies, max_count).items():
            if readings := listed.get_readings(word) or self._estimator.estimate_compound(
                segment_text(segmenter, word)
            ):
                self._readings[word] = readings
                self._lexicon_only_frequencies[word] = frequency

    def add_second_readings(self, word_list_directory: Path) -> None:
        """Give the words so far the readings from the `readings` lists that they lack."""
        for word, reading, _ in iter_word_list_rows(word_list_directory, "readings"):
            readings = self._readings.get(word)
            if readings and len(reading) == len(word) > 1 and reading not in readings:
                extended = readings | {reading: _SECOND_READING_WEIGHT}
                self._readings[word] = normalise_weights(extended)

    def add_mixed_words(self, word_list_directory: Path, texts: Sequence[GroupText]) -> None:
        """Add words such as B站, and count them, since the trigram cannot have them."""
        for word, reading, _ in iter_word_list_rows(word_list_directory, "mixed"):
            if len(reading) == len(word) and not word.isascii() and not is_all_hanzi(word):
                self._readings.setdefault(word, {reading: 1})
        mixed_words = [word for word in self._readings if not is_all_hanzi(word)]
        samples = weigh_raw_samples(texts)
        self._lexicon_only_frequencies |= estimate_mixed_word_frequencies(mixed_words, samples)

    def iter_entries(
        self, recipe: Recipe, frequencies: Mapping[str, float]
    ) -> Iterator[LexiconEntry]:
        """Yield an entry for each reading of each word. `frequencies` are the mixed trigram's."""
        for word, readings in (self._readings | recipe.readings).items():
            frequency = self._lexicon_only_frequencies.get(word) or max(
                frequencies.get(word, 0), _get_unseen_frequency(word)
            )
            for reading, weight in add_variant_readings(word, readings, recipe.variants).items():
                yield LexiconEntry(word, reading, math.log(weight), math.log(frequency))


def build_english_entries(
    recipe: Recipe, texts: Sequence[GroupText], frequencies: Mapping[str, float]
) -> list[LexiconEntry]:
    latin_log_prob = math.log(frequencies.get(LATIN_TOKEN, _UNSEEN_WORD_FREQUENCY))
    return collect_english_entries(weigh_raw_samples(texts), recipe.english_words, latin_log_prob)


def _get_unseen_frequency(word: str) -> float:
    if len(word) > 1:
        return _UNSEEN_WORD_FREQUENCY if is_all_hanzi(word) else _UNSEEN_MIXED_WORD_FREQUENCY
    is_basic = "\u4e00" <= word <= "\u9fa5"
    return _UNSEEN_BASIC_HANZI_FREQUENCY if is_basic else _UNSEEN_HANZI_FREQUENCY
