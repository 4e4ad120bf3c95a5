"""What each input method's module returns, and the helper that runs its export tool."""

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ime.errors import ImeError

_TOOL_TIMEOUT_SECONDS = 120


class ForeignDictionary(NamedTuple):
    """A file or database of another input method."""

    path: Path
    format_name: str  # of `path`, or of the text that `export_text` writes; in `IMPORT_FORMATS`
    # (path, an empty directory) -> a text file in that directory. None if `path` is text already.
    export_text: Callable[[Path, Path], Path] | None = None


@dataclass
class ForeignInstallation:
    """One input method's data in the user's home directory."""

    name: str
    dictionaries: list[ForeignDictionary] = field(default_factory=list)
    settings: dict[str, int | str | list[str]] = field(default_factory=dict)  # by `Config` field


def run_export_tool(command: Sequence[str | Path], directory: Path, package_name: str) -> None:
    """Run `command` in `directory`. `package_name` is the Debian package that provides it."""
    try:
        subprocess.run(
            command, cwd=directory, capture_output=True, check=True, timeout=_TOOL_TIMEOUT_SECONDS
        )
    except FileNotFoundError:
        raise ImeError(f"reading it needs {command[0]}: install {package_name}") from None
    except subprocess.SubprocessError:
        raise ImeError(f"the tools of {package_name} could not read it") from None
