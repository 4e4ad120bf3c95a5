"""Finds whether an editor's configuration refers to this installation, without starting it."""

import sys
from pathlib import Path
from typing import Literal

from ime.frontends.plugins.base import (
    EditorSetup,
    PackageSetup,
    format_literal,
    get_xdg_config_home,
)
from ime.frontends.plugins.helix_setup import HelixSetup
from ime.frontends.plugins.vscode_setup import VsCodeSetup

type SetupState = Literal["absent", "current", "stale"]

# Every generated set-up has the server's command, in which these two arguments are adjacent.
_COMMAND_MARKERS = ('"-m", "ime"', '"-m" "ime"')


def get_setup_state(setup: EditorSetup) -> SetupState:
    """Return "stale" if any package, or any printed set-up in a start-up file, is out of date."""
    is_current_by_file = [
        _runs_this_python(text)
        for text in map(_read_text, _list_startup_files(setup))
        if any(marker in text for marker in _COMMAND_MARKERS)
    ]
    if isinstance(setup, PackageSetup):
        for directory in filter(Path.exists, setup.list_package_directories()):
            files = setup.format_package_files().items()
            is_current_by_file += [_read_text(directory / name) == text for name, text in files]
    elif isinstance(setup, VsCodeSetup):
        is_current_by_file += map(setup.is_extension_current, setup.list_installed_directories())
    elif isinstance(setup, HelixSetup):
        setup.format_snippet()  # raises `ImeError` if languages.toml is invalid
    if not is_current_by_file:
        return "absent"
    return "current" if all(is_current_by_file) else "stale"


def _list_startup_files(setup: EditorSetup) -> list[Path]:
    if isinstance(setup, HelixSetup):
        return [get_xdg_config_home() / "helix/languages.toml"]
    return setup.list_shadowing_files()


def _runs_this_python(text: str) -> bool:
    return format_literal(sys.executable) in text


def _read_text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.exists() else ""
