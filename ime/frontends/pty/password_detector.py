"""Decides from the child's output and terminal flags whether it is reading a secret."""

import re
from collections.abc import Callable

from ime.frontends.pty.output_text import CursorText, extract_cursor_text, strip_escapes
from ime.frontends.pty.prompt_patterns import (
    contains_secret_word,
    is_conventional_prompt,
    is_secret_prompt,
    is_secret_request,
    is_unambiguous_prompt,
)

_MAX_OUTPUT_BYTES = 4096
_MAX_TYPED_LENGTH = 1024  # characters
# Stands for the input already on the line, so that backspaces in an echo do not reach the prompt.
_INPUT_PLACEHOLDER = b" " * 256
# A line of a form with no text yet: borders, mask characters or one ">", but no shell's sigil.
_EMPTY_INPUT_LINE = re.compile(r"[\s─-╿*•_]*(?:[>›][\s─-╿*•_]*)?")


class PasswordDetector:
    """Tracks the current input line, from one line end (Enter, Ctrl+C or Ctrl+D) to the next.

    Output that precedes the user's first key on a line is the program's prompt. Later output on
    that line is usually an echo, a completion or a history entry, so it gets a stricter test.

    `is_input_hidden` returns whether the terminal's flags are those of a password prompt.
    """

    def __init__(self, is_input_hidden: Callable[[], bool]) -> None:
        self._is_input_hidden = is_input_hidden
        self._output = b""  # since the latest key that the child received
        self._prompt_output = b""  # the output that preceded the first key on this line
        self._has_input = False  # whether the child has received a key on this line
        self._typed_text = self._previous_typed_text = ""
        self._has_secret_prompt: bool | None = False  # None until `_output` is classified
        self._is_secret_in_progress = False

    def is_reading_password(self, is_full_screen: bool) -> bool:
        if self._has_secret_prompt is None:
            self._has_secret_prompt = self._classify_output(is_full_screen)
        return self._is_secret_in_progress or self._has_secret_prompt or self._is_input_hidden()

    def observe_output(self, output: bytes) -> None:
        self._output = (self._output + output[-_MAX_OUTPUT_BYTES:])[-_MAX_OUTPUT_BYTES:]
        self._has_secret_prompt = None

    def record_ordinary_input(self, text: str = "") -> None:
        """Record that the child receives a key that is not secret. `text` is what it inserts."""
        self._prompt_output = self._prompt_output or self._output
        self._output, self._has_secret_prompt, self._has_input = b"", False, True
        self._typed_text = (self._typed_text + text)[-_MAX_TYPED_LENGTH:]

    def record_secret_input(self) -> None:
        """Treat the rest of the line as secret, even if mask characters replace the prompt.

        That is unnecessary while the terminal's flags identify the secret.
        """
        self._is_secret_in_progress = not self._is_input_hidden()

    def dismiss_prompt(self) -> None:
        """Treat the current prompt as ordinary."""
        self._is_secret_in_progress = False
        self.record_ordinary_input()

    def end_line(self) -> None:
        self._output = self._prompt_output = b""
        self._has_input = self._has_secret_prompt = self._is_secret_in_progress = False
        self._previous_typed_text, self._typed_text = self._typed_text, ""

    def _classify_output(self, is_full_screen: bool) -> bool:
        """Return whether `_output` ends in a prompt for a secret."""
        if not contains_secret_word(strip_escapes(self._output)):  # the common, fast case
            return False
        if is_full_screen:
            return self._classify_full_screen(extract_cursor_text(self._output))
        prompt = extract_cursor_text(self._prompt_output).before_cursor.rstrip()
        line_start = prompt.encode() + _INPUT_PLACEHOLDER if prompt else b""
        text = extract_cursor_text(line_start + self._output)
        # Some prompt libraries hide the cursor and leave it in the first column.
        line = text.before_cursor if text.before_cursor.strip() else text.line
        if prompt and line.startswith(prompt):
            return is_conventional_prompt(line.removeprefix(prompt), self._typed_text)
        return is_secret_prompt(line, self._typed_text) or self._has_request_above(text)

    def _classify_full_screen(self, text: CursorText) -> bool:
        """A full-screen program may draw other areas after its prompt, so those lines count too."""
        classify_line = is_conventional_prompt if self._has_input else is_secret_prompt
        return classify_line(text.before_cursor, self._typed_text) or any(
            is_unambiguous_prompt(line, self._typed_text) for line in text.departed_lines
        )

    def _has_request_above(self, text: CursorText) -> bool:
        """Return whether the input line is empty and the text above it asks for a secret."""
        if not _EMPTY_INPUT_LINE.fullmatch(text.line):
            return False
        for line in text.preceding_lines:
            if not _EMPTY_INPUT_LINE.fullmatch(line):
                previous_input = self._previous_typed_text.strip()
                is_echo = bool(previous_input) and line.rstrip().endswith(previous_input)
                return not is_echo and is_secret_request(line, self._typed_text)
        return False
