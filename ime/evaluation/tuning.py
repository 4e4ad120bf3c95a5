"""Fits the weights of the linear ranking model, by maximum likelihood over n-best lists."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ime.decoder import MAX_KEYS, Converter
from ime.errors import ImeError
from ime.evaluation.conversion_cases import ConversionCase, compute_edit_distance

type _Floats = NDArray[np.float64]
type _Integers = NDArray[np.int64]

_L2_PENALTY = 1.0  # the precision of a Gaussian prior on each weight; about one case's influence
_MIN_STEP = 1e-5  # fitting stops when no weight changes by more
_MAX_ITERATIONS = 50


class RankingMetrics(NamedTuple):
    """The quality of the top hypotheses, in percent."""

    character_error_rate: float
    top1_accuracy: float


class FeatureMoments(NamedTuple):
    centred: _Floats  # each hypothesis's features, minus their expectation in its list
    covariance: _Floats  # summed over the lists


@dataclass(frozen=True)
class NBestDataset:
    """The n-best lists of many conversion cases, concatenated."""

    names: list[str]  # of the features
    features: _Floats  # shape (hypotheses, features)
    errors: _Integers  # per hypothesis: the edit distance from the expected text
    starts: _Integers  # per list: the index of its first hypothesis
    character_count: int  # of all expected texts

    @property
    def list_sizes(self) -> _Integers:
        return np.diff(self.starts, append=len(self.errors))

    def broadcast_to_hypotheses(self, list_values: _Floats) -> _Floats:
        """Repeat each list's value (or row) once for each of its hypotheses."""
        return np.repeat(list_values, self.list_sizes, axis=0)

    def compute_log_probs(self, weights: _Floats) -> _Floats:
        """Return the log softmax of the linear scores within each list."""
        scores: _Floats = self.features @ weights
        return scores - self.broadcast_to_hypotheses(np.logaddexp.reduceat(scores, self.starts))

    def compute_moments(self, weights: _Floats) -> FeatureMoments:
        """Return the features' moments under each list's softmax for `weights`."""
        probabilities = np.exp(self.compute_log_probs(weights))[:, None]
        means = np.add.reduceat(self.features * probabilities, self.starts)
        centred = self.features - self.broadcast_to_hypotheses(means)
        return FeatureMoments(centred, (centred * probabilities).T @ centred)

    def find_top_indices(self, scores: _Floats) -> _Integers:
        """Return, per list, the index of its first hypothesis with the highest score."""
        maxima = self.broadcast_to_hypotheses(np.maximum.reduceat(scores, self.starts))
        indices = np.flatnonzero(scores == maxima)
        return indices[np.searchsorted(indices, self.starts)]

    def select_reachable_lists(self) -> NBestDataset:
        """Return the lists that contain their expected text."""
        is_kept = np.minimum.reduceat(self.errors, self.starts) == 0
        sizes = self.list_sizes
        rows, starts = np.repeat(is_kept, sizes), np.cumsum(sizes[is_kept]) - sizes[is_kept]
        return replace(self, features=self.features[rows], errors=self.errors[rows], starts=starts)

    def compute_metrics(self, weights: Mapping[str, float]) -> RankingMetrics:
        """Evaluate the ranking by `weights`. A feature without a weight counts as 0."""
        scores = np.asarray(self.features @ [weights.get(name, 0) for name in self.names])
        errors = self.errors[self.find_top_indices(scores)]
        return RankingMetrics(
            100 * errors.sum() / self.character_count, 100 * float(np.mean(errors == 0))
        )


def collect_nbest_dataset(converter: Converter, cases: Iterable[ConversionCase]) -> NBestDataset:
    """Decode each case, and record the features and the edit distance of every hypothesis.

    The case of Latin letters is ignored.
    """
    names: list[str] = []
    errors: list[int] = []
    matrices, starts, character_count = [], [], 0
    for context, keys, expected in cases:
        if len(keys) > MAX_KEYS:
            raise ImeError(f"a row has {len(keys)} keys, and the limit is {MAX_KEYS}")
        converter.set_context(context)
        nbest = converter.decode(keys)
        names = list(nbest.features.names)
        matrices.append(np.array([nbest.features[name] for name in names]).T)
        starts.append(len(errors))
        texts = [hypothesis.text.lower() for hypothesis in nbest.hypotheses]
        errors += [compute_edit_distance(text, expected.lower()) for text in texts]
        character_count += len(expected)
    features = np.concatenate(matrices)
    return NBestDataset(names, features, np.array(errors), np.array(starts), character_count)


def fit_weights(datasets: list[NBestDataset], fixed: Mapping[str, float]) -> dict[str, float]:
    """Maximise the L2-regularised likelihood of the expected texts, by Newton's method.

    Lists without their expected text are ignored. The features in `fixed` keep the given weights.
    Returns a weight for every feature, rounded to 3 decimals.
    """
    names = datasets[0].names
    free = [index for index, name in enumerate(names) if name not in fixed]
    weights = np.array([fixed.get(name, 0.0) for name in names])
    datasets = [each.select_reachable_lists() for each in datasets if not each.errors.all()]
    if not datasets:
        raise ImeError("no row's text is in the n-best list of its keys, so nothing can be fitted")
    targets = [each.find_top_indices(-each.errors.astype(float)) for each in datasets]

    def compute_objective(trial_weights: _Floats) -> float:
        log_likelihood = sum(
            dataset.compute_log_probs(trial_weights)[target].sum()
            for dataset, target in zip(datasets, targets, strict=True)
        )
        return float(log_likelihood - _L2_PENALTY * trial_weights @ trial_weights / 2)

    for _ in range(_MAX_ITERATIONS):
        gradient, hessian = -_L2_PENALTY * weights, _L2_PENALTY * np.eye(len(names))
        for dataset, target in zip(datasets, targets, strict=True):
            centred, covariance = dataset.compute_moments(weights)
            gradient += centred[target].sum(0)
            hessian += covariance
        step, objective = np.zeros(len(names)), compute_objective(weights)
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        # Backtracking line search: a full step overshoots if one feature separates every list.
        while np.abs(step).max() >= _MIN_STEP and compute_objective(weights + step) < objective:
            step /= 2
        weights += step
        if np.abs(step).max() < _MIN_STEP:
            break
    return dict(zip(names, weights.round(3).tolist(), strict=True))
