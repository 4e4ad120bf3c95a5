"""Scalar quantisation of scores, with a codebook fitted by Lloyd's algorithm."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ime.models.ngram.model import ScoreArray

_LLOYD_ITERATIONS = 30
_MAX_SAMPLE_SIZE = 1 << 20
_MAX_HISTOGRAM_BINS = 1 << 16


class Codebook:
    """`scores` has 2 ** `bits` centroids for the `score_count` scores in `blocks`.

    They are fitted to a strided sample, which does not depend on how the scores are split up.
    """

    def __init__(self, blocks: Iterable[ScoreArray], score_count: int, bits: int) -> None:
        stride, offset = score_count // _MAX_SAMPLE_SIZE + 1, 0
        sample, extremes = [np.zeros(0)], []
        for scores in filter(len, blocks):
            sample.append(scores[-offset % stride :: stride].astype(np.float64))
            extremes += [scores.min(), scores.max()]
            offset += len(scores)
        if extremes:
            sample.append(np.array([min(extremes), max(extremes)], np.float64))
        values, counts = np.unique(np.concatenate(sample), return_counts=True)
        size = 1 << bits
        centroids = values if len(values) <= size else _fit_centroids(values, counts, size)
        self.scores = np.pad(centroids, (0, size - len(centroids))).astype(np.float32)
        self._thresholds = ((centroids[1:] + centroids[:-1]) / 2).astype(np.float32)

    def encode(self, scores: ScoreArray) -> NDArray[np.intp]:
        """Return the index of the centroid nearest to each score."""
        return np.searchsorted(self._thresholds, scores)


def _fit_centroids(
    values: NDArray[np.float64], counts: NDArray[np.intp], size: int
) -> NDArray[np.float64]:
    """Return `size` ascending centroids for sorted `values`, which are weighted by `counts`."""
    # Start with a density of centroids proportional to the cube root of that of the values, which
    # asymptotically minimises the squared error.
    density, edges = np.histogram(values, min(_MAX_HISTOGRAM_BINS, size * 4), weights=counts)
    cumulative = np.append(0, np.cumsum(np.cbrt(density)))
    centroids = np.interp((np.arange(size) + 0.5) / size * cumulative[-1], cumulative, edges)
    count_sums, value_sums = (np.append(0, np.cumsum(terms)) for terms in (counts, counts * values))
    for _ in range(_LLOYD_ITERATIONS):
        thresholds = np.r_[-np.inf, (centroids[1:] + centroids[:-1]) / 2, np.inf]
        bounds = np.searchsorted(values, thresholds)
        cell_counts = np.diff(count_sums[bounds])
        cell_means = np.diff(value_sums[bounds]) / np.maximum(cell_counts, 1)
        centroids = np.where(cell_counts > 0, cell_means, centroids)
    return np.asarray(centroids)
