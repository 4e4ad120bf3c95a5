"""Recovery files: private copies of unsaved text, which the next editor offers to restore.

A recovery file is UTF-8 text with mode 0600, named PREFIX.RANDOM.unsaved. The editor that writes
it holds a `flock` on it, so an unlocked one belongs to an editor that has exited or been killed.
"""

import fcntl
import glob
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from platformdirs import user_state_path
from xxhash import xxh64_hexdigest

from ime.frontends.editor.edited_file import EditedFile

_SUFFIX, _TEMPORARY_SUFFIX = ".unsaved", ".unsaved-tmp"
_RANDOM_ID_LENGTH = 8  # characters
_MAX_NAME_PREFIX_LENGTH = 40  # characters, which keeps a file name under 255 bytes
_SIBLING_DIRECTORY_NAME = f".ime-recovery-{os.geteuid()}"


class RecoveryLocation(NamedTuple):
    """Where the recovery files of one edited file are stored."""

    directory: Path
    prefix: str
    is_dedicated: bool  # whether the directory is private, and is created on demand


class AbandonedCopy(NamedTuple):
    """A recovery file whose editor is no longer running."""

    modification_time: float
    path: Path
    text: str


def get_autosave_location(file: EditedFile | None) -> RecoveryLocation:
    """Return the location for periodic copies: the user's state directory.

    The text of a sensitive file stays in that file's own directory instead. That may be an
    encrypted volume, or the RAM disk that `pass` erases afterwards.
    """
    state_directory = user_state_path("ime", appauthor=False) / "recovery"
    if file is None:
        return RecoveryLocation(state_directory, "unnamed", is_dedicated=True)
    path = Path(os.path.realpath(file.path))
    if file.is_sensitive:
        directory, identity = path.parent / _SIBLING_DIRECTORY_NAME, path.name
    else:
        directory, identity = state_directory, str(path)
    prefix = f"{path.name[:_MAX_NAME_PREFIX_LENGTH]}.{xxh64_hexdigest(os.fsencode(identity))}"
    return RecoveryLocation(directory, prefix, is_dedicated=True)


def get_emergency_location(file: EditedFile | None) -> RecoveryLocation:
    """Return the location for the copy that a signal or an exception triggers.

    It is beside the file, or in the home directory, where the user will notice it. A sensitive file
    keeps its autosave location, which is hidden from Git.
    """
    if file is None:
        return RecoveryLocation(Path.home(), "ime", is_dedicated=False)
    if file.is_sensitive:
        return get_autosave_location(file)
    return RecoveryLocation(file.path.parent, file.path.name, is_dedicated=False)


class RecoveryFile:
    """The recovery file of this process at `location`. It is created by the first write."""

    def __init__(self, location: RecoveryLocation) -> None:
        self.location = location
        random_id = os.urandom(_RANDOM_ID_LENGTH // 2).hex()
        self.path = location.directory / f"{location.prefix}.{random_id}{_SUFFIX}"
        self._locked_stream: BinaryIO | None = None

    def write_text(self, text: str) -> None:
        """Replace the content atomically, holding the lock throughout. Raises `OSError`."""
        if self.location.is_dedicated:
            _create_private_directory(self.location.directory)
        temporary_path = self.path.with_suffix(_TEMPORARY_SUFFIX)
        descriptor = os.open(temporary_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        stream = os.fdopen(descriptor, "wb")
        try:
            with suppress(OSError):  # a file system without locks still gets the copy
                fcntl.flock(stream, fcntl.LOCK_EX)
            stream.write(text.encode(errors="replace"))
            stream.flush()
            os.fsync(descriptor)
            temporary_path.replace(self.path)
        except OSError:
            temporary_path.unlink(missing_ok=True)
            stream.close()
            raise
        self._release_lock()
        self._locked_stream = stream

    def delete(self) -> None:
        delete_recovery_file(self.path)
        self._release_lock()

    def _release_lock(self) -> None:
        if self._locked_stream:
            self._locked_stream.close()
            self._locked_stream = None


def find_abandoned_copies(file: EditedFile | None) -> list[AbandonedCopy]:
    """Return the abandoned copies of `file`, or of unnamed buffers, oldest first.

    Incomplete copies, and those that equal the saved text, are deleted instead.
    """
    saved_text = file.text if file else ""
    copies = []
    for location in {get_autosave_location(file), get_emergency_location(file)}:
        for copy in _read_abandoned_copies(location):
            if copy.path.suffix == _TEMPORARY_SUFFIX or copy.text == saved_text:
                delete_recovery_file(copy.path)
            else:
                copies.append(copy)
    return sorted(copies)


def delete_recovery_file(path: Path) -> None:
    """Delete `path` if possible, and the directory beside a sensitive file once it is unused."""
    with suppress(OSError):
        path.unlink(missing_ok=True)
        gitignore_path = path.with_name(".gitignore")
        is_sibling_directory = path.parent.name == _SIBLING_DIRECTORY_NAME
        if is_sibling_directory and list(path.parent.iterdir()) == [gitignore_path]:
            gitignore_path.unlink()
            path.parent.rmdir()


def _read_abandoned_copies(location: RecoveryLocation) -> Iterator[AbandonedCopy]:
    pattern = f"{glob.escape(location.prefix)}.{'[!.]' * _RANDOM_ID_LENGTH}{_SUFFIX}*"
    for path in list(location.directory.glob(pattern)):
        with suppress(OSError):
            if path.suffix in (_SUFFIX, _TEMPORARY_SUFFIX) and (copy := _read_if_abandoned(path)):
                yield copy


def _read_if_abandoned(path: Path) -> AbandonedCopy | None:
    """Return None if `path` is locked, or is not a regular file of this user."""
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode) or status.st_uid != os.geteuid():
        return None
    with path.open("rb") as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
        except OSError:  # the file system has no locks, so the user has to decide
            pass
        if not os.path.samestat(status, path.lstat()):  # a running editor has just replaced it
            return None
        return AbandonedCopy(status.st_mtime, path, stream.read().decode(errors="replace"))


def _create_private_directory(directory: Path) -> None:
    """Create `directory` with mode 0700, and with a `.gitignore` that excludes all of it."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = directory.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
        raise PermissionError(0, f"{directory} is not a directory of this user")
    if not (gitignore_path := directory / ".gitignore").exists():
        gitignore_path.write_text("*\n")
