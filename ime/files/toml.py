"""Reading of small configuration files, which are always UTF-8."""

from pathlib import Path
from typing import Any

from ime.errors import ImeError
from ime.files.text import open_text

MAX_CHARACTERS = 1_000_000


def read_settings_text(path: str | Path) -> str:
    """Return the text of a UTF-8 file of at most `MAX_CHARACTERS` characters."""
    try:
        with open_text(path) as stream:
            text = stream.read(MAX_CHARACTERS + 1)
    except ImeError as error:
        if isinstance(error.__cause__, UnicodeError):  # its advice, --encoding, does not apply
            raise ImeError(f"{path} is not UTF-8 text: save it as UTF-8") from error
        raise
    if len(text) > MAX_CHARACTERS:
        raise ImeError(f"{path} is too long for settings: over {MAX_CHARACTERS:,} characters")
    return text


def read_toml(path: str | Path) -> dict[str, Any]:
    """Parse a TOML file, within the limits of `read_settings_text`."""
    import tomllib  # imported here because a start-up with no settings file does not need it

    text = read_settings_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ImeError(f"{path} is not valid TOML: {error}") from error
