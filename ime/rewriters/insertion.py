"""Inserts texts at fixed positions of a lazy candidate list."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from ime.decoder import Candidate
from ime.rewriters.base import make_literal_candidate

# How many candidates are searched for a decoded form of an inserted text.
_DECODED_SEARCH_DEPTH = 12


class Insertion(NamedTuple):
    position: int  # the requested index in the resulting list
    text: str


def insert_at_positions(
    candidates: Iterable[Candidate],
    insertions: Sequence[Insertion],
    key_count: int,
    best: Candidate,
    *,
    reuse_decoded: bool = False,
) -> Iterable[Candidate]:
    """Return `candidates` with each text at its position, or at the next free one.

    Each inserted text covers `key_count` keys, carries the n-best list of `best`, and replaces an
    equal candidate elsewhere in the list. With `reuse_decoded`, an equal candidate near the top is
    moved instead, so that it keeps its reading and can be learned from.

    Consecutive calls are merged into one pass, so a later call never shifts an earlier one's texts.
    """
    if not insertions:
        return candidates
    if isinstance(candidates, _MergedCandidates):
        insertions = [*candidates.insertions, *insertions]
        reuse_decoded |= candidates.reuse_decoded
        candidates = candidates.source
    return _MergedCandidates(candidates, insertions, key_count, best, reuse_decoded)


@dataclass(slots=True)
class _MergedCandidates:
    """The lazy result of `insert_at_positions`."""

    source: Iterable[Candidate]
    insertions: Sequence[Insertion]
    key_count: int
    best: Candidate
    reuse_decoded: bool

    def __iter__(self) -> Iterator[Candidate]:
        source, key_count = iter(self.source), self.key_count
        head = list(islice(source, _DECODED_SEARCH_DEPTH if self.reuse_decoded else 0))
        decoded = {each.text: each for each in head if each.consumed == key_count}
        positions: dict[str, int] = {}
        for position, text in self.insertions:
            positions.setdefault(text, position)
        others = (
            candidate
            for candidate in chain(head, source)
            if candidate.text not in positions or candidate.consumed != key_count
        )
        next_position = 0
        for text in sorted(positions, key=positions.__getitem__):
            gap_length = max(0, positions[text] - next_position)
            yield from islice(others, gap_length)
            yield decoded.get(text) or make_literal_candidate(text, key_count, self.best)
            next_position += gap_length + 1
        yield from others


def enumerate_insertions(texts: Iterable[str], start: int = 0) -> list[Insertion]:
    """Return insertions of `texts` at consecutive positions from `start`."""
    return [Insertion(position, text) for position, text in enumerate(texts, start)]
