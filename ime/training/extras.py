"""Checks for the optional dependencies (package extras) that some commands need."""

import shlex
import sys
from importlib.util import find_spec

from ime.errors import ImeError


def require_extra(extra: str, library: str, *modules: str) -> None:
    """Raise `ImeError` with the command that installs `extra` if any of `modules` is missing.

    `library` is the name shown to the user. The command names the running interpreter, since the
    `pip` on the PATH may belong to another.
    """
    if not all(map(find_spec, modules)):
        pip = f"{shlex.quote(sys.executable)} -m pip"
        raise ImeError(
            f"this needs {library}: run `{pip} install '.[{extra}]'` in the project's directory"
        )
