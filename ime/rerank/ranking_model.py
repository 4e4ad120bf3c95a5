"""Loads the models and weights that the `reranker` setting names."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.model_file import read_model_kind
from ime.files.model_registry import (
    MODEL_TYPES,
    get_feature_names,
    is_rescoring_model,
    load_reranker,
    load_rescoring_model,
)
from ime.rerank.reranker import Reranker, RescoringModel
from ime.rerank.weights import (
    DEFAULT_RERANKER,
    NO_RERANKER,
    Weights,
    load_weights,
    read_weights,
)
from ime_ext.ngram.table import NgramTable

_BUNDLED_KINDS = ("rnnlm", "vectors", "phrases")  # the default reranker's models, in column order


class RankingPass(NamedTuple):
    """One linear model. It also has the features of the passes before it."""

    weights: Weights  # by feature name; a feature that is not listed has weight 0
    rerankers: Sequence[Reranker] = ()  # the models whose features this pass adds
    # The hypotheses that go on to the next pass:
    margin: float = math.inf  # nats below the best one
    max_count: int = 0


class RankingModel:
    """The read-only inputs of the ranking stages, shared by all threads.

    Attributes:
        passes: from the cheapest to the most accurate.
        weights: those of the last pass.
        rescoring_model: the optional stage after the passes. A background thread may set it once.
    """

    def __init__(self, *passes: RankingPass) -> None:
        self.passes, self.weights = passes, passes[-1].weights
        self.rescoring_model: RescoringModel | None = None


def load_ranking_model(
    name: str,
    ngram: NgramTable,
    all_features: bool = False,
    on_load_error: Callable[[str], object] | None = None,
) -> RankingModel:
    """Load the ranking stages for `name`, a value of the `reranker` setting.

    Args:
        name: `none`, `rnnlm`, the kind of a rescoring model (`bert`), or the path of a model.
        ngram: the decoder's n-gram model, with which other language models are compared.
        all_features: compute every feature of every hypothesis in one pass, as tuning needs.
        on_load_error: if given, a rescoring model loads in a background thread, ranking starts
            without it, and this function receives the message of a failure.
    """
    is_rescored = is_rescoring_model(name)
    linear_name = DEFAULT_RERANKER if is_rescored else name
    weights = load_weights(linear_name)
    if linear_name == DEFAULT_RERANKER and not all_features:
        model = _load_default_cascade(weights, ngram)
    else:
        paths = _find_reranker_paths(linear_name, weights, all_features)
        model = RankingModel(RankingPass(weights, [load_reranker(path, ngram) for path in paths]))
    if is_rescored and on_load_error:
        _load_in_background(model, name, on_load_error)
    elif is_rescored:
        model.rescoring_model = load_rescoring_model(name)
    return model


def _load_default_cascade(weights: Weights, ngram: NgramTable) -> RankingModel:
    """The margins hold for the bundled models only, so a user's model ranks in a single pass."""
    rerankers = {
        kind: load_reranker(get_bundled_path(f"{kind}.bin"), ngram) for kind in _BUNDLED_KINDS
    }
    lstm = rerankers.pop("rnnlm")
    shortlist_weights = read_weights(get_bundled_path("shortlist.weights"))
    return RankingModel(
        RankingPass(load_weights(NO_RERANKER), margin=5.5, max_count=28),
        RankingPass(shortlist_weights, list(rerankers.values()), margin=2.5, max_count=6),
        RankingPass(weights, [lstm]),
    )


def _find_reranker_paths(name: str, weights: Weights, all_features: bool) -> list[Path]:
    """List the model files. A user's model replaces the bundled one of its kind, or is added."""
    if name == NO_RERANKER:
        return []
    paths_by_kind = {
        kind: get_bundled_path(f"{kind}.bin")
        for kind in _BUNDLED_KINDS
        if all_features or any(map(weights.get, get_feature_names(kind)))
    }
    if name != DEFAULT_RERANKER:
        if not Path(name).exists():
            names = [DEFAULT_RERANKER, *filter(is_rescoring_model, MODEL_TYPES), NO_RERANKER]
            raise ImeError(
                f"unknown reranker {name!r}: use {', '.join(names)}, or the path of a model"
            )
        paths_by_kind[read_model_kind(name)] = Path(name)
    return list(paths_by_kind.values())


def _load_in_background(
    model: RankingModel, kind: str, on_load_error: Callable[[str], object]
) -> None:
    from threading import Thread

    def load_model() -> None:
        try:
            model.rescoring_model = load_rescoring_model(kind)
        except ImeError as error:
            on_load_error(str(error))

    Thread(target=load_model).start()
