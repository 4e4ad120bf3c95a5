"""Emoji and symbols for the words that name them: 西瓜 🍉, 箭头 ←."""

from collections.abc import Iterable
from typing import override

from ime.decoder import Candidate
from ime.rewriters.base import Rewriter, RewriteRequest
from ime.rewriters.tables import load_symbols


class EmojiRewriter(Rewriter):
    """Inserts the symbols of each candidate that covers all the keys after that candidate.

    Words have priority on the first page. It gets at most one symbol, and only for a first
    candidate of several characters. The other symbols of its words start the second page.
    """

    @override
    def is_enabled(self) -> bool:
        return self.config.emoji

    @override
    def preload(self) -> None:
        load_symbols()

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        key_count = len(request.keys)
        seen_symbols: set[str] = set()
        pending_symbols: list[str] = []
        free_slots = page_size = self.config.page_size  # on the first page
        for candidate in candidates:
            yield candidate
            text = candidate.text
            if candidate.consumed == key_count and text in load_symbols():
                symbols = load_symbols()[text].split()
                pending_symbols += [symbol for symbol in symbols if symbol not in seen_symbols]
                seen_symbols.update(pending_symbols)
                if free_slots == page_size and len(text) > 1:
                    free_slots -= 1
                    yield request.make_candidate(pending_symbols.pop(0))
            free_slots -= 1
            while pending_symbols and free_slots <= 0:
                yield request.make_candidate(pending_symbols.pop(0))
        yield from map(request.make_candidate, pending_symbols)
