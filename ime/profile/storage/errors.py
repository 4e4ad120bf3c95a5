"""The errors of profile storage, and their translation from SQLite and the operating system."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from ime.errors import ImeError
from ime.profile.location import DATABASE_NAME

# SQLite has no checksums, so a flipped bit can yield a value of any type and size.
INVALID_ROW_ERRORS = (AttributeError, KeyError, OverflowError, TypeError, ValueError)
# A plain SQLITE_ERROR means a missing table or column.
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_IO_CODES = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN)
_PROBE_BYTES = 1 << 16


class CorruptProfileError(ImeError):
    """The database file does not hold what was written to it."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"the profile {path} is damaged: {reason[:80]!r}")


class ProfileLockedError(ImeError):
    """Another process has held the database's lock for longer than the timeout."""


def get_error_code(error: sqlite3.Error) -> int:
    """Return the primary result code. An error without one comes from undecodable text."""
    return int(getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)) & 0xFF


@contextmanager
def translate_errors(directory: Path, action: Literal["read", "save", "erase"]) -> Iterator[None]:
    """Raise `ImeError` in place of the SQLite, file system and invalid-row errors of the block."""
    failure = f"cannot {action} the profile {directory}"
    try:
        yield
    except sqlite3.Error as error:
        code = get_error_code(error)
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise ProfileLockedError(f"{failure}: it is locked by another process") from error
        if code in _CORRUPTION_CODES:
            raise CorruptProfileError(directory, str(error)) from error
        cause = _probe_write_error(directory) if code in _IO_CODES and action != "read" else None
        raise ImeError(f"{failure}: {cause or error}") from error
    except INVALID_ROW_ERRORS as error:
        raise CorruptProfileError(directory, str(error)) from error
    except OSError as error:
        raise ImeError(f"{failure}: {error.strerror}") from error


def _probe_write_error(directory: Path) -> str | None:
    """Return the system's message for a write that would grow the database, or None if it works.

    SQLite reports a full disk, a quota and a file size limit alike as "disk I/O error".
    """
    path, offset = directory / f".probe-{os.urandom(4).hex()}", 0
    with suppress(OSError):
        offset = (directory / DATABASE_NAME).stat().st_size
    try:
        with path.open("xb") as stream:
            path.unlink()
            stream.seek(offset)
            stream.write(bytes(_PROBE_BYTES))
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        return error.strerror
    return None
