"""Reads conversion test cases, and measures the distance from their expected text."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from ime.errors import ImeError
from ime.files.text import open_text

_KEYS_PATTERN = re.compile(r"[A-Za-z][A-Za-z']*")
_QUOTED_KEYS_PATTERN = re.compile(rf'"{_KEYS_PATTERN.pattern}"\t[^\t]*$')
_DELIMITERS = "\t;,"  # in order of preference
_DELIMITER_SAMPLE_LINES = 9


class ConversionCase(NamedTuple):
    context: str  # the text before the cursor
    keys: str
    text: str  # the expected conversion


def read_conversion_cases(path: str | Path, encoding: str = "utf-8") -> list[ConversionCase]:
    """Read rows of `context TAB keys TAB text`, or of `keys TAB text`.

    The delimiter may also be a comma or a semicolon. Header lines and blank lines are skipped.
    Raises `ImeError` for any other line, or if there is no row.
    """
    with open_text(path, encoding) as stream:
        lines = stream.readlines()
    delimiter = _detect_delimiter(lines[:_DELIMITER_SAMPLE_LINES])
    cases: list[ConversionCase] = []
    for line_number, line in enumerate(lines, 1):
        fields = _split_fields(line, delimiter)
        is_header = not cases and fields[-1].isascii()
        if len(fields) <= 4 and _has_keys_field(fields) and not is_header:
            cases.append(ConversionCase(fields[-3], fields[-2].strip(), fields[-1].strip()))
        elif cases and any(fields):
            raise ImeError(f"{path}:{line_number}: expected context TAB keys TAB text")
    if not cases:
        raise ImeError(f"{path} has no rows of just these columns: context TAB keys TAB text")
    return cases


def _detect_delimiter(lines: list[str]) -> str:
    for delimiter in _DELIMITERS:
        if any(_has_keys_field(_split_fields(line, delimiter)) for line in lines):
            return delimiter
    return "\t"


def _split_fields(line: str, delimiter: str) -> list[str]:
    """Return the fields after one empty string, which is the context of a two-column row.

    In a tab-separated line a quotation mark is ordinary text, unless the keys are quoted too.
    """
    line = line.rstrip().rstrip(delimiter)
    if delimiter == "\t" and not _QUOTED_KEYS_PATTERN.search(line):
        return ["", *line.split("\t")]
    return ["", *next(csv.reader([line], delimiter=delimiter))]


def _has_keys_field(fields: list[str]) -> bool:
    return len(fields) > 2 and bool(_KEYS_PATTERN.fullmatch(fields[-2].strip()))


def compute_edit_distance(source: str, target: str) -> int:
    """Return the Levenshtein distance, in characters."""
    if source == target:
        return 0
    distances = list(range(len(target) + 1))  # from the processed source to each target prefix
    for source_character in source:
        diagonal, distances[0] = distances[0], distances[0] + 1
        for index, target_character in enumerate(target, 1):
            substitution = diagonal + (source_character != target_character)
            diagonal = distances[index]
            distances[index] = min(substitution, distances[index] + 1, distances[index - 1] + 1)
    return distances[-1]
