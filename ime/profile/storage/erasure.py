"""Erases a profile by deleting its files, which needs neither a valid database nor free space."""

import os
import sqlite3
import stat
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ime.errors import ImeError
from ime.profile.location import DATABASE_NAME, QUARANTINE_PREFIX
from ime.profile.storage import recovery
from ime.profile.storage.database import (
    META_DELETION_TOKEN,
    META_ERASURE_TOKEN,
    connect,
    create_in_memory,
    hold_lock,
)
from ime.profile.storage.dictionaries import LEXICON_FILE_PATTERN
from ime.profile.storage.errors import translate_errors
from ime.profile.storage.opening import (
    JOURNAL_SUFFIXES,
    ForeignDatabaseError,
    connect_validated,
    write_database_file,
)
from ime.profile.storage.published_copy import remove_published_copy


def erase_profile(directory: Path) -> str | None:
    """Delete all of the profile's data. Running processes notice that the file was replaced.

    The new, empty database keeps the random lineage ids of the old one, so that a merge can refuse
    erased data. Return a warning if it could not be written.
    """
    path = directory / DATABASE_NAME
    with translate_errors(directory, "erase"):
        _check_not_foreign(path)
        for each in (directory, path, *directory.glob("*.lock")):
            with suppress(OSError):
                each.chmod(each.stat().st_mode | stat.S_IWUSR)
        with hold_lock(directory, "imported"), hold_lock(directory, "profile"):
            lineage = recovery.read_intact_rows(path, ("lineage",))["lineage"]
            recovery.remove_temporary_files(directory)
            for pattern in (LEXICON_FILE_PATTERN, f"{QUARANTINE_PREFIX}*.sqlite*"):
                for file in directory.glob(pattern):
                    file.unlink(missing_ok=True)
            remove_published_copy(directory)
            _delete_database(path.resolve())
            try:
                _write_erased_database(path, [lineage_id for lineage_id, _ in lineage])
            except ImeError as error:
                return f"a merge will not refuse backups of the erased profile: {error}"
    return None


def _check_not_foreign(path: Path) -> None:
    """Refuse another program's database. A profile is erased whatever its state or schema."""
    try:
        connect_validated(path).close()
    except ForeignDatabaseError:
        raise
    except ImeError, OSError, sqlite3.Error:
        pass


def _delete_database(path: Path) -> None:
    with ExitStack() as stack:
        with suppress(OSError, sqlite3.Error):  # let a transaction in another process finish
            stack.enter_context(closing(connect(path))).execute("BEGIN EXCLUSIVE")
        stream = None
        with suppress(OSError):
            stream = stack.enter_context(path.open("r+b"))
        for suffix in ("", *JOURNAL_SUFFIXES):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        # Another process may hold the file open, which would keep its data and its disk space. A
        # file with another hard link is a backup.
        if stream and os.fstat(stream.fileno()).st_nlink == 0:
            stream.truncate(0)


def _write_erased_database(path: Path, lineage_ids: list[str]) -> None:
    with closing(create_in_memory(path.parent)) as database:
        database.executemany("REPLACE INTO lineage VALUES (?, 1)", zip(lineage_ids, strict=True))
        database.renew_token(META_DELETION_TOKEN)
        database.renew_token(META_ERASURE_TOKEN)
        write_database_file(path, database)
