"""Spaces and apostrophes around Latin words. The decoder's text has neither."""

import re
from collections.abc import Iterable
from typing import override

from ime.decoder import Candidate
from ime.pinyin.punctuation import is_ascii_digit, is_ascii_letter
from ime.rewriters.base import Rewriter, RewriteRequest, replace_text
from ime_ext.core.text import is_all_hanzi

# What follows the apostrophe in an English contraction.
_CONTRACTION_SUFFIX = re.compile("(?i:s|t|m|d|re|ve|ll)(?![A-Za-z])")


class LatinSpacingRewriter(Rewriter):
    """Inserts a space between hanzi and a Latin word, for the `english_spacing` setting."""

    formats_output = True

    @override
    def is_enabled(self) -> bool:
        return self.config.english_spacing

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        return (_add_spaces(candidate, request.context) for candidate in candidates)


class LatinSeparatorRewriter(Rewriter):
    """Restores the separators typed between Latin letters.

    An apostrophe or white space becomes one space (`git'commit` gives `git commit`), except that
    it stays as typed before a contraction suffix (`I'm`).
    """

    formats_output = True

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        if "'" not in request.keys:
            return candidates
        return (_restore_separators(candidate, request.typed_text) for candidate in candidates)


def add_leading_space(context: str, text: str) -> str:
    """Return `text`, preceded by a space if it and `context` meet as hanzi and a Latin word."""
    # A version number counts as part of its word, as in Python3.11.
    stem = context.rstrip("0123456789.") if is_ascii_digit(context[-1:]) else context
    neighbours = stem[-1:] if is_ascii_letter(stem[-1:]) else context[-1:], text[:1]
    needs_space = any(map(is_all_hanzi, neighbours)) and any(map(is_ascii_letter, neighbours))
    return f" {text}" if needs_space else text


def _add_spaces(candidate: Candidate, context: str) -> Candidate:
    """Add spaces at word boundaries only, so that a word such as T恤 stays whole."""
    if not candidate.words:
        return candidate
    pieces, offset = [""], 0
    for word in candidate.words[:-1]:
        word_text = candidate.text[offset : offset + len(word.text)]  # in the output script
        pieces.append(add_leading_space(pieces[-1], word_text))
        offset += len(word.text)
    text = "".join(pieces) + add_leading_space(pieces[-1], candidate.text[offset:])
    return replace_text(candidate, add_leading_space(context, text))


def _restore_separators(candidate: Candidate, typed_text: str) -> Candidate:
    # A reading has one upper-case symbol for each Latin letter. Its end offset in the keys includes
    # a separator that follows the letter.
    letter_ends = (
        end
        for word in candidate.words
        for symbol, end in zip(word.reading, word.syllable_ends, strict=True)
        if symbol.isupper()
    )

    def append_separator(letter: re.Match[str]) -> str:
        key_end, text, text_end = next(letter_ends, 0), letter.string, letter.end()
        separator = typed_text[key_end - 1 : key_end]
        is_separator = separator.isspace() or separator in ("'", "’")
        if not (is_separator and is_ascii_letter(text[text_end : text_end + 1])):
            return letter[0]
        match_suffix = _CONTRACTION_SUFFIX.match
        is_contraction = match_suffix(text, text_end) or match_suffix(typed_text, key_end)
        return letter[0] + (separator if is_contraction else " ")

    return replace_text(candidate, re.sub("[A-Za-z]", append_separator, candidate.text))
