"""Decides which keys stay English in source code, by the syntax region at the cursor."""

import re

from ime_ext.core.text import is_all_hanzi

# The values of the protocol's `place` parameter.
SYNTAX_REGIONS = ("text", "comment", "string", "code")

# Keys that close a string or start an escape or an interpolation.
_STRING_SYNTAX_KEYS = frozenset("\"'`\\$")
# Text that ends after an unescaped backslash, inside a %s conversion or in an open {placeholder.
_UNFINISHED_ESCAPE = re.compile(
    r"(?:(?<!\\)(?:\\\\)*\\|(?<![\d%])%[-+#\d.]*|\{(?:[\w.:!(\[][ -z]*)?)\Z"
)
_MAX_ESCAPE_LENGTH = 60


def is_english_key(key: str, region: str, context: str) -> bool:
    """Return whether `key`, pressed between compositions after the text `context`, stays as is."""
    if region == "text" or len(key) > 1:
        return False
    if region == "code":  # a letter continues Chinese that is already there, as between JSX tags
        return not (key.isalpha() and context and is_all_hanzi(context[-1]))
    if region == "comment":  # the last key of the delimiters -->, #!, //! and /*!
        if key == ">":
            return context.endswith("--")
        return key == "!" and context.endswith(("#", "/", "*"))
    return key in _STRING_SYNTAX_KEYS or bool(
        _UNFINISHED_ESCAPE.search(context[-_MAX_ESCAPE_LENGTH:])
    )


def ends_composition(key: str, region: str) -> bool:
    """Return whether `key` commits the composition and is then inserted as it is."""
    return region == "string" and key in '"\\'
