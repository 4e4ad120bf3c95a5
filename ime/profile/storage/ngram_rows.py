"""Reads and writes the `grams` table in terms of `NgramRow` and `NgramDelta`.

Every write goes through this module, which stores clocks coarsely.
"""

from collections.abc import Iterable, Iterator, Sequence

from ime.profile.learning.retention import coarsen_clock
from ime.profile.records import TOTAL_KEY, NgramDelta, NgramKey, NgramRow
from ime.profile.storage.database import WHERE_KEY, ProfileDatabase

_SELECT_ROWS = "SELECT first, second, third, count, followed, seen FROM grams"
# The first condition is redundant, but lets SQLite use the partial index.
WHERE_NEWER = " WHERE revision > 0 AND revision > ?"


def iter_rows(database: ProfileDatabase, after_revision: int | None = None) -> Iterator[NgramRow]:
    """Yield all rows, or those that are newer than both the snapshot and `after_revision`."""
    if after_revision is None:
        cursor = database.execute(_SELECT_ROWS)
    else:
        cursor = database.execute(_SELECT_ROWS + WHERE_NEWER, (after_revision,))
    for first, second, third, count, context_count, last_used in cursor:
        yield NgramRow((first, second, third), count, context_count, last_used)


def read_row(database: ProfileDatabase, key: NgramKey) -> NgramRow:
    """Return the row of `key`; its values are 0 if it is not stored."""
    values = database.execute("SELECT count, followed, seen FROM grams" + WHERE_KEY, key).fetchone()
    return NgramRow(key, *values or (0, 0, 0))


def has_row(database: ProfileDatabase, key: NgramKey) -> bool:
    return database.query_value("SELECT 1 FROM grams" + WHERE_KEY, *key) is not None


def read_clock(database: ProfileDatabase) -> int:
    return read_row(database, TOTAL_KEY).last_used


def add_deltas(database: ProfileDatabase, deltas: Sequence[NgramDelta], revision: int) -> bool:
    """Add `deltas` and mark the rows with `revision`, or leave the marks as they are if it is 0.

    A row whose values all become 0 is deleted. Return whether that happened.
    """
    database.executemany(
        "INSERT INTO grams VALUES (?1, ?2, ?3, max(?4, 0), max(?5, 0), coalesce(?6, 0), ?7)"
        " ON CONFLICT (first, second, third) DO UPDATE SET count = max(count + ?4, 0),"
        " followed = max(followed + ?5, 0), seen = coalesce(?6, seen),"
        " revision = max(revision, ?7)",
        [
            (*key, count, context_count, last_used and coarsen_clock(last_used, key[2]), revision)
            for key, count, context_count, last_used in deltas
        ],
    )
    deleted = database.executemany(
        "DELETE FROM grams" + WHERE_KEY + " AND count = 0 AND followed = 0 AND seen = 0",
        [delta.key for delta in deltas if delta.count <= 0 and delta.context_count <= 0],
    )
    return deleted.rowcount > 0


def merge_counts(database: ProfileDatabase, rows: Iterable[NgramRow]) -> None:
    """Keep the larger of each stored and given value, so that a repetition changes nothing.

    Context counts are raised to cover their n-grams. `compact_profile` must follow.
    """
    database.executemany(
        "INSERT INTO grams VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0)"
        " ON CONFLICT (first, second, third) DO UPDATE SET"
        " count = max(count, ?4), followed = max(followed, ?5), seen = max(seen, ?6)",
        (
            (*key, count, context_count, coarsen_clock(last_used, key[2]))
            for key, count, context_count, last_used in rows
        ),
    )
    database.execute(
        "INSERT INTO grams SELECT 0, first, second, 0, sum(count), 0, 0 FROM grams"
        " WHERE count > 0 GROUP BY first, second ON CONFLICT (first, second, third)"
        " DO UPDATE SET followed = max(followed, excluded.followed)"
    )
