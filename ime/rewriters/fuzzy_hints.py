"""Shows the true spelling of a candidate that was found through a fuzzy pair."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import override

from ime.decoder import Candidate
from ime.pinyin.fuzzy import generate_fuzzy_variants, parse_fuzzy_pairs
from ime.rewriters.base import Rewriter, RewriteRequest


class FuzzyHintRewriter(Rewriter):
    """Sets `comment` to the pinyin of the words concerned: `sujuku` gives 数据库 shu ju ku."""

    @override
    def is_enabled(self) -> bool:
        return bool(self.config.fuzzy) and self.config.readings

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        for candidate in candidates:
            hint = "" if candidate.comment else self._format_hint(candidate, request.keys)
            yield replace(candidate, comment=hint) if hint else candidate

    def _format_hint(self, candidate: Candidate, keys: str) -> str:
        start, spellings = 0, []
        for word in candidate.words:
            is_fuzzy = False
            for syllable, end in zip(word.reading, word.syllable_ends, strict=True):
                is_fuzzy |= (keys[start:end].strip("'"), syllable) in self._fuzzy_spellings
                start = end
            if is_fuzzy:
                spellings.append(" ".join(word.reading))
        return ", ".join(spellings)

    @cached_property
    def _fuzzy_spellings(self) -> set[tuple[str, str]]:
        """The (typed keys, syllable) pairs that only a fuzzy pair allows."""
        variants = generate_fuzzy_variants(parse_fuzzy_pairs(self.config.fuzzy))
        if self.config.shuangpin:
            from ime.pinyin.shuangpin import load_layout

            layout = load_layout(self.config.shuangpin)
            return {
                (keys, each.syllable)
                for each in variants
                for keys in layout.get_key_pairs(each.pinyin)
            }
        return {(each.pinyin, each.syllable) for each in variants}
