"""Maximum-likelihood and additive estimates of P(word w | history h) from counts c."""

from dataclasses import dataclass

from ime.models.ngram.count_table import LowerOrderCount
from ime.models.ngram.smoother import OrderCounts, OrderEstimate, Smoother


class MaximumLikelihood(Smoother):
    """P(w | h) = c(h w) / c(h). If c(h) is 0, the first word of h is dropped."""

    def estimate(self, level: OrderCounts) -> OrderEstimate:
        return level.interpolate(level.counts)


@dataclass(frozen=True)
class AddDelta(Smoother):
    """P(w | h) = (c(h w) + δ) / (c(h) + δ V) for V words: Lidstone's law, or Laplace's if δ = 1."""

    delta: float = 1
    counting = LowerOrderCount.ZERO

    def estimate(self, level: OrderCounts) -> OrderEstimate:
        return level.normalise_counts(level.counts + float(self.delta), unseen_count=self.delta)
