"""Katz's back-off with Good-Turing discounts (Katz 1987)."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ime.models.ngram.good_turing import compute_turing_count
from ime.models.ngram.smoother import OrderCounts, OrderEstimate, Smoother
from ime.training.arrays import FloatArray

_DEFAULT_DISCOUNT = 0.5


@dataclass(frozen=True)
class Katz(Smoother):
    """P(w | h) = c*(h w) / c(h) if h w was seen, else α(h) P(w | h without its first word)."""

    threshold: int = 5  # counts above this are reliable, and not discounted

    def estimate(self, level: OrderCounts) -> OrderEstimate:
        discounts_by_count = self._compute_discounts(level.count_of_counts.n)
        discounts = discounts_by_count[np.minimum(level.counts, self.threshold + 1)]
        # A history with only reliable counts would leave no mass for unseen words: add 1 to c(h).
        totals = level.history_totals
        shrinkage = totals / (totals + (level.sum_by_history(discounts) == 0))
        return level.back_off((level.counts - discounts) * shrinkage[level.histories])

    def _compute_discounts(self, n: Counter[int]) -> FloatArray:
        """Return r - r* for each count r from 0 to `threshold` + 1. `n[r]` n-grams have count r.

        They are scaled to free n[1] counts in total. A discount that is not strictly between 0 and
        r, as happens with little text, is replaced by `_DEFAULT_DISCOUNT`.
        """
        k = self.threshold
        reliable_fraction = (k + 1) * n[k + 1] / n[1] if n[1] else 1
        discounts = np.zeros(k + 2)
        for r in range(1, k + 1):
            if n[r] and reliable_fraction < 1:
                discounts[r] = (r - compute_turing_count(n, r)) / (1 - reliable_fraction)
            if not 0 < discounts[r] < r:
                discounts[r] = _DEFAULT_DISCOUNT
        return discounts
