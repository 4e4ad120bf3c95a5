"""Checks where the user types: the terminal, the editors and the desktop."""

import locale
import os
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ime.cli.doctor.finding import Finding
from ime.errors import ImeError
from ime.frontends.tty import find_terminal

if TYPE_CHECKING:
    from ime.frontends.plugins.base import EditorSetup

# The commands of each editor, by the name that `ime editor` takes.
_EDITOR_PROGRAMS = {
    "vim": ("vim",),
    "neovim": ("nvim",),
    "emacs": ("emacs",),
    "helix": ("hx", "helix"),
}


def check_terminal() -> Iterator[Finding]:
    terminal_type = os.environ.get("TERM", "")
    problems = []
    if (encoding := locale.getencoding()).lower().replace("-", "") != "utf8":
        problems.append(
            Finding(
                "warning",
                f"the locale's encoding is {encoding}, so shells and editors may garble hanzi",
                "set LANG and LC_ALL to a UTF-8 locale, such as C.UTF-8",
            )
        )
    if terminal_type == "linux":
        problems.append(
            Finding(
                "warning",
                "the Linux console cannot draw hanzi",
                "use a terminal emulator, or connect from one with ssh",
            )
        )
    elif terminal_type == "dumb":
        problems.append(
            Finding(
                "warning",
                "TERM is dumb, so `ime edit` and `ime run` cannot draw",
                "use a terminal that can move its cursor, with TERM set to its type",
            )
        )
    if problems:
        yield from problems
    elif find_terminal() is None:
        yield Finding("ok", "the locale is UTF-8; this command is not running in a terminal")
    else:
        yield Finding(
            "ok",
            f"TERM is {terminal_type or 'not set'}, and the locale is UTF-8",
            "if |中文| is not as wide as |abcd|, use a font with double-width hanzi",
        )


def check_editors() -> Iterator[Finding]:
    """Report on each editor that is on PATH or has a set-up."""
    from ime.frontends.plugins import EDITOR_SETUPS
    from ime.frontends.plugins.vscode_setup import VSCODE_PROGRAMS

    programs = {**_EDITOR_PROGRAMS, "vscode": VSCODE_PROGRAMS}
    findings = [
        finding
        for name, setup in EDITOR_SETUPS.items()
        if (finding := _check_editor(name, setup, programs.get(name, (name,))))
    ]
    yield from findings or [Finding("ok", "no supported editor is on PATH")]


def _check_editor(name: str, setup: EditorSetup, programs: tuple[str, ...]) -> Finding | None:
    from ime.cli.doctor.editor_state import get_setup_state

    fix = f"run `ime editor {name} --install`"
    try:
        state = get_setup_state(setup)
    except (ImeError, OSError) as error:
        return Finding("error", f"{name}: {error}", f"correct that file, and then {fix}")
    if state == "current":
        return Finding("ok", f"{name} is set up")
    if state == "stale":
        return Finding(
            "warning", f"{name} is set up for another installation or release of ime", fix
        )
    return Finding("ok", f"{name} is not set up", fix) if any(map(shutil.which, programs)) else None


def check_desktop() -> Iterator[Finding]:
    from ime.frontends.desktop.diagnosis import check_desktop as list_desktop_findings

    for finding in list_desktop_findings():
        yield Finding("ok" if finding.is_ok else "error", finding.message, finding.fix)
