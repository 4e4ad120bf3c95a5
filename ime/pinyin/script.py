"""Conversion between simplified and traditional characters, through OpenCC.

Models and profiles store simplified text only.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

RARE_FORM_SEPARATOR = "|"  # in a row of traditional-forms.tsv, the rare forms follow it
_OPENCC_CODES = {"traditional": "t", "taiwan": "tw", "hongkong": "hk"}


class ScriptConverter(NamedTuple):
    """Phrase-based conversion between simplified characters and one traditional script."""

    from_simplified: Callable[[str], str]
    to_simplified: Callable[[str], str]


@cache
def load_script_converter(script: str) -> ScriptConverter:
    """Return the converter for `script`: "traditional", "taiwan" or "hongkong"."""
    code = _OPENCC_CODES[script]
    return ScriptConverter(_load_opencc(f"s2{code}"), _load_opencc(f"{code}2s"))


def convert_taiwan_form(form: str, script: str) -> str:
    """Convert `form` from Taiwan's variants to those of "traditional" or "hongkong": 裡 to 裏."""
    standard = _load_opencc("tw2t")(form)
    return _load_opencc("t2hk")(standard) if script == "hongkong" else standard


@cache
def _load_opencc(name: str) -> Callable[[str], str]:
    """Return the conversion function of the OpenCC configuration `name`."""
    from opencc import OpenCC

    convert = OpenCC(f"{name}.json").convert
    return lambda text: convert(text.encode(errors="replace").decode())  # it rejects surrogates


def to_simplified(text: str, script: str = "traditional") -> str:
    """Convert `text` from `script`. A lone surrogate, which OpenCC rejects, becomes "?"."""
    return load_script_converter(script).to_simplified(text)


def is_traditional_word_list(words: Sequence[str]) -> bool:
    """Return whether `words` is predominantly in traditional characters.

    The thresholds allow for the few words, such as names with 乾 or 於, that look traditional in
    any simplified list.
    """
    if not words:
        return False
    converter = load_script_converter("traditional")
    traditional_count = sum(converter.to_simplified(word) != word for word in words)
    simplified_count = sum(converter.from_simplified(word) != word for word in words)
    return traditional_count > max(2, len(words) / 10, 2 * simplified_count)


def is_traditional_prose(hanzi: str) -> bool:
    """Return whether simplification changes over 10% of the characters in `hanzi`.

    It changes about a third of the characters of traditional prose.
    """
    changed_count = sum(old != new for old, new in zip(hanzi, to_simplified(hanzi), strict=False))
    return changed_count > len(hanzi) / 10
