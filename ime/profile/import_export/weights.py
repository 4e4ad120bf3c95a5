"""Parses a word's weight in the number formats that people and spreadsheets write."""

import re

from ime.profile.import_export.rows import ImportRow, SkippedRow, WordRow

_GROUPED_INTEGER = r"[1-9]\d{0,2}([,.' \u00a0\u202f]\d{3})+"  # with thousands separators
NUMBER_PATTERN = re.compile(rf"[+-]?({_GROUPED_INTEGER}|\d+([.,]\d*)?|\.\d+)([eE][+-]?\d\d?)?%?")
_MAX_DIGITS = 12


def parse_number(field: str) -> float:
    """Return the value, capped at 1e12, of a `field` that matches `NUMBER_PATTERN`.

    A separator before three digits is a thousands separator in an unsigned integer (1.234 is 1234),
    and a decimal separator in -1.234, 1.234e3 and 1.234%. A percent sign is ignored.
    """
    separator_count = len(re.findall(r"[^\deE+%-]", field))
    is_grouped = separator_count > 1 or re.fullmatch(rf"\+?{_GROUPED_INTEGER}", field)
    normalised = re.sub(r"[^\deE+-]", "" if is_grouped else ".", field.rstrip("%"))
    return min(float(normalised), 10.0**_MAX_DIGITS)


def make_word_row(
    row_number: int, text: str, pinyin: str, weight_field: str, is_usage_count: bool = False
) -> ImportRow:
    """Return a `WordRow`, or a `SkippedRow` if the weight is invalid. An empty weight is 1."""
    weight_field = weight_field.strip() or "1"
    if weight_field.isdecimal() and len(weight_field) < _MAX_DIGITS:  # the fast, usual case
        weight: float = int(weight_field)
    elif NUMBER_PATTERN.fullmatch(weight_field):
        weight = parse_number(weight_field)
    else:
        return SkippedRow(row_number, "the weight is not a number")
    if weight < 0:
        return SkippedRow(row_number, "a negative count marks it as deleted")
    return WordRow(row_number, text.strip(), pinyin.strip(), weight, is_usage_count)
