"""Finds whether the cursor is in code, a comment or a string, for common programming languages."""

import re
from pathlib import PurePath

_MAX_SCAN_LENGTH = 10_000  # characters; a longer comment or string counts as code after this
# Each pattern matches a whole token, or an open one up to the end of the text.
_DOUBLE_QUOTED = r'"(?:\\.?|[^"\\\n])*+(?:"|(?P<open_double>\Z))'
_SINGLE_QUOTED = r"'(?:\\.?|[^'\\\n])*+(?:'|(?P<open_single>\Z))"
_CHARACTER_LITERAL = r"'(?:\\.|[^'\\\n])'"  # a lone ' may be a lifetime or a prime
_TRIPLE_QUOTED = r"(?P<triple>\"\"\"|''')(?s:.*?)(?:(?P=triple)|(?P<open_long>\Z))"
_BACKTICK_QUOTED = r"`[^`]*+(?:`|(?P<open_long>\Z))"
_BLOCK_COMMENT = r"/\*(?s:.*?)(?:\*/|(?P<comment_block>\Z))"
_LINE_END = r"[^\n]*+(?P<comment_line>\Z)?"
_HASH_COMMENT = rf"(?<!\S)#(?!!){_LINE_END}"

_TOKENS_BY_EXTENSIONS = {
    "py pyi pyx toml": (_TRIPLE_QUOTED, _HASH_COMMENT, _SINGLE_QUOTED),
    "sh bash zsh fish rb pl r mk cmake": (_HASH_COMMENT, _SINGLE_QUOTED),
    "c h cc cpp hpp cs java kt rs scala swift zig json": (
        _BLOCK_COMMENT,
        f"//{_LINE_END}",
        _CHARACTER_LITERAL,
    ),
    "js mjs ts go php dart": (_BLOCK_COMMENT, f"//{_LINE_END}", _SINGLE_QUOTED, _BACKTICK_QUOTED),
    "lua sql": (_BLOCK_COMMENT, f"--{_LINE_END}", _SINGLE_QUOTED),
    "el lisp scm clj": (f";{_LINE_END}",),
}


def compile_token_pattern(path: PurePath) -> re.Pattern[str] | None:
    """Return the pattern of the comments and strings in `path`, or None if it is not code."""
    for extensions, tokens in _TOKENS_BY_EXTENSIONS.items():
        if path.suffix[1:].lower() in extensions.split():
            return re.compile("|".join((*tokens, _DOUBLE_QUOTED)))
    return None


def find_syntax_region(token_pattern: re.Pattern[str], text: str, end: int) -> str:
    """Return "code", "comment" or "string" for the index `end` of `text`."""
    start = 0
    if end > _MAX_SCAN_LENGTH:
        start = text.rfind("\n", 0, end - _MAX_SCAN_LENGTH) + 1
        if "triple" in token_pattern.groupindex and text.count('"""', 0, start) % 2:
            start = text.rfind('"""', 0, start)  # its end would be taken for a start
    group_name = None
    for match in token_pattern.finditer(text, start, end):
        group_name = match.lastgroup
    if group_name is None or group_name == "triple":
        return "code"
    return "comment" if group_name.startswith("comment") else "string"
