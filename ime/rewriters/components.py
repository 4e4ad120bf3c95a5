"""Finds and filters characters by their components or strokes."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product

from ime.decoder import Candidate
from ime.pinyin.syllables import SYLLABLES
from ime.rewriters.tables import (
    MAX_STROKES,
    STROKES_BY_KEY,
    is_common_character,
    open_table,
    starts_with_strokes,
)

_MAX_FILTER_LENGTH = 30  # keys: five components of six letters
_MIN_COMPLETED_STROKES = 4  # fewer strokes start too many characters, so they match only in full
_MAX_SHUANGPIN_COMPONENTS = 5


def find_by_components(code: str, layout_name: str | None) -> list[str]:
    """Return the characters whose components are spelled `code`, the most frequent first.

    `code` is in full pinyin or, if `layout_name` is set, in that shuangpin layout too.
    """
    codes = [code]
    if layout_name and len(code) <= 2 * _MAX_SHUANGPIN_COMPONENTS:
        syllables_by_pair = _index_layout(layout_name)
        pairs = (code[start : start + 2] for start in range(0, len(code), 2))
        codes += map("".join, product(*(syllables_by_pair.get(pair, ()) for pair in pairs)))
    table = open_table("component-index.tsv")
    return [character for each in codes for character in table.get_values(each)]


def find_by_strokes(code: str) -> list[str]:
    """Return the characters written with the stroke keys `code`, then those that start so."""
    if not code or not is_stroke_code(code):
        return []
    table = open_table("stroke-index.tsv")
    longer = table.get_rows(code) if len(code) >= _MIN_COMPLETED_STROKES else []
    longer.sort(key=lambda row: len(row[0]))
    characters = dict.fromkeys(
        [*table.get_values(code), *(each for _, *values in longer for each in values)]
    )
    return sorted(characters, key=is_common_character, reverse=True)


def is_stroke_code(code: str) -> bool:
    return all(key in STROKES_BY_KEY for key in code)


def truncate_filter(code: str) -> str:
    """Return `code` without the keys beyond those that the tables can match."""
    return code[: MAX_STROKES if is_stroke_code(code) else _MAX_FILTER_LENGTH]


def format_filter(code: str) -> str:
    """Return `code` for the preedit, as strokes if all its keys are stroke keys."""
    return "".join(STROKES_BY_KEY[key] for key in code) if is_stroke_code(code) else code


def filter_candidates(
    candidates: Iterable[Candidate], code: str, layout_name: str | None
) -> Iterator[Candidate]:
    """Yield the candidates whose first character matches `code`, by strokes and then components."""
    is_strokes = is_stroke_code(code)
    by_components = []
    for candidate in candidates:
        character = candidate.text[0]
        if is_strokes and starts_with_strokes(character, code):
            yield candidate
        elif any(each.startswith(code) for each in _list_filter_codes(character, layout_name)):
            if is_strokes:
                by_components.append(candidate)
            else:
                yield candidate
    yield from by_components


def _list_filter_codes(character: str, layout_name: str | None) -> Iterator[str]:
    """Yield the components' initials, and their syllables starting at any component."""
    for decomposition in open_table("components.tsv").get_values(character):
        syllables = decomposition.split("'")
        spellings = [syllables]
        if layout_name:
            pairs_by_syllable = _get_key_pairs(layout_name)
            spellings += map(
                list, product(*(pairs_by_syllable.get(each, ()) for each in syllables))
            )
        for spelling in spellings:
            yield "".join(each[0] for each in spelling)
            yield from ("".join(spelling[start:]) for start in range(len(spelling)))


@cache
def _get_key_pairs(layout_name: str) -> dict[str, list[str]]:
    from ime.pinyin.shuangpin import load_layout

    layout = load_layout(layout_name)
    return {syllable: layout.get_key_pairs(syllable) for syllable in SYLLABLES}


@cache
def _index_layout(layout_name: str) -> dict[str, list[str]]:
    """Return the syllables of each pair of keys."""
    syllables_by_pair: dict[str, list[str]] = {}
    for syllable, pairs in _get_key_pairs(layout_name).items():
        for pair in pairs:
            syllables_by_pair.setdefault(pair, []).append(syllable)
    return syllables_by_pair
