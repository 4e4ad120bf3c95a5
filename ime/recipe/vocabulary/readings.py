"""Estimates P(reading | word) from a dictionary, pypinyin and word frequencies."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from pypinyin.contrib.tone_convert import to_normal
from pypinyin.phrases_dict import phrases_dict
from pypinyin.pinyin_dict import pinyin_dict

from ime.errors import ImeError
from ime.files.text import open_text
from ime.pinyin.syllables import SYLLABLE_ALIASES, SYMBOL_IDS

type Reading = tuple[str, ...]
type ReadingWeights = dict[Reading, float]

_PRIOR_FREQUENCY = 2e-7  # pseudo-count for a character's first reading in pypinyin
_MIN_WEIGHT = 1e-5  # keeps the rarest readings reachable
_SMOOTHING_WEIGHT = 1e-3  # for a reading that only one of the two sources has
_MIN_COMPOUND_WEIGHT = 0.15  # of a part's reading, to be used in a word of unknown reading


def parse_reading(text: str) -> Reading:
    """Parse syllables separated by apostrophes. Raises `ValueError` for an unknown syllable."""
    reading = tuple(SYLLABLE_ALIASES.get(symbol, symbol) for symbol in text.split("'"))
    if not all(symbol in SYMBOL_IDS for symbol in reading):
        raise ValueError(f"{text!r} has an unknown syllable")
    return reading


def read_dictionary(path: str | Path) -> dict[str, ReadingWeights]:
    """Read rows of `word pin'yin [log10 weight]`, libime's text format."""
    dictionary: dict[str, ReadingWeights] = defaultdict(dict)
    with open_text(path) as stream:
        for line_number, fields in enumerate(map(str.split, stream), 1):
            try:
                if fields:
                    word, reading, *rest = fields
                    dictionary[word][parse_reading(reading)] = 10 ** float(rest[0]) if rest else 1
            except ValueError, OverflowError:
                raise ImeError(
                    f"{path}, line {line_number}: expected `word pin'yin weight`"
                ) from None
    return dict(dictionary)


@cache
def remove_tone(syllable: str) -> str:
    toneless = to_normal(syllable)
    return SYLLABLE_ALIASES.get(toneless, "ei" if toneless == "ê" else toneless)


def load_character_readings() -> dict[str, list[str]]:
    """Return pypinyin's toneless syllables for every hanzi that has any, the usual one first."""
    readings = {
        chr(code): [s for s in dict.fromkeys(map(remove_tone, toned.split(","))) if s in SYMBOL_IDS]
        for code, toned in pinyin_dict.items()
    }
    return {character: syllables for character, syllables in readings.items() if syllables}


class ReadingEstimator:
    """Reweights a dictionary's readings by how each character is read across all of its words."""

    def __init__(
        self, dictionary: Mapping[str, ReadingWeights], frequencies: Mapping[str, float]
    ) -> None:
        self._dictionary = dictionary
        self._character_readings = load_character_readings()
        sums: dict[str, ReadingWeights] = defaultdict(lambda: defaultdict(float))
        for character, syllables in self._character_readings.items():
            sums[character][syllables[0],] = _PRIOR_FREQUENCY
        for word, weights in dictionary.items():
            for reading, probability in normalise_weights(weights).items():
                if len(word) == len(reading) > 1:
                    for character, syllable in zip(word, reading, strict=True):
                        sums[character][syllable,] += probability * frequencies.get(word, 0)
        # P(syllable | character) inside words of two or more characters.
        self._in_word_readings = {
            character: normalise_weights(weights)
            for character, weights in sums.items()
            if any(weights.values())
        }

    def list_words(self) -> Iterable[str]:
        """Return the dictionary's words and pypinyin's characters."""
        return dict.fromkeys([*self._dictionary, *self._character_readings])

    def estimate_word(self, word: str) -> ReadingWeights:
        """Return P(reading | word) for one of `list_words()`."""
        listed = self._dictionary.get(word, {})
        if len(word) == 1:
            return self._estimate_character(word, listed)
        if _is_unweighted(listed):
            listed = {r: math.sqrt(self._multiply_syllable_weights(word, r)) for r in listed}
        return normalise_weights(listed)

    def estimate_compound(self, parts: Sequence[str]) -> ReadingWeights:
        """Return P(reading | word) for a word made of `parts`; empty if a part has no reading."""
        if phrase := phrases_dict.get("".join(parts)):
            return {tuple(remove_tone(syllables[0]) for syllables in phrase): 1}
        part_weights = [
            self._in_word_readings.get(part, {}) if len(part) == 1 else self.estimate_word(part)
            for part in parts
        ]
        choices = [
            [item for item in weights.items() if item[1] >= _MIN_COMPOUND_WEIGHT]
            for weights in part_weights
        ]
        return normalise_weights(
            {
                tuple(s for reading, _ in path for s in reading): math.prod(p for _, p in path)
                for path in itertools.product(*choices)
            }
        )

    def _estimate_character(self, character: str, listed: ReadingWeights) -> ReadingWeights:
        in_words = self._in_word_readings.get(character, {})
        if not listed:
            weights = {(s,): 0.1 for s in self._character_readings[character]} | in_words
        elif _is_unweighted(listed):
            weights = dict.fromkeys(listed, 0.01) | in_words
        else:
            # A reading needs support from both sources. libime's weights alone are too flat: they
            # give 句 the reading gou at 0.41 against ju at 1.
            weights = {
                reading: (listed.get(reading, 0) ** 2 + _SMOOTHING_WEIGHT)
                * math.sqrt(in_words.get(reading, 0) + _SMOOTHING_WEIGHT)
                for reading in listed | in_words
            }
        return normalise_weights({r: max(weight, _MIN_WEIGHT) for r, weight in weights.items()})

    def _multiply_syllable_weights(self, word: str, reading: Reading) -> float:
        return math.prod(
            max(self._in_word_readings.get(character, {}).get((syllable,), 0), _MIN_WEIGHT)
            for character, syllable in zip(word, reading, strict=False)
        )


def add_variant_readings(
    word: str, weights: ReadingWeights, variants: Mapping[str, Mapping[str, float]]
) -> ReadingWeights:
    """Add the readings that `word` has when one of its characters is pronounced another way.

    `variants` maps such a character to its interchangeable syllables, each with the factor by which
    an added reading's weight is multiplied.
    """
    if variants.keys().isdisjoint(word):
        return weights
    weights = dict(weights)
    for index, character in enumerate(word):
        factors = variants.get(character, {})
        for reading, weight in list(weights.items()):
            if len(reading) == len(word) and reading[index] in factors:
                for syllable, factor in factors.items():
                    variant = (*reading[:index], syllable, *reading[index + 1 :])
                    weights.setdefault(variant, weight * factor)
    return normalise_weights(weights)


def normalise_weights(weights: ReadingWeights) -> ReadingWeights:
    total = sum(weights.values())
    return {reading: weight / total for reading, weight in weights.items()}


def _is_unweighted(weights: ReadingWeights) -> bool:
    """Whether there are several readings, all with the same weight."""
    return len(weights) > 1 and len(set(weights.values())) == 1
