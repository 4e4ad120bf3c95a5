"""Reads a text file as lines, within limits on size, line length and line count."""

from collections.abc import Iterator
from pathlib import Path

from ime.errors import ImeError
from ime.files.text import is_compressed, open_bytes, open_text

MAX_FILE_BYTES = 300_000_000  # after decompression
MAX_DICTIONARY_LINES = 10_000_000  # including comments and blank lines
MAX_DICTIONARY_LINE_LENGTH = 100_000  # characters
SAMPLE_LINE_COUNT = 200  # lines at the start of a file from which its format is detected
_BLOCK_SIZE = 1 << 20  # bytes or characters


def check_file_size(path: Path) -> None:
    """Raise `ImeError` if a regular file exceeds `MAX_FILE_BYTES`, using constant memory."""
    with open_bytes(path) as stream:
        _check_size(path, path.stat().st_size)
        decompressed_size = 0
        while is_compressed(path) and (block := stream.read(_BLOCK_SIZE)):
            decompressed_size += len(block)
            _check_size(path, decompressed_size)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ImeError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")


def read_line_blocks(path: Path, encoding: str, max_line_length: int) -> Iterator[list[str]]:
    """Yield a file's lines, without their endings, in lists of about a million characters."""
    if path.is_file():  # a pipe can be read only once, so it is measured below
        check_file_size(path)
    character_count = line_count = 0
    with open_text(path, encoding) as stream:
        while block := stream.read(_BLOCK_SIZE):
            block += stream.readline(max_line_length + 1)
            character_count += len(block)
            _check_size(path, character_count)
            if "\0" in block:
                raise ImeError(
                    f"{path} is not {encoding} text: it may be binary, or need --encoding utf-16"
                )
            lines = block.removesuffix("\n").split("\n")
            if len(longest_line := max(lines, key=len)) > max_line_length:
                line_number = line_count + lines.index(longest_line) + 1
                raise ImeError(
                    f"{path}: line {line_number:,} is over the limit of {max_line_length:,}"
                    " characters"
                )
            line_count += len(lines)
            yield lines


def read_dictionary_lines(path: Path, encoding: str) -> list[str]:
    """Return all lines of a text dictionary, without their endings."""
    lines: list[str] = []
    for block in read_line_blocks(path, encoding, MAX_DICTIONARY_LINE_LENGTH):
        lines += block
        if len(lines) > MAX_DICTIONARY_LINES:
            raise ImeError(f"{path} is over the limit of {MAX_DICTIONARY_LINES:,} lines")
    return lines


def enumerate_data_lines(lines: list[str], start_index: int = 0) -> Iterator[tuple[int, str]]:
    """Yield (line number, line) from `start_index` on, omitting comments and empty rows.

    After the line `# no comment`, as in Rime, a line that starts with `#` is data.
    """
    has_comments = True
    for line_number, line in enumerate(lines[start_index:], start_index + 1):
        if has_comments and line.lstrip().startswith("#"):
            has_comments = line.strip() != "# no comment"
        elif line.strip(' \t,;"\u3000\u00a0'):
            yield line_number, line
