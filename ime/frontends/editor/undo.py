"""Undo and redo, with memory proportional to the edits and not to the length of the text."""

from collections import deque
from typing import NamedTuple

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document

from ime.frontends.editor.common_affix import get_common_prefix_length, get_common_suffix_length

MAX_UNDO_STEPS = 10_000


class _BufferState(NamedTuple):
    text: str
    cursor_position: int


class _ReverseEdit(NamedTuple):
    """Rebuilds a state from the next newer one, by replacing that one's `text[start:stop]`."""

    start: int
    stop: int
    replacement: str
    cursor_position: int


class _StateStack:
    """A stack of buffer states. Only `top` is stored whole; the others are reverse edits."""

    def __init__(self) -> None:
        self.top: _BufferState | None = None
        self._edits: deque[_ReverseEdit] = deque(maxlen=MAX_UNDO_STEPS)

    def push(self, text: str, cursor_position: int) -> None:
        """Add a state, or replace the top one if it has the same `text`."""
        if self.top and self.top.text != text:
            old_text = self.top.text
            start = get_common_prefix_length(old_text, text)
            suffix_length = min(
                get_common_suffix_length(old_text, text), len(old_text) - start, len(text) - start
            )
            replacement = old_text[start : len(old_text) - suffix_length]
            stop = len(text) - suffix_length
            self._edits.append(_ReverseEdit(start, stop, replacement, self.top.cursor_position))
        self.top = _BufferState(text, cursor_position)

    def pop(self) -> _BufferState:
        assert self.top
        state, self.top = self.top, None
        if self._edits:
            edit = self._edits.pop()
            text = state.text[: edit.start] + edit.replacement + state.text[edit.stop :]
            self.top = _BufferState(text, edit.cursor_position)
        return state


class UndoBuffer(Buffer):
    """A multi-line buffer whose redo steps survive cursor moves, and last until the next edit."""

    def __init__(self, text: str, read_only: bool = False) -> None:
        super().__init__(document=Document(text, 0), multiline=True, read_only=read_only)
        self._undo_states, self._redo_states = _StateStack(), _StateStack()
        self._restored_text: str | None = None  # the result of the latest undo or redo

    def save_to_undo_stack(self, clear_redo_stack: bool = True) -> None:
        self._undo_states.push(self.text, self.cursor_position)

    def undo(self) -> None:
        if self._undo_states.top and self._undo_states.top.text == self.text:
            self._undo_states.pop()
        if self._undo_states.top:
            if self.text != self._restored_text:
                self._redo_states = _StateStack()
            self._redo_states.push(self.text, self.cursor_position)
            self._restore_state(self._undo_states.pop())

    def redo(self) -> None:
        if self._redo_states.top and self.text == self._restored_text:
            self.save_to_undo_stack()
            self._restore_state(self._redo_states.pop())

    def validate_and_handle(self) -> None:
        """Do nothing. Some readline keys call this to accept a prompt, which clears the buffer."""

    def _restore_state(self, state: _BufferState) -> None:
        self.document, self._restored_text = Document(*state), state.text
