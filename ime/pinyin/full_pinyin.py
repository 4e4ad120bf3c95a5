"""The spelling rules of full pinyin: every key sequence that can stand for a syllable."""

from collections.abc import Iterator
from typing import NamedTuple

from ime.pinyin.costs import DEFAULT_COSTS, SpellingCosts
from ime.pinyin.syllables import SYLLABLE_ALIASES, SYLLABLES
from ime_ext.decoder.syllable_graph import ABBREVIATED, COMPOUND_INITIAL, CORRECTED, ERHUA


class SpellingRule(NamedTuple):
    """Typing `keys` may mean `syllable`. Typos are searched only in rules without cost or flags."""

    keys: str
    syllable: str
    cost: float = 0  # nats
    flags: int = 0  # ABBREVIATED, CORRECTED or ERHUA; COMPOUND_INITIAL may accompany the first


INTERJECTIONS = frozenset({"hm", "hng", "m", "n", "ng", "r"})  # the syllables without a vowel
# Syllables that are typed less often for themselves than as the start of a longer syllable.
_RARE_SYLLABLES = INTERJECTIONS | {"a", "e", "o", "chua", "den", "din", "len", "lo", "nia", "rua"}
_MISSPELLINGS_BY_SUFFIX = {
    "ng": ("gn", "mg"),
    "iu": ("iou",),
    "ui": ("uei",),
    "un": ("uen",),
    "ong": ("on",),
}


def build_full_pinyin_rules(costs: SpellingCosts = DEFAULT_COSTS) -> list[SpellingRule]:
    """Return the rules for exact syllables, erhua, abbreviations and common misspellings."""
    return [
        *_generate_exact_rules(costs),
        SpellingRule("r", "er", costs.erhua, ERHUA),
        *_generate_abbreviation_rules(costs),
        *_generate_misspelling_rules(costs),
    ]


def _generate_exact_rules(costs: SpellingCosts) -> Iterator[SpellingRule]:
    for syllable in SYLLABLES:
        cost = costs.rare_syllable if syllable in INTERJECTIONS else 0
        yield SpellingRule(syllable, syllable, cost)
    for keys, syllable in SYLLABLE_ALIASES.items():
        yield SpellingRule(keys, syllable)


def _generate_abbreviation_rules(costs: SpellingCosts) -> Iterator[SpellingRule]:
    """A prefix of a syllable stands for it, unless the prefix is a common syllable itself."""
    common_syllables = set(SYLLABLES) - _RARE_SYLLABLES
    for syllable in SYLLABLES:
        for length in range(1, len(syllable)):
            keys = syllable[:length]
            if keys in common_syllables:
                continue
            if length == 1:
                yield SpellingRule(keys, syllable, costs.initial, ABBREVIATED)
            elif keys in ("zh", "ch", "sh"):
                flags = ABBREVIATED | COMPOUND_INITIAL
                yield SpellingRule(keys, syllable, costs.long_initial, flags)
            else:
                yield SpellingRule(keys, syllable, costs.partial_syllable, ABBREVIATED)


def _generate_misspelling_rules(costs: SpellingCosts) -> Iterator[SpellingRule]:
    for syllable in SYLLABLES:
        if syllable.startswith(("ju", "qu", "xu", "yu")):  # this u is a ü, which is typed as v
            yield SpellingRule(syllable.replace("u", "v"), syllable, costs.fuzzy)
        for suffix, misspellings in _MISSPELLINGS_BY_SUFFIX.items():
            if syllable.endswith(suffix) and syllable not in INTERJECTIONS:
                for misspelling in misspellings:
                    keys = syllable.removesuffix(suffix) + misspelling
                    yield SpellingRule(keys, syllable, costs.misspelling, CORRECTED)
