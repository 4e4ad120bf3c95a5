"""Carries an open Markdown code fence from one input line to the next.

A typed line may be a secret, so it is no context for later lines. Only a fence's marker is kept.
"""

import re

_FENCE_LINE = re.compile(r"\s*(`{3,}|~{3,})([^`~]*)")
_MAX_LINE_LENGTH = 100


class FenceTracker:
    """`context` is the line that opened the current code block, without its language, or ""."""

    def __init__(self) -> None:
        self.context = self._line = ""

    def append_text(self, text: str) -> None:
        self._line = (self._line + text)[:_MAX_LINE_LENGTH]

    def apply_key(self, name: str) -> None:
        """Apply a key that the child receives. One that may move the cursor leaves the block."""
        if len(name) == 1 or name == "tab":
            self.append_text("\t" if name == "tab" else name)
        elif name == "backspace":
            self._line = self._line[:-1]
        elif name == "enter":
            self._end_line()
        elif name not in ("left", "right", "home", "end", "delete", "c-w", "c-u"):
            self.clear()

    def clear(self) -> None:
        self.context = self._line = ""

    def _end_line(self) -> None:
        fence, self._line = _FENCE_LINE.fullmatch(self._line), ""
        if fence and not self.context:
            self.context = f"{fence[1]}\n"
        elif fence and fence[1].startswith(self.context.rstrip()) and not fence[2].strip():
            self.context = ""
