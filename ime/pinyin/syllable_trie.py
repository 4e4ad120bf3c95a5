"""Compiles spelling rules and the typo model of a QWERTY keyboard into a `SyllableTrie`."""

import math
from collections.abc import Iterable, Iterator

from ime.pinyin.costs import DEFAULT_COSTS, SpellingCosts
from ime.pinyin.full_pinyin import SpellingRule, build_full_pinyin_rules
from ime.pinyin.syllables import LETTERS, SYMBOL_IDS
from ime_ext.decoder.syllable_graph import CORRECTED, SyllableTrie

_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl;", "zxcvbnm")


def build_syllable_trie(
    rules: Iterable[SpellingRule] | None = None,
    slips: bool = True,
    english: bool = True,
    costs: SpellingCosts = DEFAULT_COSTS,
) -> SyllableTrie:
    """Compile `rules`, which default to full pinyin.

    `slips` and `english` are the settings of those names: `slips` enables typo correction, and
    without `english` only capital letters produce Latin text.
    """
    encoded_rules = [
        (keys, SYMBOL_IDS[syllable], cost, flags)
        for keys, syllable, cost, flags in (rules or build_full_pinyin_rules(costs))
        if slips or not flags & CORRECTED
    ]
    if not slips:
        costs = costs._replace(
            transposition=math.inf,
            deletion=math.inf,
            adjacent_insertion=math.inf,
            insertion=math.inf,
        )
    if not english:
        costs = costs._replace(english=math.inf)
    adjacent_keys = _generate_adjacent_keys(costs) if slips else ()
    return SyllableTrie(encoded_rules, SYMBOL_IDS[LETTERS[0]], adjacent_keys, costs._asdict())


def _generate_adjacent_keys(costs: SpellingCosts) -> Iterator[tuple[str, str, float]]:
    """Yield (key, key, substitution cost) once per pair of adjacent keys.

    Each keyboard row is offset half a key to the right of the row above.
    """
    for row, row_below in zip(_KEYBOARD_ROWS, (*_KEYBOARD_ROWS[1:], ""), strict=True):
        for column, key in enumerate(row):
            for other_key in row[column + 1 : column + 2]:
                yield key, other_key, costs.horizontal_substitution
            for other_key in row_below[max(0, column - 1) : column + 1]:
                yield key, other_key, costs.diagonal_substitution
