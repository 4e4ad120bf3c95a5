"""Maps punctuation keys to Chinese punctuation, depending on the text before the cursor."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ime_ext.core.text import is_all_hanzi

_PUNCTUATION_BY_KEY = dict(
    zip(",.?!:;\\()<>[]{}$", "，。？！：；、（）《》【】「」￥", strict=True)
)
_PUNCTUATION_BY_KEY |= {"^": "……", "_": "——"}
_QUOTES_BY_KEY = {'"': ("“", "”"), "'": ("‘", "’")}
# Punctuation that also occurs inside numbers: 3.14, 1,000, 12:30.
NUMBER_SEPARATORS = frozenset(".,:")
OPENING_KEY_BY_CLOSING_KEY = dict(zip(")]}>", "([{<", strict=True))
_FULL_WIDTH_FORMS = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}


class MarkPair(NamedTuple):
    """The two forms of a bracket or a quote."""

    opening: str
    closing: str


def find_open_mark(
    key: str, line: str, punctuation_map: Mapping[str, Sequence[str]] | None = None
) -> MarkPair | None:
    """Return the innermost bracket or quote that is open in `line` and that `key` closes.

    `punctuation_map` is the setting of that name.
    """
    pairs = _list_mark_pairs(key, punctuation_map or {})
    if not any(pair.opening in line for pair in pairs):
        return None
    # An escaped mark, the apostrophe of "don't" and the operator of "a < b" open nothing.
    line = re.sub(r"\\[\\\"']|(?<=[A-Za-z])'(?=[A-Za-z])|<(?=[\s\d=])", " ", line)
    open_pairs: list[MarkPair] = []
    marks = "|".join(re.escape(mark) for pair in pairs for mark in pair)
    for match in re.finditer(marks, line):
        pair = next(pair for pair in pairs if match[0] in pair)
        if match[0] == pair.closing and open_pairs and (pair in open_pairs or key not in "\"'"):
            open_pairs.pop()
        elif match[0] == pair.opening:
            open_pairs.append(pair)
    return open_pairs[-1] if open_pairs else None


def _list_mark_pairs(key: str, punctuation_map: Mapping[str, Sequence[str]]) -> list[MarkPair]:
    """Return the custom, Chinese and ASCII pairs whose closing mark `key` can produce."""
    custom_texts = punctuation_map.get(key, ())
    pairs = [MarkPair(*custom_texts)] if len(custom_texts) == 2 else []
    if key in _QUOTES_BY_KEY:
        pairs += [MarkPair(*_QUOTES_BY_KEY[key]), MarkPair(key, key)]
    elif opening_key := OPENING_KEY_BY_CLOSING_KEY.get(key):
        default_pair = MarkPair(_PUNCTUATION_BY_KEY[opening_key], _PUNCTUATION_BY_KEY[key])
        if opening_texts := punctuation_map.get(opening_key):
            pairs.append(MarkPair(opening_texts[0], (custom_texts or default_pair)[-1]))
        pairs += [default_pair, MarkPair(opening_key, key)]
    return pairs


def get_chinese_punctuation(
    key: str, context: str, punctuation_map: Mapping[str, Sequence[str]] | None = None
) -> str:
    """Return the punctuation that `key` produces after `context`, the text before the cursor.

    The result is `key` itself if it has no Chinese form, or if it continues Latin text or a path.
    A closing bracket or a quote matches the one that is open on the line. `punctuation_map`, the
    setting of that name, overrides the Chinese forms.
    """
    previous = context[-1:]
    if open_mark := find_open_mark(key, context[context.rfind("\n") + 1 :], punctuation_map):
        return open_mark.closing
    if key == "'" and is_ascii_letter(previous):
        return key  # as in "don't"
    if key == "." and (previous.isspace() or context[-2:] in (" .", "\n.")):
        return key  # as in ./run and ../notes
    if key in "._" and previous == "/":
        return key  # as in ~/.config
    if punctuation_map and key in punctuation_map:
        return punctuation_map[key][0]
    if key == "~":
        return "～" if is_all_hanzi(previous) else key  # as in ~/notes
    return _QUOTES_BY_KEY[key][0] if key in _QUOTES_BY_KEY else _PUNCTUATION_BY_KEY.get(key, key)


def convert_to_full_width(text: str) -> str:
    """Replace the printable ASCII characters of `text`, the space included, by their wide forms."""
    return text.translate(_FULL_WIDTH_FORMS)


def is_ascii_letter(character: str) -> bool:
    return character.isascii() and character.isalpha()


def is_ascii_digit(character: str) -> bool:
    return character.isascii() and character.isdigit()
