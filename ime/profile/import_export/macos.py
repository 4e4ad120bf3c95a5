"""Reads macOS text replacements: a property list of `phrase` and `shortcut` dictionaries."""

import plistlib
from collections.abc import Iterator
from pathlib import Path
from xml.parsers.expat import ExpatError

from ime.errors import ImeError
from ime.profile.import_export.rows import ImportRow, PhraseRow, SkippedRow


def read_replacements(data: bytes, path: Path) -> Iterator[ImportRow]:
    try:
        entries = plistlib.loads(data)
    except (ValueError, LookupError, AttributeError, ExpatError, RecursionError) as error:
        raise ImeError(f"{path} is not a valid property list: {error}") from error
    if not isinstance(entries, list):
        raise ImeError(f"{path} is not a list of text replacements")
    for entry_number, entry in enumerate(entries, 1):
        match entry:
            case {"shortcut": str(keys), "phrase": str(text)}:
                yield PhraseRow(entry_number, keys, text, 0)
            case _:
                yield SkippedRow(entry_number, "it has no shortcut or no phrase")
