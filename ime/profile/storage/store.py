"""Writes updates to the database and enforces its size limits.

Every function must be called inside `ProfileDatabase.write_transaction`.
"""

from collections.abc import Iterable, Sequence

from ime.errors import ImeError
from ime.profile.learning.user_entries import list_typed_words
from ime.profile.records import TOTAL_KEY, NgramKey, PinnedPhrase, ProfileUpdate, UserWord
from ime.profile.storage import ngram_rows
from ime.profile.storage.database import ProfileDatabase
from ime.profile.storage.snapshot import write_snapshot
from ime_ext.adaptation.character_bias import POSITION_CLASSES
from ime_ext.core.hashing import hash_words

# The in-memory table has a capacity of 229,000, and also holds the first occurrences.
MAX_NGRAMS = 160_000
RETAINED_NGRAMS = 130_000  # after a decay
MAX_TOTAL_COUNT = 300_000  # words
DECAY_FACTOR = 0.9  # applied to all counts when MAX_NGRAMS or MAX_TOTAL_COUNT is exceeded
MAX_LEARNED_WORDS = 20_000
MAX_SELECTIONS = 600
MAX_PHRASES = 10_000  # each process reads all of them when it starts
# A process reads the rows that are newer than the snapshot one by one, so they are limited.
_MAX_RECENT_NGRAMS = 1200
_MAX_RECENT_WORDS = 100


def save_updates(
    database: ProfileDatabase, updates: Sequence[ProfileUpdate], revision: int
) -> None:
    """Apply `updates` in order, and write a snapshot if one is needed."""
    unmarked_keys: list[NgramKey] = []
    has_deleted_ngrams = False
    for update in updates:
        if update.is_deferred_batch:
            unmarked_keys += [delta.key for delta in update.ngrams]
        row_revision = 0 if update.is_deferred_batch else revision
        has_deleted_ngrams |= ngram_rows.add_deltas(database, update.ngrams, row_revision)
        _save_entries(database, update, revision)
        if update.deletions:
            from ime.profile.storage.deletion import forget_texts  # imports hashlib

            forget_texts(database, update.deletions)
            has_deleted_ngrams = True
    count_recent = "SELECT count(*) FROM {} WHERE revision > 0"
    if has_deleted_ngrams:
        compact_profile(database, revision)
    elif (
        unmarked_keys
        or any(update.retracted_words for update in updates)
        or database.query_value(count_recent.format("grams")) > _MAX_RECENT_NGRAMS
        or database.query_value(count_recent.format("words")) > _MAX_RECENT_WORDS
    ):
        compact_profile(database, revision, unmarked_keys)


def insert_words(database: ProfileDatabase, words: Iterable[UserWord], revision: int) -> None:
    """Insert `words`. A word that was added on request stays so."""
    database.executemany(
        "INSERT INTO words VALUES (?1, ?2, ?3, ?4, ?5)"
        " ON CONFLICT (text, reading) DO UPDATE SET added = max(added, ?3), revision = ?5",
        [(*word, *hash_words([word.text]), revision) for word in words],
    )


def insert_phrases(
    database: ProfileDatabase, phrases: Iterable[PinnedPhrase], revision: int
) -> None:
    database.executemany(
        "REPLACE INTO phrases VALUES (?, ?, ?, ?)", [(*phrase, revision) for phrase in phrases]
    )


def insert_demotions(database: ProfileDatabase, word_hashes: Iterable[int]) -> None:
    database.executemany("REPLACE INTO demotions VALUES (?)", zip(word_hashes, strict=True))


def check_phrase_limit(database: ProfileDatabase) -> None:
    phrase_count = database.query_value("SELECT count(*) FROM phrases")
    if phrase_count > MAX_PHRASES:
        raise ImeError(
            f"a profile holds at most {MAX_PHRASES:,} pins and phrases, and this would make"
            f" {phrase_count:,}"
        )


def compact_profile(
    database: ProfileDatabase, revision: int, unmarked_keys: Iterable[NgramKey] | None = None
) -> None:
    """Enforce the size limits and write a snapshot. See `write_snapshot` for `unmarked_keys`."""
    total_count = ngram_rows.read_row(database, TOTAL_KEY).context_count
    ngram_count = database.query_value("SELECT count(*) FROM grams")
    if total_count > MAX_TOTAL_COUNT or ngram_count > MAX_NGRAMS:
        _decay_counts(database, DECAY_FACTOR * min(1, MAX_TOTAL_COUNT / max(total_count, 1)))
        unmarked_keys = None
    database.execute(
        "DELETE FROM words WHERE (text, reading) IN (SELECT text, reading FROM words"
        " LEFT JOIN grams ON first = 0 AND second = 0 AND third = hash WHERE NOT added"
        " AND (SELECT count(*) FROM words) > ?1 ORDER BY count DESC, seen DESC LIMIT -1 OFFSET ?1)",
        (MAX_LEARNED_WORDS,),
    )
    database.execute(
        "DELETE FROM choices WHERE leader = '' AND challenger = '' OR rowid IN (SELECT rowid"
        " FROM choices ORDER BY leader = '', rowid DESC LIMIT -1 OFFSET ?)",
        (MAX_SELECTIONS,),
    )
    write_snapshot(database, revision, unmarked_keys)


def _save_entries(database: ProfileDatabase, update: ProfileUpdate, revision: int) -> None:
    """Apply all of `update` except its counts and deletions."""
    insert_words(database, update.words, revision)
    insert_phrases(database, update.phrases, revision)
    database.executemany(
        "REPLACE INTO choices VALUES (?, ?, ?, ?, ?)",
        [(*history, revision) for history in update.selections],
    )
    database.executemany(
        "INSERT INTO tallies VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET count = count + ?2",
        update.statistics.items(),
    )
    database.executemany(
        "DELETE FROM words WHERE text = ? AND reading = ? AND added = ?", update.retracted_words
    )
    typed_words = zip(list_typed_words(update), strict=True)
    database.executemany("DELETE FROM demotions WHERE hash = ?", typed_words)
    insert_demotions(database, update.demoted_words)


def _decay_counts(database: ProfileDatabase, factor: float) -> None:
    """Keep the `RETAINED_NGRAMS` strongest rows, and multiply their counts by `factor`.

    Character biases are kept first, and shorter n-grams are preferred to longer ones.
    """
    database.execute(  # LIMIT keeps SQLite from sorting all the rows in memory
        "DELETE FROM grams WHERE (first, second, third) IN (SELECT first, second, third FROM grams"
        " ORDER BY second IN (?, ?, ?), max(count, followed) * (CASE WHEN second = 0 THEN 4"
        " WHEN first = 0 THEN 1.5 ELSE 1 END), third DESC"
        " LIMIT max((SELECT count(*) FROM grams) - ?, 0))",
        (*POSITION_CLASSES, RETAINED_NGRAMS),
    )
    database.execute("UPDATE grams SET count = count * ?1, followed = followed * ?1", (factor,))
