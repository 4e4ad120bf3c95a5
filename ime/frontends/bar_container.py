"""The prompt_toolkit container that draws the candidate bar over an application's layout."""

from collections.abc import Callable

from prompt_toolkit.application import get_app
from prompt_toolkit.layout import Container, Dimension
from prompt_toolkit.layout.dimension import sum_layout_dimensions
from prompt_toolkit.layout.mouse_handlers import MouseHandlers
from prompt_toolkit.layout.screen import Screen, WritePosition

from ime.frontends.display_text import get_display_width
from ime.frontends.screen_runs import overlay_row

type BarRows = list[list[tuple[str, str]]]  # (style, text) fragments; all rows have one width

_BAR_Z_INDEX = 10**9  # above prompt_toolkit's completion menus


class BarContainer(Container):
    """Draws `body`, and the rows of `render_bar` at the cursor of the focused window.

    `get_reserved_height` returns the rows to keep free below `body`.

    A `Float` would need an `HSplit` for those rows, which measures `body` a second time, and a
    `Window`, which lays out and styles the bar character by character.
    """

    def __init__(
        self,
        body: Container,
        render_bar: Callable[[], BarRows],
        get_reserved_height: Callable[[], int],
    ) -> None:
        self._body = body
        self._render_bar = render_bar
        self._get_reserved_height = get_reserved_height

    def reset(self) -> None:
        self._body.reset()

    def get_children(self) -> list[Container]:
        return [self._body]

    def preferred_width(self, max_available_width: int) -> Dimension:
        return self._body.preferred_width(max_available_width)

    def preferred_height(self, width: int, max_available_height: int) -> Dimension:
        body_height = self._body.preferred_height(width, max_available_height)
        return sum_layout_dimensions([body_height, Dimension.exact(self._get_reserved_height())])

    def write_to_screen(
        self,
        screen: Screen,
        mouse_handlers: MouseHandlers,
        write_position: WritePosition,
        parent_style: str,
        erase_bg: bool,
        z_index: int | None,
    ) -> None:
        area = write_position
        body_height = max(area.height - self._get_reserved_height(), min(area.height, 1))
        body_area = WritePosition(area.xpos, area.ypos, area.width, body_height)
        self._body.write_to_screen(
            screen, mouse_handlers, body_area, parent_style, erase_bg, z_index
        )
        if rows := self._render_bar():
            screen.height = max(screen.height, area.ypos + area.height)
            # Postponed, because the focused window may be a float whose cursor is not yet known.
            screen.draw_with_z_index(
                _BAR_Z_INDEX, lambda: _draw_bar(screen, mouse_handlers, area, rows)
            )


def _draw_bar(
    screen: Screen, mouse_handlers: MouseHandlers, area: WritePosition, rows: BarRows
) -> None:
    """Draw `rows` below the cursor, or above it if they do not fit and that side is larger."""
    application = get_app()
    cursor = screen.get_menu_position(application.layout.current_window)
    width = get_display_width("".join([text for _, text in rows[0]]))
    left = max(min(cursor.x, area.xpos + area.width - width), area.xpos)
    rows_above, rows_below = cursor.y - area.ypos, area.ypos + area.height - cursor.y - 1
    if rows_below >= min(len(rows), rows_above):
        rows, top = rows[:rows_below], cursor.y + 1
    else:
        rows, top = rows[:rows_above], max(cursor.y - len(rows), area.ypos)
    for y, fragments in enumerate(rows, top):
        overlay_row(screen.data_buffer[y], fragments, left)
    if application.mouse_support():  # a click on the bar must not reach the text under it
        mouse_handlers.set_mouse_handler_for_range(
            left, left + width, top, top + len(rows), lambda _: NotImplemented
        )
