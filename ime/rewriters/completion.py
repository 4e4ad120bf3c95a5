"""Offers Latin words: completions of a prefix, and English as it was typed."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import override

from ime.decoder import Candidate
from ime.pinyin.punctuation import is_ascii_digit
from ime.rewriters.base import Rewriter, RewriteRequest
from ime.rewriters.insertion import Insertion, enumerate_insertions, insert_at_positions
from ime.rewriters.latin_evidence import (
    expects_latin,
    find_latin_suffix,
    is_spaced_text,
    iter_typed_syllables,
)
from ime.rewriters.latin_vocabulary import LatinVocabulary

_MIN_PREFIX_LENGTH = 4  # shorter keys are far more often initials
_MAX_PREFIX_LENGTH = 24
_MAX_COMPLETIONS = 3
_MAX_UNKNOWN_WORD_LENGTH = 14


def list_completions(vocabulary: LatinVocabulary, prefix: str, context: str) -> list[str]:
    """Return the best words that are longer than `prefix`, the buffer's identifiers first."""
    words: dict[str, str] = {}
    for word in (*vocabulary.list_buffer_words(prefix, context), *vocabulary.list_words(prefix)):
        if len(word) > len(prefix):
            words.setdefault(word.lower(), word)
    return list(islice(words.values(), _MAX_COMPLETIONS))


class CompletionRewriter(Rewriter):
    """Inserts completions after the best candidate, unless the keys are pinyin typed in full."""

    # The last keys without a completion, and their context. No longer prefix has one either.
    _failed_prefix = ("", "")

    @override
    def is_enabled(self) -> bool:
        return self.config.completion and self.config.english

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        keys, best = request.keys, request.best
        ranking = best.nbest.ranking if best.nbest else None
        if len(keys) < _MIN_PREFIX_LENGTH or not ranking or not ranking[0][1].flags:
            return candidates
        return self._insert_completions(candidates, request)

    def _insert_completions(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        for head, start in self._iter_splits(request):
            prefix, (failed_keys, failed_context) = request.keys[start:], self._failed_prefix
            is_extension = 0 < len(failed_keys) < len(prefix) and prefix.startswith(failed_keys)
            if is_extension and failed_context == request.context:
                continue
            if words := list_completions(request.vocabulary, prefix, request.context):
                insertions = enumerate_insertions((head + word for word in words), start=1)
                return insert_at_positions(candidates, insertions, len(request.keys), request.best)
            if not start:
                self._failed_prefix = prefix, request.context
        return candidates

    def _iter_splits(self, request: RewriteRequest) -> Iterator[tuple[str, int]]:
        """Yield (converted text, offset) for each word boundary at which a prefix may start."""
        keys, best = request.keys, request.best
        if len(keys) <= _MAX_PREFIX_LENGTH and "'" not in keys:
            yield "", 0
        # Pinyin whose last syllable is unfinished is the usual state, and no sign of English.
        if best.pinyin.replace("'", "").startswith(keys) and not best.text[-1].isascii():
            return
        syllables = iter_typed_syllables(keys, best, bool(self.config.shuangpin))
        last_start = next((each.start for each in syllables if not each.is_exact), 0)
        head = ""
        for word in best.words:
            head, start = head + word.text, word.syllable_ends[-1]
            prefix_length = len(keys) - start
            if start > last_start or prefix_length < _MIN_PREFIX_LENGTH:
                return
            if prefix_length <= _MAX_PREFIX_LENGTH and "'" not in keys[start:]:
                yield head, start


class EnglishAsTypedRewriter(Rewriter):
    """Puts an English word first as it was typed, if no Chinese precedes it directly.

    The lexicon's capital in Docker is that of a name in Chinese text. Spellings such as GitHub and
    the user's own are kept. After a space, or after any mark in text that has spaces around
    Latin words, a plausible word beats initials and typos.
    """

    @override
    def is_enabled(self) -> bool:
        return self.config.english

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        keys, best, context = request.keys, request.best, request.context
        if best.text.isascii():
            is_title_case = best.text == keys.capitalize()
            is_word_start = context[-1:].isascii() or (
                not context[-1].isalnum() and is_spaced_text(context)
            )
            is_literal = is_word_start and (is_title_case or context[-1:] == " ")
        else:
            is_word_start = context[-1:] == " " or (
                len(keys) > 2 and not context[-1:].isalnum() and is_spaced_text(context)
            )
            is_literal = is_word_start and self._is_latin_word(request)
        if not is_literal or "'" in keys:
            return candidates
        vocabulary, text = request.vocabulary, keys
        if spellings := vocabulary.list_user_spellings(keys):
            text = spellings[0] if keys.islower() else keys
        elif keys.islower() and (spellings := vocabulary.list_spellings(keys)):
            is_plain_word = keys in spellings or keys.capitalize() == spellings[0]
            is_in_buffer = keys in vocabulary.list_buffer_words(keys, context)
            text = keys if is_plain_word or is_in_buffer else spellings[0]
        elif best.text.isascii():  # it may have the case of an identifier in the buffer
            return candidates
        insertions = [Insertion(0, text)]
        return insert_at_positions(candidates, insertions, len(keys), best, reuse_decoded=True)

    def _is_latin_word(self, request: RewriteRequest) -> bool:
        keys, best, is_shuangpin = request.keys, request.best, bool(self.config.shuangpin)
        if len(keys) > _MAX_UNKNOWN_WORD_LENGTH:
            return False
        context = request.context
        is_marked_latin = expects_latin(context) or (
            len(keys) > 2
            and is_spaced_text(context)
            and (keys[0].isupper() or keys in request.vocabulary.list_buffer_words(keys, context))
        )
        if is_marked_latin:  # Latin letters in `best` are no flaw, as in Linuxneihe
            syllables = iter_typed_syllables(keys, best, is_shuangpin)
            symbols = (symbol for word in best.words for symbol in word.reading)
            may_mix = keys[0].isupper()
            return not all(
                syllable.is_exact or (may_mix and symbol.isupper())
                for syllable, symbol in zip(syllables, symbols, strict=False)
            )
        suffix = find_latin_suffix(keys, best, request.vocabulary, is_shuangpin)
        return bool(suffix and suffix.word_length == len(keys) and suffix.is_plausible)


class NumberedWordRewriter(Rewriter):
    """Offers the rest of a user's word whose digits are before the cursor: 5, then G网络."""

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        if not is_ascii_digit(request.context[-1:]):
            return candidates
        digits, keys = re.split("[^0-9]", request.context[-8:])[-1], request.keys
        texts = [
            word.text[len(digits) :]
            for word in request.vocabulary.list_user_words(digits + keys[0])
            if "".join(word.reading[len(digits) :]).lower() == keys.replace("'", "").lower()
        ]
        return insert_at_positions(candidates, enumerate_insertions(texts), len(keys), request.best)
