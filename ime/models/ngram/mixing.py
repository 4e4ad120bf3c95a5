"""Static linear interpolation of back-off models into one, with weights fitted by EM."""

from collections.abc import Sequence

import numpy as np

from ime.errors import ImeError
from ime.models.corpus import Corpus, extract_windows
from ime.models.ngram.model import BackoffModel, to_log_scores
from ime.models.ngram.trie import Trie
from ime.training.arrays import FloatArray, IdArray

_MAX_ITERATIONS = 500
_TOLERANCE = 1e-5  # EM stops when no weight changes by this much
_CHUNK_NGRAMS = 1 << 20


def fit_weights(models: Sequence[BackoffModel], held_out: Corpus) -> list[float]:
    """Return the weights that maximise the likelihood of `held_out`.

    Words that no model has are ignored.
    """
    windows = extract_windows(held_out, max(model.trie.order for model in models))
    components = (_RemappedModel(model, held_out.vocabulary) for model in models)
    return fit_mixture_weights(
        np.stack([component.compute_probabilities(windows) for component in components])
    )


def fit_mixture_weights(probabilities: FloatArray) -> list[float]:
    """Fit mixture weights by EM. `probabilities` has shape (components, events)."""
    probabilities = probabilities[:, probabilities.any(axis=0)].astype(np.float64)
    component_count, event_count = probabilities.shape
    if not event_count:
        raise ImeError("the held-out text has no words that the models know")
    weights = np.full(component_count, 1 / component_count)
    for _ in range(_MAX_ITERATIONS):
        previous_weights = weights
        weights = weights * (probabilities @ (1 / (weights @ probabilities))) / event_count
        if np.abs(weights - previous_weights).max() < _TOLERANCE:
            break
    return list(weights.tolist())


def mix_models(models: Sequence[BackoffModel], weights: Sequence[float]) -> BackoffModel:
    """Return the mixture. It is exact for every n-gram that a model lists; the others back off.

    `weights` must sum to one. A model gives probability 0 to a word that it lacks.
    """
    unigrams: dict[str, float] = {}
    for model, weight in zip(models, weights, strict=True):
        weighted_probabilities = (weight * np.exp(model.scores[0])).tolist()
        for word, probability in zip(model.vocabulary, weighted_probabilities, strict=True):
            unigrams[word] = unigrams.get(word, 0) + probability
    vocabulary = sorted(unigrams, key=unigrams.__getitem__, reverse=True)
    trie = Trie.from_union(vocabulary, [model.trie for model in models])
    components = [_RemappedModel(model, vocabulary) for model in models]
    scores = []
    for level, size in enumerate(trie.sizes):
        probabilities = np.zeros(size, np.float32)
        for start in range(0, size, _CHUNK_NGRAMS):
            rows = slice(start, start + _CHUNK_NGRAMS)
            ngrams = trie.get_ngrams(level, rows)
            for component, weight in zip(components, weights, strict=True):
                probabilities[rows] += weight * component.compute_probabilities(ngrams)
        scores.append(to_log_scores(probabilities.astype(np.float64)))
    return BackoffModel.build_normalised(trie, scores)


class _RemappedModel:
    """Queries `model` with the word ids of another `vocabulary`."""

    def __init__(self, model: BackoffModel, vocabulary: Sequence[str]) -> None:
        self._model = model
        self._model_ids = model.trie.get_ids(vocabulary)

    def compute_probabilities(self, ngrams: IdArray) -> FloatArray:
        """Return P(last word | the others) for each row, or 0 if the model lacks that word."""
        rows = self._model_ids[ngrams]
        return np.where(rows[:, -1] < 0, 0, np.exp(self._model.score(rows)))
