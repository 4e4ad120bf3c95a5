"""Texts that the user has assigned to keys. Only these can displace the decoder's best."""

from collections.abc import Iterable
from typing import override

from ime.decoder import Candidate
from ime.rewriters.base import Rewriter, RewriteRequest
from ime.rewriters.insertion import Insertion, enumerate_insertions, insert_at_positions


class PhraseRewriter(Rewriter):
    """Puts the texts that the `phrases` setting lists for the keys at the top."""

    @override
    def is_enabled(self) -> bool:
        return bool(self.config.phrases)

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        insertions = enumerate_insertions(self.config.phrases.get(request.keys, ()))
        return insert_at_positions(candidates, insertions, len(request.keys), request.best)


class PinRewriter(Rewriter):
    """Inserts the profile's pinned phrases, and a text promoted by repeated selection."""

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        pins = self.learner.get_fixed_candidates(request.keys, request.context)
        if not pins:
            return candidates
        insertions = [Insertion(pin.position, pin.text) for pin in pins]
        return insert_at_positions(
            candidates, insertions, len(request.keys), request.best, reuse_decoded=True
        )
