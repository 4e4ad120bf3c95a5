"""The server's copy of an open document. The cost of an edit does not depend on its size.

Lines are stored in the negotiated position encoding. A column is then a multiple of a byte offset,
so no line is scanned to resolve a position.
"""

import io
from typing import NamedTuple

from ime.composition.surrounding_text import SurroundingText


class _PositionEncoding(NamedTuple):
    codec: str
    code_unit_bytes: int


POSITION_ENCODINGS = {
    "utf-8": _PositionEncoding("utf-8", 1),
    "utf-16": _PositionEncoding("utf-16-le", 2),
    "utf-32": _PositionEncoding("utf-32-le", 4),
}
_MAX_CHARACTER_BYTES = 4  # in each of these encodings


class Position(NamedTuple):
    line: int  # counted from 0
    column: int  # in code units of the position encoding


class TextDocument:
    def __init__(
        self, text: str, encoding: str, is_sensitive: bool = False, syntax: str = ""
    ) -> None:
        """`encoding` is a key of `POSITION_ENCODINGS`. Nothing is learned if `is_sensitive`.

        `syntax` is the document's language identifier or path.
        """
        self.is_sensitive, self.syntax = is_sensitive, syntax
        self._surrounding_text = SurroundingText("", syntax)
        self._codec, self._code_unit_bytes = POSITION_ENCODINGS[encoding]
        self._carriage_return, self._line_feed = self._encode("\r"), self._encode("\n")
        self.replace_all(text)

    def replace_all(self, text: str) -> None:
        self._lines = self._split_lines(text)
        self._scanned_line = -1  # the line that `_surrounding_text` is valid for

    def replace_range(self, start: Position, end: Position, text: str) -> None:
        """Replace the text between two positions, which may be in either order."""
        lines = self._lines
        (first_line, start_offset), (last_line, end_offset) = sorted(
            map(self._locate, (start, end))
        )
        if first_line < self._scanned_line:
            self._scanned_line = -1
        has_line_break = "\n" in text or "\r" in text
        # A deletion at the start of a line may join "\r" and "\n", which needs the general case.
        if first_line == last_line and (start_offset or text) and not has_line_break:
            lines[first_line][start_offset:end_offset] = self._encode(text)
            return
        data = lines[first_line][:start_offset] + self._encode(text) + lines[last_line][end_offset:]
        if (
            first_line
            and data.startswith(self._line_feed)
            and lines[first_line - 1].endswith(self._carriage_return)
        ):
            first_line -= 1  # "\r" and "\n" become one line break
            data = lines[first_line] + data
        new_lines = self._split_lines(data.decode(self._codec, "replace"))
        is_at_end = last_line == len(lines) - 1
        lines[first_line : last_line + 1] = new_lines if is_at_end else new_lines[:-1]

    def get_text_before(self, position: Position, max_length: int) -> str:
        """Return up to `max_length` characters before `position`, across line breaks."""
        line, offset = self._locate(position)
        byte_count = (max_length + 1) * _MAX_CHARACTER_BYTES  # the first may be cut in two
        data = self._lines[line][max(0, offset - byte_count) : offset]
        while len(data) < byte_count and line:
            line -= 1
            data = self._lines[line][len(data) - byte_count :] + data
        return data.decode(self._codec, "replace")[-max_length:]

    def get_surrounding_text(self, position: Position) -> SurroundingText:
        """Return an object that knows the block that is open at `position`.

        The text before it is read again only after a move to another line or an edit above it.
        """
        line, offset = self._locate(position)
        if line != self._scanned_line:
            data = b"".join([*self._lines[:line], self._lines[line][:offset]])
            self._surrounding_text = SurroundingText(
                data.decode(self._codec, "replace"), self.syntax
            )
            self._scanned_line = line
        return self._surrounding_text

    def get_text_after(self, position: Position, code_unit_count: int) -> str:
        """Return up to `code_unit_count` code units after `position`, within its line."""
        line, offset = self._locate(position)
        data = self._lines[line][offset : offset + max(code_unit_count, 0) * self._code_unit_bytes]
        return data.decode(self._codec, "replace")

    def count_code_units(self, text: str) -> int:
        return len(self._encode(text)) // self._code_unit_bytes

    def get_line_length(self, line: int) -> int:
        """Return the length in code units, without the line break."""
        data = self._lines[min(line, len(self._lines) - 1)]
        end = len(data) - self._code_unit_bytes * data.endswith(self._line_feed)
        return end // self._code_unit_bytes - data.endswith(self._carriage_return, 0, end)

    def clamp_position(self, position: Position) -> Position:
        """Move a position beyond its line or the document to the end of it, as LSP specifies."""
        line, offset = self._locate(position)
        return Position(line, offset // self._code_unit_bytes)

    def _locate(self, position: Position) -> tuple[int, int]:
        """Return the line index and the byte offset in that line, as in `clamp_position`."""
        line = min(position.line, len(self._lines) - 1)
        length = self.get_line_length(line)
        column = min(position.column, length) if line == position.line else length
        return line, column * self._code_unit_bytes

    def _encode(self, text: str) -> bytes:
        return text.encode(self._codec, "replace")

    def _split_lines(self, text: str) -> list[bytearray]:
        """Return the encoded lines. Each ends with its line break, except the last, which has none.

        LSP breaks lines at LF, CR and CRLF only, so `str.splitlines` would split too often.
        """
        codec = self._codec
        lines = [bytearray(line, codec, "replace") for line in io.StringIO(text, newline="")]
        return lines if text and text[-1] not in "\r\n" else [*lines, bytearray()]
