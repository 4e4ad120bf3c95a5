"""The uncommitted input: the selections made so far, the remaining keys and the cursor."""

import re
from bisect import bisect_left, bisect_right
from itertools import compress, pairwise
from typing import NamedTuple

from ime.decoder import Candidate
from ime.pinyin.syllables import LETTERS

# The symbols that stand for single Latin letters in a word's reading.
_LETTER_SYMBOLS = frozenset(LETTERS)


class Selection(NamedTuple):
    """A candidate that the user chose for a prefix of the keys."""

    candidate: Candidate
    consumed_keys: str  # including any apostrophes that follow the candidate's own keys
    is_first_choice: bool  # whether Space alone would have selected it
    remaining_keys: str  # at the time of the selection


class Preedit:
    """`keys` are the keys that no selection has consumed, and `cursor` is an index into them."""

    __slots__ = ("cursor", "keys", "selected_text", "selections")

    def __init__(self) -> None:
        self.keys = ""
        self.cursor = 0
        self.selections: list[Selection] = []
        self.selected_text = ""  # the concatenated text of `selections`

    @property
    def all_keys(self) -> str:
        """The consumed keys followed by the remaining keys."""
        if not self.selections:
            return self.keys
        return "".join([selection.consumed_keys for selection in self.selections]) + self.keys

    @property
    def backspace_undoes_selection(self) -> bool:
        """True if nothing was edited since the last selection, or the cursor is next to it."""
        if not self.selections:
            return False
        is_unedited = self.keys == self.selections[-1].remaining_keys
        return (is_unedited and self.cursor == len(self.keys)) or self.cursor == 0

    def insert_keys(self, keys: str) -> None:
        self.keys = self.keys[: self.cursor] + keys + self.keys[self.cursor :]
        self.cursor += len(keys)

    def delete_keys(self, start: int, end: int) -> None:
        """Delete `keys[start:end]` and move the cursor to `start`.

        If that leaves no letters, the last selection is undone, so that deleting never commits.
        """
        self.keys = self.keys[:start] + self.keys[end:]
        if not self.keys.strip("'"):
            self.keys = ""
            if self.selections:
                self.undo_selection()
                return
        self.cursor = min(start, len(self.keys))

    def add_selection(self, candidate: Candidate, is_first_choice: bool) -> None:
        """Replace the keys that `candidate` covers by its text, and move the cursor to the end."""
        remaining_keys = self.keys[candidate.consumed :].lstrip("'")
        consumed_keys = self.keys[: len(self.keys) - len(remaining_keys)]
        self.selections.append(Selection(candidate, consumed_keys, is_first_choice, remaining_keys))
        self.selected_text += candidate.text
        self.keys, self.cursor = remaining_keys, len(remaining_keys)

    def undo_selection(self) -> None:
        """Turn the last selection back into its keys."""
        selection = self.selections.pop()
        self.selected_text = self.selected_text.removesuffix(selection.candidate.text)
        self.keys = selection.consumed_keys + self.keys
        self.cursor = len(self.keys)

    def get_syllable_boundaries(self, best: Candidate | None) -> list[int]:
        """Return ascending offsets, from 0 to `len(keys)`, at which `best` splits the keys.

        A Latin word counts as one syllable, and so do any keys that `best` does not cover.
        """
        boundaries = [0]
        for word in best.words if best else ():
            if _LETTER_SYMBOLS.isdisjoint(word.reading):
                boundaries += word.syllable_ends
                continue
            symbol_pairs = pairwise((*word.reading, ""))
            for end, pair in zip(word.syllable_ends, symbol_pairs, strict=True):
                if not _LETTER_SYMBOLS.issuperset(pair):
                    boundaries.append(end)
        if boundaries[-1] < len(self.keys):
            boundaries.append(len(self.keys))
        return boundaries

    def get_cursor_syllable_start(self, best: Candidate | None) -> int:
        """Return the offset of the syllable at the cursor, or 0 if the cursor is at the end."""
        if self.cursor == len(self.keys):
            return 0
        boundaries = self.get_syllable_boundaries(best)
        return boundaries[bisect_right(boundaries, self.cursor) - 1]

    def render(self, best: Candidate | None) -> tuple[str, int]:
        """Return the text to display, and the cursor's index in it.

        That is the selected text followed by the keys, split into the syllables of `best`. A
        corrected typo is followed by its correction, as in `ni hap(hao)`.
        """
        keys, boundaries = self.keys, self.get_syllable_boundaries(best)
        syllables = [keys[start:end] for start, end in pairwise(boundaries)]
        for word in best.words if best else ():
            if True in word.is_corrected:
                spans = zip(word.reading, word.syllable_ends, strict=True)
                for correction, end in compress(spans, word.is_corrected):
                    syllables[bisect_left(boundaries, end) - 1] += f"({correction})"
        text = self.selected_text + _join_syllables(syllables)
        if self.cursor == len(keys):
            return text, len(text)
        index = bisect_right(boundaries, self.cursor) - 1
        before_cursor = [*syllables[:index], keys[boundaries[index] : self.cursor]]
        return text, len(self.selected_text + _join_syllables(before_cursor))


def is_pinyin_input(keys: str) -> bool:
    """Return whether the decoder accepts `keys`: letters, apostrophes and shuangpin's semicolon."""
    return (keys.isascii() and keys.isalpha()) or re.fullmatch("[A-Za-z';]*", keys) is not None


def _join_syllables(syllables: list[str]) -> str:
    """Join with spaces, except where the user typed an apostrophe."""
    return " ".join(syllables).replace("' ", "'")
