"""The snapshot: a profile's counts and user words in their in-memory layout, for a fast start.

It is stored in the database, so it changes in the same transaction as the rows. It is derived data:
if its checksum or layout is wrong, the rows are read instead.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import xxhash

from ime.pinyin.lexicon import VERSION as LEXICON_VERSION
from ime.pinyin.lexicon import build_lexicon
from ime.profile.learning.state import TABLE_BITS, ProfileSnapshot, StoredDelta
from ime.profile.learning.user_entries import build_user_lexicon, compute_user_log_probs
from ime.profile.records import NgramKey, PinnedPhrase, SelectionHistory, UserWord
from ime.profile.storage import ngram_rows
from ime.profile.storage.database import (
    META_SNAPSHOT_CHECKSUM,
    META_SNAPSHOT_REVISION,
    ProfileDatabase,
)
from ime_ext.adaptation.ngram_counts import NgramCountTable
from ime_ext.core.allocator import release_free_memory
from ime_ext.decoder.lexicon import Lexicon

_LAYOUT = f"counts 2 {TABLE_BITS}, lexicon {LEXICON_VERSION}".encode()  # starts the checksum
_COUNTS_SECTION = "counts"  # sorts before the names of the lexicon's sections
_SELECT_WORDS = "SELECT text, reading, added FROM words"


def read_stored_delta(database: ProfileDatabase, after_revision: int | None) -> StoredDelta:
    """Return what changed after a revision: everything, if it is None or before the snapshot."""
    snapshot = None
    if after_revision is None or after_revision < database.get_meta(META_SNAPSHOT_REVISION):
        snapshot, after_revision = _read_snapshot(database) or _build_from_rows(database), -1
    since, oldest_first = (after_revision,), " WHERE revision > ? ORDER BY rowid"
    words = database.execute(_SELECT_WORDS + ngram_rows.WHERE_NEWER, since)
    phrases = database.execute("SELECT keys, text, position FROM phrases" + oldest_first, since)
    selections = database.execute(
        "SELECT keys, after, leader, challenger FROM choices" + oldest_first, since
    )
    return StoredDelta(
        snapshot,
        list(ngram_rows.iter_rows(database, after_revision)),
        list(map(UserWord._make, words)),
        list(map(PinnedPhrase._make, phrases)),
        list(map(SelectionHistory._make, selections)),
        frozenset(word_hash for (word_hash,) in database.execute("SELECT hash FROM demotions")),
    )


def write_snapshot(
    database: ProfileDatabase, revision: int, unmarked_keys: Iterable[NgramKey] | None = None
) -> None:
    """Write a snapshot at `revision`. Every process reloads it, so one must follow any deletion.

    By default the counts are rebuilt from all rows. If no row of `grams` was deleted, it is much
    faster to update the last snapshot: pass the keys of the rows that changed without a revision.
    """
    checksum = xxhash.xxh3_64(_LAYOUT)

    def write_section(name: str, size: int, chunks: Iterable[bytes | memoryview]) -> None:
        """Call in order of `name`. Incremental blob I/O saves SQLite two copies of the data."""
        cursor = database.execute("INSERT INTO snapshot VALUES (?, zeroblob(?))", (name, size))
        checksum.update(name.encode())
        with database.blobopen("snapshot", "data", cursor.lastrowid or 0) as blob:
            for chunk in chunks:
                blob.write(chunk)
                checksum.update(chunk)

    counts = None if unmarked_keys is None else _update_snapshot_counts(database, unmarked_keys)
    if counts is None:
        counts = _build_counts(database)
    database.execute("DELETE FROM snapshot")
    write_section(_COUNTS_SECTION, counts.serialized_size, counts.serialize())
    log_probs = compute_user_log_probs(_iterate_words(database), counts)
    del counts  # 4 MB, and compiling the lexicon takes nearly as much
    lexicon = build_user_lexicon(_iterate_words(database), log_probs)
    for name, data in sorted(lexicon.sections.items()):
        write_section(name, len(data), [data])
    database.set_meta(META_SNAPSHOT_REVISION, revision)
    database.set_meta(META_SNAPSHOT_CHECKSUM, checksum.hexdigest())
    for table in ("grams", "words", "phrases", "choices"):
        database.execute(f"UPDATE {table} SET revision = 0 WHERE revision > 0")


def _read_snapshot(database: ProfileDatabase) -> ProfileSnapshot | None:
    """Return the stored snapshot, or None if it is invalid."""
    if not database.get_meta(META_SNAPSHOT_REVISION):  # then every row has a revision
        return ProfileSnapshot(NgramCountTable(TABLE_BITS), build_lexicon(()))
    counts, checksum = _allocate_table(), xxhash.xxh3_64(_LAYOUT)
    lexicon_sections = {}

    def read_bytes(size: int) -> bytes:
        checksum.update(data := blob.read(size))
        return data

    sections = database.execute("SELECT rowid, name FROM snapshot ORDER BY name").fetchall()
    for row_id, name in sections:
        checksum.update(name.encode())
        with database.blobopen("snapshot", "data", row_id, readonly=True) as blob:
            if name == _COUNTS_SECTION:
                with suppress(ValueError):  # the checksum will be wrong
                    counts.deserialize(read_bytes, len(blob))
            else:
                lexicon_sections[name] = read_bytes(len(blob))
    if checksum.hexdigest() != database.get_meta(META_SNAPSHOT_CHECKSUM):
        return None
    return ProfileSnapshot(counts, Lexicon(lexicon_sections))


def _build_from_rows(database: ProfileDatabase) -> ProfileSnapshot:
    counts = _build_counts(database)
    log_probs = compute_user_log_probs(_iterate_words(database), counts)
    return ProfileSnapshot(counts, build_user_lexicon(_iterate_words(database), log_probs))


def _build_counts(database: ProfileDatabase) -> NgramCountTable:
    counts = _allocate_table()
    counts.set_rows(ngram_rows.iter_rows(database))
    return counts


def _update_snapshot_counts(
    database: ProfileDatabase, unmarked_keys: Iterable[NgramKey]
) -> NgramCountTable | None:
    """Return the last snapshot's counts with the changed rows applied, or None if it is invalid."""
    snapshot = _read_snapshot(database)
    if snapshot is None:
        return None
    snapshot.counts.set_rows(ngram_rows.iter_rows(database, after_revision=0))
    snapshot.counts.set_rows(ngram_rows.read_row(database, key) for key in unmarked_keys)
    return snapshot.counts


def _iterate_words(database: ProfileDatabase) -> Iterator[UserWord]:
    return map(UserWord._make, database.execute(_SELECT_WORDS))


def _allocate_table() -> NgramCountTable:
    """A typing process has its peak memory use while it holds this table beside its own."""
    release_free_memory()
    return NgramCountTable(TABLE_BITS)
