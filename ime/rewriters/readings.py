"""Annotates rare characters with their pinyin."""

from collections.abc import Iterable
from dataclasses import replace
from typing import override

from ime.decoder import Candidate
from ime.rewriters.base import Rewriter, RewriteRequest
from ime.rewriters.tables import get_rare_readings


class RareReadingRewriter(Rewriter):
    """Sets `comment` to the readings, with tone marks, if a candidate is one rare character."""

    @override
    def is_enabled(self) -> bool:
        return self.config.readings

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        for candidate in candidates:
            if len(candidate.text) == 1 and (readings := get_rare_readings(candidate.text)):
                yield replace(candidate, comment=readings)
            else:
                yield candidate
