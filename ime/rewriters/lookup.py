"""Look-up under the two letters that start no syllable: `u` for characters, `v` for symbols."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import override

from ime.decoder import Candidate
from ime.rewriters.base import Rewriter, RewriteRequest
from ime.rewriters.tables import get_readings


class LookupRewriter(Rewriter):
    """Lists the results first. In shuangpin both letters are initials: see `LookupHandler`."""

    @override
    def is_enabled(self) -> bool:
        return self.config.lookup and not self.config.shuangpin

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        keys = request.keys
        if keys[:1] not in ("u", "v"):
            return candidates
        texts = find_characters(keys[1:]) if keys[0] == "u" else find_symbols(keys[1:])
        if not texts:
            return candidates
        others = iter(candidates)
        leading = list(islice(others, 1 if self._has_own_meaning(request) else 0))
        texts = [text for text in texts if not leading or text != leading[0].text]
        return chain(leading, make_lookup_candidates(texts, len(keys), request.best), others)

    def _has_own_meaning(self, request: RewriteRequest) -> bool:
        """Return whether the keys are a phrase, a pin, or a listed Latin word such as `vi`."""
        keys, words = request.keys, request.best.words
        is_latin_word = len(words) == 1 and words[0].text[0].lower() == keys[0]
        return (
            keys in self.config.phrases
            or bool(self.learner.get_fixed_candidates(keys, request.context))
            or (is_latin_word and self.learner.is_listed_word(words[0]))
        )


def find_characters(code: str, layout_name: str | None = None) -> list[str]:
    """Return the characters that have the components, and then the strokes, spelled `code`."""
    from ime.rewriters.components import find_by_components, find_by_strokes

    code = code.replace("'", "")
    return list(dict.fromkeys(find_by_components(code, layout_name) + find_by_strokes(code)))


def find_symbols(name: str) -> list[str]:
    """Return the menu called `name`, or an empty list."""
    from ime.rewriters.symbol_menus import MENUS

    return MENUS.get(name, [])


def make_lookup_candidates(
    texts: Iterable[str], key_count: int, best: Candidate | None = None
) -> Iterator[Candidate]:
    """Yield a candidate for each text. A hanzi has its readings as the comment."""
    for text in texts:
        yield Candidate(
            text, key_count, "", comment=get_readings(text), nbest=best.nbest if best else None
        )
