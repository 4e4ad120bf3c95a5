"""Runs the ranking stages. Each stage reads the output of the previous one and changes none of it.

n-best -> passes of the linear model -> optional rescoring (BERT) -> user overrides
"""

from collections.abc import Sequence
from itertools import pairwise

from ime.rerank.nbest_list import CACHE_FEATURE, NBestList
from ime.rerank.ranking_model import RankingModel
from ime.rerank.reranker import Reranker, Rescorer, RescoringModel, Scorer, UserOverrides
from ime.rerank.weights import FeatureColumns, add_weighted_columns
from ime_ext.decoder.features import FeatureMatrix
from ime_ext.decoder.nbest import Hypothesis
from ime_ext.decoder.shortlist import Shortlist, rank_hypotheses


class _PassScorers:
    """The scorers of one pass. They are created, and read a context, only when first needed."""

    def __init__(self, rerankers: Sequence[Reranker]) -> None:
        self._rerankers = rerankers
        self._scorers: list[Scorer] = []
        self.unread_context: Sequence[str] | None = ()

    def read_context(self) -> None:
        if self.unread_context is not None:
            self._scorers = self._scorers or [reranker.scorer() for reranker in self._rerankers]
            for scorer in self._scorers:
                scorer.read(self.unread_context)
            self.unread_context = None

    def compute_columns(self, hypotheses: Sequence[Hypothesis]) -> FeatureColumns:
        self.read_context()
        columns: dict[str, Sequence[float]] = {}
        for scorer in self._scorers if hypotheses else ():
            columns.update(scorer.features(hypotheses))
        return columns


class Ranker:
    """Ranks n-best lists for one text buffer. One thread may use it at a time."""

    def __init__(self, model: RankingModel, overrides: UserOverrides | None = None) -> None:
        self._model, self._overrides = model, overrides
        self._cache_weight = model.weights.get(CACHE_FEATURE, 0)
        self._context_words: Sequence[str] = ()
        self._scorers = [_PassScorers(each.rerankers) for each in model.passes]
        self._refinements = list(zip(pairwise(model.passes), self._scorers[1:], strict=True))
        self._rescorer: Rescorer | None = None

    def set_context(self, words: Sequence[str]) -> None:
        """Set the normalised words before the cursor. A pass reads them when it next runs."""
        self._context_words = words
        for scorers in self._scorers:
            scorers.unread_context = words
        if self._rescorer:
            self._rescorer.set_context(words)

    def read_context(self) -> None:
        """Have the models of every pass read the context now."""
        for scorers in self._scorers:
            scorers.read_context()

    def rank(self, keys: str, hypotheses: Sequence[Hypothesis]) -> NBestList:
        """Run every stage on `hypotheses`, the decoder's n-best for `keys`, which may be empty."""
        features = FeatureMatrix(hypotheses, self._scorers[0].compute_columns(hypotheses))
        scores = self._run_passes(hypotheses, features)

        if hypotheses and (rescoring_model := self._model.rescoring_model):
            added = self._get_rescorer(rescoring_model).compute_features(hypotheses, scores)
            features = features.with_columns(added)
            scores = add_weighted_columns(scores, added, rescoring_model.weights)

        ranking = rank_hypotheses(hypotheses, scores)
        if self._overrides:
            ranking = self._overrides.apply_overrides(ranking)
        return NBestList(keys, hypotheses, features, scores, ranking, self._cache_weight)

    def _run_passes(self, hypotheses: Sequence[Hypothesis], features: FeatureMatrix) -> list[float]:
        """Return each hypothesis's score from the last pass that it reaches."""
        shortlist = Shortlist(features.compute_scores(self._model.passes[0].weights))
        for (previous, current), scorers in self._refinements:
            rows = shortlist.prune(previous.margin, previous.max_count)
            if len(rows) < 2:
                break
            hypotheses = [hypotheses[row] for row in rows]
            features = features.with_columns(scorers.compute_columns(hypotheses), rows)
            shortlist.rescore(features.compute_scores(current.weights))
        return shortlist.scores

    def _get_rescorer(self, model: RescoringModel) -> Rescorer:
        """Create the rescorer on first use: `model` may finish loading between two keys."""
        if not self._rescorer:
            self._rescorer = model.create_rescorer()
            self._rescorer.set_context(self._context_words)
        return self._rescorer
