"""File replacement that never loses both versions, and that keeps the old file's metadata.

The new content is first written to a temporary file and synchronised to disk. That file is then
renamed over the target or, where a rename would lose something, copied into it.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ime.errors import ImeError

_PRIVATE_MODE = 0o600
_COPY_BLOCK_BYTES = 1 << 20
_READ_ONLY_DIRECTORY_ERRORS = (errno.EACCES, errno.EPERM, errno.EROFS)


@contextmanager
def write_atomically(
    path: str | Path, mode: int = 0o666, *, keep_identity: bool = False
) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes replace `path` if the block ends without an exception.

    Symbolic links are followed. An existing file keeps its mode and, as far as the process may set
    them, its owner, ACL and extended attributes. A new file gets `mode`, less the umask.

    The replacement is a rename, so a process that has mapped the old file is not disturbed. The
    file is overwritten in place instead if it is a mount point or its directory is read-only. With
    `keep_identity`, that is also done if it has hard links or metadata that cannot be copied.
    """
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            raise ImeError(f"cannot write {path}: it is not a regular file")
        temporary_path, stream = _create_temporary_file(target, mode)
        try:
            with stream:
                yield stream
                stream.flush()
                should_rename = temporary_path.parent == target.parent
                if should_rename and target.exists():
                    is_equivalent = _copy_metadata(target, stream.fileno())
                    should_rename = is_equivalent or not keep_identity
                os.fsync(stream.fileno())
            if not (should_rename and _try_rename(temporary_path, target)):
                _overwrite_in_place(temporary_path, target)
        except _PartialOverwriteError:
            raise  # the temporary file is now the only complete copy
        except BaseException:
            with suppress(OSError):
                temporary_path.unlink()
            raise
    except OSError as error:
        raise ImeError(f"cannot write {path}: {error.strerror}") from error


def save_file(path: str | Path, data: bytes, mode: int = 0o666) -> None:
    """Save a user's document, keeping its owner, ACL, extended attributes and hard links."""
    with write_atomically(path, mode, keep_identity=True) as stream:
        stream.write(data)


class _PartialOverwriteError(ImeError):
    """An in-place write stopped after it had changed the target."""


def _create_temporary_file(target: Path, mode: int) -> tuple[Path, BinaryIO]:
    """Create a file beside `target`, or in the system's temporary directory if that is denied."""
    name = f".{target.name[:40]}.{os.urandom(4).hex()}.tmp"
    initial_mode = _PRIVATE_MODE if target.exists() else mode

    def create_file(path: Path) -> tuple[Path, BinaryIO]:
        return path, open(path, "xb", opener=lambda _, flags: os.open(path, flags, initial_mode))

    try:
        return create_file(target.with_name(name))
    except OSError as error:
        if error.errno not in _READ_ONLY_DIRECTORY_ERRORS or not os.access(target, os.W_OK):
            raise
    import tempfile

    return create_file(Path(tempfile.gettempdir(), name))


def _copy_metadata(source: Path, descriptor: int) -> bool:
    """Give the open file `descriptor` the metadata of `source`.

    Returns whether a rename over `source` would now change nothing but the content.
    """
    old_status = source.stat()
    # Separate calls: only root may set the owner, but a member of the group may set the group.
    for owner, group in ((-1, old_status.st_gid), (old_status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    has_same_attributes = _copy_extended_attributes(source, descriptor)
    os.fchmod(descriptor, stat.S_IMODE(old_status.st_mode))
    new_status = os.fstat(descriptor)
    has_same_owner = (new_status.st_uid, new_status.st_gid) == (
        old_status.st_uid,
        old_status.st_gid,
    )
    return has_same_attributes and has_same_owner and old_status.st_nlink == 1


def _copy_extended_attributes(source: Path, descriptor: int) -> bool:
    """Return whether the copy is complete. Linux stores an ACL as an extended attribute."""
    if not hasattr(os, "listxattr"):  # Python has no API for them outside Linux
        return False
    try:
        expected = {name: os.getxattr(source, name) for name in os.listxattr(source)}
    except OSError as error:
        return error.errno == errno.ENOTSUP  # the file system has no extended attributes
    try:
        inherited = {name: os.getxattr(descriptor, name) for name in os.listxattr(descriptor)}
        for name in inherited.keys() - expected.keys():  # such as the directory's default ACL
            os.removexattr(descriptor, name)
        for name, value in expected.items() - inherited.items():
            os.setxattr(descriptor, name, value)
    except OSError:
        return False
    return True


def _try_rename(source: Path, target: Path) -> bool:
    """Return False if `target` is a mount point, or another user's file in a sticky directory."""
    try:
        source.replace(target)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EXDEV, errno.EPERM):
            raise
        return False
    return True


def _overwrite_in_place(source: Path, target: Path) -> None:
    """Copy `source` into the inode of `target`, and then delete `source`.

    The bytes past the old end are written first, so that a full disk leaves the old content.
    """
    with source.open("rb") as reader, target.open("r+b", buffering=0) as writer:
        old_size, new_size = target.stat().st_size, source.stat().st_size
        try:
            _copy_range(reader.fileno(), writer.fileno(), old_size, new_size)
        except BaseException:
            writer.truncate(old_size)
            raise
        try:
            _copy_range(reader.fileno(), writer.fileno(), 0, min(old_size, new_size))
            writer.truncate(new_size)
            os.fsync(writer.fileno())
        except (OSError, KeyboardInterrupt) as error:
            cause = error.strerror if isinstance(error, OSError) else "interrupted"
            raise _PartialOverwriteError(
                f"cannot finish writing {target}: {cause}; the new content is in {source}"
            ) from error
    source.unlink()


def _copy_range(source_descriptor: int, target_descriptor: int, start: int, end: int) -> None:
    """Copy the bytes at offsets `start` to `end` to the same offsets."""
    while start < end:
        block = os.pread(source_descriptor, min(_COPY_BLOCK_BYTES, end - start), start)
        start += os.pwrite(target_descriptor, block, start)
