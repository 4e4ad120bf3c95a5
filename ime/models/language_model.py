"""The interface that every language model implements.

Text is a sequence of word ids in which </s> ends each line. A line begins at the start of the
sequence and after each </s>, so the sequence never contains <s>. Scores are natural logarithms.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ime.files.model_registry import load_language_model
from ime.training.arrays import FloatArray, IdArray
from ime_ext.ngram.table import BEGIN, END, UNKNOWN
from ime_ext.ngram.windows import build_distinct_windows

MAX_CONTEXT_WORDS = 1000  # callers pass `LanguageModel.read` at most this many ids

type WordIdSequence = Sequence[int]


class LanguageModel[State](ABC):
    """A distribution over the next word. Threads share a model, so scoring never changes it.

    A word's id is its index in `vocabulary`, which must contain <s>, </s> and <unk>.
    """

    probabilistic = True  # False if the scores are not normalised, and so can only rank
    caveat = ""  # a note that is reported with the model's perplexity

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        self.begin_id, self.end_id, self.unknown_id = map(self.get_word_id, (BEGIN, END, UNKNOWN))

    @abstractmethod
    def read(self, context: WordIdSequence) -> State:
        """Encode `context`, the preceding words of the document, which may be empty."""

    @abstractmethod
    def scores(self, state: State, continuations: Sequence[WordIdSequence]) -> FloatArray:
        """Return ln P of each word of each continuation, concatenated. `state` is not changed.

        The continuations are alternatives, such as an n-best list: each one follows `state`. None
        is empty, and together they have at most a few thousand words.
        """

    def distribution(self, state: State) -> FloatArray:
        """Return ln P(word | state) by word id. Override it if one softmax gives all the values."""
        return self.scores(state, [(word_id,) for word_id in range(len(self.vocabulary))])

    def get_word_id(self, word: str) -> int:
        """Return the id of `word`, or the id of <unk> if it is out of vocabulary."""
        ids_by_word = self._ids_by_word
        return ids_by_word[word if word in ids_by_word else UNKNOWN]

    def ids(self, words: Iterable[str]) -> list[int]:
        """Return `get_word_id` of each word."""
        return [*map(self.get_word_id, words)]

    @cached_property
    def is_character_level(self) -> bool:
        """Whether every word of the vocabulary is a single character."""
        return all(len(word) == 1 or word in (BEGIN, END, UNKNOWN) for word in self.vocabulary)

    @cached_property
    def _ids_by_word(self) -> dict[str, int]:
        return {word: word_id for word_id, word in enumerate(self.vocabulary)}


class WindowModel(LanguageModel[WordIdSequence]):
    """A model that conditions only on the last `order` - 1 words of the current line."""

    def __init__(self, vocabulary: Sequence[str], order: int) -> None:
        super().__init__(vocabulary)
        self.order = order

    @abstractmethod
    def score_windows(self, windows: IdArray, /) -> FloatArray:
        """Return ln P(last word | preceding words) for each row.

        `windows` has shape (count, order). Rows at the start of a line are left-padded with <s>.
        """

    def read(self, context: WordIdSequence) -> WordIdSequence:
        return context[-self.order :]

    def scores(self, state: WordIdSequence, continuations: Sequence[WordIdSequence]) -> FloatArray:
        """Score each distinct window once: the hypotheses of an n-best list share most of them."""
        windows, indices = build_distinct_windows(
            state, continuations, self.order, self.begin_id, self.end_id
        )
        return self.score_windows(windows)[indices]

    def distribution(self, state: WordIdSequence) -> FloatArray:
        windows = np.repeat(self.get_next_window(state), len(self.vocabulary), axis=0)
        windows[:, -1] = np.arange(len(windows))
        return self.score_windows(windows)

    def get_next_window(self, state: WordIdSequence) -> IdArray:
        """Return the window of shape (1, order) for the next word, with <unk> as a placeholder."""
        placeholder = [(self.unknown_id,)]
        return build_distinct_windows(state, placeholder, self.order, self.begin_id, self.end_id)[0]


def open_language_model(path: str | Path) -> LanguageModel[Any]:
    """Open a language model of any kind in `ime.files.model_registry`, or raise `ImeError`."""
    model: LanguageModel[Any] = load_language_model(path)
    return model
