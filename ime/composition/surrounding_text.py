"""A session's copy of the host's text before the cursor."""

from collections.abc import Mapping, Sequence

from ime.composition.markup.blocks import BlockTracker, LiteralBlock
from ime.composition.markup.dialects import MARKDOWN, UNKNOWN, Dialect, find_dialect
from ime.composition.markup.inline import (
    continues_chinese_comments,
    has_ascii,
    is_literal_position,
    matches_mark,
    remove_literal_spans,
)
from ime.decoder.converter import MAX_CONTEXT_LENGTH
from ime.pinyin.punctuation import find_open_mark, get_chinese_punctuation

_TEXT_BY_KEY_NAME = {"enter": "\n", "tab": "\t"}
_SAME_LINE_KEYS = frozenset(("left", "right", "home", "end", "delete"))
_SENTENCE_MARKS = frozenset(",.?!:;")
_MARKDOWN_SIGNS = ("](", "```", "\n# ", "\n## ", "\n### ", "- [ ] ")
_FRONT_MATTER_MARKS = r"[\[{]|[ \[,][\"'>]|[\[{][^\]}]*[,:]|^[ -~]*"


class SurroundingText:
    """`context` is the last `MAX_CONTEXT_LENGTH` characters before the cursor.

    `pending_commit` is the committed text at its end that the host has not received yet.
    """

    __slots__ = ("_blocks", "_dialect", "_is_conversion_allowed", "context", "pending_commit")

    def __init__(self, context: str, syntax: str = "") -> None:
        """`context` may be of any length. `syntax` is as for `set_syntax`."""
        self.context = context[-MAX_CONTEXT_LENGTH:]
        self.pending_commit = ""
        self._blocks = BlockTracker(context)
        self._dialect = find_dialect(syntax)
        self._is_conversion_allowed = False  # from `allow_conversion` until the text changes

    @property
    def line(self) -> str:
        """The part of `context` on the cursor's line."""
        return self.context[self.context.rfind("\n") + 1 :]

    def set_syntax(self, syntax: str) -> None:
        """Set the file type, by any name that `find_dialect` accepts."""
        self._dialect = find_dialect(syntax)

    def replace_context(self, context: str) -> None:
        """Set the text before the cursor. It may be only the end of the known text."""
        self._is_conversion_allowed &= self.has_same_ending(context)
        self.context = context[-MAX_CONTEXT_LENGTH:]
        self._blocks.replace_text(context)

    def commit_text(self, text: str) -> None:
        """Append `text` to the context and queue it for the host."""
        self.pending_commit += text
        self.extend_context(text)

    def extend_context(self, text: str) -> None:
        self.context = (self.context + text)[-MAX_CONTEXT_LENGTH:]
        self._blocks.append_text(text, self._dialect.block_start)
        self._is_conversion_allowed &= not text

    def track_host_key(self, key: str) -> None:
        """Update the context with the usual effect of a key that the host processes itself."""
        blocks = self._blocks
        if key == "backspace":
            self.context, blocks.text = self.context[:-1], blocks.text[:-1]
        elif is_printable_key(key) or key in _TEXT_BY_KEY_NAME:
            self.extend_context(_TEXT_BY_KEY_NAME.get(key, key))
        else:  # the key may have moved the cursor anywhere
            self.context = ""
            blocks.is_cursor_known &= key in _SAME_LINE_KEYS

    def has_same_ending(self, text: str) -> bool:
        """Return whether the shorter of `text` and the context is a non-empty suffix of both."""
        overlap = min(len(text), len(self.context))
        return overlap > 0 and text[-overlap:] == self.context[-overlap:]

    def get_dialect(self) -> Dialect:
        """Return the file type's dialect. With no file type, the context may show Markdown."""
        if self._dialect is UNKNOWN:
            text = self._blocks.text
            if text.startswith(("# ", "## ")) or any(sign in text for sign in _MARKDOWN_SIGNS):
                return MARKDOWN
        return self._dialect

    def get_prose_line(self) -> str:
        """Return `line` without the brackets and quotes of code spans, formulas and the like."""
        line = self.line
        return remove_literal_spans(line, self.get_dialect()) if has_ascii(line) else line

    def is_literal(self) -> bool:
        """Return whether the cursor is in code, math or other text that is never converted."""
        if self._is_conversion_allowed:
            return False
        line, block = self.line, self._get_open_block()
        if not block and not has_ascii(line):
            return False
        if block and block.is_fence and continues_chinese_comments(self._blocks.text):
            return False
        return is_literal_position(line, self.get_dialect(), block)

    def allow_conversion(self) -> None:
        """Convert the next composition even if it is in a block or span that is literal."""
        self._is_conversion_allowed = True

    def convert_mark(self, key: str, punctuation_map: Mapping[str, Sequence[str]]) -> str:
        """Return the text for the punctuation `key`: a matching closer, markup, or Chinese."""
        line = self.get_prose_line()
        if key in _SENTENCE_MARKS and line and not has_ascii(line):
            return get_chinese_punctuation(key, line, punctuation_map)
        if open_mark := find_open_mark(key, line, punctuation_map):
            return open_mark.closing
        dialect, block = self.get_dialect(), self._get_open_block()
        pattern = _FRONT_MATTER_MARKS if block and block.is_front_matter else dialect.ascii_marks
        if matches_mark(pattern, self.line, key):
            return key
        context = self.context.removesuffix(self.line) + line
        return get_chinese_punctuation(key, context, punctuation_map)

    def is_ambiguous_mark(self, key: str) -> bool:
        """Return whether `key` may be either markup or Chinese punctuation here."""
        return matches_mark(self.get_dialect().pending_marks, self.line, key)

    def _get_open_block(self) -> LiteralBlock | None:
        return self._blocks.get_open_block(self._dialect.block_start)


def is_printable_key(key: str) -> bool:
    """Return whether `key` is one character, as opposed to a key name or a control character."""
    return len(key) == 1 and key >= " " and not "\x7f" <= key <= "\x9f"
