"""The directory of a profile, and the names of the files in it."""

import re
from pathlib import Path

from ime.errors import ImeError

DATABASE_NAME = "profile.sqlite"
QUARANTINE_PREFIX = "damaged-"  # starts the name of a corrupt database that was kept
DEFAULT_PROFILE = "@default"


def get_profiles_directory() -> Path:
    """Return the parent directory of the named profiles, in the platform's data directory."""
    from platformdirs import user_data_path

    return user_data_path("ime", appauthor=False) / "profiles"


def list_profile_names() -> list[str]:
    databases = get_profiles_directory().glob(f"*/{DATABASE_NAME}")
    return sorted(f"@{path.parent.name}" for path in databases)


def resolve_profile_directory(value: str | Path | None) -> Path:
    """Return the directory for a `--profile` value: `@name`, a path, or None for the default."""
    text = str(value or DEFAULT_PROFILE)
    if not text.startswith("@"):
        return Path(text).expanduser()
    if not re.fullmatch(r"@\w[\w.-]{0,63}", text):
        raise ImeError(f"invalid profile name {text!r}: use up to 64 letters, digits, . - and _")
    return get_profiles_directory() / text[1:]


def check_directory(directory: Path) -> None:
    """Raise `ImeError` if `directory` exists and is not a directory."""
    if directory.exists() and not directory.is_dir():
        raise ImeError(f"cannot use {directory} as a profile: it is not a directory")


def list_quarantined_files(directory: Path) -> list[Path]:
    """Return the corrupt databases that recovery has kept, without their journals."""
    return sorted(directory.glob(f"{QUARANTINE_PREFIX}*.sqlite"))
