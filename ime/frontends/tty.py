"""Finds the user's terminal when some of the standard streams are redirected."""

import os
from typing import NamedTuple

_STDIN, _STDOUT, _STDERR = 0, 1, 2


class TerminalDescriptors(NamedTuple):
    """The file descriptors for reading keys and for drawing."""

    input_fd: int
    output_fd: int


def find_terminal() -> TerminalDescriptors | None:
    """Return None if neither stdin nor stdout is a terminal, or if `TERM` is `dumb`."""
    terminal_fds = [fd for fd in (_STDIN, _STDOUT, _STDERR) if os.isatty(fd)]
    if terminal_fds in ([], [_STDERR]) or os.environ.get("TERM") == "dumb":
        return None
    output_fd = _STDOUT if _STDOUT in terminal_fds else terminal_fds[-1]
    return TerminalDescriptors(terminal_fds[0], output_fd)
