"""Measures, from the decoder's n-best list, how likely the end of the keys is to be Latin text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from string import ascii_letters
from typing import NamedTuple

from ime.decoder import Candidate
from ime.pinyin.splitting import count_syllables
from ime.rewriters.latin_vocabulary import LatinVocabulary

# All in nats.
_MAX_MARGIN = 14.0  # stands for the distance to a hypothesis that is not in the n-best list
# Initials spell a given English word by chance less often the longer it is.
_WORD_BONUS_PER_LETTER = 5.5  # for each letter after the second
_PLAUSIBLE_SCORE = -5.0
_MAX_WORD_LENGTH = 32
_SPACED_LATIN_PATTERN = "[一-鿿] [A-Za-z`]|[A-Za-z`] [一-鿿]"


class TypedSyllable(NamedTuple):
    start: int  # an offset into the keys
    is_exact: bool  # typed in full and without a typo; false for a Latin letter


class LatinSuffix(NamedTuple):
    """The part of the keys that would be Latin text, if any is."""

    start: int  # an offset into the keys
    margin: float  # the best score with a Latin ending, less the best with a Chinese ending
    word_length: int  # of the suffix if it is a known word, and otherwise 0

    @property
    def is_plausible(self) -> bool:
        """Whether a key that often continues Latin text, such as a dot, decides for this."""
        bonus = _WORD_BONUS_PER_LETTER * max(self.word_length - 2, 0)
        return self.margin + bonus > _PLAUSIBLE_SCORE


@lru_cache(maxsize=4)
def is_spaced_text(context: str) -> bool:
    """Return whether the writer of `context` puts spaces between hanzi and Latin text."""
    return " " in context and re.search(_SPACED_LATIN_PATTERN, context) is not None


def expects_latin(context: str) -> bool:
    """Return whether `context` ends in a hanzi and the space that its writer puts before Latin."""
    return context[-1:] == " " and "一" <= context[-2:-1] <= "鿿" and is_spaced_text(context)


def iter_typed_syllables(keys: str, best: Candidate, is_shuangpin: bool) -> Iterator[TypedSyllable]:
    """Yield the syllables and Latin letters into which `best` divides `keys`."""
    start = 0
    for word in best.words:
        spans = zip(word.reading, word.syllable_ends, word.is_corrected, strict=False)
        for symbol, end, is_corrected in spans:
            spelling = keys[start:end].strip("'")
            if is_shuangpin:
                is_complete = len(spelling) == 2
            else:  # the second test admits fuzzy spellings, but not `a` as the start of `ao`
                is_complete = (spelling == symbol and symbol not in ("m", "n")) or (
                    len(spelling) > 1 and count_syllables(spelling) == 1
                )
            yield TypedSyllable(start, is_complete and symbol.islower() and not is_corrected)
            start = end


def find_latin_suffix(
    keys: str, best: Candidate, vocabulary: LatinVocabulary, is_shuangpin: bool
) -> LatinSuffix | None:
    """Return the suffix of `keys` that may be Latin text, or None if they end in real pinyin.

    `best` is the decoder's first candidate for `keys`.
    """
    syllables = list(iter_typed_syllables(keys, best, is_shuangpin))
    suffix = _find_best_suffix(keys, best, syllables, vocabulary)
    if suffix and not is_shuangpin and _overlaps_pinyin(keys, syllables, suffix):
        return LatinSuffix(len(keys) - 1, -_MAX_MARGIN, 0)
    return suffix


def _overlaps_pinyin(keys: str, syllables: list[TypedSyllable], suffix: LatinSuffix) -> bool:
    """Return whether `keys` are exact pinyin and one letter, and `suffix` wrongly starts earlier.

    The lexicon has an acronym for most short letter sequences, so one that loses to Chinese is no
    reason to take letters from a syllable: `woyongk` ends in `k`, not in `gk`.
    """
    last_offset, last = len(keys) - 1, syllables[-1]
    if suffix.margin > 0 or suffix.start >= last_offset or last.is_exact:
        return False
    if not all(syllable.is_exact for syllable in syllables[-3:-1]):
        return False
    if last.start < last_offset and count_syllables(keys[last.start : last_offset]) != 1:
        return False
    if not suffix.word_length or all(syllable.start != suffix.start for syllable in syllables):
        return True
    return suffix.start > 0 and not suffix.is_plausible


def _find_best_suffix(
    keys: str, best: Candidate, syllables: list[TypedSyllable], vocabulary: LatinVocabulary
) -> LatinSuffix | None:
    """Return the longest known word that ends `keys`, or else their most probable Latin ending."""
    inexact_starts = [syllable.start for syllable in syllables if not syllable.is_exact]
    if not inexact_starts or keys.endswith("'"):
        return None
    start, margin = _compare_endings(keys, best)
    for index, syllable in enumerate(syllables):  # the longest word that explains the last flaw
        suffix = keys[syllable.start :]
        if syllable.start > inexact_starts[-1] or (margin > 0 and syllable.start == start):
            break
        is_boundary = index == 0 or (syllables[index - 1].is_exact and len(suffix) > 2)
        if is_boundary and len(suffix) <= _MAX_WORD_LENGTH and vocabulary.list_spellings(suffix):
            return LatinSuffix(syllable.start, margin, len(suffix))
    if start is None or start > inexact_starts[-1]:
        if syllables[-1].is_exact:
            return None
        start = list(takewhile(lambda each: not each.is_exact, reversed(syllables)))[-1].start
    is_word = bool(vocabulary.list_spellings(keys[start:]))
    return LatinSuffix(start, margin, len(keys) - start if is_word else 0)


def _compare_endings(keys: str, best: Candidate) -> tuple[int | None, float]:
    """Return where the Latin ending of the best hypothesis with one starts, and its margin."""
    ranking = best.nbest.ranking if best.nbest else []
    latin = next((pair for pair in ranking if pair[1].text[-1:].isascii()), None)
    chinese = next((pair for pair in ranking if not pair[1].text[-1:].isascii()), None)
    if latin is None:
        return None, -_MAX_MARGIN
    text = latin[1].text
    letter_count = len(text) - len(text.rstrip(ascii_letters))
    last_word = keys.rpartition("'")[2]
    margin = max(latin[0] - chinese[0], -_MAX_MARGIN) if chinese else _MAX_MARGIN
    return len(keys) - min(letter_count, len(last_word)), margin
