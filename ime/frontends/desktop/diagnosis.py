"""The desktop checks of `ime doctor`."""

import os

from ime.frontends.desktop.frameworks import (
    FRAMEWORK_SETUPS,
    detect_framework,
    list_running_frameworks,
)
from ime.frontends.desktop.setup import DesktopFinding, FrameworkSetup

__all__ = ["DesktopFinding", "check_desktop"]


def check_desktop() -> list[DesktopFinding]:
    """Check the installation for the framework in use. Not being installed is no fault."""
    has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    in_use = detect_framework() if has_display else None
    installed = [name for name, setup in FRAMEWORK_SETUPS.items() if setup.list_installed_files()]
    if not installed:
        if not has_display:
            return [DesktopFinding(True, "no desktop session")]
        message = f"not installed for {in_use}" if in_use else "neither IBus nor fcitx5 is in use"
        return [DesktopFinding(True, message, "run `ime desktop install`")]
    if in_use and in_use not in installed:
        message = f"installed for {installed[0]}, but this session uses {in_use}"
        return [DesktopFinding(False, message, f"run `ime desktop install {in_use}`")]
    names = [in_use] if in_use else installed
    return [_check_framework(FRAMEWORK_SETUPS[name], has_display) for name in names]


def _check_framework(setup: FrameworkSetup, has_display: bool) -> DesktopFinding:
    name = setup.name
    is_running = has_display and name in list_running_frameworks()
    try:
        if not setup.has_current_files():
            message = f"the files for {name} belong to another version or installation of ime"
            return DesktopFinding(False, message, f"run `ime desktop install {name}`")
        if problem := setup.find_problem(is_running):
            return problem
    except OSError as error:
        return DesktopFinding(False, str(error), f"run `ime desktop install {name}`")
    if has_display and not is_running:
        fix = f"select {name} as the input method framework of your desktop, and log in again"
        return DesktopFinding(False, f"{setup.daemon_name} is not running", fix)
    return DesktopFinding(True, f"installed for {name}")
