"""Reads plain word lists, as people type them and as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator

from ime.profile.import_export.rows import ImportRow, SkippedRow
from ime.profile.import_export.text_lines import SAMPLE_LINE_COUNT, enumerate_data_lines
from ime.profile.import_export.weights import NUMBER_PATTERN, make_word_row

_DELIMITERS = "\t;|,，"  # in order of preference
TOTAL_ROW_PATTERN = re.compile(r"(?i)\"?(total|sum|合计|总计)\W+\d[\d\W]*")  # a sum under a table
_OPEN_CELL_PATTERN = re.compile(r'(^|[\t,;])"[^"]*$')
_CLOSE_CELL_PATTERN = re.compile(r'[^"]*"([\t,;]|$)')
_COLUMN_NAME_PATTERNS = (  # of the word, the reading and the count, in lower case
    r"词|词语|词条|词汇|词组|单词|短语|术语|姓名|名字|名称|(word|text|term|phrase|name)s?",
    r".*(拼音|读音|注音|编码|pinyin|reading|code).*|py",
    r"次数|词频|频率|频次|权重|count|weight|freq(uency)?",
)
_COMMA_PINYIN_PATTERN = re.compile(r"[^\s,]+ [a-z]+(,[a-z]+)+( \d+)?\s*")  # WORD PIN,YIN COUNT
_WORD_SEPARATOR = "、"
_WORD_SERIES_PATTERN = re.compile(r"[\w、]+")  # several words on a line, with no reading or count
_MAX_CELL_LINES = 20
_FIRST_HANZI = "\u3007"  # 〇; no letter of pinyin has a higher code point


def read_word_list(lines: list[str]) -> Iterator[ImportRow]:
    """Yield a row per line. The delimiter is the one that most of the first lines contain."""
    records = [
        (line_number, line.replace(",", "'") if _COMMA_PINYIN_PATTERN.fullmatch(line) else line)
        for line_number, line in _join_multiline_cells(enumerate_data_lines(lines))
    ]
    sample = [line for _, line in records[:SAMPLE_LINE_COUNT]]
    frequent_delimiters = (
        each for each in _DELIMITERS if sum(each in line for line in sample) > len(sample) / 2
    )
    delimiter = next(frequent_delimiters, " ")
    field_counts = [len(split_fields(line, delimiter)) for line in sample]
    if len(field_counts) > 2 and field_counts[0] == 1 and min(field_counts[1:]) > 1:
        yield SkippedRow(records.pop(0)[0], "it is a title")
    if len(records) > 2 and TOTAL_ROW_PATTERN.fullmatch(records[-1][1]):
        yield SkippedRow(records.pop()[0], "it is a total")
    columns = _find_named_columns(records[0][1], delimiter) if len(records) > 1 else None
    if columns:
        yield SkippedRow(records.pop(0)[0], "it is a header")
    for line_number, line in records:
        if columns:
            cells = _split_cells(line, delimiter)
            text, pinyin, weight = ("".join(cells[column]) for column in columns)
            yield make_word_row(line_number, text, pinyin, weight)
        elif _WORD_SEPARATOR in line and _WORD_SERIES_PATTERN.fullmatch(line.strip()):
            words = filter(None, line.strip().split(_WORD_SEPARATOR))
            yield from (make_word_row(line_number, word, "", "") for word in words)
        else:
            yield parse_word_fields(line_number, split_fields(line, delimiter))


def _find_named_columns(line: str, delimiter: str) -> list[slice] | None:
    """Return the cells of the word, the reading and the count, if `line` is a table's header.

    A column that the header lacks is an empty slice.
    """
    names = [cell.lower() for cell in _split_cells(line, delimiter)]
    if delimiter == " " or len(names) < 2 or any(map(NUMBER_PATTERN.fullmatch, names)):
        return None
    indices = [
        next((index for index, name in enumerate(names) if re.fullmatch(pattern, name)), None)
        for pattern in _COLUMN_NAME_PATTERNS
    ]
    # 名称 beside `ming cheng` is a word with its reading, not a header.
    if indices[0] is None or (not names[indices[0]].isascii() and _has_only_pinyin(names, indices)):
        return None
    return [slice(0) if index is None else slice(index, index + 1) for index in indices]


def _has_only_pinyin(names: list[str], indices: list[int | None]) -> bool:
    """Return whether the one cell beside the word is Latin text that names no known column."""
    return len(names) == 2 and indices[1:] == [None, None] and any(map(str.isascii, names))


def _join_multiline_cells(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join the numbered lines that a quoted cell spans into one, with vertical tabs.

    Unlike `csv.reader`, this treats a quote that is not closed within `_MAX_CELL_LINES` lines as
    text, so that one stray quote in a typed list does not swallow the rest of the file.
    """
    pending: list[tuple[int, str]] = []
    for line_number, line in lines:
        has_odd_quotes = '"' in line and line.count('"') % 2
        if pending and has_odd_quotes and _CLOSE_CELL_PATTERN.match(line):
            yield pending[0][0], "\v".join([*(text for _, text in pending), line])
            pending.clear()
            continue
        if has_odd_quotes or len(pending) == _MAX_CELL_LINES:
            yield from pending
            pending.clear()
        if pending or (has_odd_quotes and _OPEN_CELL_PATTERN.search(line)):
            pending.append((line_number, line))
        else:
            yield line_number, line
    yield from pending


def split_fields(line: str, delimiter: str) -> list[str]:
    """Return the non-empty fields. A line without `delimiter` splits at tabs, commas or spaces."""
    return list(filter(None, _split_cells(line, delimiter)))


def _split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter not in line:
        delimiter = next((each for each in "\t," if each in line.strip()), " ")
    if '"' in line and len(line) < csv.field_size_limit():
        fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        fields = line.split(None if delimiter == " " else delimiter)
    return list(map(str.strip, fields))


def parse_word_fields(row_number: int, fields: list[str]) -> ImportRow:
    """Identify the word, its reading and its weight among non-empty `fields`, in any order.

    The word is the first field with hanzi, the weight is the last number, and the reading is the
    other fields after the word or, if there are none, before it.
    """
    numbers: list[str] = []
    texts: list[str] = []
    for field in fields:
        is_number = not field[0].isalpha() and NUMBER_PATTERN.fullmatch(field)
        (numbers if is_number else texts).append(field)
    texts = texts or [*numbers, ""]
    word = next((text for text in texts if max(text, default="") >= _FIRST_HANZI), texts[0])
    word_index = texts.index(word)
    reading_fields = texts[word_index + 1 :] or texts[:word_index]
    if len(reading_fields) > 1 and re.search("[ ']", reading_fields[0]):
        del reading_fields[1:]  # one column holds the whole reading, and the others are comments
    return make_word_row(row_number, word, " ".join(reading_fields), numbers[-1] if numbers else "")
