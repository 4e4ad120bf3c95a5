"""Reads CoNLL-style files: one token per line, in columns, and a blank line after each sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ime.errors import ImeError
from ime.files.text import open_text
from ime.models.taggers.conll_layout import (
    SAMPLE_LINE_COUNT,
    ConllLayout,
    detect_layout,
    is_conll_sample,
    parse_header,
    split_fields,
)
from ime.models.taggers.sequences import MAX_SENTENCE_LENGTH

_RANGE_OR_EMPTY_NODE_ID = re.compile(r"\d+[-.]\d+")  # CoNLL-U rows that are not tokens
_NON_PREDICATE_VALUES = {"", "-", "_", "O", "0", "*"}
_MAX_ONE_WORD_SENTENCES = 20  # a longer file of only such sentences is taken to be double-spaced


@dataclass(frozen=True)
class ConllColumns:
    """The columns to read, numbered from 1. Tagger files store these field names."""

    word: int | None = None  # by default the first, or the second after a column of ids
    tag: int | None = None  # by default the last, or UPOS in CoNLL-U
    features: tuple[int, ...] = ()
    predicate: int | None = None

    @property
    def explicit_numbers(self) -> list[int]:
        """The column numbers that are set, and not left to their defaults."""
        numbers = self.word, self.tag, *self.features, self.predicate
        return [number for number in numbers if number is not None]


class Sentence(NamedTuple):
    words: Sequence[str]
    tags: Sequence[str] = ()
    features: Sequence[Sequence[str]] = ()  # per feature column, one value per word
    predicate_index: int = 0  # in `words`
    rows: Sequence[Sequence[str]] = ()  # per word, all of its fields in the input


def is_conll_file(path: Path, encoding: str) -> bool:
    """Return whether a file looks like tagged CoNLL-style text, and not like running text."""
    with open_text(path, encoding) as stream:
        return is_conll_sample(path, list(islice(stream, SAMPLE_LINE_COUNT)))


def read_conll(path: Path, columns: ConllColumns, encoding: str = "utf-8") -> list[Sentence]:
    """Return the tagged sentences of a file. Raises `ImeError` if it is empty or malformed."""
    with open_text(path, encoding) as stream:
        sentences = list(parse_conll(stream, path, columns))
    if not sentences:
        raise ImeError(f"{path} has no sentences")
    if len(sentences) > _MAX_ONE_WORD_SENTENCES and all(
        len(sentence.words) == 1 for sentence in sentences
    ):
        raise ImeError(
            f"{path} has a blank line after every token: keep only those that end a sentence"
        )
    return sentences


def parse_conll(
    lines: Iterator[str], source_name: str | Path, columns: ConllColumns, has_tags: bool = True
) -> Iterator[Sentence]:
    """Yield the sentences in `lines`. `source_name` is for error messages."""
    sample = list(islice(lines, SAMPLE_LINE_COUNT))
    layout = detect_layout(sample)
    if not any(line.strip() and not line.startswith("#") for line in sample):
        return
    word_column = columns.word or layout.default_columns.word
    tag_column = columns.tag or layout.default_columns.tag
    input_columns = [word_column, *columns.features, *filter(None, [columns.predicate])]
    if has_tags and layout.column_count == 1:
        raise ImeError(f"{source_name}: expected a word and its tag on each line, got 1 column")
    if (max_column := max(*input_columns, tag_column if has_tags else 0)) > layout.column_count:
        raise ImeError(
            f"{source_name} has {layout.column_count} columns, so it has no column {max_column}"
        )
    if has_tags and tag_column in input_columns:
        raise ImeError(f"{source_name}: column {tag_column} cannot be both the tag and an input")
    for line_number, rows in _iter_sentence_rows(chain(sample, lines), source_name, layout):
        values = dict(enumerate(zip(*rows, strict=True), 1))  # by column number
        words, tags = values[word_column], values[tag_column] if has_tags else ()
        if not all(words) or not all(tags):
            raise ImeError(f"{source_name}:{line_number}: this sentence has an empty word or tag")
        predicate = _find_predicate(values[columns.predicate]) if columns.predicate else 0
        if predicate is None:
            raise ImeError(
                f"{source_name}:{line_number}: this sentence must mark one predicate in column"
                f" {columns.predicate}; repeat the sentence for each of its predicates"
            )
        features = [values[column] for column in columns.features]
        yield Sentence(words, tags, features, predicate, rows)


def _find_predicate(values: Sequence[str]) -> int | None:
    """Return the start of the marked words, or None unless they are one contiguous run."""
    marked = [index for index, value in enumerate(values) if value not in _NON_PREDICATE_VALUES]
    return marked[0] if marked and marked[-1] - marked[0] < len(marked) else None


def _iter_sentence_rows(
    lines: Iterable[str], source_name: str | Path, layout: ConllLayout
) -> Iterator[tuple[int, list[list[str]]]]:
    """Yield each sentence's first line number and token rows. Titles and comments are skipped."""
    rows: list[list[str]] = []
    first_line_number = 0  # stays 0 until the first token of the file
    column_count, has_id_column = layout.column_count, layout.has_id_column
    for line_number, line in enumerate(chain(lines, [""]), 1):
        fields = split_fields(line, layout.separator)
        if not fields or fields[0] == "-DOCSTART-":
            if rows:
                yield first_line_number, rows
            rows = []
            continue
        if first_line_number and len(fields) != column_count:
            # A line may use spaces in a file that otherwise has another separator.
            spaced_fields = split_fields(line, " ")
            fields = spaced_fields if len(spaced_fields) == column_count else fields
        is_regular = len(fields) == column_count
        if fields[0].startswith("#") and (has_id_column or not is_regular or "=" in fields):
            continue
        if has_id_column and _RANGE_OR_EMPTY_NODE_ID.fullmatch(fields[0]):
            continue
        if not first_line_number and (not is_regular or _is_header(fields, has_id_column)):
            continue
        if not is_regular:
            raise ImeError(
                f"{source_name}:{line_number}: expected {column_count} columns, got {len(fields)}"
            )
        if len(rows) == MAX_SENTENCE_LENGTH:
            raise ImeError(
                f"{source_name}:{first_line_number}: this sentence has more than"
                f" {MAX_SENTENCE_LENGTH:,} tokens: put a blank line after each sentence"
            )
        if not rows:
            first_line_number = line_number
        rows.append(fields)


def _is_header(fields: Sequence[str], has_id_column: bool) -> bool:
    return not fields[0].isdecimal() if has_id_column else parse_header(fields) is not None
