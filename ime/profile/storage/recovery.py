"""Quarantines a corrupt database, keeps its readable rows, and later redacts the old file."""

import sqlite3
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ime.decoder import Models
from ime.profile.location import DATABASE_NAME, QUARANTINE_PREFIX, list_quarantined_files
from ime.profile.storage import dictionaries, merging, store
from ime.profile.storage.database import (
    META_NEEDS_PURGE,
    ProfileDatabase,
    connect,
    create_in_memory,
    hold_lock,
)
from ime.profile.storage.deletion import apply_tombstones
from ime.profile.storage.errors import INVALID_ROW_ERRORS
from ime.profile.storage.migration import read_schema_1_tombstones
from ime.profile.storage.opening import JOURNAL_SUFFIXES, write_database_file
from ime.profile.storage.record_scanner import scan_records
from ime.profile.storage.tombstones import insert_tombstones, read_tombstones

_REPLACEMENT_NAME = "rescued.sqlite"  # the new database, until the corrupt one has been renamed
_READ_ERRORS = (sqlite3.Error, MemoryError, *INVALID_ROW_ERRORS)


def recover_database(directory: Path, corrupt_inode: int | None) -> str:
    """Quarantine the corrupt database and create one from its readable rows. Return a notice.

    Nothing is done if the file's inode is not `corrupt_inode`: another process has replaced it.
    """
    path = directory / DATABASE_NAME
    with hold_lock(directory, "profile"):
        if not path.exists() or path.stat().st_ino != corrupt_inode:
            return f"the profile {directory} was damaged, and has been repaired"
        rows = read_intact_rows(path)
        remove_temporary_files(directory)
        with closing(create_in_memory(directory)) as replacement:
            with replacement.write_transaction() as revision:
                replacement.executemany("REPLACE INTO lineage VALUES (?, ?)", rows["lineage"])
                insert_tombstones(replacement, rows["tombstones"])
                if (META_NEEDS_PURGE,) in rows["meta"]:
                    replacement.set_meta(META_NEEDS_PURGE, 1)
                merging.merge_rows(replacement, rows.__getitem__, revision)
            write_database_file(directory / _REPLACEMENT_NAME, replacement)
        timestamp = time.strftime("%Y%m%d-%H%M%S")
        quarantine_path = directory / f"{QUARANTINE_PREFIX}{timestamp}-{corrupt_inode}.sqlite"
        for suffix in (*JOURNAL_SUFFIXES, ""):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{quarantine_path}{suffix}")
        (directory / _REPLACEMENT_NAME).rename(path)
    return (
        "the profile was damaged: what could be read is kept,"
        f" and the old file is {quarantine_path}"
    )


def read_intact_rows(
    path: Path, tables: tuple[str, ...] = (*merging.TABLES,)
) -> dict[str, list[Any]]:
    """Read each of `tables` from both ends, up to the first error. The file is not changed."""
    rows_by_table: dict[str, list[Any]] = {table: [] for table in tables}
    with suppress(sqlite3.Error, OSError), closing(connect(path, "mode=ro")) as database:
        database.execute("PRAGMA writable_schema = ON")  # lets SQLite open a truncated file
        for table, rows in rows_by_table.items():
            for direction in ("ASC", "DESC"):
                with suppress(*_READ_ERRORS):
                    rows.extend(database.execute(merging.build_table_query(table, direction)))
                    break
        if "tombstones" in tables:
            with suppress(*_READ_ERRORS):
                rows_by_table["tombstones"] += read_schema_1_tombstones(database)
    return {table: merging.filter_well_typed(table, rows) for table, rows in rows_by_table.items()}


def redact_quarantined_files(database: ProfileDatabase) -> None:
    """Replace each quarantined file by a valid database of its rows, without the forgotten ones.

    Overwriting a word in place would leave its reading, its hashes, and copies split across pages.
    Imported words that `database` has are left out, so that they go when their dictionary does.
    """
    directory = database.directory
    with hold_lock(directory, "profile"):
        remove_temporary_files(directory)
        for path in list_quarantined_files(directory):
            journals = list(directory.glob(f"{path.name}-*"))
            data = b"".join(file.read_bytes() for file in (path, *journals))
            rows = defaultdict(list, scan_records(data))
            current_words = {(row.text, row.reading) for row in dictionaries.iter_rows(database)}
            lines = [
                line for line in rows["imported"] if (*line.split("\t")[:2],) not in current_words
            ]
            rows["dictionaries"] = [("recovered", "".join(lines))]
            with closing(create_in_memory(directory)) as redacted:
                with redacted.write_transaction() as revision:
                    merging.merge_rows(redacted, rows.__getitem__, revision)
                    ngram = Models(reranker="none").ngram
                    apply_tombstones(redacted, ngram, read_tombstones(database))
                    store.compact_profile(redacted, revision)
                write_database_file(path, redacted)
            for journal in journals:
                journal.unlink()


def remove_temporary_files(directory: Path) -> None:
    """Delete the databases that a killed process was writing. Hold the "profile" lock."""
    for name in (_REPLACEMENT_NAME, QUARANTINE_PREFIX, DATABASE_NAME):
        for path in directory.glob(f".{name}*.tmp"):
            path.unlink()
    for path in directory.glob(f"{_REPLACEMENT_NAME}*"):
        path.unlink()
