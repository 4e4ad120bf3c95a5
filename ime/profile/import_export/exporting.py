"""Reads a profile's words and pins, and formats them as an export file."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ime.files.output_guard import OutputFormat
from ime.files.text import BYTE_ORDER_MARK
from ime.pinyin.syllables import SYMBOLS
from ime.profile.import_export import csv_table
from ime.profile.import_export.pin_comments import PIN_COMMENT_PREFIX, format_pin_comment
from ime.profile.records import PinnedPhrase
from ime.profile.storage import dictionaries
from ime.profile.storage.database import ProfileDatabase

EXPORT_FORMATS = ("rime", "text", "csv")
_FORMATS_BY_SUFFIX = {"yaml": "rime", "csv": "csv"}
_RIME_HEADER = '---\nname: "{name}"\nversion: "1"\nsort: by_weight\n...\n'
_RIME_HEADER_PATTERN = re.compile(re.escape(_RIME_HEADER).replace(r"\{name\}", r"[\w.-]*"))
_WORD_LINE_PATTERN = re.compile(r"[^\t]+\t([^\t]+)\t\d+")
_USER_WORDS_QUERY = (
    "SELECT text, reading, max(1, CAST(round(coalesce(count, 0)) AS INTEGER)) AS uses,"
    " CASE WHEN added THEN 'added' ELSE 'learned' END FROM words"
    " LEFT JOIN grams ON first = 0 AND second = 0 AND third = hash ORDER BY uses DESC, text"
)


class ProfileWord(NamedTuple):
    """A word of a profile."""

    text: str
    reading: str
    use_count: int  # for an imported word, its weight in the dictionary
    source: str  # "learned", "added", or the name of an imported dictionary


def read_words(database: ProfileDatabase, include_imported: bool) -> Iterator[ProfileWord]:
    """Yield the user's own words, most used first, and then the imported words if requested."""
    yield from map(ProfileWord._make, database.execute(_USER_WORDS_QUERY).fetchall())
    for name in dictionaries.get_sizes(database) if include_imported else ():
        yield from (ProfileWord(*row, name) for row in dictionaries.read_rows(database, name))


def read_pins(database: ProfileDatabase) -> list[PinnedPhrase]:
    """Return the pins, ordered by keys and position."""
    query = "SELECT keys, text, position FROM phrases ORDER BY keys, position, rowid"
    return list(map(PinnedPhrase._make, database.execute(query)))


def remove_duplicates(words: Iterable[ProfileWord]) -> list[ProfileWord]:
    """Return the first of `words` for each text and reading."""
    first_words: dict[tuple[str, str], ProfileWord] = {}
    for word in words:
        first_words.setdefault((word.text, word.reading), word)
    return list(first_words.values())


def get_default_format(file_name: str) -> str:
    """Return the item of `EXPORT_FORMATS` that the suffix of `file_name` implies."""
    _, dot, suffix = file_name.lower().rpartition(".")
    return _FORMATS_BY_SUFFIX.get(suffix if dot else "", "text")


def format_export(
    words: list[ProfileWord], pins: list[PinnedPhrase], format_name: str, file_name: str
) -> str:
    """Return the text of an export. Rime requires a dictionary's name to match its `file_name`."""
    if format_name == "csv":
        return csv_table.format_csv(((w.text, w.reading, w.use_count) for w in words), pins)
    name = re.sub(r"[^\w.-]", "_", file_name.removesuffix(".yaml").removesuffix(".dict"))
    header = _RIME_HEADER.format(name=name) if format_name == "rime" else ""
    word_lines = (f"{word.text}\t{word.reading}\t{word.use_count}\n" for word in words)
    return "".join([header, *word_lines, *map(format_pin_comment, pins)])


def _is_export(file_header: bytes) -> bool:
    """Return whether a file that starts with `file_header` was written by `format_export`."""
    text = file_header.decode(errors="replace").removeprefix(BYTE_ORDER_MARK)
    if _RIME_HEADER_PATTERN.match(text):
        return True
    lines = text.replace("\r\n", "\n").split("\n")[:-1]  # the last line may be incomplete
    return bool(lines) and bool(csv_table.find_header(lines[:1]) or all(map(_is_text_line, lines)))


def _is_text_line(line: str) -> bool:
    match = _WORD_LINE_PATTERN.fullmatch(line)
    is_word = match is not None and all(symbol in SYMBOLS for symbol in match[1].split())
    return is_word or line.startswith(PIN_COMMENT_PREFIX)


EXPORT_OUTPUT_FORMAT = OutputFormat("an export of `ime words export`", _is_export)
