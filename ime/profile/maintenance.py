"""Operations of the command line on a profile's database, with no thread and no in-memory state."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from ime.decoder import Models
from ime.errors import ImeError
from ime.profile.learning import forgetting
from ime.profile.learning.count_deltas import make_add_word_update
from ime.profile.learning.forgetting import DeletionReport
from ime.profile.learning.retention import MIN_STORED_OCCURRENCES
from ime.profile.location import DATABASE_NAME, check_directory
from ime.profile.records import NgramRow, PinnedPhrase, UserWord
from ime.profile.storage import deletion, dictionaries, merging, ngram_rows, recovery, store
from ime.profile.storage.database import (
    ProfileDatabase,
    create_in_memory,
    hold_lock,
)
from ime.profile.storage.errors import CorruptProfileError, translate_errors
from ime.profile.storage.opening import open_for_reading, open_for_writing, write_database_file
from ime.profile.storage.purging import purge_deleted_data
from ime.profile.storage.snapshot import write_snapshot
from ime.profile.storage.tombstones import TombstoneMatcher, read_tombstones
from ime_ext.core.hashing import hash_words

type ProfileAccess = Literal["read", "modify", "create"]


class ProfileSummary(NamedTuple):
    """The field names are the keys of `ime profile show --json`."""

    size: int  # bytes on disk
    learned_words: int
    added_words: int
    phrases: int
    grams: int  # n-grams and character biases with a positive count
    dictionaries: dict[str, int]  # number of words by name
    commits: int = 0
    characters: int = 0
    missed: int = 0  # commits that were not the first candidate
    reviewed: int = 0  # commits whose n-best was also ranked without the profile
    saved: int = 0  # of those, first with the profile and not without it
    spoiled: int = 0  # of those, first without the profile and not with it


@contextmanager
def open_database(
    directory: Path, notify: Callable[[str], None], access: ProfileAccess
) -> Iterator[ProfileDatabase]:
    """Open the profile in `directory`. A corrupt one is recovered first, with a call to `notify`.

    If there is no profile, "create" creates one, "modify" raises `ImeError`, and "read" yields an
    empty database in memory. After a write, deleted data is purged from the files.
    """
    check_directory(directory)
    if access == "modify":
        check_profile_exists(directory)
    path = directory / DATABASE_NAME
    inode = None  # read first, so that a file that replaces this one is not quarantined
    with suppress(OSError):
        inode = path.stat().st_ino
    try:
        database = _open_checked(path, migrate_file=True)
    except CorruptProfileError:
        with translate_errors(directory, "save"):
            notify(recovery.recover_database(directory, inode))
        database = _open_checked(path, migrate_file=True)
    if access == "read":
        with (
            translate_errors(directory, "read"),
            closing(database or create_in_memory(directory)) as database,
        ):
            yield database
        return
    if database:
        database.close()
    with translate_errors(directory, "save"), closing(open_for_writing(directory)) as database:
        yield database
        purge_deleted_data(database)


def check_profile_exists(directory: Path) -> None:
    with translate_errors(directory, "read"):
        try:
            (directory / DATABASE_NAME).stat()
        except FileNotFoundError:
            raise ImeError(f"there is no profile in {directory}") from None


def get_summary(database: ProfileDatabase) -> ProfileSummary:
    size = 0
    for pattern in (f"{DATABASE_NAME}*", "imported-*.bin"):
        for path in database.directory.glob(pattern):
            with suppress(FileNotFoundError):
                size += path.stat().st_size
    with database.read_transaction():
        statistics = dict(database.execute("SELECT name, count FROM tallies"))
        return ProfileSummary(
            size,
            database.query_value("SELECT count(*) FROM words WHERE NOT added"),
            database.query_value("SELECT count(*) FROM words WHERE added"),
            database.query_value("SELECT count(*) FROM phrases"),
            database.query_value("SELECT count(*) FROM grams WHERE count > 0"),
            dictionaries.get_sizes(database),
            **{name: statistics.get(name, 0) for name in ProfileSummary._field_defaults},
        )


def add_word(database: ProfileDatabase, word: UserWord) -> None:
    with database.write_transaction() as revision:
        update = make_add_word_update(word, ngram_rows.read_clock(database))
        store.save_updates(database, [update], revision)


def pin_phrase(database: ProfileDatabase, phrase: PinnedPhrase) -> None:
    with database.write_transaction() as revision:
        store.insert_phrases(database, [phrase], revision)
        store.check_phrase_limit(database)


def unpin_phrase(database: ProfileDatabase, phrase: PinnedPhrase) -> None:
    """Remove the pin, whatever its position. Raises `ImeError` if there is none."""
    with database.write_transaction() as revision:
        if not deletion.remove_pin(database, phrase.keys, phrase.text):
            raise ImeError(f"{phrase.text!r} is not pinned for {phrase.keys}")
        write_snapshot(database, revision, unmarked_keys=())


def add_text_counts(
    database: ProfileDatabase,
    models: Models,
    lines: Iterable[str],
    rows: Iterable[NgramRow],
    words: Iterable[UserWord],
    scale: float,
) -> list[UserWord]:
    """Merge the n-gram `rows` and new `words` of a user's text. Return the words that were kept.

    `rows` have the raw numbers of occurrences in the normalised `lines`, and are stored multiplied
    by `scale`. As in typing, an n-gram that occurs once is not stored. Nor is anything that a
    forgotten text covers. Adding the same text again changes nothing.
    """
    recurring_rows = {
        row.key: NgramRow(row.key, row.count * scale, row.context_count * scale)
        for row in rows
        if max(row.count, row.context_count) >= MIN_STORED_OCCURRENCES
    }
    forgotten_texts = TombstoneMatcher(read_tombstones(database)).find_in_lines(lines)
    deleted_keys = {
        key
        for text in forgotten_texts
        for key in forgetting.build_deletion(models.ngram, text, recurring_rows.__contains__).ngrams
    }
    is_deleted = partial(forgetting.is_ngram_deleted, deleted_keys=deleted_keys)
    kept_words = [word for word in words if word.text not in forgotten_texts]
    with database.write_transaction() as revision:
        store.insert_words(database, kept_words, revision)
        ngram_rows.merge_counts(
            database, (row for key, row in recurring_rows.items() if not is_deleted(key))
        )
        store.compact_profile(database, revision)
    return kept_words


def forget_texts(
    database: ProfileDatabase, models: Models, texts: Iterable[str], include_longer: bool = False
) -> list[DeletionReport]:
    """Delete each of `texts`, demote those that are built-in words, and return one report each.

    With `include_longer`, the user words, pins and selections that contain one of the texts are
    deleted too, and have reports of their own. An unknown text gets a tombstone all the same,
    because a backup may have it.
    """
    texts = list(dict.fromkeys(texts))
    with hold_lock(database.directory, "imported"):
        with database.write_transaction() as revision:
            demoted_texts = [text for text in texts if forgetting.is_builtin_word(models, text)]
            for text in texts.copy() if include_longer else ():
                longer_texts = deletion.list_containing_texts(database, text)
                texts += [longer for longer in longer_texts if longer not in texts]
            deletions = [deletion.build_deletion(database, models.ngram, text) for text in texts]
            reports = []
            for each in deletions:
                longer_texts = deletion.list_containing_texts(database, each.text)
                kept_texts = [longer for longer in longer_texts if longer not in texts]
                is_demoted = each.text in demoted_texts
                reports.append(deletion.describe_deletion(database, each, is_demoted, kept_texts))
            deletion.forget_texts(database, deletions)
            store.insert_demotions(database, hash_words(demoted_texts))
            store.compact_profile(database, revision)
        dictionaries.compile_lexicon(database, models)
    return reports


def remove_dictionary(database: ProfileDatabase, models: Models, name: str) -> int:
    """Remove the imported dictionary `name`, and return its number of words."""
    sizes = dictionaries.get_sizes(database)
    if name not in sizes:
        raise ImeError(f"no import is named {name!r}; the profile has {', '.join(sizes) or 'none'}")
    recovery.redact_quarantined_files(database)  # while the database can still tell its words
    with hold_lock(database.directory, "imported"):
        with database.write_transaction() as revision:
            deletion.remove_dictionary(database, name)
            write_snapshot(database, revision, unmarked_keys=())
        dictionaries.compile_lexicon(database, models)
    return sizes[name]


def write_backup(database: ProfileDatabase, path: Path) -> None:
    """Write a consistent copy of the profile to the file `path`, which only its owner can read."""
    if database.file_status is None:
        raise ImeError(f"there is no profile in {database.directory} to back up")
    with closing(database.copy_to_memory()) as copy:
        write_database_file(path, copy)


def open_merge_source(source: Path) -> ProfileDatabase:
    """Open a profile's directory or a backup, of any supported schema, without changing it."""
    path = source / DATABASE_NAME if source.is_dir() else source
    try:
        database = _open_checked(path, migrate_file=False)
    except CorruptProfileError as error:
        raise ImeError(f"cannot merge {source}: it is damaged, or is not a profile") from error
    if database is None:
        raise ImeError(f"cannot merge {source}: there is no profile there")
    return database


def merge_source(database: ProfileDatabase, source: ProfileDatabase, restore_erased: bool) -> None:
    """Merge the result of `open_merge_source`. See `merging.merge_profile`."""
    models = Models(reranker="none")
    with hold_lock(database.directory, "imported"):
        merging.merge_profile(database, source, models.ngram, restore_erased)
        dictionaries.compile_lexicon(database, models)


def _open_checked(path: Path, migrate_file: bool) -> ProfileDatabase | None:
    """Like `open_for_reading`, but also check the structure of every page."""
    with translate_errors(path.parent, "read"):
        database = open_for_reading(path, migrate_file)
        if database is not None:
            try:
                result = database.query_value("PRAGMA quick_check(1)")
                if result != "ok":
                    raise CorruptProfileError(path.parent, result)
            except BaseException:
                database.close()
                raise
    return database
