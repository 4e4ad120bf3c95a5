"""The schema of a profile's SQLite database, and the connection class."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from ime.profile.location import DATABASE_NAME

SCHEMA_VERSION = 2
APPLICATION_ID = int.from_bytes(b"IMEP")
LOCK_TIMEOUT_SECONDS = 10.0

# Names in the `meta` table. docs/reference/profile-storage.md describes the tables.
META_REVISION = "revision"  # the number of the last write transaction
META_SNAPSHOT_REVISION = "snapshot"
META_SNAPSHOT_CHECKSUM = "snapshot checksum"
META_MIXTURE = "mixture"
META_TYPING_STYLE = "typing_style"
META_IMPORT_TOKEN = "imported"  # random; changes with the imported words
META_DELETION_TOKEN = "deleted"  # random; changes when anything is forgotten or erased
META_ERASURE_TOKEN = "erased"  # random; changes when the profile is erased
META_NEEDS_PURGE = "unscrubbed"  # deleted data may remain in the bytes on disk

DELETION_TABLES = (
    "CREATE TABLE tombstones (salt INTEGER, digest INTEGER, hash_prefix INTEGER NOT NULL,"
    " PRIMARY KEY (salt, digest)) WITHOUT ROWID",
    "CREATE TABLE demotions (hash INTEGER PRIMARY KEY)",
)
ADD_LINEAGE_ID = "INSERT INTO lineage VALUES (lower(hex(randomblob(8))), 0)"
# A row's `revision` is that of the transaction that last wrote it, or 0 once the snapshot has it.
_SCHEMA = f"""
CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE tallies (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE lineage (id TEXT PRIMARY KEY, erased INTEGER NOT NULL) WITHOUT ROWID;
{";".join(DELETION_TABLES)};
CREATE TABLE words (
    text TEXT, reading TEXT, added INTEGER NOT NULL, hash INTEGER NOT NULL,
    revision INTEGER NOT NULL, PRIMARY KEY (text, reading)
) WITHOUT ROWID;
CREATE TABLE phrases (
    keys TEXT NOT NULL, text TEXT NOT NULL, position INTEGER NOT NULL,
    revision INTEGER NOT NULL, UNIQUE (keys, text)
);
CREATE TABLE choices (
    keys TEXT NOT NULL, after TEXT NOT NULL, leader TEXT NOT NULL, challenger TEXT NOT NULL,
    revision INTEGER NOT NULL, UNIQUE (keys, after)
);
CREATE TABLE grams (
    first INTEGER, second INTEGER, third INTEGER, count REAL NOT NULL, followed REAL NOT NULL,
    seen INTEGER NOT NULL, revision INTEGER NOT NULL, PRIMARY KEY (first, second, third)
) WITHOUT ROWID;
CREATE TABLE dictionaries (name TEXT PRIMARY KEY, size INTEGER NOT NULL, rows TEXT NOT NULL);
CREATE TABLE snapshot (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE INDEX recent_words ON words (revision, added) WHERE revision > 0;
CREATE INDEX recent_grams ON grams (revision, count, followed, seen) WHERE revision > 0;
{ADD_LINEAGE_ID};
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
"""
WHERE_KEY = " WHERE (first, second, third) = (?, ?, ?)"  # selects a row of `grams` by `NgramKey`


class ProfileDatabase(sqlite3.Connection):
    """A connection in autocommit mode, to a profile's file or to an in-memory database."""

    directory: Path  # of the profile
    file_status: os.stat_result | None = None  # when it was opened; None if there was no file
    is_in_memory = False

    def query_value(self, query: str, *parameters: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        row = self.execute(query, parameters).fetchone()
        return row and row[0]

    def get_meta(self, name: str, default: Any = 0) -> Any:
        value = self.query_value("SELECT value FROM meta WHERE name = ?", name)
        return default if value is None else value

    def set_meta(self, name: str, value: object) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", (name, value))

    def renew_token(self, name: str) -> None:
        """Set the `meta` value `name` to a new random string."""
        self.set_meta(name, os.urandom(8).hex())

    @contextmanager
    def read_transaction(self) -> Iterator[None]:
        """Make all reads in the block see one state. Writers cannot commit until it ends."""
        self.execute("BEGIN")
        try:
            yield
        finally:
            self.rollback()

    @contextmanager
    def write_transaction(self) -> Iterator[int]:
        """Yield the new revision. Commit if the block succeeds, and roll back if not."""
        self.execute("BEGIN IMMEDIATE")
        with self:
            revision = self.get_meta(META_REVISION) + 1
            self.set_meta(META_REVISION, revision)
            yield revision

    def is_current(self) -> bool:
        """Return whether this connection still shows the directory's database file.

        The file may have been created, quarantined or erased. An in-memory copy is also out of date
        once the file has been modified.
        """
        try:
            status = (self.directory / DATABASE_NAME).stat()
        except OSError:
            return self.file_status is None
        return (
            self.file_status is not None
            and status.st_ino == self.file_status.st_ino
            and not (self.is_in_memory and status.st_mtime_ns != self.file_status.st_mtime_ns)
        )

    def copy_to_memory(self) -> ProfileDatabase:
        copy = _connect_in_memory(self.directory)
        copy.file_status = self.file_status
        self.backup(copy)
        return copy

    def serialize_compact(self) -> bytes:
        """Return the bytes of this in-memory database, with no trace of deleted rows."""
        self.execute("VACUUM")
        return self.serialize()


def connect(path: Path, uri_options: str = "mode=rw") -> ProfileDatabase:
    """Connect to the existing file `path` without checking its contents."""
    status = path.stat()  # first, so that a file replaced in between is seen as out of date
    # Every byte is percent-encoded: `Path.as_uri` and `urllib.parse` are slow to import.
    database = sqlite3.connect(
        f"file:%{bytes(path.absolute()).hex('%')}?{uri_options}",
        uri=True,
        timeout=LOCK_TIMEOUT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=ProfileDatabase,
    )
    database.directory, database.file_status = path.parent, status
    return database


def create_in_memory(directory: Path) -> ProfileDatabase:
    """Return an empty profile database in memory, for the profile in `directory`."""
    database = _connect_in_memory(directory)
    database.executescript(_SCHEMA)
    return database


def _connect_in_memory(directory: Path) -> ProfileDatabase:
    database = sqlite3.connect(
        ":memory:", isolation_level=None, check_same_thread=False, factory=ProfileDatabase
    )
    database.directory, database.is_in_memory = directory, True
    database.execute("PRAGMA temp_store = MEMORY")
    return database


@contextmanager
def hold_lock(directory: Path, name: Literal["imported", "profile"]) -> Iterator[None]:
    """Wait for an exclusive lock among threads and processes. A process's death releases it.

    "imported" guards the lexicon of imported words, and "profile" the creation and replacement of
    database files. Take them in that order.
    """
    descriptor = os.open(directory / f"{name}.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may share the descriptor
        os.close(descriptor)
