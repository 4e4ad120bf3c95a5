"""The weights of the linear model, and their file format: one `feature weight` pair per line."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.model_registry import is_rescoring_model
from ime.files.toml import read_settings_text

type Weights = Mapping[str, float]  # by feature name
type FeatureColumns = Mapping[str, Sequence[float]]  # by feature name, one value per hypothesis

NO_RERANKER, DEFAULT_RERANKER = "none", "rnnlm"  # values of the `reranker` setting

# For the features of language models and taggers, until `ime tune` has fitted a model's weights.
_UNTUNED_WEIGHTS = {"mixture": 0.4, "tagger": 0.1}
# For each removed feature, a correlated one, and the slope of the regression on it within a list.
_REPLACEMENT_FEATURES = {
    "unfinished": ("abbreviated", 0.6),
    "abbreviated_slip": ("corrected", 0.05),
    "second_neighbour": ("neighbour", 0.35),
    "last_expected": ("last_predicted", 0.4),
    "overlap": ("predicted", 1.0),
}


def load_weights(reranker: str) -> dict[str, float]:
    """Load the weights for `reranker`: a bundled reranker's name, or the path of a model.

    A model uses the file `<its path>.weights`. Without that file it gets the default reranker's
    weights, and default weights for the features of language models and taggers.
    """
    if reranker in (NO_RERANKER, DEFAULT_RERANKER) or is_rescoring_model(reranker):
        return read_weights(get_bundled_path(f"{reranker}.weights"))
    if (path := Path(f"{reranker}.weights")).exists():
        return read_weights(path)
    return (_UNTUNED_WEIGHTS if Path(reranker).is_file() else {}) | load_weights(DEFAULT_RERANKER)


def format_weights(weights: Weights) -> str:
    """Return the text of a `.weights` file."""
    return "".join(f"{name}\t{weight:g}\n" for name, weight in weights.items())


def add_weighted_columns(
    scores: Sequence[float], columns: FeatureColumns, weights: Weights
) -> list[float]:
    """Return `scores` plus the weighted sum of `columns`. A missing weight is 0."""
    totals = list(scores)
    for name, column in columns.items():
        weight = weights.get(name, 0)
        totals = [total + weight * value for total, value in zip(totals, column, strict=True)]
    return totals


def read_weights(path: Path) -> dict[str, float]:
    """Read a `.weights` file, and migrate the weights of features that no longer exist."""
    weights = {}
    for line_number, line in enumerate(read_settings_text(path).split("\n"), 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            name, value = line.split()
            weights[name] = float(value)
        except ValueError:
            raise ImeError(
                f"{path}:{line_number}: expected a feature and a weight, got {line[:60]!r}"
            ) from None
        if not math.isfinite(weights[name]):
            raise ImeError(
                f"{path}:{line_number}: the weight of {name} must be a finite number, got {value}"
            )
    for removed_name, (name, coefficient) in _REPLACEMENT_FEATURES.items():
        if weight := weights.pop(removed_name, 0):
            weights[name] = weights.get(name, 0) + coefficient * weight
    return weights
