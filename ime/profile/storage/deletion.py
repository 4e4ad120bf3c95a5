"""Deletes forgotten texts from a database. Commands, keys, merges and recovery all use this.

Functions that write must be called inside `ProfileDatabase.write_transaction`, and
`compact_profile` must follow. purging.py then removes the deleted rows from the bytes on disk.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from ime.profile.learning import forgetting
from ime.profile.records import Deletion, NgramKey
from ime.profile.storage import dictionaries, ngram_rows
from ime.profile.storage.database import (
    META_DELETION_TOKEN,
    META_NEEDS_PURGE,
    WHERE_KEY,
    ProfileDatabase,
)
from ime.profile.storage.tombstones import (
    Tombstone,
    TombstoneMatcher,
    insert_tombstones,
    make_tombstone,
)
from ime_ext.core.hashing import hash_words
from ime_ext.ngram.table import NgramTable

MAX_CHAIN_GUESSES = 1_000_000  # sequences of stored n-grams that are tested against tombstones
_HANZI_RANGES = (range(0x3400, 0xA000), range(0x20000, 0x32400))
_SELECT_TEXTS = (
    "SELECT text FROM words UNION SELECT text FROM phrases UNION SELECT after FROM choices"
    " UNION SELECT leader FROM choices UNION SELECT challenger FROM choices"
)
_WHERE_SELECTION_HAS_TEXT = " WHERE ? IN (after, leader, challenger)"


def build_deletion(database: ProfileDatabase, ngram: NgramTable, text: str) -> Deletion:
    return forgetting.build_deletion(ngram, text, partial(ngram_rows.has_row, database))


def list_containing_texts(database: ProfileDatabase, text: str) -> list[str]:
    """Return the user words, pins and selections that contain `text` and are longer."""
    query = f"SELECT text FROM ({_SELECT_TEXTS}) WHERE instr(text, ?1) AND text != ?1 ORDER BY text"
    return _query_column(database, query, text)


def describe_deletion(
    database: ProfileDatabase, deletion: Deletion, is_demoted: bool, kept_texts: Sequence[str]
) -> forgetting.DeletionReport:
    """Return what `deletion` will remove. Call it before `forget_texts`."""
    text = deletion.text
    word_query = "SELECT DISTINCT iif(added, 'added', 'learned') FROM words WHERE text = ?"
    word_sources = _query_column(database, word_query, text)
    word_sources += [f"imported ({name})" for name in dictionaries.find_word(database, text)]
    selection_query = "SELECT DISTINCT keys FROM choices" + _WHERE_SELECTION_HAS_TEXT
    return forgetting.DeletionReport(
        text,
        word_sources,
        sorted(_query_column(database, "SELECT keys FROM phrases WHERE text = ?", text)),
        sorted(_query_column(database, selection_query, text)),
        forgetting.list_counted_texts(deletion, partial(ngram_rows.has_row, database)),
        is_demoted,
        kept_texts,
    )


def forget_texts(database: ProfileDatabase, deletions: Sequence[Deletion]) -> None:
    """Apply `deletions`, and record a new tombstone for each."""
    text_hashes = hash_words([deletion.text for deletion in deletions])
    insert_tombstones(database, map(make_tombstone, text_hashes))
    _delete_rows(database, deletions)


def remove_pin(database: ProfileDatabase, keys: str, text: str) -> bool:
    """Remove one pin, and record a tombstone for it. Return False if there was no such pin."""
    cursor = database.execute("DELETE FROM phrases WHERE keys = ? AND text = ?", (keys, text))
    if cursor.rowcount:
        insert_tombstones(database, [make_tombstone(_hash_entry("pin", keys, text))])
    return cursor.rowcount > 0


def remove_dictionary(database: ProfileDatabase, name: str) -> None:
    """Remove an imported dictionary, and record a tombstone for its name."""
    insert_tombstones(database, [make_tombstone(_hash_entry("dictionary", name))])
    _delete_dictionary(database, name)


def apply_tombstones(
    database: ProfileDatabase, ngram: NgramTable, tombstones: Collection[Tombstone]
) -> None:
    """Record another profile's `tombstones`, and delete the texts that they stand for.

    A tombstone does not reveal its text, so every text that this database could reveal is tested.
    """
    if not tombstones:
        return
    insert_tombstones(database, tombstones)
    matcher = TombstoneMatcher(tombstones)
    for keys, text in database.execute("SELECT keys, text FROM phrases").fetchall():
        if matcher.matches_hash(_hash_entry("pin", keys, text)):
            database.execute("DELETE FROM phrases WHERE keys = ? AND text = ?", (keys, text))
    for name in dictionaries.get_sizes(database):
        if matcher.matches_hash(_hash_entry("dictionary", name)):
            _delete_dictionary(database, name)
    stored_texts = _query_column(database, _SELECT_TEXTS)
    guesses = chain(
        stored_texts,
        (row.text for row in dictionaries.iter_rows(database)),
        islice(_spell_ngram_chains(database, ngram, stored_texts), MAX_CHAIN_GUESSES),
    )
    texts = set(matcher.filter_texts(guesses))
    # A word that no vocabulary spells any more can still be matched by its hash.
    unigrams = _query_column(database, "SELECT third FROM grams WHERE first = 0 AND second = 0")
    unigram_keys = [(0, 0, word) for word in filter(matcher.matches_hash, unigrams)]
    _delete_rows(database, [build_deletion(database, ngram, text) for text in texts], unigram_keys)


def _hash_entry(*fields: str) -> int:
    """Return the hash for a pin's or dictionary's tombstone. No text has NUL, so none shares it."""
    return hash_words(["\0".join(fields)])[0]


def _delete_dictionary(database: ProfileDatabase, name: str) -> None:
    dictionaries.replace_dictionary(database, name, dictionaries.serialize_rows(()))
    database.set_meta(META_NEEDS_PURGE, 1)


def _delete_rows(
    database: ProfileDatabase, deletions: Sequence[Deletion], more_keys: Iterable[NgramKey] = ()
) -> None:
    if deleted_keys := set(more_keys).union(*(deletion.ngrams for deletion in deletions)):
        keys = database.execute("SELECT first, second, third FROM grams")
        matching_keys = [key for key in keys if forgetting.is_ngram_deleted(key, deleted_keys)]
        database.executemany("DELETE FROM grams" + WHERE_KEY, matching_keys)
    parameters = [(deletion.text,) for deletion in deletions]
    database.executemany("DELETE FROM words WHERE text = ?", parameters)
    database.executemany("DELETE FROM phrases WHERE text = ?", parameters)
    database.executemany("DELETE FROM choices" + _WHERE_SELECTION_HAS_TEXT, parameters)
    dictionaries.remove_words(database, [deletion.text for deletion in deletions])
    database.renew_token(META_DELETION_TOKEN)
    database.set_meta(META_NEEDS_PURGE, 1)


def _spell_ngram_chains(
    database: ProfileDatabase, ngram: NgramTable, user_texts: Sequence[str]
) -> Iterator[str]:
    """Yield the stored words and bigrams, and then ever longer chains of overlapping trigrams."""
    keys = database.execute("SELECT first, second, third FROM grams").fetchall()
    if not keys:
        return
    stored_hashes = set(chain.from_iterable(keys))
    vocabulary = [
        *map(ngram.word, range(len(ngram))),
        *map(chr, chain(*_HANZI_RANGES)),
        *user_texts,
    ]
    texts = {
        word_hash: word
        for word_hash, word in zip(hash_words(vocabulary), vocabulary, strict=True)
        if word_hash in stored_hashes
    }
    yield from texts.values()
    chains = []  # each is a text and the hashes of its last two words
    successors: dict[tuple[int, int], list[int]] = {}
    for first, second, third in keys:
        if second in texts and third in texts:
            if first:
                successors.setdefault((first, second), []).append(third)
            else:
                chains.append((texts[second] + texts[third], second, third))
    while chains:
        yield from (text for text, _, _ in chains)
        longer_chains = (
            (text + texts[third], second, third)
            for text, first, second in chains
            if len(text) < forgetting.MAX_FORGOTTEN_LENGTH
            for third in successors.get((first, second), ())
        )
        chains = list(islice(longer_chains, MAX_CHAIN_GUESSES))


def _query_column(database: ProfileDatabase, query: str, *parameters: object) -> list[Any]:
    return [value for (value,) in database.execute(query, parameters)]
