"""Stupid Backoff (Brants et al. 2007), whose scores are not probabilities."""

import numpy as np

from ime.models.ngram.smoother import OrderCounts, OrderEstimate, Smoother

_ALPHA = 0.4


class StupidBackoff(Smoother):
    """S(w | h) = c(h w) / c(h) if seen, else α S(w | h without its first word).

    An unseen word has the count α. The factor α applies even if h is unseen, but a back-off model
    stores no weight for such a history. The score of a lower-order n-gram therefore includes the
    α of every step down to it, and all back-off weights are 1.
    """

    probabilistic = False

    def estimate(self, level: OrderCounts) -> OrderEstimate:
        factors = np.where(level.is_maximal, 1, _ALPHA ** (level.order - level.length))
        scores = factors * np.maximum(level.counts, _ALPHA) / level.history_totals[level.histories]
        return OrderEstimate(scores, np.ones(level.history_count))
