"""The background thread that synchronises a process's `ProfileState` with the database."""

import os
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ime.decoder import Models
from ime.decoder.typing_style import TypingStyle
from ime.errors import ImeError
from ime.pinyin.lexicon import build_lexicon
from ime.profile.learning.mixture import MixtureStatistics
from ime.profile.learning.state import ProfileState
from ime.profile.location import DATABASE_NAME, check_directory
from ime.profile.storage import dictionaries, store
from ime.profile.storage.database import (
    META_DELETION_TOKEN,
    META_ERASURE_TOKEN,
    META_MIXTURE,
    META_REVISION,
    META_SNAPSHOT_REVISION,
    META_TYPING_STYLE,
    ProfileDatabase,
    create_in_memory,
    hold_lock,
)
from ime.profile.storage.errors import CorruptProfileError, ProfileLockedError, translate_errors
from ime.profile.storage.opening import check_file_size, open_for_reading, open_for_writing
from ime.profile.storage.purging import purge_deleted_data
from ime.profile.storage.snapshot import read_stored_delta

if TYPE_CHECKING:
    from ime.profile.storage.shared_directory import SharedDirectory

SYNC_INTERVAL_SECONDS = 0.25  # an update takes up to two intervals to reach another process
MAX_DEFERRAL_SECONDS = 120.0  # of deferred counts; saving them rewrites the snapshot
EXCHANGE_INTERVAL_SECONDS = 60.0  # between exchanges with `sync_directory`
_RETRY_INTERVAL_SECONDS = 2.0  # after an error
_MAX_RECOVERIES = 2  # per process, so that a failing disk is not filled with quarantined files


class ProfileSyncWorker:
    """Loads the profile in the constructor. After that, only its thread and `flush` do I/O.

    `notify` receives each distinct error message once. If `is_read_only`, the worker does not
    migrate, repair or purge the profile on its own, and ignores `sync_directory`.
    """

    def __init__(
        self,
        directory: Path,
        state: ProfileState,
        models: Models,
        notify: Callable[[str], None],
        is_read_only: bool,
        sync_directory: Path | None = None,
    ) -> None:
        check_directory(directory)
        self._directory, self._path = directory, directory / DATABASE_NAME
        self._state, self._models = state, models
        self._notify, self._is_read_only = notify, is_read_only
        self._sync_directory = None if is_read_only else sync_directory
        self._shared_directory: SharedDirectory | None = None  # created at the first exchange
        self._database: ProfileDatabase | None = None
        self._is_open_for_writing = False
        # What `state` was last loaded from: the file's inode, and values of its `meta` table.
        self._inode: int | None = None
        self._revision: int | None = None
        self._deletion_token = self._erasure_token = ""
        self._imported_lexicon_path: Path | None = None
        self._compiler: threading.Thread | None = None
        self._reported_errors: set[str] = set()
        self._has_failed = False  # whether the last synchronisation did
        self._recoveries_left = _MAX_RECOVERIES
        self._sync_lock = threading.Lock()
        self._stop_event = threading.Event()
        self._try_sync()
        state.has_readers = True
        self._start_thread()
        _workers.add(self)

    def flush(self) -> None:
        """Save and load everything now. Raises `ImeError` on failure."""
        self._sync(save_deferred=True)
        self._exchange_files()
        if compiler := self._compiler:
            compiler.join()
        self._sync(save_deferred=True)

    def stop(self) -> None:
        """Save everything, close the database and end the thread."""
        self._stop_event.set()
        if threading.current_thread() is not self._thread:  # a finalizer can run in any thread
            self._thread.join()

    def pause_for_fork(self) -> None:
        """Wait until no transaction or update is in progress, and close the connection.

        An SQLite connection must not cross a fork. The next synchronisation reopens it.
        """
        self._sync_lock.acquire()
        if compiler := self._compiler:
            compiler.join()
        self._disconnect()
        self._state.lock.acquire()

    def resume_in_parent(self) -> None:
        self._state.lock.release()
        self._sync_lock.release()

    def resume_in_child(self) -> None:
        """Restart the thread, which a fork does not copy. The parent saves what was pending."""
        self._state.lock = threading.RLock()
        self._sync_lock = threading.Lock()
        if self._stop_event.is_set():
            return
        self._stop_event = threading.Event()
        self._state.queue_deferred_counts()
        if self._state.unsaved_updates:
            self._state.unsaved_updates = []
            self._revision = None
        self._start_thread()
        # A `multiprocessing` child drops the exit handlers, but waits for threads like this one.
        threading.Thread(target=self._save_after_main_thread, daemon=False).start()

    def _start_thread(self) -> None:
        self._thread = threading.Thread(target=self._run_loop, name="ime profile", daemon=True)
        self._thread.start()

    def _save_after_main_thread(self) -> None:
        threading.main_thread().join()
        self._try_sync(save_deferred=True)

    def _run_loop(self) -> None:
        interval, next_exchange_time = SYNC_INTERVAL_SECONDS, time.monotonic()
        while not self._stop_event.wait(interval):
            if time.monotonic() >= next_exchange_time:
                self._exchange_files()
                next_exchange_time = time.monotonic() + EXCHANGE_INTERVAL_SECONDS
            since = self._state.withheld_counts.deferred_since
            is_due = since is not None and time.monotonic() - since >= MAX_DEFERRAL_SECONDS
            interval = SYNC_INTERVAL_SECONDS if self._try_sync(is_due) else _RETRY_INTERVAL_SECONDS
        self._try_sync(save_deferred=True)
        self._exchange_files()
        with self._sync_lock:
            self._disconnect()

    def _exchange_files(self) -> None:
        """Merge and publish through `sync_directory`, if there is one, and report any error."""
        if self._sync_directory is None:
            return
        with self._sync_lock:
            from ime.profile.storage import shared_directory  # slow to import

            self._shared_directory = self._shared_directory or shared_directory.SharedDirectory(
                self._directory, self._sync_directory, self._models, self._report_once
            )
            try:
                self._shared_directory.exchange_files()
            except ImeError as error:
                self._report_once(str(error))

    def _try_sync(self, save_deferred: bool = False) -> bool:
        """Synchronise, and report any error. Return whether to retry at the usual interval."""
        try:
            self._sync(save_deferred)
        except ImeError as error:
            self._report_once(str(error))
            return isinstance(error, ProfileLockedError)
        return True

    def _report_once(self, message: str) -> None:
        if message not in self._reported_errors:
            self._reported_errors.add(message)
            self._notify(message)

    def _sync(self, save_deferred: bool) -> None:
        with self._sync_lock:
            try:
                self._load_and_save_with_recovery(save_deferred)
            except ImeError:
                self._has_failed = True
                self._disconnect()  # a connection that was opened read-only would stay so
                raise
            self._has_failed = False

    def _load_and_save_with_recovery(self, save_deferred: bool) -> None:
        inode = self._get_inode()
        try:
            return self._load_and_save(save_deferred)
        except ImeError as error:
            self._disconnect()
            if inode is None or inode == self._get_inode():  # else it was replaced meanwhile
                may_write = not self._is_read_only or self._state.unsaved_updates
                if not (isinstance(error, CorruptProfileError) and may_write):
                    raise
                if not self._recoveries_left:
                    raise
                from ime.profile.storage.recovery import recover_database  # slow to import

                with translate_errors(self._directory, "save"):
                    self._report_once(recover_database(self._directory, inode))
                self._recoveries_left -= 1
        self._load_and_save(save_deferred)

    def _load_and_save(self, save_deferred: bool) -> None:
        with translate_errors(self._directory, "read"):
            if self._database and not self._database.is_current():
                self._disconnect()
            if not self._database:
                self._database = open_for_reading(self._path, migrate_file=not self._is_read_only)
            if self._database:
                self._load(self._database)
            elif self._inode is not None:  # the file was deleted
                with closing(create_in_memory(self._directory)) as empty:
                    self._load(empty)
        if save_deferred:
            self._state.queue_deferred_counts()
        with translate_errors(self._directory, "save"):
            if self._state.unsaved_updates:
                self._load(self._save())
            if self._database and not self._is_read_only:
                purge_deleted_data(self._database)

    def _get_inode(self) -> int | None:
        with suppress(OSError):
            return self._path.stat().st_ino
        return None

    def _disconnect(self) -> None:
        if self._database:
            if self._database.is_in_memory:  # its revision is not the file's
                self._revision = None
            self._database.close()
        self._database, self._is_open_for_writing = None, False

    def _check_deletions(self, database: ProfileDatabase) -> None:
        """Drop what another process's deletion or erasure may cover. Call inside a transaction."""
        inode = database.file_status.st_ino if database.file_status else None
        deletion_token = database.get_meta(META_DELETION_TOKEN, "")
        erasure_token = database.get_meta(META_ERASURE_TOKEN, "")
        if inode != self._inode:
            self._revision = None
        if deletion_token != self._deletion_token or (inode is None and self._inode is not None):
            self._state.discard_uncorrected_counts()
            self._revision = None
        if erasure_token != self._erasure_token and self._has_failed and self._inode is not None:
            self._state.unsaved_updates = []  # they date from before the erasure
        self._inode, self._deletion_token, self._erasure_token = (
            inode,
            deletion_token,
            erasure_token,
        )

    def _save(self) -> ProfileDatabase:
        if not self._database or not self._is_open_for_writing:
            database = open_for_writing(self._directory)
            self._disconnect()
            self._database, self._is_open_for_writing = database, True
        database, state = self._database, self._state
        with database.write_transaction() as revision:
            self._check_deletions(database)
            updates = state.unsaved_updates.copy()
            store.save_updates(database, updates, revision)
            database.set_meta(META_MIXTURE, state.mixture.serialize())
            database.set_meta(META_TYPING_STYLE, state.typing_style.serialize())
            deletion_token = database.get_meta(META_DELETION_TOKEN, "")
            has_new_snapshot = database.get_meta(META_SNAPSHOT_REVISION) == revision
        with state.lock:
            del state.unsaved_updates[: len(updates)]
        self._deletion_token = deletion_token  # `state` has applied its own deletions
        if self._revision == revision - 1 and not has_new_snapshot:
            self._revision = revision
        return database

    def _load(self, database: ProfileDatabase) -> None:
        database.execute("PRAGMA cache_size = -256")  # KiB; a commit touches few pages
        with database.read_transaction():
            revision = database.get_meta(META_REVISION)
            if not database.is_in_memory:
                check_file_size(database, self._path)
            previous_tokens = self._inode, self._erasure_token
            self._check_deletions(database)
            lexicon_path = dictionaries.get_lexicon_path(database)
            has_changed = revision != self._revision
            if has_changed:
                self._state.apply_stored_delta(read_stored_delta(database, self._revision))
                self._revision = revision
                if previous_tokens != (self._inode, self._erasure_token):
                    mixture = database.get_meta(META_MIXTURE, "")
                    self._state.mixture = MixtureStatistics.parse(mixture)
                    style = database.get_meta(META_TYPING_STYLE, "")
                    self._state.typing_style = TypingStyle.parse(style)
        if lexicon_path != self._imported_lexicon_path:
            self._load_imported_lexicon(lexicon_path)
        elif not has_changed:  # or a search in progress may still use the previous lexicon
            self._state.clear_suppressed_words()

    def _load_imported_lexicon(self, path: Path | None) -> None:
        lexicon = dictionaries.try_open_lexicon(path) if path else build_lexicon(())
        if lexicon is not None:
            self._state.replace_lexicons({"imported": lexicon})
            self._imported_lexicon_path = path
        elif self._compiler is None:
            self._compiler = threading.Thread(
                target=self._compile_imported_lexicon, name="ime import", daemon=True
            )
            self._compiler.start()

    def _compile_imported_lexicon(self) -> None:
        """Runs in its own thread, because it can take seconds and commits must still be saved."""
        try:
            with translate_errors(self._directory, "save"), hold_lock(self._directory, "imported"):
                if database := open_for_reading(self._path, migrate_file=False):
                    with closing(database):
                        dictionaries.compile_lexicon(database, self._models)
        except ImeError as error:
            self._report_once(f"the imported words are not in use: {error}")
            return  # `_compiler` stays set, so this process does not try again
        self._compiler = None


_workers: weakref.WeakSet[ProfileSyncWorker] = weakref.WeakSet()
_paused_workers: list[ProfileSyncWorker] = []
_fork_lock = threading.Lock()  # guards `_paused_workers` when two threads fork at once


def _pause_workers() -> None:
    _fork_lock.acquire()
    for worker in list(_workers):
        worker.pause_for_fork()
        _paused_workers.append(worker)


def _resume_workers(resume: Callable[[ProfileSyncWorker], None]) -> None:
    while _paused_workers:
        resume(_paused_workers.pop())
    _fork_lock.release()


os.register_at_fork(
    before=_pause_workers,
    after_in_parent=lambda: _resume_workers(ProfileSyncWorker.resume_in_parent),
    after_in_child=lambda: _resume_workers(ProfileSyncWorker.resume_in_child),
)
