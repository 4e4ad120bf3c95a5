"""The location of this profile's own file in a sync directory. See shared_directory.py.

The profile's directory records it, so that forgetting and erasing reach the file without settings.
"""

import os
from contextlib import suppress
from pathlib import Path

from ime.files.atomic import write_atomically

SUFFIX = ".imesync"
_RECORD_NAME = "sync.path"


def assign_published_path(profile_directory: Path, shared_directory: Path) -> Path:
    """Return the profile's own file in `shared_directory`. Its random name is chosen once."""
    path = _read_published_path(profile_directory)
    if path is None or path.parent != shared_directory:
        remove_published_copy(profile_directory)
        path = shared_directory / f"{os.urandom(8).hex()}{SUFFIX}"
        with write_atomically(profile_directory / _RECORD_NAME, mode=0o600) as stream:
            stream.write(bytes(path))
    return path


def remove_published_copy(profile_directory: Path) -> None:
    """Delete the published file, if it can be reached. The next exchange writes a new one."""
    if path := _read_published_path(profile_directory):
        with suppress(OSError):
            path.unlink()


def _read_published_path(profile_directory: Path) -> Path | None:
    with suppress(FileNotFoundError):
        path = Path(os.fsdecode((profile_directory / _RECORD_NAME).read_bytes()))
        return path if path.suffix == SUFFIX else None
    return None
