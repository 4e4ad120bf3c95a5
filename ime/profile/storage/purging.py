"""Removes deleted data from the bytes on disk, once it has been deleted from the rows."""

from ime.profile.storage import dictionaries
from ime.profile.storage.database import (
    META_NEEDS_PURGE,
    META_REVISION,
    META_SNAPSHOT_REVISION,
    ProfileDatabase,
)
from ime.profile.storage.published_copy import remove_published_copy


def purge_deleted_data(database: ProfileDatabase) -> None:
    """Rewrite the profile's files, if anything was deleted since that was last done."""
    if database.is_in_memory or not database.get_meta(META_NEEDS_PURGE):
        return
    from ime.profile.storage.recovery import redact_quarantined_files  # slow to import

    revision = database.get_meta(META_REVISION)
    dictionaries.remove_outdated_lexicons(database)
    redact_quarantined_files(database)
    remove_published_copy(database.directory)
    database.execute("VACUUM")  # secure_delete misses the copies that a page split leaves behind
    # A deletion in the meantime has written a newer snapshot, and needs a purge of its own.
    database.execute(
        "DELETE FROM meta WHERE name = ? AND (SELECT value FROM meta WHERE name = ?) <= ?",
        (META_NEEDS_PURGE, META_SNAPSHOT_REVISION, revision),
    )
