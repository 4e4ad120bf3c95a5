"""The bundled tables of symbols, readings, strokes, components and traditional forms.

`lexicon/build_tables.py` writes them. Each line is a key, a tab and space-separated values, and
the lines are sorted by code point.
"""

import mmap
from functools import cache

from ime.errors import ImeError
from ime.files.bundled import get_bundled_path

# The key for each of the five stroke types: héng, shù, piě, nà and zhé.
STROKES_BY_KEY = dict(zip("hspnz", "一丨丿丶乛", strict=True))
MAX_STROKES = 6  # the table stores only this many leading strokes of a character
_MAX_SHOWN_READINGS = 3


class SortedTable:
    """A memory-mapped table with look-up by binary search, so opening it reads nothing."""

    def __init__(self, file_name: str) -> None:
        path = get_bundled_path(file_name)
        try:
            with path.open("rb") as stream:
                self._data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        except (OSError, ValueError) as error:
            raise ImeError(f"cannot read {path}: reinstall the package") from error

    def get_values(self, key: str) -> list[str]:
        """Return the values of `key`, or an empty list if the table does not have it."""
        prefix = key.encode(errors="replace") + b"\t"
        start = self._find_line(prefix)
        line = self._data[start : self._data.find(b"\n", start)]
        return line[len(prefix) :].decode().split() if line.startswith(prefix) else []

    def get_rows(self, key_prefix: str) -> list[list[str]]:
        """Return `[key, *values]` for every key that starts with the ASCII string `key_prefix`."""
        prefix = key_prefix.encode()
        lines = self._data[self._find_line(prefix) : self._find_line(prefix + b"\xff")]
        return [line.split() for line in lines.decode().splitlines()]

    def read_all(self) -> dict[str, str]:
        """Return every key with its values, which are left as one space-separated string."""
        cells = self._data[:].decode().replace("\t", "\n").splitlines()
        return dict(zip(cells[::2], cells[1::2], strict=True))

    def _find_line(self, prefix: bytes) -> int:
        """Return the byte offset of the first line that does not sort before `prefix`."""
        data = self._data
        low, high = 0, len(data)  # byte offsets of line starts
        while low < high:
            line_start = data.rfind(b"\n", 0, (low + high) // 2) + 1
            line_end = data.find(b"\n", line_start) + 1 or len(data)
            if data[line_start:line_end] < prefix:
                low = line_end
            else:
                high = line_start
        return low


open_table = cache(SortedTable)


@cache
def load_symbols() -> dict[str, str]:
    """Return {word: space-separated emoji and symbols}. It is a dict because every key uses it."""
    return open_table("symbols.tsv").read_all()


@cache
def get_rare_readings(character: str) -> str:
    """Return the space-separated readings, with tone marks, or "" for a common character."""
    return "" if is_common_character(character) else get_readings(character)


def get_readings(character: str) -> str:
    """Return the most usual readings, with tone marks and separated by spaces."""
    return " ".join(open_table("readings.tsv").get_values(character)[:_MAX_SHOWN_READINGS])


def is_common_character(character: str) -> bool:
    """Return whether `character` is one of the 3,755 in level 1 of GB 2312."""
    return b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8"


def starts_with_strokes(character: str, stroke_keys: str) -> bool:
    """Return whether any accepted stroke order of `character` starts with `stroke_keys`."""
    orders = open_table("strokes.tsv").get_values(character)
    return any(order.startswith(stroke_keys) for order in orders)
