"""The cache model (Kuhn and De Mori 1990), which favours the n-grams that a document has used.

It is the `CacheLm` of the user profile, with only the document cache. As in typing, the cache is
updated once per clause.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ime.models.interpolated.base import InterpolatedLm
from ime.models.interpolated.sections import Sections, check_length
from ime.models.interpolated.training_context import TrainingContext
from ime.models.language_model import MAX_CONTEXT_WORDS, WordIdSequence
from ime.profile.learning.mixture import SMOOTHING_COUNTS, MixtureStatistics
from ime.training.arrays import FloatArray
from ime_ext.adaptation.cache_lm import CacheLm
from ime_ext.core.text import PUNCTUATION_TOKENS

_MAX_CLAUSE_WORDS = 24
_EM_ITERATIONS = 8
_MAX_FITTING_WORDS = 20_000  # approximately; longer held-out text is sampled


class _ScoredClause(NamedTuple):
    """The cache only compares words, so each word here is its id in decimal."""

    context: list[str]
    words: list[str]
    base_log_probs: list[float]  # one per word


class CacheModel(InterpolatedLm):
    """`CacheLm` does the interpolation, so `weights` are those of its own components."""

    kind = "cache"
    max_context_words = MAX_CONTEXT_WORDS

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._clause_end_ids = {self.end_id, *self.ids(PUNCTUATION_TOKENS)} - {self.unknown_id}

    @staticmethod
    def estimate_sections(context: TrainingContext, **options: Any) -> Sections:
        return {}

    def scores(self, state: WordIdSequence, continuations: Sequence[WordIdSequence]) -> FloatArray:
        weights = [*self.weights]
        log_probs: list[float] = []
        cache, cached_context = _create_cache(weights), None
        for clause in self._iter_clauses(state, continuations):
            if clause.context is not cached_context:
                cached_context = clause.context
                cache.set_context(cached_context, weights)
            log_probs += cache.score_words(clause.words, clause.base_log_probs)
        return np.array(log_probs)

    def compute_component_probabilities(
        self, state: WordIdSequence, continuations: Sequence[WordIdSequence]
    ) -> list[FloatArray]:
        return [np.exp(self.scores(state, continuations))]

    def fit_weights(self, passages: Sequence[WordIdSequence]) -> Sequence[float]:
        stride = 1 + sum(map(len, passages)) // _MAX_FITTING_WORDS
        clauses = [*islice(self._iter_clauses((), passages), 0, None, stride)] if passages else []
        weights = MixtureStatistics().compute_weights()
        cache = _create_cache(weights)
        for _ in range(_EM_ITERATIONS):
            statistics = np.zeros((2, len(weights)))
            for clause in clauses:
                cache.set_context(clause.context, weights)
                statistics += cache.compute_e_step(clause.words, clause.base_log_probs)
            weights = MixtureStatistics(*map(tuple, statistics.tolist())).compute_weights()
        return weights

    def _iter_clauses(
        self, state: WordIdSequence, continuations: Sequence[WordIdSequence]
    ) -> Iterator[_ScoredClause]:
        """Split each continuation into clauses. All first clauses share one `context` object."""
        base_state = self.base_model.read(state)
        base_log_probs = iter(self.base_model.scores(base_state, continuations).tolist())
        initial_context = [*map(str, state)]
        for continuation in continuations:
            context, words = initial_context, list[str]()
            for position, word in enumerate(continuation, 1):
                words.append(str(word))
                is_last = position == len(continuation)
                if is_last or word in self._clause_end_ids or len(words) == _MAX_CLAUSE_WORDS:
                    yield _ScoredClause(context, words, [*islice(base_log_probs, len(words))])
                    if not is_last:
                        context, words = (context + words)[-self.max_context_words :], []


def _create_cache(weights: Sequence[float]) -> CacheLm:
    check_length("weights", weights, len(SMOOTHING_COUNTS))
    return CacheLm(None, weights, SMOOTHING_COUNTS, 1)
