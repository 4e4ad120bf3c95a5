"""Writes and reads the CSV export: a header, and then a row for each word and each pin.

A word has `text`, `reading` and `count`. A pin has `text`, `keys` and `position`, from 1.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ime.files.text import BYTE_ORDER_MARK
from ime.profile.import_export.rows import ImportRow, PhraseRow, SkippedRow
from ime.profile.import_export.text_lines import SAMPLE_LINE_COUNT
from ime.profile.import_export.weights import NUMBER_PATTERN, make_word_row, parse_number
from ime.profile.import_export.word_lists import TOTAL_ROW_PATTERN
from ime.profile.records import PinnedPhrase

_COLUMNS = ("text", "reading", "count", "keys", "position")
_REQUIRED_COLUMNS = {"text", "keys", "position"}
_DELIMITERS = ",;\t|"  # a spreadsheet saves with the one of its locale
_TEXT_PREFIX = "'"
# Cells that start with a letter, but that a spreadsheet still converts to a boolean or a date.
_CONVERTED_WORD_PATTERN = re.compile(
    r"(?i)(true|false)\s*\Z|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d"
)


class CsvHeader(NamedTuple):
    """The header row of a CSV export."""

    line_number: int
    delimiter: str
    columns: list[str]


def format_csv(words: Iterable[tuple[str, str, int]], pins: Iterable[PinnedPhrase]) -> str:
    """Return the CSV file for `words`, given as (text, reading, count), and `pins`."""
    output = io.StringIO()
    output.write(BYTE_ORDER_MARK)  # without it, Excel decodes the file in the legacy code page
    writer = csv.DictWriter(output, _COLUMNS, restval=None, quoting=csv.QUOTE_STRINGS)
    writer.writeheader()
    for text, reading, count in words:
        writer.writerow({"text": _escape_cell(text), "reading": reading, "count": count})
    for pin in pins:
        text, keys = _escape_cell(pin.text), _escape_cell(pin.keys)
        writer.writerow({"text": text, "keys": keys, "position": pin.position + 1})
    return output.getvalue()


def _escape_cell(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet could evaluate `text` as a formula, number or date."""
    is_plain_text = text[:1].isalpha() and not _CONVERTED_WORD_PATTERN.match(text)
    return text if is_plain_text else _TEXT_PREFIX + text


def find_header(lines: list[str]) -> CsvHeader | None:
    """Return the export's header if it is among the first lines, with its columns in any order."""
    for line_number, line in enumerate(lines[:SAMPLE_LINE_COUNT], 1):
        for delimiter in _DELIMITERS if "position" in line.lower() else ():
            (fields,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
            columns = [field.strip().lower() for field in fields]
            if _REQUIRED_COLUMNS.issubset(columns):
                return CsvHeader(line_number, delimiter, columns)
    return None


def read_csv(lines: list[str], header: CsvHeader) -> Iterator[ImportRow]:
    """Yield the rows below `header`. Raises `csv.Error` for a quote that is never closed."""
    body = (f"{line}\n" for line in lines[header.line_number :])
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line_number = header.line_number + 1
    for fields in reader:
        if TOTAL_ROW_PATTERN.fullmatch(lines[line_number - 1]):
            yield SkippedRow(line_number, "it is a total")
        elif any(map(str.strip, fields)):
            yield _parse_row(line_number, dict(zip(header.columns, fields, strict=False)))
        line_number = header.line_number + reader.line_num + 1


def _parse_row(line_number: int, cells: dict[str, str]) -> ImportRow:
    text = cells.get("text", "").removeprefix(_TEXT_PREFIX)
    keys = cells.get("keys", "").strip().removeprefix(_TEXT_PREFIX)
    if not keys:
        return make_word_row(line_number, text, cells.get("reading", ""), cells.get("count", ""))
    position_field = cells.get("position", "").strip() or "1"
    position = parse_number(position_field) if NUMBER_PATTERN.fullmatch(position_field) else 0
    if not 1 <= position < 10**6 or position % 1:
        return SkippedRow(line_number, "the position is not an integer from 1 to 999,999")
    return PhraseRow(line_number, keys, text, int(position) - 1)
