"""Linear interpolation of all orders, with weights fitted by EM (Jelinek and Mercer 1980)."""

from dataclasses import dataclass, field, replace

import numpy as np

from ime.models.ngram.smoother import OrderCounts, OrderEstimate, Smoother
from ime.training.arrays import BoolArray, FloatArray, IntArray
from ime_ext.ngram.table import MAX_NGRAM_ORDER

_BUCKET_COUNT = 80  # two for each doubling of the history's count
_PRIOR_EVENTS = 2  # pull a weight towards its initial value, which keeps it off 0 and 1
_MAX_ITERATIONS = 100
_TOLERANCE = 1e-3  # EM stops when no weight changes by this much


def _get_buckets(history_totals: FloatArray) -> IntArray:
    buckets = np.minimum(2 * np.log2(np.maximum(history_totals, 1)), _BUCKET_COUNT - 1)
    return np.asarray(buckets, np.intp)


@dataclass(frozen=True)
class JelinekMercer(Smoother):
    """P(w | h) = λ c(h w) / c(h) + (1 - λ) P(w | h without its first word).

    `weights[order - 1, bucket]` is λ. If `has_context_buckets`, histories are bucketed by c(h);
    otherwise all buckets of an order have the same λ.
    """

    has_context_buckets: bool = True
    weights: FloatArray = field(
        default_factory=lambda: np.full((MAX_NGRAM_ORDER, _BUCKET_COUNT), 0.5)
    )

    def estimate(self, level: OrderCounts) -> OrderEstimate:
        weights = self.weights[level.length - 1][_get_buckets(level.history_totals)]
        return level.interpolate(weights[level.histories] * level.counts)

    def fit_weights(
        self, counts: FloatArray, history_totals: FloatArray, vocabulary_size: int
    ) -> JelinekMercer:
        """Return a copy with the weights that maximise the likelihood of held-out words.

        `counts` and `history_totals` are c(h w) and c(h) in the training text, with a row for each
        order from 1 up and a column for each held-out word.
        """
        frequencies, is_seen = counts / np.maximum(history_totals, 1), history_totals > 0
        single_bucket = np.zeros(is_seen.shape, np.intp)
        weights = self.weights[: len(counts)]
        weights = _run_em(weights, single_bucket, frequencies, is_seen, vocabulary_size)
        weights = np.repeat(weights[:, :1], _BUCKET_COUNT, axis=1)
        if self.has_context_buckets:
            buckets = _get_buckets(history_totals)
            weights = _run_em(weights, buckets, frequencies, is_seen, vocabulary_size)
        return replace(self, weights=weights)


def _run_em(
    initial_weights: FloatArray,
    buckets: IntArray,
    frequencies: FloatArray,
    is_seen: BoolArray,
    vocabulary_size: int,
) -> FloatArray:
    """Return the fitted weights. `buckets`, `frequencies` and `is_seen` are (orders, events).

    Each iteration sets λ to the expected number of events that its order generates, divided by the
    expected number that back off as far as that order.
    """
    weights = initial_weights
    for _ in range(_MAX_ITERATIONS):
        lambdas = np.take_along_axis(weights, buckets, axis=1) * is_seen
        mixtures = [np.full(lambdas.shape[1], 1 / vocabulary_size)]  # P(w | h) up to each order
        for order_lambdas, order_frequencies in zip(lambdas, frequencies, strict=True):
            mixtures.append(order_lambdas * order_frequencies + (1 - order_lambdas) * mixtures[-1])
        previous_weights, weights = weights, np.empty_like(weights)
        scale = 1 / mixtures[-1]  # the product of 1 - λ over the higher orders, over P(w | h)
        for k in reversed(range(len(lambdas))):
            generated = np.bincount(buckets[k], scale * lambdas[k] * frequencies[k], _BUCKET_COUNT)
            reached = np.bincount(buckets[k], scale * mixtures[k + 1] * is_seen[k], _BUCKET_COUNT)
            prior = _PRIOR_EVENTS * initial_weights[k]
            weights[k] = (generated + prior) / (reached + _PRIOR_EVENTS)
            scale = scale * (1 - lambdas[k])
        if np.abs(weights - previous_weights).max() < _TOLERANCE:
            break
    return weights
