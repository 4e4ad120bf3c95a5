"""Reads a user's own writing for `ime learn`, and normalises it for the language model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from ime.errors import ImeError
from ime.pinyin.script import is_traditional_prose, to_simplified
from ime.profile.import_export.file_discovery import SkippedPaths, find_text_files
from ime.profile.import_export.text_lines import read_line_blocks
from ime_ext.core.text import is_all_hanzi, normalise_text

MAX_CHARACTERS = 20_000_000  # per run, on the lines that have hanzi
_SCRIPT_SAMPLE_LENGTH = 2000  # hanzi at the start of a file from which its script is detected
_HANZI_PATTERN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
# Markdown link targets and emphasis, and the prefix of a heading, a list item or a comment.
_MARKUP_PATTERN = re.compile(r"\]\([^()\s]{0,2000}\)|[*`\[\]]+|^[\s#>/;%!<\"'|+-]+")


@dataclass
class UserText:
    """The lines with hanzi of the files that were read."""

    lines: list[str] = field(default_factory=list)  # normalised, in simplified characters
    character_count: int = 0  # before normalisation
    file_count: int = 0
    skipped: SkippedPaths = field(default_factory=SkippedPaths)


def read_user_text(paths: Sequence[Path], encoding: str) -> UserText:
    """Read files and directories.

    An unreadable item of `paths` raises `ImeError`. An unreadable file in a directory is skipped.
    """
    text, named_paths = UserText(), set(paths)
    files = {file.resolve(): file for path in paths for file in find_text_files(path, text.skipped)}
    for file in files.values():
        try:
            lines = _read_hanzi_lines(file, encoding, MAX_CHARACTERS - text.character_count)
        except ImeError as error:
            if file in named_paths:
                raise
            text.skipped.errors.append(str(error))
            continue
        text.file_count += bool(lines)
        text.character_count += sum(map(len, lines))
        if text.character_count > MAX_CHARACTERS:
            raise ImeError(f"{file} takes the text over the limit of {MAX_CHARACTERS:,} characters")
        text.lines += _normalise_lines(lines)
    return text


def _read_hanzi_lines(path: Path, encoding: str, max_characters: int) -> list[str]:
    """Return the lines that have hanzi. Reading stops once they exceed `max_characters`."""
    lines: list[str] = []
    character_count = 0
    for block in read_line_blocks(path, encoding, max_line_length=MAX_CHARACTERS):
        hanzi_lines = list(filter(_HANZI_PATTERN.search, block))
        lines += hanzi_lines
        character_count += sum(map(len, hanzi_lines))
        if character_count > max_characters:
            break
    return lines


def _normalise_lines(lines: list[str]) -> list[str]:
    """Remove markup and convert traditional text, whose every word would otherwise seem new."""
    lines = [normalise_text(_MARKUP_PATTERN.sub("", line).rstrip()) for line in lines]
    hanzi = filter(is_all_hanzi, chain.from_iterable(lines))
    sample = "".join(islice(hanzi, _SCRIPT_SAMPLE_LENGTH))
    if not sample:
        return []
    return list(map(to_simplified, lines)) if is_traditional_prose(sample) else lines
