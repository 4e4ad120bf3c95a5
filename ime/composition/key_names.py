"""Validates the key names that hosts pass to `Session.press`."""

import re

from ime.errors import ImeError

# prompt_toolkit's names, with any modifiers. A name in angle brackets is an event without a key.
_KEY_NAME_PATTERN = (
    r"(?:[acms]-)*(?:enter|backspace|tab|escape|space|left|right|up|down|home|end|insert|delete"
    r"|pageup|pagedown|f(?:[1-9]|1\d|2[0-4]))|(?:[acms]-)+[!-~]|<[a-z0-9-]+>"
    r"|alt|other|paste|report|(?:late-)?paste-marker"
)
_MAX_QUOTED_LENGTH = 40


def is_key_name(key: str) -> bool:
    """Return whether `key` is one character or the name of a key."""
    return len(key) == 1 or re.fullmatch(_KEY_NAME_PATTERN, key) is not None


def check_key_name(key: str) -> None:
    """Raise `ImeError` unless `key` is one character or the name of a key."""
    if is_key_name(key):
        return
    hint = "give one character or a key name such as 'enter', 'backspace' or 'c-left'"
    if is_key_name(key.lower()):
        hint = f"key names are lower case, so use {key.lower()!r}"
    raise ImeError(f"there is no key {key[:_MAX_QUOTED_LENGTH]!r}: {hint}")
