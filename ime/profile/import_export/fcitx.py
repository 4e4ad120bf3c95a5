"""Reads fcitx's custom phrases, and the text form of libime's dictionaries."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from ime.profile.import_export.rows import ImportRow, PhraseRow, SkippedRow, WordRow
from ime.profile.import_export.text_lines import enumerate_data_lines
from ime.profile.import_export.weights import NUMBER_PATTERN, parse_number
from ime.profile.import_export.word_lists import parse_word_fields, split_fields

PHRASE_PATTERN = re.compile(r"([A-Za-z]+),(-?\d{1,6})=(.*)")  # KEYS,POSITION=TEXT


class _FcitxEntry(NamedTuple):
    line_number: int
    keys: str
    position: int  # from 1; zero or negative if the phrase is disabled
    value: str  # empty if the text is on the following lines
    following_lines: list[str]


def read_phrases(lines: list[str]) -> Iterator[ImportRow]:
    """Yield the rows of a `customphrase` file."""
    entries: list[_FcitxEntry] = []
    for line_number, line in enumerate(lines, 1):
        if match := PHRASE_PATTERN.match(line.strip()):
            entries.append(_FcitxEntry(line_number, match[1], int(match[2]), match[3], []))
        elif entries and not entries[-1].value:
            entries[-1].following_lines.append(line)
        elif line.strip() and line.lstrip()[0] not in ";#":
            yield SkippedRow(line_number, "it is not KEYS,POSITION=TEXT")
    yield from map(_make_phrase_row, entries)


def _make_phrase_row(entry: _FcitxEntry) -> ImportRow:
    text = entry.value or "\n".join(entry.following_lines).rstrip("\n")
    if len(text) > 1 and text[0] == text[-1] == '"':
        text = re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text[1:-1])
    if entry.position <= 0:
        return SkippedRow(entry.line_number, "the phrase is turned off")
    if text.startswith("#"):
        return SkippedRow(entry.line_number, "the phrase is a template")
    return PhraseRow(entry.line_number, entry.keys, text, entry.position - 1)


def read_libime(lines: list[str]) -> Iterator[ImportRow]:
    """Yield the rows of `libime_pinyindict -d` output: word, reading and log10 weight."""
    for line_number, line in enumerate_data_lines(lines):
        fields = split_fields(line.replace("\t", " "), " ")
        has_weight = len(fields) > 1 and NUMBER_PATTERN.fullmatch(fields[-1])
        log_weight = parse_number(fields.pop()) if has_weight else 0
        row = parse_word_fields(line_number, fields)
        count = math.pow(10, 2 + max(-2, min(log_weight, 4)))  # the usual weight, 0, becomes 100
        yield row._replace(weight=count) if isinstance(row, WordRow) else row
