"""Offers the best sentence's own prefixes, so that one selection accepts all up to a wrong word."""

from collections.abc import Iterable, Iterator, Sequence
from typing import override

from ime.decoder import Candidate, DecodedWord, NBestList, format_pinyin
from ime.rewriters.base import Rewriter, RewriteRequest

_MIN_PREFIX_WORDS = 2  # the decoder offers the first word alone


class SentencePrefixRewriter(Rewriter):
    """Alternates the prefixes, shortest first, with the decoder's candidates for the first word."""

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        if len(request.best.words) <= _MIN_PREFIX_WORDS:
            return candidates
        return _interleave_prefixes(candidates, request.best)


def join_decoded_words(words: Sequence[DecodedWord], nbest: NBestList | None) -> Candidate:
    """Return the candidate for the keys up to the end of `words`, which start at the first key."""
    text = "".join([word.text for word in words])
    consumed = words[-1].syllable_ends[-1]
    return Candidate(text, consumed, format_pinyin(words), tuple(words), "", nbest)


def _interleave_prefixes(candidates: Iterable[Candidate], best: Candidate) -> Iterator[Candidate]:
    word_counts = range(_MIN_PREFIX_WORDS, len(best.words))
    prefixes = (join_decoded_words(best.words[:count], best.nbest) for count in word_counts)
    seen_texts = set()
    for candidate in candidates:
        if candidate.text in seen_texts:
            continue
        seen_texts.add(candidate.text)
        yield candidate
        is_partial = candidate.consumed < best.consumed
        if is_partial and (prefix := next(prefixes, None)) and prefix.text not in seen_texts:
            seen_texts.add(prefix.text)
            yield prefix
    yield from (prefix for prefix in prefixes if prefix.text not in seen_texts)
