"""The result of a key press, for the host application to apply and draw."""

from dataclasses import dataclass

from ime.decoder import Candidate


@dataclass(slots=True)
class View:
    """A snapshot of a session. Insert `commit` first; then process the key unless `handled`."""

    preedit: str = ""  # the selected text, then the remaining keys split into syllables
    cursor: int = 0  # an index into `preedit`
    candidates: tuple[Candidate, ...] = ()  # the current page
    highlighted: int = 0  # an index into `candidates`
    page: int = 0  # counted from 0
    has_next_page: bool = False
    mode: str = "chinese"  # or "english"
    commit: str = ""  # text to insert at the cursor now
    handled: bool = True  # false if the session had no use for the key
    notice: str | None = None  # a message to show once
    numbered: bool = True  # false if digits do not select, so candidates get no labels
    page_start: int = 0  # the index of `candidates[0]` for `Session.select`
    delete_before: int = 0  # characters before the cursor to delete, before `commit` is inserted
