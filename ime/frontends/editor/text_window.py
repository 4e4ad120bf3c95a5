"""The window that displays a buffer as wrapped rows."""

from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Any

from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.data_structures import Point
from prompt_toolkit.layout import BufferControl, Dimension, Window
from prompt_toolkit.layout.mouse_handlers import MouseHandlers
from prompt_toolkit.layout.screen import Screen, WritePosition

from ime.composition.view import View
from ime.frontends.display_text import get_display_width
from ime.frontends.editor.wrapping import LineWrapper, count_characters_in_width, format_for_display
from ime.frontends.screen_runs import RowCells, build_row


class TextWindow(Window):
    """Scrolls and moves by screen rows, because a paragraph of Chinese is one long line.

    Rows are drawn from a cache; the base class would lay out every character on every key.
    `get_view` returns the input method's view of a buffer, whose preedit is drawn at the cursor.
    """

    def __init__(self, buffer: Buffer, get_view: Callable[[Buffer], View]) -> None:
        super().__init__(BufferControl(buffer))
        self.buffer = buffer
        self.row_count = 1  # the height at the latest draw
        self._wrapper = LineWrapper(1)
        self._get_view = get_view
        self._top_index = 0  # of the first visible character
        # Consecutive vertical moves aim for the same column, even across shorter rows.
        self._goal_column, self._cursor_after_vertical_move = 0, -1

    def move_by_rows(self, count: int) -> None:
        """Move the cursor down `count` screen rows, or up if `count` is negative."""
        text, cursor, wrapper = self.buffer.text, self.buffer.cursor_position, self._wrapper
        row = next(wrapper.iter_rows_backward(text, cursor))
        if cursor != self._cursor_after_vertical_move:
            self._goal_column = _get_text_width(text[row.start : cursor])
        iter_rows = wrapper.iter_rows_forward if count > 0 else wrapper.iter_rows_backward
        *_, row = islice(iter_rows(text, row.start), abs(count) + 1)
        offset = count_characters_in_width(text[row.start : row.stop - 1], self._goal_column)
        self.buffer.cursor_position = self._cursor_after_vertical_move = row.start + offset

    def preferred_width(self, max_available_width: int) -> Dimension:
        return Dimension()

    def preferred_height(self, width: int, max_available_height: int) -> Dimension:
        return Dimension()

    def write_to_screen(
        self,
        screen: Screen,
        mouse_handlers: MouseHandlers,
        write_position: WritePosition,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        width = max(write_position.width - 1, 1)  # the last column is reserved for the cursor
        self.row_count = write_position.height
        if width != self._wrapper.width:
            self._wrapper = LineWrapper(width)
        if not self.row_count:
            return
        view = self._get_view(self.buffer)
        offset, text = self._get_excerpt(view.preedit)  # the indices below are in this excerpt
        preedit_start = self.buffer.cursor_position - offset
        highlight_start = highlight_stop = 0
        style = "class:ime.preedit" if view.preedit else "class:selected"
        if view.preedit:
            highlight_start, highlight_stop = preedit_start, preedit_start + len(view.preedit)
        elif self.buffer.selection_state:
            start, stop = self.buffer.document.selection_range()
            highlight_start, highlight_stop = start - offset, stop - offset
        cursor = preedit_start + view.cursor
        rows = self._scroll_to_cursor(text, self._top_index - offset, cursor)
        self._top_index = offset + rows[0].start
        for y, row in enumerate(rows, write_position.ypos):
            start, stop = row.start, row.stop
            if highlight_start < stop and start < highlight_stop:
                span = max(highlight_start - start, 0), min(highlight_stop, stop) - start
                screen.data_buffer[y].update(_build_row_cells(text[start:stop], *span, style))
            else:
                screen.data_buffer[y].update(_build_row_cells(text[start:stop]))
            if start <= cursor < stop:
                screen.set_cursor_position(self, Point(_get_text_width(text[start:cursor]), y))
                screen.set_menu_position(self, Point(_get_text_width(text[start:preedit_start]), y))
        screen.show_cursor |= get_app().layout.current_window is self
        screen.height = max(screen.height, write_position.ypos + write_position.height)
        screen.visible_windows_to_write_positions[self] = write_position

    def _get_excerpt(self, preedit: str) -> tuple[int, str]:
        """Return the part of the text that may be visible, with `preedit`, after its start index.

        It starts at a row that `preedit` cannot move, so it wraps as the whole text would.
        """
        text, cursor, wrapper = self.buffer.text, self.buffer.cursor_position, self._wrapper
        max_visible_length = (self.row_count + 1) * wrapper.lookahead_length
        first_index = max(min(self._top_index, cursor), cursor - max_visible_length)
        stable_index = max(min(first_index, cursor - wrapper.lookahead_length), 0)
        start = next(wrapper.iter_rows_backward(text, stable_index)).start
        return start, text[start:cursor] + preedit + text[cursor : cursor + max_visible_length]

    def _scroll_to_cursor(self, text: str, top_index: int, cursor: int) -> list[range]:
        """Return the visible rows of `text`, scrolled from `top_index` just enough for `cursor`."""
        wrapper = LineWrapper(self._wrapper.width)  # leaves the cache of the whole text intact
        top_row = next(wrapper.iter_rows_backward(text, max(min(top_index, cursor), 0)))
        rows = list(islice(wrapper.iter_rows_forward(text, top_row.start), self.row_count))
        if cursor >= rows[-1].stop:
            rows = list(islice(wrapper.iter_rows_backward(text, cursor), self.row_count))[::-1]
        return rows


def _get_text_width(text: str) -> int:
    return get_display_width(format_for_display(text))


@lru_cache(maxsize=128)
def _build_row_cells(line: str, start: int = 0, stop: int = 0, style: str = "") -> RowCells:
    """Return the cells of `line`. The characters from `start` to `stop` get `style`."""
    line = line.replace("\n", " ")
    fragments = (("", line[:start]), (style, line[start:stop]), ("", line[stop:].rstrip(" ")))
    return build_row([(style, format_for_display(text)) for style, text in fragments if text])
