"""Identifies the program that receives the keys, from its command line."""

import os
import re
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

_SHELL_NAME = re.compile(r"(r?ba|da|a|z|[mo]?k|t?c|fi|xon|ya|elvi|pw|o|y)?sh[-\d.]*|nu")
_REMOTE_SHELL_NAMES = frozenset(("ssh", "mosh", "mosh-client"))
_VI_NAME = re.compile(r"(n?vim?|n?view|vimdiff)(\.\w+)?|hx|kak")
_SHELL_OPTIONS_WITH_VALUE = frozenset(
    ("-o", "+o", "-O", "+O", "--rcfile", "--init-file", "-C", "--init-command", "--features")
)


class ForegroundProgram(NamedTuple):
    name: str
    kind: Literal["shell", "remote_shell", "modal_editor", "other"] = "other"


def identify_program(arguments: Sequence[str]) -> ForegroundProgram:
    """Classify a non-empty argument vector. A shell that runs a script or `-c` is no shell."""
    name = arguments[0].rpartition("/")[2].removeprefix("-")  # a login shell is named "-bash"
    if name in _REMOTE_SHELL_NAMES:
        return ForegroundProgram(name, "remote_shell")
    if _VI_NAME.fullmatch(name):
        return ForegroundProgram(name, "modal_editor")
    if _SHELL_NAME.fullmatch(name):
        script = _find_script(arguments)
        return ForegroundProgram(name, "shell") if script is None else ForegroundProgram(script)
    if name.startswith(("python", "node", "ruby", "perl")) and (script := _find_script(arguments)):
        return identify_program([script])
    return ForegroundProgram(name)


def read_program(pid: int) -> ForegroundProgram | None:
    """Identify the process `pid`. Return None if it has exited or cannot be inspected."""
    arguments = _read_arguments(pid)
    return identify_program(arguments) if arguments and arguments[0] else None


def _find_script(arguments: Sequence[str]) -> str | None:
    """Return an interpreter's first operand: a script's path, or the text after `-c`."""
    for previous, argument in pairwise(arguments):
        if not argument.startswith(("-", "+")) and previous not in _SHELL_OPTIONS_WITH_VALUE:
            return argument
    return None


def _read_arguments(pid: int) -> list[str]:
    if sys.platform == "linux":  # importing psutil would delay the first status row
        try:
            with open(f"/proc/{pid}/cmdline", "rb", buffering=0) as file:  # noqa: PTH123
                return os.fsdecode(file.read(4096)).removesuffix("\0").split("\0")
        except OSError:
            return []
    import psutil

    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error:
        return []
