"""Good-Turing estimates without back-off: all unseen n-grams of a history are equally likely.

n(r) is the number of n-grams whose count is r, and r* is the adjusted count.
"""

import math
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ime.models.ngram.count_table import LowerOrderCount
from ime.models.ngram.smoother import OrderCounts, OrderEstimate, Smoother

_SIGNIFICANT_DEVIATIONS = 1.96  # the 95% confidence level


def compute_turing_count(n: Counter[int], r: int) -> float:
    """Return r* = (r + 1) n(r + 1) / n(r)."""
    return (r + 1) * n[r + 1] / n[r]


class _GoodTuringBase(Smoother):
    """P(w | h) = c*(h w) / Σ c*(h v). The unseen successors of the seen histories share n(1)."""

    counting = LowerOrderCount.ZERO

    @abstractmethod
    def adjust_counts(self, n: Counter[int]) -> dict[int, float]:
        """Return {r: r*} for each count r in `n`."""

    def estimate(self, level: OrderCounts) -> OrderEstimate:
        n, history_count = level.count_of_counts
        unseen_count = max(n[1], 1) / max(history_count * level.vocabulary_size - n.total(), 1)
        counts, adjusted = np.array(sorted({0: unseen_count, **self.adjust_counts(n)}.items())).T
        return level.normalise_counts(adjusted[np.searchsorted(counts, level.counts)], unseen_count)


@dataclass(frozen=True)
class GoodTuring(_GoodTuringBase):
    """Turing's r* for counts up to `threshold`. Above it n(r) is too noisy, and r* = r."""

    threshold: int = 8

    def adjust_counts(self, n: Counter[int]) -> dict[int, float]:
        return {r: compute_turing_count(n, r) if r <= self.threshold and n[r + 1] else r for r in n}


class SimpleGoodTuring(_GoodTuringBase):
    """Gale and Sampson (1995): Turing's r* while it differs significantly from a power law's."""

    def adjust_counts(self, n: Counter[int]) -> dict[int, float]:
        counts = sorted(n)
        if len(counts) < 2:
            return {r: r for r in counts}
        slope = _fit_power_law(n, counts)
        adjusted = {r: (r + 1) * (1 + 1 / r) ** slope for r in counts}
        for r in counts:
            deviation = (r + 1) / n[r] * math.sqrt(n[r + 1] * (1 + n[r + 1] / n[r]))
            turing_count = compute_turing_count(n, r)
            is_significant = abs(turing_count - adjusted[r]) > _SIGNIFICANT_DEVIATIONS * deviation
            if not n[r + 1] or not is_significant:
                break
            adjusted[r] = turing_count
        seen_mass = max(sum(r * n[r] for r in counts) - n[1], 1)
        scale = seen_mass / sum(adjusted[r] * n[r] for r in counts)
        return {r: adjusted[r] * scale for r in counts}


def _fit_power_law(n: Counter[int], counts: list[int]) -> float:
    """Return the slope of ln n(r) against ln r, with each n(r) averaged over the gap around r."""
    edges = np.array([0, *counts, 2 * counts[-1] - counts[-2]])
    densities = np.array([n[r] for r in counts]) * 2 / (edges[2:] - edges[:-2])
    return float(np.polyfit(np.log(counts), np.log(densities), 1)[0])
