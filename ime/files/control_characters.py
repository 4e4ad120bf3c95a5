"""Replacement of the characters that a terminal would interpret instead of displaying."""

import re
from collections.abc import Callable

# C0 and C1 controls, line and paragraph separators, bidirectional controls, and lone surrogates
# (which stand for undecodable bytes in file names and arguments).
_CONTROL_PATTERN = "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def replace_control_characters(text: str, get_replacement: Callable[[str], str]) -> str:
    """Return `text` with each control character replaced by `get_replacement(character)`."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL_PATTERN, lambda match: get_replacement(match[0]), text)
