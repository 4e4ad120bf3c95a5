"""Types into the editor and renders its screen as docs/editor.svg.

It needs the `test` extra: python docs/render_editor_svg.py
"""

import sys
import tempfile
from html import escape
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pyte.screens import Char
from wcwidth import wcswidth

DOCS_DIRECTORY = Path(__file__).parent
sys.path.insert(0, str(DOCS_DIRECTORY.parent / "tests"))

from support.cli import IME_COMMAND  # noqa: E402
from support.terminal import Terminal, XtermScreen  # noqa: E402

COMMITTED_KEYS = "jiqifanyijiqiyingyongjiqilerenmenjiqinonghoudexuexixingqu.\rwomaileiPadhexigua.\r"
PREEDIT_KEYS = "zaizhongduanlixiezhongwen"
ROWS, COLUMNS = 7, 80
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 24, 14  # pixels
BACKGROUND, FOREGROUND, HIGHLIGHT, CURSOR = "#1f2430", "#d9dee8", "#2f62c9", "#ffcc66"
FONTS = "Menlo,Consolas,'DejaVu Sans Mono','PingFang SC','Microsoft YaHei',monospace"


class CellDecoration(NamedTuple):
    """A background or an underline. `top` and `height` are fractions of a row."""

    top: float
    height: float
    colour: str


def render_rectangle(column: float, row: float, width: float, height: float, colour: str) -> str:
    """Return a `<rect>`. The position and the size are in cells."""
    return (
        f'<rect x="{column * CELL_WIDTH:g}" y="{row * CELL_HEIGHT:g}" fill="{colour}"'
        f' width="{width * CELL_WIDTH:g}" height="{height * CELL_HEIGHT:g}"/>'
    )


def get_decoration(cell: Char) -> CellDecoration | None:
    if cell.reverse or cell.bg == "blue":
        return CellDecoration(0, 1, FOREGROUND if cell.reverse else HIGHLIGHT)
    return CellDecoration(0.86, 0.05, FOREGROUND) if cell.underscore else None


def render_character(column: int, row: int, cell: Char) -> str:
    """Return a `<text>` centred in the character's cells, so that columns align in any font."""
    width = wcswidth(cell.data)
    x, y = (column + width / 2) * CELL_WIDTH, (row + 0.73) * CELL_HEIGHT
    attributes = f' fill="{BACKGROUND}"' * cell.reverse + ' font-weight="bold"' * cell.bold
    attributes += ' font-size="17"' * (width == 2)
    return f'<text x="{x:g}" y="{y:g}"{attributes}>{escape(cell.data)}</text>'


def render_screen(screen: XtermScreen) -> str:
    shapes = []
    for row in range(ROWS):
        cells = [(column, screen.buffer[row][column]) for column in range(COLUMNS)]
        for decoration, run in groupby(cells, lambda pair: get_decoration(pair[1])):
            columns = [column for column, _ in run]
            if decoration:
                top, height, colour = decoration
                shapes.append(render_rectangle(columns[0], row + top, len(columns), height, colour))
        shapes += [
            render_character(column, row, cell) for column, cell in cells if cell.data.strip()
        ]
    shapes.append(render_rectangle(screen.cursor.x + 0.1, screen.cursor.y + 0.1, 0.25, 0.8, CURSOR))
    size = f'width="{COLUMNS * CELL_WIDTH + 2 * MARGIN}" height="{ROWS * CELL_HEIGHT + 2 * MARGIN}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size}>',
            f'<rect {size} rx="8" fill="{BACKGROUND}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})" fill="{FOREGROUND}" text-anchor="middle"'
            f' font-size="15" font-family="{FONTS}">',
            *shapes,
            "</g></svg>\n",
        ]
    )


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        Terminal([*IME_COMMAND, "notes.txt"], home, ROWS, COLUMNS) as terminal,
    ):
        terminal.wait_for("notes.txt")
        terminal.type_keys(
            COMMITTED_KEYS + PREEDIT_KEYS,
            until=lambda: PREEDIT_KEYS in terminal.text.replace(" ", ""),
        )
        while terminal.read(0.5):
            pass
        (DOCS_DIRECTORY / "editor.svg").write_text(render_screen(terminal.screen), encoding="utf-8")
        print(terminal.text)


if __name__ == "__main__":
    main()
