"""Segments the text before the cursor, which changes little from one commit to the next."""

import re

from ime_ext.core.text import normalise_text
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import NgramTable

_CLAUSE_PATTERN = re.compile("[^，。？！\n]+[，。？！\n]*|[，。？！\n]+")


class ContextSegmenter:
    """Segments clause by clause, and reuses the clauses of the last call. Threads may share it."""

    def __init__(self, ngram: NgramTable) -> None:
        self._ngram = ngram
        self._words_by_clause: dict[str, list[str]] = {}

    def segment(self, text: str) -> list[str]:
        """Return words that concatenate to `normalise_text(text)`. Each line break is a word."""
        previous, current = self._words_by_clause, {}
        words: list[str] = []
        for clause in _CLAUSE_PATTERN.findall(normalise_text(text)):
            current[clause] = previous.get(clause) or segment_text(self._ngram, clause)
            words += current[clause]
        self._words_by_clause = current
        return words
