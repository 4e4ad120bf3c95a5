"""Merges the contents of one profile into another."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, NamedTuple

from ime.errors import ImeError
from ime.pinyin.syllables import SYMBOL_IDS
from ime.profile.records import NgramRow, UserWord
from ime.profile.storage import dictionaries, ngram_rows, store
from ime.profile.storage.database import META_MIXTURE, ProfileDatabase
from ime.profile.storage.deletion import apply_tombstones
from ime.profile.storage.tombstones import read_tombstones
from ime_ext.decoder.lexicon import MAX_SYLLABLES
from ime_ext.ngram.table import NgramTable

type RowSource = Callable[[str], list[Any]]  # a table's name to its rows, with the `TABLES` columns


class TableLayout(NamedTuple):
    column_types: dict[str, type]
    storage_order: str  # the column in whose order the rows can be read without an index


TABLES = {
    "meta": TableLayout({"name": str}, "name"),
    "lineage": TableLayout({"id": str, "erased": int}, "id"),
    "tombstones": TableLayout({"salt": int, "digest": int, "hash_prefix": int}, "salt"),
    "demotions": TableLayout({"hash": int}, "hash"),
    "tallies": TableLayout({"name": str, "count": int}, "name"),
    "words": TableLayout({"text": str, "reading": str, "added": int}, "text"),
    "phrases": TableLayout({"keys": str, "text": str, "position": int}, "rowid"),
    "choices": TableLayout({"keys": str, "after": str, "leader": str, "challenger": str}, "rowid"),
    "grams": TableLayout(
        {"first": int, "second": int, "third": int, "count": float, "followed": float, "seen": int},
        "first",
    ),
    "dictionaries": TableLayout({"name": str, "rows": str}, "rowid"),
}
_MAX_VALID_COUNT = 1e9
_MAX_VALID_CLOCK = 2**31


def merge_profile(
    database: ProfileDatabase, source: ProfileDatabase, ngram: NgramTable, restore_erased: bool
) -> None:
    """Merge `source`, which is only read. Merging it again, or merging back, changes nothing.

    Raises `ImeError` if `source` holds data that was erased here, unless `restore_erased`.
    """
    with closing(source.copy_to_memory()) as copy, database.write_transaction() as revision:
        erased_ids = {name for name, is_erased in _read_rows(database, "lineage") if is_erased}
        source_ids = {name for name, is_erased in _read_rows(copy, "lineage") if not is_erased}
        if erased_ids & source_ids and not restore_erased:
            raise ImeError(
                f"the source holds data that was erased from {database.directory}:"
                " `ime profile merge --restore-erased` merges it anyway"
            )
        own_tombstones, source_tombstones = read_tombstones(database), read_tombstones(copy)
        apply_tombstones(copy, ngram, own_tombstones - source_tombstones)
        apply_tombstones(database, ngram, source_tombstones - own_tombstones)
        database.executemany("REPLACE INTO lineage VALUES (?, 0)", zip(source_ids, strict=True))
        if not database.get_meta(META_MIXTURE, ""):
            database.set_meta(META_MIXTURE, copy.get_meta(META_MIXTURE, ""))
        merge_rows(database, lambda table: _read_rows(copy, table), revision)
        store.check_phrase_limit(database)


def merge_rows(database: ProfileDatabase, get_rows: RowSource, revision: int) -> None:
    """Merge the valid rows of all data tables, and compact. Call inside a write transaction."""
    database.executemany(
        "INSERT INTO tallies VALUES (?1, ?2)"
        " ON CONFLICT (name) DO UPDATE SET count = max(count, ?2)",
        get_rows("tallies"),
    )
    words = map(UserWord._make, get_rows("words"))
    valid_words = [word for word in words if word.text and _is_valid_reading(word.reading)]
    store.insert_words(database, valid_words, revision)
    database.executemany("INSERT OR IGNORE INTO phrases VALUES (?, ?, ?, 0)", get_rows("phrases"))
    database.executemany(
        "INSERT OR IGNORE INTO choices VALUES (?, ?, ?, ?, 0)", get_rows("choices")
    )
    rows = (NgramRow(row[:3], *row[3:]) for row in get_rows("grams"))
    ngram_rows.merge_counts(database, filter(_is_valid_ngram_row, rows))
    # A demoted word with a count was typed again, in one of the profiles, after it was forgotten.
    store.insert_demotions(database, [word_hash for (word_hash,) in get_rows("demotions")])
    database.execute(
        "DELETE FROM demotions"
        " WHERE (SELECT count FROM grams WHERE first = 0 AND second = 0 AND third = hash) > 0"
    )
    for name, serialized_rows in get_rows("dictionaries"):
        _merge_dictionary(database, name, serialized_rows)
    store.compact_profile(database, revision)


def build_table_query(table: str, direction: str = "ASC") -> str:
    layout = TABLES[table]
    columns = ", ".join(layout.column_types)
    return f"SELECT {columns} FROM {table} ORDER BY {layout.storage_order} {direction}"


def filter_well_typed(table: str, rows: list[Any]) -> list[Any]:
    expected_types = list(TABLES[table].column_types.values())
    return [row for row in rows if list(map(type, row)) == expected_types]


def _merge_dictionary(database: ProfileDatabase, name: str, serialized_rows: str) -> None:
    old_weights = {
        (row.text, row.reading): row.weight for row in dictionaries.read_rows(database, name)
    }
    weights = old_weights.copy()
    for line in serialized_rows.split("\n"):
        with suppress(ValueError):
            text, reading, weight = line.split("\t")
            if text and _is_valid_reading(reading):
                weights[text, reading] = max(int(weight), weights.get((text, reading), 0))
    if weights != old_weights:
        merged = dictionaries.serialize_rows((*key, weight) for key, weight in weights.items())
        dictionaries.replace_dictionary(database, name, merged)


def _is_valid_reading(reading: str) -> bool:
    symbols = reading.split()
    return 0 < len(symbols) <= MAX_SYLLABLES and all(map(SYMBOL_IDS.__contains__, symbols))


def _is_valid_ngram_row(row: NgramRow) -> bool:
    return (
        0 <= row.count < _MAX_VALID_COUNT
        and 0 <= row.context_count < _MAX_VALID_COUNT
        and 0 <= row.last_used < _MAX_VALID_CLOCK
    )


def _read_rows(database: ProfileDatabase, table: str) -> list[Any]:
    return filter_well_typed(table, database.execute(build_table_query(table)).fetchall())
