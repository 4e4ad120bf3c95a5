"""Finds the input method framework that the desktop session uses."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ime.errors import ImeError
from ime.frontends.desktop.fcitx5.setup import Fcitx5Setup
from ime.frontends.desktop.ibus.setup import IBusSetup
from ime.frontends.desktop.setup import FrameworkSetup

# fcitx5 is first because GNOME starts ibus-daemon even for a user of fcitx5.
FRAMEWORK_SETUPS: dict[str, FrameworkSetup] = {"fcitx5": Fcitx5Setup(), "ibus": IBusSetup()}
_MODULE_VARIABLES = ("GTK_IM_MODULE", "QT_IM_MODULE", "XMODIFIERS")


def detect_framework() -> str | None:
    """Return the framework that the environment selects, else one that is running, else None."""
    for variable in _MODULE_VARIABLES:
        module = os.environ.get(variable, "").removeprefix("@im=")
        if module in ("ibus", "fcitx", "fcitx5"):
            return "ibus" if module == "ibus" else "fcitx5"
    return next(iter(list_running_frameworks()), None)


def choose_framework() -> str:
    """Return the framework in use, else the only one that is installed, or raise `ImeError`."""
    if name := detect_framework():
        return name
    names = [name for name, setup in FRAMEWORK_SETUPS.items() if shutil.which(setup.daemon_name)]
    if len(names) == 1:
        return names[0]
    if names:
        raise ImeError("neither IBus nor fcitx5 is in use: give the framework, ibus or fcitx5")
    raise ImeError("neither IBus nor fcitx5 is installed: install one with your package manager")


def list_running_frameworks() -> list[str]:
    """Return the frameworks that have a process of this user."""
    process_names = set()
    for path in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):  # the process has exited
            if path.stat().st_uid == os.getuid():
                process_names.add(os.fsdecode(path.read_bytes().strip()))
    return [name for name, setup in FRAMEWORK_SETUPS.items() if setup.daemon_name in process_names]
