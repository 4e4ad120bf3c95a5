"""Draws text on a prompt_toolkit `Screen` as runs: cells that hold a whole fragment.

prompt_toolkit's renderer compares and writes a screen cell by cell, in Python. It advances by the
`width` of each cell, so a row of a few runs costs a few steps instead of one per column.
"""

from collections.abc import Iterable

from prompt_toolkit.layout.screen import Char

from ime.frontends.display_text import (
    count_fitting_characters,
    get_character_width,
    get_display_width,
)

type RowCells = dict[int, Char]  # by column

_CONTINUATION_CELL = Char("")  # a column that the cell to its left covers
_NO_BREAK_SPACE = "\xa0"


def build_row(fragments: Iterable[tuple[str, str]], start_column: int = 0) -> RowCells:
    """Return adjacent runs for the (style, text) `fragments`, which have no control characters.

    The result also has a cell in its last column, where the renderer looks for the end of a row.
    """
    cells: RowCells = {}
    column, last_run = start_column, None
    for style, text in fragments:
        while text and not get_character_width(text[0]):  # such as an accent
            if last_run:
                last_run.char += text[0]
            text = text[1:]
        for index, piece in enumerate(text.split(_NO_BREAK_SPACE)):
            if index:
                cells[column] = last_run = Char(_NO_BREAK_SPACE, style)  # displayed highlighted
                column += 1
            if width := get_display_width(piece):
                cells[column] = last_run = _make_run(style, piece, width)
                column += width
    if cells:
        cells.setdefault(column - 1, _CONTINUATION_CELL)
    return cells


def overlay_row(row: RowCells, fragments: Iterable[tuple[str, str]], start_column: int) -> None:
    """Draw `fragments` over `row`, which may have runs or ordinary cells.

    A double-width character that is half covered becomes a space. Otherwise the rest of the row
    would shift by one column.
    """
    if not (cells := build_row(fragments, start_column)):
        return
    end_column, row_width = max(cells) + 1, max(row, default=-1) + 1
    if row_width < start_column:
        row[row_width] = _make_run("", " " * (start_column - row_width), start_column - row_width)
    for column in (start_column, end_column):
        if column < row_width:
            _split_cell(row, column)
    # Every covered column gets a cell, so that ordinary cells of the next frame differ from it.
    row.update(dict.fromkeys(range(start_column, end_column), _CONTINUATION_CELL))
    row.update(cells)


def _split_cell(row: RowCells, column: int) -> None:
    """Replace any cell that covers both `column - 1` and `column` by one on each side."""
    start = max((x for x, cell in row.items() if x < column and cell.char), default=None)
    if start is None or start + (cell := row[start]).width <= column:
        return
    left_width = column - start
    length = count_fitting_characters(cell.char, left_width)
    left_text, right_text = cell.char[:length], cell.char[length:]
    if gap := left_width - get_display_width(left_text):  # `column` is inside a character
        right_text = right_text[count_fitting_characters(right_text, gap + 1) :]
        left_text, right_text = left_text + " " * gap, " " + right_text
    row[start] = _make_run(cell.style, left_text, left_width)
    row[column] = _make_run(cell.style, right_text, cell.width - left_width)


def _make_run(style: str, text: str, width: int) -> Char:
    run = Char("", style)  # the constructor would keep `text` in an unbounded cache of widths
    run.char, run.width = text, width
    return run
