"""Detects whether a file is CoNLL-style, and which separator and columns it has."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

SAMPLE_LINE_COUNT = 300  # the layout is detected from this many lines at the start
CONLLU_COLUMN_COUNT = 10

_MAJORITY = 0.6  # the fraction of the sampled rows that must agree
_CONLL_SUFFIXES = {".conll", ".conllu", ".conllx", ".bio", ".iob", ".bmes"}
_WHITESPACE = re.compile(r"[ \t]+")
_WORD_HEADERS = {"word", "words", "token", "tokens", "form", "text", "char", "词", "词语", "字"}
_TAG_HEADER = re.compile(r"(?i).*(tag|label|pos|ner|chunk|class|entity|词性|标签|标注).*")


class WordAndTagColumns(NamedTuple):
    """Column numbers, counted from 1."""

    word: int
    tag: int


@dataclass(frozen=True)
class ConllLayout:
    separator: str  # a space stands for any run of spaces and tabs
    column_count: int
    sample_rows: list[list[str]]  # the sampled rows that have `column_count` fields

    @property
    def header_columns(self) -> WordAndTagColumns | None:
        """The columns that the first row names, if it is a header."""
        return parse_header(self.sample_rows[0]) if self.sample_rows else None

    @property
    def has_id_column(self) -> bool:
        """Whether the first column numbers the tokens from 0 or 1, as in CoNLL-U."""
        ids = [row[0] for row in self.sample_rows if row[0].isdecimal()]
        is_mostly_numeric = len(ids) >= _MAJORITY * len(self.sample_rows)
        return self.column_count > 2 and is_mostly_numeric and int(ids[0][:9]) < 2

    @property
    def default_columns(self) -> WordAndTagColumns:
        if self.header_columns:
            return self.header_columns
        if not self.has_id_column:
            return WordAndTagColumns(1, self.column_count)
        is_conllu = self.column_count == CONLLU_COLUMN_COUNT
        return WordAndTagColumns(2, 4 if is_conllu else self.column_count)


def split_fields(line: str, separator: str) -> list[str]:
    """Return the stripped fields of `line`, without trailing empty ones."""
    if separator == " ":
        fields = _WHITESPACE.split(line.strip(" \t\n"))
    elif separator == "\t":
        fields = [*map(_unquote_field, line.strip(" \t\n").split("\t"))]
    else:
        try:
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            fields = [line]
    fields = [field.strip(" \n\u00a0") for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _unquote_field(field: str) -> str:
    """Undo a spreadsheet's quoting. `csv` does not apply, because a lone quote is a token."""
    is_quoted = len(field) > 2 and field[0] == field[-1] == '"'
    return field[1:-1].replace('""', '"') if is_quoted else field


def detect_layout(sample: Sequence[str]) -> ConllLayout:
    """Select the first separator that gives most of the lines the same number of columns."""
    lines = [line for line in sample if line.strip(" \t\n,;") and not line.startswith("#")]
    for separator in "\t,; ":
        rows = [split_fields(line, separator) for line in lines]
        frequencies = Counter(map(len, rows))
        column_count = max(frequencies, key=lambda count: (frequencies[count], count), default=1)
        if column_count > 1 and frequencies[column_count] > _MAJORITY * len(rows):
            regular_rows = [row for row in rows if len(row) == column_count]
            return ConllLayout(separator, column_count, regular_rows)
    return ConllLayout(" ", 1, [row for row in rows if len(row) == 1])


def parse_header(fields: Sequence[str]) -> WordAndTagColumns | None:
    """Return the columns that `fields` names, or None unless it names both a word and a tag."""
    words = [number for number, field in enumerate(fields, 1) if field.lower() in _WORD_HEADERS]
    tags = [number for number, field in enumerate(fields, 1) if _TAG_HEADER.fullmatch(field)]
    return WordAndTagColumns(words[0], tags[-1]) if words and tags else None


def is_conll_sample(file_name: str | Path, sample: Sequence[str], has_tags: bool = True) -> bool:
    """Return whether a file is CoNLL-style, judging by its suffix or else by its first lines.

    Without `has_tags`, a single column of short tokens also counts.
    """
    if _CONLL_SUFFIXES & {suffix.lower() for suffix in Path(file_name).suffixes}:
        return True
    layout = detect_layout(sample)
    rows, header = layout.sample_rows, layout.header_columns

    def is_majority(conditions: Iterable[bool]) -> bool:
        return len(rows) > 1 and sum(conditions) > _MAJORITY * len(rows)

    if layout.column_count == 1:
        line_count = sum(bool(line.strip()) for line in sample)
        are_tokens = is_majority(len(word) <= (12 if word.isascii() else 3) for (word,) in rows)
        return not has_tags and are_tokens and len(rows) > max(4, 0.9 * line_count)
    if header and is_majority(len(row[header.word - 1]) <= 12 for row in rows):
        return True
    if len(rows) > 1 and layout.has_id_column and layout.column_count == CONLLU_COLUMN_COUNT:
        return True
    # Otherwise the last column must look like tags: few distinct values, short or ASCII.
    has_few_tags = len({row[-1] for row in rows}) <= len(rows) / 2
    if layout.separator != " " and has_few_tags and is_majority(len(row[-1]) <= 6 for row in rows):
        return True
    return is_majority(
        row[-1].isascii()
        and " " not in row[-1]
        and (has_few_tags or row[-1].isupper() or not row[0].isascii())
        for row in rows
    )
