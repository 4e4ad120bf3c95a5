"""Tracks the literal block at the cursor: fenced code, displayed math or front matter."""

import re
from typing import NamedTuple

_MAX_WINDOW_LENGTH = 6000  # characters; a longer context starts at the start of the document
_RETAINED_LENGTH = 8000
_PROBE_LENGTH = 200  # characters compared to locate a context in the known text
_MIN_PROBE_LENGTH = 40  # a shorter context could match anywhere


class LiteralBlock(NamedTuple):
    """An open block. `end_pattern` matches the first line that is not part of its content."""

    end_pattern: str
    is_fence: bool = False
    is_front_matter: bool = False
    ends_at_dedent: bool = False  # the line that ends it is ordinary text


class BlockTracker:
    """Holds the last lines before the cursor, and the block that was open before them.

    Each line is scanned once, so the cost of a key does not depend on the document's length.

    Attributes:
        text: the known text before the cursor.
        is_cursor_known: clear it when the cursor may have left the end of `text`.
    """

    def __init__(self, text: str) -> None:
        self._pattern = ""
        self._restart(text)

    def _restart(self, text: str) -> None:
        self.text = text
        self.is_cursor_known = True
        self._document_start = ""  # the first characters, once they have been discarded
        self._start_offset = 0  # of `text` in the document
        self._first_block: LiteralBlock | None = None  # open at the start of `text`
        self._scanned_text = ""  # whole lines at the start of `text`
        self._block: LiteralBlock | None = None  # open at the end of `_scanned_text`

    def append_text(self, text: str, start_pattern: str) -> None:
        """Add `text` at the cursor. `start_pattern` is as for `get_open_block`."""
        if not self.is_cursor_known:
            self._restart("")
        self.text += text
        if len(self.text) > 2 * _RETAINED_LENGTH:
            self.get_open_block(start_pattern)

    def replace_text(self, context: str) -> None:
        """Set the text before the cursor. `context` is all of it, or only its end.

        If `context` starts within the known text, what is known of the text before it is kept.
        """
        text, offset = self.text, self._start_offset
        self.is_cursor_known = True
        is_same_document = offset and text and context.startswith(self._document_start)
        if is_same_document and context.startswith(text[:_PROBE_LENGTH], offset):
            self.text = context[offset:]
        elif (
            not offset
            and text.startswith(context[:_PROBE_LENGTH])
            and (abs(len(context) - len(text)) < _PROBE_LENGTH or len(context) > _MAX_WINDOW_LENGTH)
        ):
            self.text = context
        elif len(context) >= _MIN_PROBE_LENGTH and (start := self._find_start(context)) >= 0:
            self.text = text[:start] + context
        elif not (context and "\n" in text and text.endswith("\n" + context)):
            self._restart(context)

    def get_open_block(self, start_pattern: str) -> LiteralBlock | None:
        """Return the block that holds the last line, given the dialect's `block_start`."""
        if not self.is_cursor_known:
            return None
        if start_pattern != self._pattern:
            self._pattern, self._scanned_text = start_pattern, ""
            self._block = self._first_block = None
        if len(self.text) > 2 * _RETAINED_LENGTH:
            self._discard_old_text()
        text = self.text
        if not text.startswith(self._scanned_text):
            self._scanned_text, self._block = "", self._first_block
        start, end = len(self._scanned_text), text.rfind("\n") + 1
        if start < end:
            self._scanned_text, self._block = text[:end], self._scan_lines(self._block, start, end)
        block = self._block
        if block and block.ends_at_dedent and re.match(block.end_pattern, text[end:] + "x"):
            return None
        return block

    def _find_start(self, context: str) -> int:
        """Return the index in `text` at which `context` starts, or -1."""
        # A window that is cut by bytes may start with replacement characters.
        skipped_count = min(len(context) - len(context.lstrip("\ufffd")), 3)
        probe = context[skipped_count : skipped_count + min(_PROBE_LENGTH, len(context) // 2)]
        if len(context) > _MAX_WINDOW_LENGTH:
            return -1
        # In repetitive text, take the match that leaves the cursor nearest to where it was.
        expected_start = max(len(self.text) - len(context), 0)
        start = self.text.find(probe, expected_start)
        return (start if start >= 0 else self.text.rfind(probe)) - skipped_count

    def _discard_old_text(self) -> None:
        cut = len(self.text) - _RETAINED_LENGTH
        if (line_start := self.text.rfind("\n", 0, cut) + 1) > cut - _RETAINED_LENGTH // 2:
            cut = line_start
        self._block = self._first_block = self._scan_lines(self._first_block, 0, line_start)
        self._document_start = self._document_start or self.text[:_PROBE_LENGTH]
        self.text, self._scanned_text = self.text[cut:], ""
        self._start_offset += cut

    def _scan_lines(self, block: LiteralBlock | None, start: int, end: int) -> LiteralBlock | None:
        """Return the block that is open after `text[start:end]`, given the one open before."""
        while self._pattern and start < end:
            pattern = re.compile(block.end_pattern if block else self._pattern, re.MULTILINE)
            match = pattern.search(self.text, start, end - 1)
            if match is None:
                break
            if block and block.ends_at_dedent:
                block, start = None, match.start()
                continue
            if block or (match.lastgroup == "front_matter" and self._start_offset):
                block = None
            else:
                block = _create_block(match)
            start = self.text.index("\n", match.end()) + 1
        return block


def _create_block(match: re.Match[str]) -> LiteralBlock:
    """Return the block that a match of `Dialect.block_start` opens."""
    group_name = match.lastgroup or 0
    marker = re.escape(match[group_name])
    match group_name:
        case "fence" | "tilde_fence":
            return LiteralBlock(rf"^[ \t>]*{marker}+[ \t\r]*$", is_fence=True)
        case "front_matter":  # a blank line ends it too, in case the marker was a horizontal rule
            return LiteralBlock(rf"^(?:{marker})?[ \t\r]*$", is_front_matter=True)
        case "indent":
            return LiteralBlock(rf"^ {{0,{len(match['indent'])}}}\S", ends_at_dedent=True)
        case "org_block":
            return LiteralBlock(rf"^[ \t]*#\+(?i:end_{marker})")
        case "environment":
            return LiteralBlock(rf"\\end\{{{marker}\}}")
        case "display_math":
            return LiteralBlock(r"\\\]")
        case _:  # displayed math cannot contain a blank line
            return LiteralBlock(r"\$\$|^[ \t\r]*$")
