"""The editor's windows: the text or the help page, above a status line, question or input line."""

from collections.abc import Callable
from typing import NamedTuple

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.layout import BufferControl, Container, FormattedTextControl, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput

from ime.frontends.display_text import escape_controls
from ime.frontends.editor.panes import EditorPanes
from ime.frontends.editor.text_window import TextWindow
from ime.frontends.screen_runs import RowCells
from ime.translation import translate

type EditorAction = Callable[[], None]


class _EditorQuestion(NamedTuple):
    text: str
    action_by_answer: dict[str, EditorAction]  # keyed by `y`, `n` or `delete`


class EditorLayout(Layout):
    """Shows the windows and moves the focus. `render_status_line` supplies the bottom row."""

    def __init__(
        self,
        text_window: TextWindow,
        help_window: TextWindow,
        render_status_line: Callable[[], RowCells],
    ) -> None:
        self.text_window, self.help_window = text_window, help_window

        self._question = _EditorQuestion("", {})
        self.question_window = Window(
            FormattedTextControl(
                lambda: f" {escape_controls(self._question.text)} ", focusable=True
            ),
            style="reverse bold",
            wrap_lines=True,
            dont_extend_height=True,
            always_hide_cursor=True,
        )

        self.input_buffer = Buffer(multiline=False)  # a file name, or the text to find
        self._input_label = ""
        self._on_input: Callable[[str], None] = lambda _: None
        label_processor = BeforeInput(lambda: escape_controls(self._input_label), "bold")
        self._input_window = Window(
            BufferControl(self.input_buffer, [label_processor]),
            wrap_lines=True,
            dont_extend_height=True,
        )

        self._active_window: Window = text_window
        super().__init__(EditorPanes(self._get_panes, render_status_line))

    @property
    def is_help_visible(self) -> bool:
        return self._active_window is self.help_window

    def show_text(self) -> None:
        """Close the help page, question or input line."""
        self._activate_window(self.text_window)

    def show_help(self) -> None:
        self._activate_window(self.help_window)

    def ask_question(self, text: str, action_by_answer: dict[str, EditorAction]) -> None:
        """Show `text` until Escape or an answer key, `y`, `n` or `delete`, is pressed."""
        self._question = _EditorQuestion(text, action_by_answer)
        self._activate_window(self.question_window)

    def confirm_action(self, question: str, on_yes: EditorAction, on_no: EditorAction) -> None:
        text = translate(question) + translate(" (y)es, (n)o, Esc to go back")
        self.ask_question(text, {"y": on_yes, "n": on_no})

    def answer_question(self, answer: str) -> None:
        if action := self._question.action_by_answer.get(answer):
            self.show_text()
            action()

    def request_input(self, label: str, on_input: Callable[[str], None]) -> None:
        """Show an input line after `label`. Enter passes any non-empty input to `on_input`."""
        self._input_label, self._on_input = label, on_input
        self.input_buffer.reset()
        self._activate_window(self._input_window)

    def accept_input(self) -> None:
        self.show_text()
        if self.input_buffer.text:
            self._on_input(self.input_buffer.text)

    def _activate_window(self, window: Window) -> None:
        self._active_window = self.current_window = window

    def _get_panes(self) -> list[Container]:
        if self._active_window in (self.question_window, self._input_window):
            return [self.text_window, self._active_window]
        return [self._active_window]
