"""The records that every dictionary reader yields.

`row_number` counts from 1. It is the line number, or the entry number in a binary file.
"""

from typing import NamedTuple


class WordRow(NamedTuple):
    """A word of a dictionary."""

    row_number: int
    text: str
    pinyin: str  # as the file spells it; empty if the file gives none
    weight: float  # on the file's own scale, higher for a more frequent word
    is_usage_count: bool = False  # whether `weight` is how often this user typed the word
    may_be_shortcut: bool = False  # if so and `pinyin` is not the word's reading, the row is a pin


class PhraseRow(NamedTuple):
    """A text to pin at a fixed position among the candidates for `keys`."""

    row_number: int
    keys: str
    text: str
    position: int  # from 0


class SkippedRow(NamedTuple):
    """A row that cannot be imported."""

    row_number: int
    reason: str


type ImportRow = WordRow | PhraseRow | SkippedRow


class UnusableEntryError(Exception):
    """A word or phrase cannot be stored.

    The message does not quote the entry, because an import's summary groups rows by message.
    """
