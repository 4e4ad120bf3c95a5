"""Finds out whether the foreground job of a terminal is working on a sensitive file."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ime.files.sensitive import is_sensitive_path

if TYPE_CHECKING:
    from psutil import Process

# The programs in a multiplexer's windows are children of its server, not of its client.
_MULTIPLEXER_NAME = re.compile(r"(tmux|screen|zellij)\b", re.IGNORECASE)
# The swap file of DIR/NAME is DIR/.NAME.swp. In a central directory it is %DIR%NAME.swp.
_VIM_SWAP_NAME = re.compile(r"\.?(.+)\.sw[a-p]")


def uses_sensitive_file(process_group: int) -> bool:
    """Return whether a process of the job has a sensitive path as an argument or an open file.

    The job is `process_group` and the sessions that its descendants have started, as `sudo` and
    Neovim do. If it includes a terminal multiplexer, all of the user's multiplexers count.
    """
    import psutil  # imported on first use, so that it does not delay start-up

    for process in _list_job_processes(process_group):
        with suppress(psutil.Error):  # it has exited, or belongs to another user
            if any(map(is_sensitive_path, _list_paths(process))):
                return True
    return False


def _list_job_processes(process_group: int) -> set[Process]:
    import psutil

    members: list[Process] = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == process_group:
                members.append(psutil.Process(pid))
    processes, has_multiplexer = set(members), False
    for member in members:
        with suppress(OSError, psutil.Error):
            has_multiplexer |= bool(_MULTIPLEXER_NAME.match(member.name()))
            processes.update(_list_detached_descendants(member))
    if has_multiplexer:
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if _MULTIPLEXER_NAME.match(process.name()) and process.uids().real == os.getuid():
                    processes.update(process.children(recursive=True))
    return processes


def _list_detached_descendants(process: Process) -> Iterator[Process]:
    """Yield the descendants in other sessions, which excludes a shell's background jobs."""
    session_id = os.getsid(process.pid)
    for descendant in process.children(recursive=True):
        with suppress(OSError):
            if os.getsid(descendant.pid) != session_id:
                yield descendant


def _list_paths(process: Process) -> Iterator[Path]:
    """Yield the arguments of `process` as paths, and then its open files.

    Editors close a file after reading it, so Vim's swap files are mapped to the edited files.
    """
    import psutil

    try:
        working_directory = Path(process.cwd())
    except psutil.AccessDenied:  # the arguments of another user's process are still readable
        working_directory = Path("/")
    for argument in process.cmdline()[1:]:
        if path := argument.partition("=")[2] if argument.startswith("-") else argument:
            yield working_directory / path
    for open_file in process.open_files():
        yield (open_path := Path(open_file.path))
        if swap_name := _VIM_SWAP_NAME.fullmatch(open_path.name):
            yield open_path.parent / swap_name[1].replace("%", "/")
