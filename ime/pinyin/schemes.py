"""Selects the spelling rules for the user's input scheme: full pinyin or shuangpin."""

from collections.abc import Iterable

from ime.pinyin.full_pinyin import SpellingRule, build_full_pinyin_rules
from ime.pinyin.fuzzy import generate_fuzzy_rules, parse_fuzzy_pairs


def build_spelling_rules(shuangpin: str | None, fuzzy: Iterable[str]) -> list[SpellingRule]:
    """Return the rules for the settings of these names, or raise `ImeError` if one is invalid."""
    substitutions = parse_fuzzy_pairs(fuzzy)
    if shuangpin is None:
        return [*build_full_pinyin_rules(), *generate_fuzzy_rules(substitutions)]
    from ime.pinyin.shuangpin import build_shuangpin_rules, load_layout

    return build_shuangpin_rules(load_layout(shuangpin), substitutions)
