"""The training corpus of the word networks: concatenated lines over a limited vocabulary."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ime.errors import ImeError
from ime.models.corpus import Corpus
from ime.training.arrays import FloatArray, IntArray, concatenate_ranges
from ime_ext.ngram.table import BEGIN, END, UNKNOWN

BOUNDARY_ID = 0  # ends a line, and pads a context that reaches the start of its line
_UNKNOWN_ID = 1
_MAX_HELD_OUT_TOKENS = 8000  # and at most a twentieth of the corpus
_MIN_TOKEN_COUNT = 100
_MAX_SHUFFLED_LENGTH = 1000  # tokens; a longer line is shuffled in pieces of this length


@dataclass(frozen=True)
class WordLmCorpus:
    vocabulary: list[str]  # </s>, <unk>, then the words from the most frequent
    training_ids: IntArray
    held_out_ids: IntArray

    @classmethod
    def from_corpus(
        cls, corpus: Corpus, max_word_count: int, min_count: int, seed: int
    ) -> WordLmCorpus:
        """Limit the vocabulary, shuffle the lines, and split off the held-out text."""
        frequent_words = [
            word
            for word, count in corpus.word_counts().items()
            if count >= min_count and word not in (BEGIN, END, UNKNOWN)
        ]
        vocabulary = [END, UNKNOWN, *frequent_words[:max_word_count]]
        word_ids = {word: word_id for word_id, word in enumerate(vocabulary)}
        new_ids = np.array(
            [word_ids.get(word, _UNKNOWN_ID) for word in corpus.vocabulary], np.int32
        )
        ids = new_ids[corpus.ids[corpus.ids != corpus.vocabulary.index(BEGIN)]]
        if (token_count := np.count_nonzero(ids != BOUNDARY_ID)) < _MIN_TOKEN_COUNT:
            raise ImeError(
                f"the corpus is too small: it has {token_count} words, and a network needs"
                f" {_MIN_TOKEN_COUNT}"
            )
        if not frequent_words:
            raise ImeError(f"no word occurs {min_count} times: add text or lower --min-count")
        ids = shuffle_lines(ids, np.random.default_rng(seed))
        held_out_count = min(_MAX_HELD_OUT_TOKENS, len(ids) // 20)
        return cls(vocabulary, ids[held_out_count:], ids[:held_out_count])

    def compute_frequencies(self) -> FloatArray:
        """Return the unigram distribution of the training text, with add-one smoothing."""
        counts = np.bincount(self.training_ids, minlength=len(self.vocabulary)) + 1.0
        return np.asarray(counts / counts.sum())


def find_line_starts(ids: IntArray) -> IntArray:
    return np.flatnonzero(np.append(True, ids[:-1] == BOUNDARY_ID))


def shuffle_lines[T: np.integer](ids: NDArray[T], rng: np.random.Generator) -> NDArray[T]:
    """Return the lines of `ids` in random order. A very long line is split first."""
    starts = find_line_starts(ids)
    ends = np.append(starts[1:], len(ids))
    is_long = ends - starts > _MAX_SHUFFLED_LENGTH
    piece_starts = [
        np.arange(start, end, _MAX_SHUFFLED_LENGTH)
        for start, end in zip(starts[is_long], ends[is_long], strict=True)
    ]
    starts = np.unique(np.concatenate([starts, *piece_starts]))
    lengths, order = np.diff(starts, append=len(ids)), rng.permutation(len(starts))
    shuffled: NDArray[T] = ids[concatenate_ranges(starts[order], lengths[order])]
    return shuffled


def extract_contexts(ids: IntArray, positions: IntArray, length: int) -> IntArray:
    """Return the `length` ids before each position, nearest last, on a new last axis.

    Ids before the start of the position's line are replaced by `BOUNDARY_ID`.
    """
    indices = positions[..., None] - np.arange(1, length + 1)  # nearest first
    words = ids.take(indices, mode="wrap")
    is_outside_line = np.logical_or.accumulate((words == BOUNDARY_ID) | (indices < 0), -1)
    return np.where(is_outside_line, BOUNDARY_ID, words)[..., ::-1]
