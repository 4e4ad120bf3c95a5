"""Tests whether letters are exact pinyin, without a language model."""

from ime.pinyin.full_pinyin import INTERJECTIONS
from ime.pinyin.syllables import SYLLABLE_ALIASES, SYLLABLES

_SPELLINGS = frozenset({*SYLLABLES, *SYLLABLE_ALIASES}) - INTERJECTIONS
_ERHUA_SPELLINGS = _SPELLINGS | {f"{spelling}r" for spelling in _SPELLINGS - {"er"}}
_MAX_SPELLING_LENGTH = max(map(len, _ERHUA_SPELLINGS))


def count_syllables(keys: str, allow_erhua: bool = False) -> int | None:
    """Return the minimum number of complete syllables that spell `keys`, or None if none do.

    Apostrophes separate syllables. Syllables without a vowel, such as `ng`, do not count as pinyin.
    With `allow_erhua`, a syllable may end in a further `r`, as `nar` does.
    """
    spellings = _ERHUA_SPELLINGS if allow_erhua else _SPELLINGS
    min_counts = {0: 0}  # by prefix length, for the prefixes that are pinyin
    for end in range(1, len(keys) + 1):
        counts = [
            min_counts[start] + (keys[start:end] != "'")
            for start in range(max(0, end - _MAX_SPELLING_LENGTH), end)
            if start in min_counts and (keys[start:end] in spellings or keys[start:end] == "'")
        ]
        if counts:
            min_counts[end] = min(counts)
    return min_counts.get(len(keys))
