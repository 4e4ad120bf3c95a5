"""Shuangpin: layouts in which every syllable is two keys, and their spelling rules."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ime.errors import ImeError
from ime.pinyin.costs import DEFAULT_COSTS
from ime.pinyin.full_pinyin import INTERJECTIONS, SpellingRule
from ime.pinyin.fuzzy import FuzzySubstitutions, generate_fuzzy_variants, split_syllable
from ime.pinyin.syllables import SYLLABLES
from ime_ext.decoder.syllable_graph import ABBREVIATED

# The key of each initial and final, by layout. Two letters in a cell are alternative keys. A
# one-letter initial or final that is not listed is typed with its own letter.
_KEY_TABLE = """
    .     xiaohe  ziranma  microsoft  sogou  ziguang  abc  jiajia
    zh    v       v        v          v      u        a    v
    ch    i       i        i          i      a        e    u
    sh    u       u        u          u      i        v    i
    ai    d       l        l          l      p        l    s
    an    j       j        j          j      r        j    f
    ang   h       h        h          h      s        h    g
    ao    c       k        k          k      q        k    d
    ei    w       z        z          z      k        q    w
    en    f       f        f          f      w        f    r
    eng   g       g        g          g      t        g    t
    er    r       r        r          r      j        r    q
    ia    x       w        w          w      x        d    b
    ian   m       m        m          m      f        w    j
    iang  l       d        d          d      g        t    h
    iao   n       c        c          c      b        z    k
    ie    p       x        x          x      d        x    m
    in    b       n        n          n      y        c    l
    ing   k       y        ;          ;      ;        y    q
    iong  s       s        s          s      h        s    y
    iu    q       q        q          q      j        r    n
    ong   s       s        s          s      h        s    y
    ou    z       b        b          b      z        b    p
    ua    x       w        w          w      x        d    b
    uai   k       y        y          y      y        c    x
    uan   r       r        r          r      l        p    c
    uang  l       d        d          d      g        t    h
    ue    t       t        tv         t      n        m    x
    ui    v       v        v          v      n        m    v
    un    y       p        p          p      m        n    z
    uo    o       o        o          o      o        o    o
    v     v       v        y          y      v        v    v
    ve    t       t        vt         t      n        m    x
"""
# The ways to type a syllable that has no initial:
#   "spelled"  a two-letter syllable, as in full pinyin
#   "first"    its first letter, then the key of the final
#   a letter   that letter, then the key of the final
_ZERO_INITIAL_METHODS = {
    "xiaohe": ("spelled", "first"),
    "ziranma": ("spelled", "first", "o"),
    "microsoft": ("o", "first"),
    "sogou": ("o", "first"),
    "ziguang": ("o",),
    "abc": ("o",),
    "jiajia": ("first", "o"),
}
LAYOUT_NAMES = tuple(_ZERO_INITIAL_METHODS)
_REQUIRED_SYLLABLES = [syllable for syllable in SYLLABLES if syllable not in INTERJECTIONS]
# A single key is nearly always half of a pair, so it costs more than an initial in full pinyin.
_SINGLE_KEY_COST = DEFAULT_COSTS.initial + 1


class ShuangpinLayout(NamedTuple):
    """The field names are also the settings of a user's layout file."""

    keys: Mapping[str, str]  # the alternative keys of each initial and final
    zero_initial: tuple[str, ...]  # see _ZERO_INITIAL_METHODS
    syllables: Mapping[str, str]  # exceptions: the two keys of a whole syllable

    def get_key_pairs(self, syllable: str) -> list[str]:
        """Return every way to type `syllable`; none if its initial or final has no key."""
        if syllable in self.syllables:
            return [self.syllables[syllable]]
        initial, final = split_syllable(syllable)
        final_keys = self._get_keys(final)
        if initial:
            return [first + second for first in self._get_keys(initial) for second in final_keys]
        methods = [final[0] if method == "first" else method for method in self.zero_initial]
        pairs = [first + second for first in methods if first != "spelled" for second in final_keys]
        return [final, *pairs] if "spelled" in methods and len(final) == 2 else pairs

    def _get_keys(self, sound: str) -> str:
        return self.keys.get(sound, sound if len(sound) == 1 else "")


def load_layout(name: str) -> ShuangpinLayout:
    """Load one of `LAYOUT_NAMES`, or the TOML file at the path `name`. Raises `ImeError`."""
    if name in LAYOUT_NAMES:
        header, *rows = (line.split() for line in _KEY_TABLE.strip().splitlines())
        keys = {row[0]: row[header.index(name)] for row in rows}
        return ShuangpinLayout(keys, _ZERO_INITIAL_METHODS[name], {})
    from ime.files.toml import read_toml

    settings = read_toml(Path(name).expanduser())
    try:
        return _parse_user_layout(settings)
    except ImeError as error:
        raise ImeError(f"{name}: {error}") from None


def _parse_user_layout(settings: dict[str, Any]) -> ShuangpinLayout:
    setting_names = ("base", *ShuangpinLayout._fields)
    if unknown := settings.keys() - set(setting_names):
        raise ImeError(f"no setting {min(unknown)!r}: choose from {', '.join(setting_names)}")
    base = ShuangpinLayout({}, ("spelled", "first"), {})
    if "base" in settings:
        if (base_name := str(settings["base"]).lower()) not in LAYOUT_NAMES:
            choices = ", ".join(LAYOUT_NAMES)
            raise ImeError(f"base cannot be {settings['base']!r}: choose from {choices}")
        base = load_layout(base_name)
    methods = settings.get("zero_initial", base.zero_initial)
    methods = methods if isinstance(methods, list | tuple) else [methods]
    if not all(_is_matching_string(method, "spelled|first|[a-z]") for method in methods):
        raise ImeError(f"zero_initial cannot be {methods!r}: list spelled, first or a letter")
    sounds = {sound for each in _REQUIRED_SYLLABLES for sound in split_syllable(each) if sound}
    layout = ShuangpinLayout(
        {**base.keys, **_parse_section(settings, "keys", sounds, "[a-z;]{1,3}", "a letter or ;")},
        tuple(methods),
        _parse_section(settings, "syllables", {*SYLLABLES}, "[a-z][a-z;]", "two keys"),
    )
    for syllable in _REQUIRED_SYLLABLES:
        # A semicolon is punctuation unless it is the second key of a syllable.
        if not any(pair[0] != ";" for pair in layout.get_key_pairs(syllable)):
            parts = " and ".join(filter(None, split_syllable(syllable)))
            raise ImeError(f"{syllable} cannot be typed: give keys for {parts}, or a base")
    return layout


def _parse_section(
    settings: dict[str, Any], name: str, allowed: set[str], pattern: str, description: str
) -> dict[str, str]:
    """Return the TOML table `name`. Its keys must be in `allowed` and its values match `pattern`.

    `description` states the pattern in words, for the error message.
    """
    section = settings.get(name, {})
    if not isinstance(section, dict):
        raise ImeError(f"{name} must be a table, under the heading [{name}]")
    for sound, keys in section.items():
        if sound not in allowed:
            examples = ", ".join(sorted(allowed)[:60])
            raise ImeError(f"[{name}] cannot hold {sound!r}: valid names include {examples}")
        if not _is_matching_string(keys, pattern):
            raise ImeError(f"{name}.{sound} cannot be {keys!r}: give {description}")
    return section


def _is_matching_string(value: object, pattern: str) -> bool:
    return isinstance(value, str) and re.fullmatch(pattern, value) is not None


def build_shuangpin_rules(
    layout: ShuangpinLayout, substitutions: FuzzySubstitutions = frozenset()
) -> list[SpellingRule]:
    """Return a complete set of rules, which replaces those of full pinyin."""
    exact = [
        SpellingRule(keys, syllable)
        for syllable in {*_REQUIRED_SYLLABLES, *layout.syllables}
        for keys in layout.get_key_pairs(syllable)
    ]
    fuzzy = [
        SpellingRule(keys, variant.syllable, variant.cost)
        for variant in generate_fuzzy_variants(substitutions)
        for keys in layout.get_key_pairs(variant.pinyin)
    ]
    abbreviated = [
        SpellingRule(rule.keys[0], rule.syllable, rule.cost + _SINGLE_KEY_COST, ABBREVIATED)
        for rule in exact + fuzzy
    ]
    used_pairs = {rule.keys for rule in exact}
    return [*exact, *fuzzy, *abbreviated, *_generate_extra_rules(layout, used_pairs)]


def _generate_extra_rules(layout: ShuangpinLayout, used_pairs: set[str]) -> Iterator[SpellingRule]:
    """Yield jv for ju (likewise q, x, y) where that pair is unused, and the interjections."""
    for initial in "jqxy":
        for keys in set(layout.get_key_pairs(initial + "v")) - used_pairs:
            yield SpellingRule(keys, initial + "u")
    interjection_cost = _SINGLE_KEY_COST + DEFAULT_COSTS.rare_syllable
    for syllable in INTERJECTIONS:
        yield SpellingRule(syllable[0], syllable, interjection_cost, ABBREVIATED)
