"""The editor's root container."""

from collections.abc import Callable
from typing import Any

from prompt_toolkit.layout import Container, Dimension
from prompt_toolkit.layout.mouse_handlers import MouseHandlers
from prompt_toolkit.layout.screen import Screen, WritePosition

from ime.frontends.screen_runs import RowCells


class EditorPanes(Container):
    """Fills the screen with a main pane, above a dialog or else the cells of `render_status_line`.

    `get_panes` returns the main pane, followed by the dialog if there is one. An `HSplit` would
    distribute the rows one at a time, at every key.
    """

    def __init__(
        self, get_panes: Callable[[], list[Container]], render_status_line: Callable[[], RowCells]
    ) -> None:
        self._get_panes = get_panes
        self._render_status_line = render_status_line

    def reset(self) -> None:
        for pane in self._get_panes():
            pane.reset()

    def get_children(self) -> list[Container]:
        return self._get_panes()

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
        width, height = write_position.width, write_position.height
        main_pane, *dialogs = self._get_panes()
        bottom_height = dialogs[0].preferred_height(width, height).preferred if dialogs else 1
        main_height = max(height - bottom_height, 0)
        main_area = WritePosition(0, 0, width, main_height)
        main_pane.write_to_screen(screen, mouse_handlers, main_area, *args, **kwargs)
        if dialogs:
            dialog_area = WritePosition(0, main_height, width, height - main_height)
            dialogs[0].write_to_screen(screen, mouse_handlers, dialog_area, *args, **kwargs)
        else:
            screen.data_buffer[main_height].update(self._render_status_line())
        screen.height = height
