"""Tracks the quoting of a shell's command line, from the keys that the shell receives."""

import re

# Matches escapes, comments and closed strings, and captures a quote that is never closed.
_QUOTING = re.compile(r"""\\.|(?<!\S)#[^\n]*|'[^']*'|"(?:\\.|[^"\\])*"|(["'])""", re.DOTALL)
_MAX_LINE_LENGTH = 10_000


class CommandLine:
    """The text typed since the prompt. Recalled history and cursor movement are not modelled."""

    def __init__(self) -> None:
        self._text = ""

    def append_text(self, text: str) -> None:
        self._text = (self._text + text)[:_MAX_LINE_LENGTH]

    def apply_key(self, name: str) -> None:
        """Apply the usual effect of the key `name`. Enter inside quotes continues the command."""
        if len(name) == 1:
            self.append_text(name)
        elif name == "backspace":
            self._text = self._text[:-1]
        elif name == "c-w":
            self._text = self._text.rstrip().rpartition(" ")[0]
        elif name == "enter" and self.find_open_quote():
            self.append_text("\n")
        elif name in ("enter", "c-c", "c-u", "up", "down", "c-p", "c-n", "c-r"):
            self.clear()

    def clear(self) -> None:
        self._text = ""

    def find_open_quote(self) -> str:
        """Return the quote character of the string that is open at the end, or ""."""
        return next((match[1] for match in _QUOTING.finditer(self._text) if match[1]), "")

    def is_shell_quote(self, key: str) -> bool:
        """Return whether `key` opens or closes a string, as opposed to being text inside one."""
        return key in ("'", '"') and self.find_open_quote() in ("", key)
