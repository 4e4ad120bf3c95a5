"""Removes candidates that earlier rewriters have made equal."""

from collections.abc import Iterable
from typing import override

from ime.decoder import Candidate
from ime.rewriters.base import Rewriter, RewriteRequest


class DuplicateRewriter(Rewriter):
    """Keeps the first of the candidates that have the same text and cover the same keys."""

    @override
    def is_enabled(self) -> bool:
        # Only script conversion and spacing can turn distinct texts into one.
        return self.config.script != "simplified" or self.config.english_spacing

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        seen = set()
        for candidate in candidates:
            identity = (candidate.text, candidate.consumed)
            if identity not in seen:
                seen.add(identity)
                yield candidate
