"""Wraps text into screen rows. A row is the range of the text indices that it displays."""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import lru_cache

from ime.frontends.display_text import escape_controls, get_character_width
from ime.frontends.editor.common_affix import get_common_prefix_length

_MIN_CACHED_PARAGRAPH_LENGTH = 2000  # characters
_TAB_EXPANSION = "    "
_CLOSING_PUNCTUATION = "，。、；：？！）》】」』”’…"  # never starts a row
_OPENING_PUNCTUATION = "（《【「『“‘"  # never ends a row
_TRAILING_ASCII_WORD = re.compile(r"[!-~]+\Z")


def format_for_display(text: str) -> str:
    """Expand tabs and escape other control characters."""
    return escape_controls(text.replace("\t", _TAB_EXPANSION))


def count_characters_in_width(text: str, width: int) -> int:
    """Return how many leading characters of `text` fit in `width` cells when displayed."""
    for count, character in enumerate(text):
        width -= len(_TAB_EXPANSION) if character == "\t" else get_character_width(character)
        if width < 0:
            return count
    return len(text)


class LineWrapper:
    """Wraps at `width` cells.

    The last row of a paragraph includes the index of its newline, or of the end of the text, so
    each cursor position is in exactly one row.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        self.lookahead_length = _get_lookahead_length(width)  # no row is longer
        # Row starts of the latest long paragraph, so that an edit does not rewrap all of it.
        self._cached_text, self._cached_starts = "", [0]

    def iter_rows_forward(self, text: str, start: int) -> Iterator[range]:
        """Yield the rows from `start`, which must be the first index of a row."""
        while start <= len(text):
            line = text[start : start + self.lookahead_length].partition("\n")[0]
            stop = start + _get_row_length(line, self.width)
            yield range(start, stop)
            start = stop

    def iter_rows_backward(self, text: str, index: int) -> Iterator[range]:
        """Yield the row that contains `index`, and then the rows above it."""
        index = min(index, len(text))
        while index >= 0:
            starts = self._find_row_starts(text, index)
            for row_number in range(bisect(starts, index), 0, -1):
                yield range(starts[row_number - 1], starts[row_number])
            index = starts[0] - 1

    def _find_row_starts(self, text: str, index: int) -> list[int]:
        """Return the row starts of the paragraph at `index`, up to at least one after `index`."""
        starts = [text.rfind("\n", 0, index) + 1]
        if index - starts[0] > _MIN_CACHED_PARAGRAPH_LENGTH:
            is_cached_paragraph = starts[0] == self._cached_starts[0]
            if is_cached_paragraph and text is self._cached_text:
                starts = self._cached_starts
            elif is_cached_paragraph:
                unchanged_length = get_common_prefix_length(text, self._cached_text)
                last_valid_start = unchanged_length - self.lookahead_length
                valid_count = max(bisect(self._cached_starts, last_valid_start), 1)
                starts = self._cached_starts[:valid_count]
            self._cached_text, self._cached_starts = text, starts
        rows = self.iter_rows_forward(text, starts[-1])
        while starts[-1] <= index:
            starts.append(next(rows).stop)
        return starts


def _get_lookahead_length(width: int) -> int:
    """Return how many characters from the start of a row determine where it ends."""
    return 2 * width + 2


@lru_cache(maxsize=512)
def _get_row_length(line: str, width: int) -> int:
    """Return the length of the first row of `line`, which has no newline.

    A break neither splits an ASCII word nor separates Chinese punctuation from its text.
    """
    max_length = length = count_characters_in_width(line, width)
    if length == len(line):
        is_paragraph_end = length < _get_lookahead_length(width)
        return length + 1 if is_paragraph_end else length
    if line[length] == " ":  # the space is drawn in the column reserved for the cursor
        return length + 1
    while length and (
        line[length] in _CLOSING_PUNCTUATION or line[length - 1] in _OPENING_PUNCTUATION
    ):
        length -= 1
    if "!" <= line[length] <= "~" and (word := _TRAILING_ASCII_WORD.search(line, 0, length)):
        length = word.start()
    return length or max_length or 1
