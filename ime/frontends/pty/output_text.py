"""Recovers the text around the cursor from a short piece of terminal output.

This is not a terminal emulator: it has no screen size, scrolling or line wrapping, and the output
starts at an unknown row.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from ime.frontends.display_text import get_character_width

_ESCAPE_SEQUENCE = (
    r"\x1b(?:\[(?P<parameters>[0-?]*)[ -/]*(?P<final>[@-~])|[\]P_][^\a\x1b]*\a?|[ -/]*[0-~])"
)
_NON_TEXT = re.compile(rf"{_ESCAPE_SEQUENCE}|[\0-\t\v-\x1f]")
_TOKEN = re.compile(rf"{_ESCAPE_SEQUENCE}|(?P<text>[^\0-\x1f]+)|[\r\n\b]")
_START_ROW = -1_000_000  # distinct from every row that an absolute move can name
_MAX_COLUMN = 1000  # bounds the memory that a cursor move can allocate
_PRECEDING_LINE_COUNT = 3


class CursorText(NamedTuple):
    """The lines that the output leaves around the cursor."""

    before_cursor: str  # the cursor's line, up to the cursor
    line: str  # the cursor's whole line
    preceding_lines: list[str]  # the lines above the cursor, nearest first
    departed_lines: list[str]  # for each absolute move, the text that was before the cursor


def strip_escapes(output: bytes) -> str:
    """Decode `output` and remove escape sequences and all control characters but newlines."""
    return _NON_TEXT.sub("", output.decode(errors="ignore"))


def extract_cursor_text(output: bytes) -> CursorText:
    """Replay the text, cursor moves and line erasures of `output`."""
    grid = _CellGrid()
    departed_lines: list[str] = []
    departed_line_by_column: dict[int, str] = {}
    for token in _TOKEN.finditer(output.decode(errors="ignore")):
        if token["text"]:
            grid.write_text(token["text"])
        elif token["final"]:
            if token["final"] in "Hfd" and (line := grid.get_text_before_cursor()).strip():
                departed_lines.append(line)
                departed_line_by_column[grid.column] = line
            grid.apply_csi(token["parameters"], token["final"])
        elif token[0] == "\n":
            grid.row += 1
        elif token[0] in ("\r", "\b"):
            grid.column = 0 if token[0] == "\r" else max(grid.column - 1, 0)
    before_cursor = grid.get_text_before_cursor()
    if not before_cursor.strip():
        # tmux writes a prompt, draws its status line, and then returns with an absolute move. The
        # prompt's row number is unknown, so it is identified by its column.
        before_cursor = departed_line_by_column.get(grid.column, before_cursor)
    preceding_lines = [
        grid.get_line(grid.row - distance) for distance in range(1, _PRECEDING_LINE_COUNT + 1)
    ]
    return CursorText(before_cursor, grid.get_line(grid.row), preceding_lines, departed_lines)


class _CellGrid:
    """Rows of cells and a cursor. The second cell of a double-width character is empty."""

    def __init__(self) -> None:
        self.row, self.column = _START_ROW, 0
        self._cells_by_row: defaultdict[int, list[str]] = defaultdict(list)

    def get_line(self, row: int) -> str:
        return "".join(self._cells_by_row[row])

    def get_text_before_cursor(self) -> str:
        return "".join(self._cells_by_row[self.row][: self.column])

    def write_text(self, text: str) -> None:
        new_cells = [
            cell for character in text for cell in (character, "")[: get_character_width(character)]
        ]
        cells = self._cells_by_row[self.row]
        cells += " " * (self.column - len(cells))
        cells[self.column : self.column + len(new_cells)] = new_cells
        self.column += len(new_cells)

    def apply_csi(self, parameters: str, final_byte: str) -> None:
        """Apply a cursor move or an erasure, and ignore any other sequence."""
        values = re.fullmatch(r"(\d{0,5})(?:;(\d{0,5}))?", parameters)
        if not values:
            return
        first, second = (max(int(value or 0), 1) for value in values.groups())
        match final_byte:
            case "A" | "B":  # up, down
                self.row += first if final_byte == "B" else -first
            case "C" | "D":  # right, left
                self.column += first if final_byte == "C" else -first
            case "G":
                self.column = first - 1
            case "H" | "f":
                self.row, self.column = first, second - 1
            case "d":
                self.row = first
            case "K" | "J":  # erase from the cursor by default, and otherwise the whole line
                del self._cells_by_row[self.row][0 if int(values[1] or 0) else self.column :]
        self.column = min(max(self.column, 0), _MAX_COLUMN)
