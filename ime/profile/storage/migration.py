"""Migrates a profile database from schema 1 to schema 2.

Schema 1 used WAL mode, stored exact clocks, and had tombstones for the parts of a forgotten text,
from which the text could be read back.
"""

import sqlite3
import time

from ime.profile.learning.mixture import MixtureStatistics
from ime.profile.learning.retention import coarsen_clock
from ime.profile.storage.database import (
    DELETION_TABLES,
    META_MIXTURE,
    META_NEEDS_PURGE,
    SCHEMA_VERSION,
    ProfileDatabase,
)
from ime.profile.storage.errors import ProfileLockedError, get_error_code
from ime.profile.storage.snapshot import write_snapshot
from ime.profile.storage.tombstones import Tombstone, insert_tombstones, make_tombstone

_JOURNAL_SWITCH_ATTEMPTS = 10  # SQLite does not wait for other connections here
_JOURNAL_SWITCH_INTERVAL_SECONDS = 0.05


def migrate_database(database: ProfileDatabase) -> None:
    """Migrate in one transaction, unless that was done already. Every count stays as it is."""
    if database.query_value("PRAGMA user_version") == SCHEMA_VERSION:
        return
    _leave_wal_mode(database)
    with database.write_transaction() as revision:
        tombstones = read_schema_1_tombstones(database)
        database.execute("DROP TABLE tombstones")
        for statement in DELETION_TABLES:
            database.execute(statement)
        insert_tombstones(database, tombstones)
        database.create_function("coarsen_clock", 2, coarsen_clock)
        database.execute("UPDATE grams SET seen = coarsen_clock(seen, third) WHERE seen > 0")
        if mixture := database.get_meta(META_MIXTURE, ""):
            database.set_meta(META_MIXTURE, MixtureStatistics.parse(mixture).serialize())
        write_snapshot(database, revision)
        if tombstones:  # page splits and quarantined files may hold copies of the old ones
            database.set_meta(META_NEEDS_PURGE, 1)
        database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
    database.execute("VACUUM")


def read_schema_1_tombstones(database: ProfileDatabase) -> list[Tombstone]:
    """Convert the tombstones of whole texts. Those of parts are derived from the text in schema 2.

    The old event number becomes the salt, so every copy of a profile gets the same tombstones.
    """
    rows = database.execute("SELECT mark, event FROM tombstones WHERE whole")
    return [make_tombstone(text_hash, salt) for text_hash, salt in rows]


def _leave_wal_mode(database: ProfileDatabase) -> None:
    """This succeeds only without other connections, so no older program sees the schema change."""
    for _ in range(_JOURNAL_SWITCH_ATTEMPTS):
        try:
            database.execute("PRAGMA journal_mode = DELETE")
            return
        except sqlite3.OperationalError as error:
            if get_error_code(error) != sqlite3.SQLITE_BUSY:
                raise
        time.sleep(_JOURNAL_SWITCH_INTERVAL_SECONDS)
    raise ProfileLockedError(
        f"cannot upgrade the profile {database.directory} to schema {SCHEMA_VERSION}:"
        " close the programs that use it with an earlier version of ime"
    )
