"""Reads the word lists in `INPUTS/word-lists/`, whose file names start with their role."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ime.files.text import open_text
from ime.pinyin.syllables import SYMBOL_IDS
from ime.recipe.vocabulary.readings import Reading, remove_tone

# phrases: words and phrases with readings, weighted on one scale. terms: specialist words, idioms
# and verse, all of which are offered. readings: readings that people use besides the standard one.
# mixed: words of Latin letters and hanzi.
type WordListRole = Literal["phrases", "terms", "readings", "mixed"]

_SYLLABLE_SEPARATOR = re.compile("[ ']")


class WordListRow(NamedTuple):
    text: str
    reading: Reading  # empty if the list gives none
    weight: int  # 0 if the list gives none


def iter_word_list_rows(word_list_directory: Path, role: WordListRole) -> Iterator[WordListRow]:
    """Yield the rows `text [TAB reading] [TAB weight]` of every list with that role.

    Comments, lines without a tab, and rows with an unknown syllable are skipped.
    """
    for path in sorted(word_list_directory.glob(f"{role}--*.txt")):
        with open_text(path) as stream:
            for line in stream:
                text, *fields = map(str.strip, line.split("\t"))
                if not fields or not text or text.startswith("#"):
                    continue
                has_reading = fields[0] and not fields[0].isdigit()
                reading = _parse_toned_reading(fields.pop(0), text) if has_reading else ()
                if all(symbol in SYMBOL_IDS for symbol in reading):
                    weight = int(fields[0]) if fields and fields[0].isdigit() else 0
                    yield WordListRow(text, reading, weight)


def _parse_toned_reading(field: str, text: str) -> Reading:
    """Parse toned syllables. A Latin run of `text`, as in `UP'zhǔ`, gives a symbol per letter."""
    symbols: list[str] = []
    for part in _SYLLABLE_SEPARATOR.split(field):
        symbols += part.upper() if part in text else [remove_tone(part)]
    return tuple(symbols)
