"""Fuzzy pinyin: spelling rules for pairs of sounds that some speakers do not distinguish."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from ime.errors import ImeError
from ime.pinyin.costs import DEFAULT_COSTS
from ime.pinyin.full_pinyin import INTERJECTIONS, SpellingRule
from ime.pinyin.syllables import SYLLABLES
from ime_ext.decoder.syllable_graph import ABBREVIATED

FUZZY_PAIRS = (
    *("z/zh", "c/ch", "s/sh", "l/n", "f/h", "l/r", "g/k"),
    *("an/ang", "en/eng", "in/ing", "ian/iang", "uan/uang", "on/ong", "eng/ong", "un/ong"),
    *("ai/an", "u/ou", "u/v", "hui/fei", "hu/fu", "wang/huang"),
)

type FuzzySubstitutions = frozenset[tuple[str, str]]  # (typed sound, intended sound)


class FuzzyVariant(NamedTuple):
    pinyin: str  # what is typed. It need not be a valid syllable, as in zuang for zhuang.
    syllable: str  # what is intended
    cost: float  # nats


def parse_fuzzy_pairs(pairs: Iterable[str]) -> FuzzySubstitutions:
    """Parse the `fuzzy` setting, or raise `ImeError`.

    `z/zh` applies in both directions. With `z>zh`, typing z may mean zh, but zh means only zh.
    """
    substitutions = set()
    for pair in pairs:
        typed, _, intended = pair.lower().replace(">", "/").partition("/")
        if f"{typed}/{intended}" not in FUZZY_PAIRS and f"{intended}/{typed}" not in FUZZY_PAIRS:
            raise ImeError(f"fuzzy cannot hold {pair!r}: choose from {', '.join(FUZZY_PAIRS)}")
        substitutions.add((typed, intended))
        if ">" not in pair:
            substitutions.add((intended, typed))
    return frozenset(substitutions)


def split_syllable(syllable: str) -> tuple[str, str]:
    """Return the initial, which may be empty, and the final."""
    length = 2 if syllable[:2] in ("zh", "ch", "sh") else 0 if syllable[0] in "aeo" else 1
    return syllable[:length], syllable[length:]


def generate_fuzzy_variants(substitutions: FuzzySubstitutions) -> Iterator[FuzzyVariant]:
    """Yield every syllable with its initial, its final, both, or the whole of it substituted."""

    def get_typed_sounds(sound: str) -> list[str]:
        return [typed for typed, intended in substitutions if intended == sound]

    for syllable in SYLLABLES if substitutions else ():
        if syllable in INTERJECTIONS:
            continue
        initial, final = split_syllable(syllable)
        initials, finals = [initial, *get_typed_sounds(initial)], [final, *get_typed_sounds(final)]
        for typed_initial, typed_final in product(initials, finals):
            if count := (typed_initial != initial) + (typed_final != final):
                cost = count * DEFAULT_COSTS.fuzzy
                yield FuzzyVariant(typed_initial + typed_final, syllable, cost)
        for typed in get_typed_sounds(syllable) if initial else ():
            yield FuzzyVariant(typed, syllable, DEFAULT_COSTS.fuzzy)


def generate_fuzzy_rules(substitutions: FuzzySubstitutions) -> Iterator[SpellingRule]:
    """Yield the rules to add to those of full pinyin, including abbreviations to an initial."""
    initial_cost = DEFAULT_COSTS.initial + DEFAULT_COSTS.fuzzy
    for typed, syllable, cost in generate_fuzzy_variants(substitutions):
        yield SpellingRule(typed, syllable, cost)
        typed_initial, initial = split_syllable(typed)[0], split_syllable(syllable)[0]
        if (typed_initial, initial) in substitutions and not syllable.startswith(typed_initial):
            yield SpellingRule(typed_initial, syllable, initial_cost, ABBREVIATED)
