"""Detects which completion the user accepted, and learns it once.

LSP has no message for acceptance, so there are two signals. The item's command is reliable, but
not every client runs it. The other is the item's text appearing in place of the pinyin. Some
clients insert each item as the highlight passes over it, so that signal counts only after the user
has edited elsewhere, requested another list, or saved or closed the document.
"""

from collections import deque
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from ime.engine import Engine
from ime.frontends.lsp.completion import CompletionItem, CompletionList
from ime.frontends.lsp.document import Position, TextDocument

_MAX_RECENT_LISTS = 16  # a client may accept an item from a list that is several keys old
_MAX_ITEM_CODE_UNITS = 2048


@dataclass(eq=False)
class _CompletionSite:
    """One run of pinyin in a document, with the lists that were sent while it was typed."""

    document: TextDocument
    start: Position
    trailing_code_units: int  # between the pinyin and the end of its line
    context: str  # the text before `start`
    recent_lists: deque[CompletionList] = field(
        default_factory=lambda: deque(maxlen=_MAX_RECENT_LISTS)
    )
    inserted_item: CompletionItem | None = None  # the item whose text is at `start` now
    is_learned: bool = False

    def find_inserted_item(self) -> CompletionItem | None:
        """Return the longest item whose text is at `start`, ignoring text that was there before."""
        line_length = self.document.get_line_length(self.start.line)
        new_length = line_length - self.start.column - self.trailing_code_units
        text = self.document.get_text_after(self.start, min(new_length, _MAX_ITEM_CODE_UNITS))
        if text.isascii():  # still the pinyin
            return None
        matches = [
            item
            for completions in reversed(self.recent_lists)
            for item in completions.items
            if text.startswith(item.new_text) and not item.new_text.isascii()
        ]
        return max(matches, key=lambda item: len(item.new_text), default=None)


class _SentList(NamedTuple):
    site: _CompletionSite
    items: list[CompletionItem]


class AcceptanceTracker:
    """The server reports lists, edits and commands to it. It follows one site at a time."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._site: _CompletionSite | None = None
        self._sent_lists: dict[int, _SentList] = {}
        self._list_ids = count()

    def register_list(
        self, document: TextDocument, start: Position, completions: CompletionList
    ) -> int:
        """Record a list for the pinyin at `start`. Return the id for its items' commands."""
        site, list_id = self._site, next(self._list_ids)
        if not completions.items:
            return list_id
        if not site or site.document is not document or site.start != start:
            end_column = start.column + len(completions.typed_text)
            trailing_code_units = document.get_line_length(start.line) - end_column
            site = _CompletionSite(document, start, trailing_code_units, completions.context)
            self._site = site
        site.recent_lists.append(completions)
        self._sent_lists[list_id] = _SentList(site, completions.items)
        if len(self._sent_lists) > _MAX_RECENT_LISTS:
            del self._sent_lists[next(iter(self._sent_lists))]
        return list_id

    def accept_item(self, list_id: int, index: int) -> None:
        """Learn the item whose command the client ran. An unknown list or index is ignored."""
        sent_list = self._sent_lists.get(list_id)
        if sent_list and 0 <= index < len(sent_list.items):
            self._learn_item(sent_list.site, sent_list.items[index])

    def observe_pending_edit(self, document: TextDocument, start: Position, end: Position) -> None:
        """Call before an edit is applied. An edit away from an inserted item confirms that item."""
        if (site := self._site) and site.inserted_item:
            length = site.document.count_code_units(site.inserted_item.new_text)
            item_end = Position(site.start.line, site.start.column + length)
            if document is not site.document or end < site.start or start > item_end:
                self.close_site()

    def observe_applied_edits(self, document: TextDocument) -> None:
        """Call after all the edits of a change notification have been applied."""
        if (site := self._site) and site.document is document:
            site.inserted_item = site.find_inserted_item()

    def close_completed_site(self) -> None:
        """Call before computing a list, so that the list reflects an item accepted just before."""
        if self._site and (self._site.inserted_item or self._site.is_learned):
            self.close_site()

    def close_site(self) -> None:
        """Stop following the current site, and learn the item inserted there, if any."""
        site, self._site = self._site, None
        if site and site.inserted_item:
            self._learn_item(site, site.inserted_item)

    def _learn_item(self, site: _CompletionSite, item: CompletionItem) -> None:
        if not site.is_learned and item.candidate and not site.document.is_sensitive:
            site.is_learned = True
            self._engine.learn(item.candidate, site.context, missed=item.rank > 0, keys=item.keys)
