"""Merges the profiles of several machines through a directory that another tool keeps in sync.

Each machine writes one file, a backup without derived data, and merges the files of the others.
No file has two writers, so the tool never has a conflict to resolve.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import xxhash

from ime.decoder import Models
from ime.errors import ImeError
from ime.profile.location import DATABASE_NAME
from ime.profile.records import TOTAL_KEY
from ime.profile.storage import dictionaries, merging, ngram_rows
from ime.profile.storage.database import META_MIXTURE, ProfileDatabase, hold_lock
from ime.profile.storage.errors import ProfileLockedError, translate_errors
from ime.profile.storage.opening import open_for_reading, open_for_writing, write_database_file
from ime.profile.storage.published_copy import SUFFIX, assign_published_path
from ime.profile.storage.purging import purge_deleted_data

# Counts alone are published only after this many words. The difference between two versions of the
# file, which the sync tool may keep, would otherwise list the words of one sentence.
PUBLISH_INTERVAL_WORDS = 500
# Names in the `meta` table.
_META_FILE_STATUS = "sync file {}"  # by file name: its size and time when last merged or written
_META_PUBLISHED_DIGEST = "sync digest"
_PUBLISHED_ENTRY_QUERIES = (
    "SELECT text, reading, added FROM words ORDER BY 1, 2",
    "SELECT keys, text, position FROM phrases ORDER BY 1, 2",
    "SELECT keys, after, leader FROM choices WHERE leader != '' ORDER BY 1, 2",
    "SELECT name, size FROM dictionaries ORDER BY 1",
    "SELECT digest FROM tombstones ORDER BY 1",
    "SELECT hash FROM demotions ORDER BY 1",
)


class SharedDirectory:
    """Exchanges the profile in `profile_directory` through `sync_directory`.

    Profiles meet in the subdirectory that has the name of their own directory, so "work" never
    merges with "default". `notify` receives a message for each file that cannot be merged.
    """

    def __init__(
        self,
        profile_directory: Path,
        sync_directory: Path,
        models: Models,
        notify: Callable[[str], None],
    ) -> None:
        self._profile_directory, self._models, self._notify = profile_directory, models, notify
        self._directory = sync_directory / profile_directory.name
        self._rejected_files: set[tuple[str, str]] = set()  # name and status; not retried

    def exchange_files(self) -> None:
        """Merge the files that changed, and publish the profile if it did. Raises `ImeError`."""
        try:
            for directory in (self._directory.parent, self._directory):
                directory.mkdir(0o700, exist_ok=True)
            paths = sorted(self._directory.glob(f"[!.]*{SUFFIX}"))
        except OSError as error:
            message = f"cannot use sync_directory {self._directory.parent}: {error.strerror}"
            raise ImeError(message) from error
        if not paths and not (self._profile_directory / DATABASE_NAME).exists():
            return
        with (
            translate_errors(self._profile_directory, "save"),
            closing(open_for_writing(self._profile_directory)) as database,
            hold_lock(self._profile_directory, "imported"),
        ):
            # The profile's own file is merged too if it changed: a copied profile has its name.
            for path in paths:
                self._merge_file(database, path)
            purge_deleted_data(database)
            self._publish_profile(database)

    def _merge_file(self, database: ProfileDatabase, path: Path) -> None:
        meta_name, status = _META_FILE_STATUS.format(path.name), _get_file_status(path)
        if (
            status == database.get_meta(meta_name, "")
            or (path.name, status) in self._rejected_files
        ):
            return
        try:
            with translate_errors(path, "read"):
                source = open_for_reading(path, migrate_file=False)
                if source is None:
                    return
                with closing(source):
                    merging.merge_profile(database, source, self._models.ngram, False)
        except ProfileLockedError:
            raise
        except ImeError as error:  # for example, a partial download
            self._rejected_files.add((path.name, status))
            self._notify(f"cannot merge {path}: {error}")
            return
        dictionaries.compile_lexicon(database, self._models)
        database.set_meta(meta_name, status)

    def _publish_profile(self, database: ProfileDatabase) -> None:
        path = assign_published_path(self._profile_directory, self._directory)
        digest = _compute_entry_digest(database)
        if path.exists() and digest == database.get_meta(_META_PUBLISHED_DIGEST, ""):
            return
        with closing(database.copy_to_memory()) as copy:
            copy.execute("DELETE FROM snapshot")
            copy.execute("DELETE FROM meta WHERE name != ?", (META_MIXTURE,))
            for table in ("grams", "words", "phrases", "choices"):  # hides the order of changes
                copy.execute(f"UPDATE {table} SET revision = 0 WHERE revision > 0")
            write_database_file(path, copy)
        database.set_meta(_META_FILE_STATUS.format(path.name), _get_file_status(path))
        database.set_meta(_META_PUBLISHED_DIGEST, digest)


def _get_file_status(path: Path) -> str:
    """Return a text that changes with the file's contents, or "" if there is no such file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _compute_entry_digest(database: ProfileDatabase) -> str:
    """Return a digest that changes when the profile has something new to publish."""
    digest = xxhash.xxh3_64()
    with database.read_transaction():
        for query in _PUBLISHED_ENTRY_QUERIES:
            digest.update(repr(database.execute(query).fetchall()).encode())
        total = ngram_rows.read_row(database, TOTAL_KEY)
    return f"{digest.hexdigest()} {int(total.context_count) // PUBLISH_INTERVAL_WORDS}"
