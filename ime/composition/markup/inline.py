"""Analyses `line`, the text between the start of the line and the cursor."""

import re

from ime.composition.markup.blocks import LiteralBlock
from ime.composition.markup.dialects import CURSOR, Dialect
from ime_ext.core.text import is_all_hanzi

# Chinese text in code is a comment or a string. It lasts until a closing delimiter.
_OPEN_CHINESE_TEXT = r"[^\t -~](?:(?!\*/|[\"'`<\]{}])[\t -~])*\Z"
_COMMENT_MARKER = r"(?:^|(?<=[\s;]))(?://+|#|--(?= )|/\*+)"
_MAX_MARKUP_LENGTH = 300  # characters before the cursor that `matches_mark` examines


def is_literal_position(line: str, dialect: Dialect, block: LiteralBlock | None) -> bool:
    """Return whether keys are left unconverted after `line`, which is inside `block`, if any."""
    if block and block.is_front_matter:  # only the values are prose
        return not re.search(r"[:=] |^\s*- ", line) or bool(re.search(r"[:=] +[\d/][!-~]*$", line))
    if not block:
        last_span = ""
        for match in re.finditer(dialect.literal_spans, line + CURSOR):
            last_span = match[0]
        if not last_span.endswith(CURSOR):
            return False
        line = last_span[:-1]
    tail = None if line.isascii() else re.search(_OPEN_CHINESE_TEXT, line)
    return tail is None or not _is_chinese(tail[0][0])


def continues_chinese_comments(text: str) -> bool:
    """Return whether `text` ends in an empty comment, and the comment before it is Chinese.

    `text` ends inside a fenced block. The comments of earlier fenced blocks count too.
    """
    line_start = text.rfind("\n") + 1
    line = text[line_start:]
    if not line.endswith(tuple("/#* ")) or not re.search(rf"{_COMMENT_MARKER} *\Z", line):
        return False
    for code in re.split(r"(?m)^[ >]*(?:```|~~~).*", text[:line_start])[::-2]:
        if comments := re.findall(f"(?m){_COMMENT_MARKER}(.+)", code):
            return any(map(_is_chinese, comments[-1]))
    return False


def has_ascii(line: str) -> bool:
    """Return whether `line` has an ASCII character. If not, no pattern needs to be run on it."""
    return bool(line.encode("ascii", "ignore"))


def _is_chinese(character: str) -> bool:
    return is_all_hanzi(character) or character in "，。？！：；、（）《》【】「」“”‘’…—"


def matches_mark(pattern: str, line: str, key: str) -> bool:
    """Return whether `pattern`, such as `Dialect.ascii_marks`, matches up to `key` after `line`."""
    if len(line) > _MAX_MARKUP_LENGTH:  # the hanzi keeps patterns from matching a line start
        line = "文" + line[-_MAX_MARKUP_LENGTH:]
    return bool(pattern) and re.search(rf"(?:{pattern})\Z", line + key) is not None


def remove_literal_spans(line: str, dialect: Dialect) -> str:
    """Return `line` without the brackets and quotes of its closed literal spans."""

    def mask_span(match: re.Match[str]) -> str:
        if match[0].endswith(CURSOR):
            return match[0]
        return "]`" if match[0].startswith("]") else "`"

    return re.sub(dialect.literal_spans, mask_span, line + CURSOR)[:-1]
