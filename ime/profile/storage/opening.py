"""Opens, validates and creates a profile's database file.

The file uses SQLite's rollback journal. Unlike WAL mode, that is safe on a network file system,
needs no free space for reading, and keeps no history of page versions that would reveal commits.
"""

import sqlite3
import stat
from contextlib import closing, suppress
from pathlib import Path

from ime.errors import ImeError
from ime.files.atomic import write_atomically
from ime.profile.location import DATABASE_NAME
from ime.profile.storage.database import (
    APPLICATION_ID,
    SCHEMA_VERSION,
    ProfileDatabase,
    connect,
    create_in_memory,
    hold_lock,
)
from ime.profile.storage.errors import CorruptProfileError, get_error_code

JOURNAL_SUFFIXES = ("-journal", "-wal", "-shm")  # the last two belong to schema 1
_MIN_FILE_BYTES = 512  # SQLite's smallest page
_UNWRITABLE_CODES = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY)


class ForeignDatabaseError(ImeError):
    """The file is an SQLite database of another program."""


def open_for_reading(path: Path, migrate_file: bool) -> ProfileDatabase | None:
    """Open the profile database at `path`, or return None if there is no such file.

    A file of schema 1 is migrated if `migrate_file` is true and it can be written. Otherwise the
    result is a migrated copy in memory.
    """
    if not path.exists():
        return None
    database = connect_validated(path)
    if _get_schema_version(database) == SCHEMA_VERSION:
        return database
    from ime.profile.storage.migration import migrate_database

    if migrate_file:
        database.close()
        with suppress(ImeError, OSError, sqlite3.OperationalError):
            return open_for_writing(path.parent)
        database = connect_validated(path)
    with closing(database):
        copy = database.copy_to_memory()
    migrate_database(copy)
    return copy


def open_for_writing(directory: Path) -> ProfileDatabase:
    """Open the profile's file, after creating or migrating it if necessary."""
    path = directory / DATABASE_NAME
    directory.mkdir(0o700, parents=True, exist_ok=True)
    with hold_lock(directory, "profile"):
        if not path.exists():
            with closing(create_in_memory(directory)) as empty:
                write_database_file(path, empty)
        _restrict_permissions(path)
        database = connect_validated(path, may_be_immutable=False)
        try:
            if _get_schema_version(database) < SCHEMA_VERSION:
                from ime.profile.storage.migration import migrate_database

                migrate_database(database)
        except BaseException:
            database.close()
            raise
    return database


def write_database_file(path: Path, database: ProfileDatabase) -> None:
    """Write an in-memory `database` to `path` atomically, so an empty file always means damage."""
    with write_atomically(path, mode=0o600) as stream:
        stream.write(database.serialize_compact())


def connect_validated(path: Path, may_be_immutable: bool = True) -> ProfileDatabase:
    """Connect to `path` if it is a profile of a supported schema. Raises `ImeError` if not."""
    try:
        return _connect_and_validate(path, "mode=rw")
    except sqlite3.OperationalError as error:
        # In WAL mode, even a reader creates files, which fails on a full or read-only disk.
        has_journal = any(_get_size(Path(f"{path}{suffix}")) for suffix in ("-journal", "-wal"))
        if not may_be_immutable or has_journal or get_error_code(error) not in _UNWRITABLE_CODES:
            raise
    with closing(_connect_and_validate(path, "immutable=1")) as database:
        return database.copy_to_memory()


def check_file_size(database: ProfileDatabase, path: Path) -> None:
    """Raise `CorruptProfileError` if the file is truncated. Call it inside a transaction.

    SQLite itself takes a very short file for an empty database, and pads a partial last page.
    """
    # This query comes first: it takes the read lock, so no writer changes the size afterwards.
    page_count = database.query_value("PRAGMA page_count")
    size, expected_size = _get_size(path), _MIN_FILE_BYTES
    if page_count and database.query_value("PRAGMA journal_mode") != "wal":
        expected_size = page_count * database.query_value("PRAGMA page_size")
    if size < expected_size:
        raise CorruptProfileError(path.parent, f"it has {size} of at least {expected_size} bytes")


def _connect_and_validate(path: Path, uri_options: str) -> ProfileDatabase:
    database = connect(path, uri_options)
    try:
        with database.read_transaction():
            check_file_size(database, path)
            version = _get_schema_version(database)
            is_profile = database.query_value("PRAGMA application_id") == APPLICATION_ID
            has_counts = database.query_value("SELECT 1 FROM sqlite_schema WHERE name = 'grams'")
        if not is_profile and not has_counts:
            raise ForeignDatabaseError(f"{path} is not an ime profile")
        if not is_profile or version < 1:
            raise CorruptProfileError(path.parent, "its header is invalid")
        if version > SCHEMA_VERSION:
            raise ImeError(
                f"{path} has schema version {version}, above {SCHEMA_VERSION}:"
                " upgrade ime to use it"
            )
        for pragma in ("secure_delete = ON", "temp_store = MEMORY", "synchronous = EXTRA"):
            database.execute(f"PRAGMA {pragma}")
    except BaseException:
        database.close()
        raise
    return database


def _get_schema_version(database: ProfileDatabase) -> int:
    return int(database.query_value("PRAGMA user_version"))


def _get_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _restrict_permissions(path: Path) -> None:
    """Make the database private, and give its journals the same permissions.

    A copied file may be readable by others, and a journal that was created while the database was
    read-only would keep it unwritable.
    """
    mode = stat.S_IMODE(path.stat().st_mode) & stat.S_IRWXU
    for file in (path, *(Path(f"{path}{suffix}") for suffix in JOURNAL_SUFFIXES)):
        with suppress(FileNotFoundError):
            if stat.S_IMODE(file.stat().st_mode) != mode:
                file.chmod(mode)
