"""Absolute discounting and the Kneser-Ney family, as Chen and Goodman (1998) define them.

Kneser-Ney's lower orders count the distinct words that precede an n-gram, not its occurrences.
h is a history, h' is h without its first word, and n(r) is the number of n-grams with count r.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ime.models.ngram.count_table import LowerOrderCount
from ime.models.ngram.smoother import OrderCounts, OrderEstimate, Smoother
from ime.training.arrays import FloatArray

# For counts of 0, 1, 2 and 3 or more, where there is too little text to estimate them.
_DEFAULT_DISCOUNTS = (0, 0.5, 1.0, 1.5)


@dataclass(frozen=True)
class AbsoluteDiscount(Smoother):
    """P(w | h) = max(c(h w) - D, 0) / c(h) + γ(h) P(w | h')."""

    discount: float | None = None  # D; by default n(1) / (n(1) + 2 n(2)) for each order

    def estimate(self, level: OrderCounts) -> OrderEstimate:
        return level.interpolate(self.discounted(level))

    def discounted(self, level: OrderCounts) -> FloatArray:
        """Return max(c(h w) - D, 0) for each n-gram."""
        n = level.count_of_counts.n
        estimated = n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else _DEFAULT_DISCOUNTS[1]
        return np.asarray(np.maximum(level.counts - (self.discount or estimated), 0.0))


class InterpolatedKneserNey(AbsoluteDiscount):
    """Absolute discounting, with continuation counts in the lower orders."""

    counting = LowerOrderCount.PREDECESSORS


class KneserNey(AbsoluteDiscount):
    """P(w | h) = (c(h w) - D) / c(h) if seen, else α(h) P(w | h') (Kneser and Ney 1995)."""

    counting = LowerOrderCount.PREDECESSORS

    def estimate(self, level: OrderCounts) -> OrderEstimate:
        return level.back_off(self.discounted(level))


class ModifiedKneserNey(Smoother):
    """P(w | h) = (c(h w) - D(c(h w))) / c(h) + γ(h) P(w | h')."""

    counting = LowerOrderCount.PREDECESSORS

    def estimate(self, level: OrderCounts) -> OrderEstimate:
        discounts = _estimate_discounts(level.count_of_counts.n)
        return level.interpolate(level.counts - discounts[np.minimum(level.counts, 3)])


def _estimate_discounts(n: Counter[int]) -> FloatArray:
    """Return D(0) = 0, and D(k) = k - (k + 1) Y n(k + 1) / n(k) for k = 1, 2 and 3 or more."""
    if n[1] and n[2] and n[3]:
        y = n[1] / (n[1] + 2 * n[2])
        estimates = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
        if min(estimates) > 0:
            return np.array([0, *estimates])
    return np.array(_DEFAULT_DISCOUNTS)


modified_kneser_ney = ModifiedKneserNey()
