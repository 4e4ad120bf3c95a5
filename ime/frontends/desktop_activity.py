"""Tells the other front ends that their keys have already been through the desktop engine.

The desktop engine updates the modification time of an empty file whenever it processes a key in
Chinese mode or commits text. A terminal or editor front end that receives a key directly afterwards
must not convert it. This needs no knowledge of windows, so it also works through tmux.
"""

import os
import time
from contextlib import suppress

MAX_DELIVERY_SECONDS = 1.0  # from the desktop engine, through the terminal, to a front end


def is_desktop_typing() -> bool:
    """Return whether the desktop engine produced input in the last `MAX_DELIVERY_SECONDS`."""
    try:
        age_seconds = time.time() - os.stat(_get_marker_path()).st_mtime  # noqa: PTH116
    except OSError:
        return False
    return abs(age_seconds) < MAX_DELIVERY_SECONDS


def mark_desktop_typing() -> None:
    """Make `is_desktop_typing` true in this user's processes. Needs a runtime directory."""
    path = _get_marker_path()
    try:
        os.utime(path)
    except OSError:
        with suppress(OSError):
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY | os.O_NOFOLLOW, 0o600))


def clear_desktop_typing() -> None:
    """Make `is_desktop_typing` false at once."""
    with suppress(OSError):
        os.utime(_get_marker_path(), (0, 0))


def _get_marker_path() -> str:
    runtime_directory = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    return f"{runtime_directory}/ime-desktop-typing"
