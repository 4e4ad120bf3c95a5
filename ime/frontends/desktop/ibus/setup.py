"""Installs the IBus component for one user.

IBus has no per-user component directory. It reads the directories in IBUS_COMPONENT_PATH, and only
when its registry cache is out of date. So the set-up rewrites the user's cache, which takes effect
when the daemon restarts, and sets the variable in environment.d for the next time that it expires.
"""

import os
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import override
from xml.sax.saxutils import escape

from ime.errors import ImeError
from ime.frontends.desktop.ibus.daemon import run_ibus_command
from ime.frontends.desktop.ibus.description import COMPONENT_FIELDS, ENGINE_FIELDS, ENGINE_NAME
from ime.frontends.desktop.setup import (
    GENERATED_MARKER,
    MISSING_EXTRA_MESSAGE,
    DesktopFinding,
    FrameworkSetup,
    get_xdg_data_home,
)
from ime.frontends.plugins.base import build_server_command, get_xdg_config_home

_PATH_VARIABLE = "IBUS_COMPONENT_PATH"
_REMAINING_STEP = (
    'run `ibus restart`, then add "ime" under Chinese in the input source settings'
    " (GNOME: Settings, Keyboard; elsewhere: `ibus-setup`)"
)


class IBusSetup(FrameworkSetup):
    name = "ibus"
    daemon_name = "ibus-daemon"

    @override
    def format_files(self) -> dict[Path, str]:
        command = shlex.join([*build_server_command("ibus"), "--started-by-daemon"])
        component = (
            f"<!-- {GENERATED_MARKER} -->\n<component>\n"
            + _format_elements({**COMPONENT_FIELDS, "exec": command}, "  ")
            + f"  <engines>\n    <engine>\n{_format_elements(ENGINE_FIELDS, '      ')}"
            + "    </engine>\n  </engines>\n</component>\n"
        )
        # ${NAME:-default} keeps directories that the distribution or the user has set.
        environment = (
            f"# {GENERATED_MARKER}\n{_PATH_VARIABLE}="
            f'"{_get_user_directory()}:${{{_PATH_VARIABLE}:-{_get_system_directory()}}}"\n'
        )
        return {
            _get_user_directory() / "ime.xml": component,
            get_xdg_config_home() / "environment.d/60-ime-ibus.conf": environment,
        }

    @override
    def install(self) -> str:
        if not shutil.which("ibus"):
            raise ImeError("IBus is not installed: there is no `ibus` program on PATH")
        if not find_spec("dbus_fast"):
            raise ImeError(MISSING_EXTRA_MESSAGE)
        self._check_files_are_replaceable()
        self._write_files()
        _write_registry_cache()
        return (
            f"Installed {_get_user_directory() / 'ime.xml'}\nOne step remains: {_REMAINING_STEP}."
        )

    @override
    def uninstall(self) -> str:
        self._remove_files()
        with suppress(ImeError):  # IBus itself may have been removed
            _write_registry_cache()
        return f"Uninstalled {_get_user_directory() / 'ime.xml'}\nRun `ibus restart` to stop it."

    @override
    def find_problem(self, is_daemon_running: bool) -> DesktopFinding | None:
        if not find_spec("dbus_fast"):
            return DesktopFinding(False, "dbus-fast is missing", "run `pip install dbus-fast`")
        if not is_daemon_running:
            return None
        try:
            engine_names = run_ibus_command("list-engine", "--name-only").split()
        except ImeError as error:
            return DesktopFinding(False, str(error), "run `ibus restart`")
        if ENGINE_NAME in engine_names:
            return None
        fix = "run `ime desktop install ibus`, then `ibus restart`"
        return DesktopFinding(False, "ibus-daemon does not list the engine", fix)


def _format_elements(fields: Mapping[str, object], indent: str) -> str:
    return "".join(f"{indent}<{tag}>{escape(str(fields[tag]))}</{tag}>\n" for tag in fields)


def _get_user_directory() -> Path:
    return get_xdg_data_home() / "ibus/component"


def _get_system_directory() -> Path:
    prefix = Path(shutil.which("ibus") or "/usr/bin/ibus").resolve().parent.parent
    return prefix / "share/ibus/component"


def _write_registry_cache() -> None:
    directories = (os.environ.get(_PATH_VARIABLE) or str(_get_system_directory())).split(":")
    search_path = ":".join(dict.fromkeys([str(_get_user_directory()), *directories]))
    run_ibus_command("write-cache", environment={**os.environ, _PATH_VARIABLE: search_path})
