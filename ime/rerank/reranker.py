"""The protocols of the ranking stages that `ime.rerank.ranker` runs.

A model (`Reranker`, `RescoringModel`) is immutable and shared by all threads. It creates one
stateful object (`Scorer`, `Rescorer`) per text buffer, which one thread uses at a time.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from ime.rerank.nbest_list import Ranking
from ime.rerank.weights import FeatureColumns
from ime_ext.decoder.nbest import Hypothesis


class Scorer(Protocol):
    """Adds columns to the feature matrix. It may cache state from one key to the next."""

    def read(self, words: Sequence[str]) -> None:
        """Set the context: the normalised text before the cursor, segmented into words."""

    def features(self, hypotheses: Sequence[Hypothesis], /) -> FeatureColumns:
        """Return {feature name: one value per hypothesis}. `hypotheses` is never empty."""


class Reranker(Protocol):
    """A loaded model whose features are inputs of the linear model."""

    def scorer(self) -> Scorer:
        """Create the scorer for one text buffer."""


class Rescorer(Protocol):
    """Like `Scorer`, but runs after the linear model and receives its scores."""

    def set_context(self, words: Sequence[str]) -> None:
        """Set the context: the normalised text before the cursor, segmented into words."""

    def compute_features(
        self, hypotheses: Sequence[Hypothesis], scores: Sequence[float]
    ) -> FeatureColumns:
        """Return {feature name: one value per hypothesis}. `scores` is parallel to `hypotheses`."""


class RescoringModel(Protocol):
    """A loaded model whose weighted features are added to the linear model's scores."""

    @property
    def weights(self) -> Mapping[str, float]:
        """The weights of the features that its rescorers compute."""

    def create_rescorer(self) -> Rescorer:
        """Create the rescorer for one text buffer."""


class UserOverrides(Protocol):
    """The last ranking stage, which applies one user's preferences."""

    def apply_overrides(self, ranking: Ranking) -> Ranking:
        """Return the same hypotheses with adjusted scores, best first. `ranking` is not changed."""
