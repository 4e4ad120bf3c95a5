"""Compiles the addon against the system's fcitx5 headers, and installs it for one user."""

import hashlib
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import override

from ime.errors import ImeError
from ime.frontends.desktop import server_limits
from ime.frontends.desktop.setup import (
    GENERATED_MARKER,
    DesktopFinding,
    FrameworkSetup,
    build_desktop_server_command,
    get_xdg_data_home,
)
from ime.frontends.plugins.base import get_xdg_config_home

_SOURCE_DIRECTORY = Path(__file__).absolute().parent
_LIBRARIES = ("Fcitx5Core", "json-c")  # pkg-config names
_BUILD_REQUIREMENTS = (
    "the addon needs a C++ compiler, pkg-config and the headers of fcitx5 and json-c"
    " (Debian, Ubuntu: apt install g++ pkgconf libfcitx5core-dev libjson-c-dev)"
)
_REMAINING_STEP = 'restart fcitx5 (`fcitx5 -rd`), then add "ime" in `fcitx5-configtool`'


class Fcitx5Setup(FrameworkSetup):
    name = "fcitx5"
    daemon_name = "fcitx5"

    @override
    def format_files(self) -> dict[Path, str]:
        # The digest makes `has_current_files` false when the library has to be compiled again.
        addon = (
            f"# {GENERATED_MARKER}, build {_compute_build_digest()}\n"
            "[Addon]\nName=ime\nCategory=InputMethod\nType=SharedLibrary\nOnDemand=True\n"
            f"Library={_get_library_path().with_suffix('')}\n"
        )
        input_method = (
            f"# {GENERATED_MARKER}\n[InputMethod]\nName=ime\nLabel=中\nLangCode=zh_CN\nAddon=ime\n"
        )
        directory = get_xdg_data_home() / "fcitx5"
        return {
            directory / "addon/ime.conf": addon,
            directory / "inputmethod/ime.conf": input_method,
        }

    @override
    def install(self) -> str:
        self._check_files_are_replaceable()
        compile_addon(_get_library_path(), build_desktop_server_command())
        self._write_files()
        return f"Installed {_get_library_path()}\nOne step remains: {_REMAINING_STEP}."

    @override
    def uninstall(self) -> str:
        _get_library_path().unlink(missing_ok=True)
        self._remove_files()
        return f"Uninstalled {_get_library_path()}\nRestart fcitx5 (`fcitx5 -rd`) to stop it."

    @override
    def find_problem(self, is_daemon_running: bool) -> DesktopFinding | None:
        if not _get_library_path().is_file():
            message = f"{_get_library_path()} is missing"
            return DesktopFinding(False, message, "run `ime desktop install fcitx5`")
        profile_path = get_xdg_config_home() / "fcitx5/profile"
        if not profile_path.is_file() or b"Name=ime" not in profile_path.read_bytes().splitlines():
            return DesktopFinding(False, "ime is in no input method group", _REMAINING_STEP)
        return None


def compile_addon(library_path: Path, server_command: Sequence[str]) -> None:
    """Build the addon that runs `server_command`, and replace `library_path` atomically."""
    flags = shlex.split(_run_build_tool(["pkg-config", "--cflags", "--libs", *_LIBRARIES]))
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    library_path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=library_path.parent) as build_directory:
        output_path = Path(build_directory, library_path.name)
        _run_build_tool(
            [
                *(*compiler, "-std=c++20", "-shared", "-fPIC", "-s"),
                *_list_macro_options(server_command),
                *(str(_SOURCE_DIRECTORY / "addon.cpp"), "-o", str(output_path), *flags),
            ]
        )
        output_path.replace(library_path)  # a running fcitx5 keeps its mapping of the old file


def _list_macro_options(server_command: Sequence[str]) -> list[str]:
    seconds_by_name = {
        "START_WAIT": server_limits.START_WAIT_SECONDS,
        "RESPONSE_TIMEOUT": server_limits.RESPONSE_TIMEOUT_SECONDS,
        "EXIT_TIMEOUT": server_limits.EXIT_TIMEOUT_SECONDS,
        "MAX_RESTART_DELAY": server_limits.MAX_RESTART_DELAY_SECONDS,
    }
    return [
        f"-DIME_SERVER_COMMAND={','.join(map(_format_c_string, server_command))}",
        *(f"-DIME_{name}_MS={round(1000 * seconds)}" for name, seconds in seconds_by_name.items()),
    ]


def _run_build_tool(command: list[str]) -> str:
    try:
        process = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    except OSError as error:
        raise ImeError(f"cannot run {command[0]}: {_BUILD_REQUIREMENTS}") from error
    if process.returncode != 0:
        raise ImeError(f"{command[0]} failed: {_BUILD_REQUIREMENTS}\n{process.stderr.strip()}")
    return process.stdout


def _format_c_string(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def _compute_build_digest() -> str:
    """Return a hash of what is compiled into the library: the sources and the macros."""
    digest = hashlib.sha256(" ".join(_list_macro_options(build_desktop_server_command())).encode())
    for path in sorted([*_SOURCE_DIRECTORY.glob("*.cpp"), *_SOURCE_DIRECTORY.glob("*.h")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _get_library_path() -> Path:
    return get_xdg_data_home() / "fcitx5/addon/libime-addon.so"
