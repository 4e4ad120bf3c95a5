"""Pruning by relative entropy (Stolcke 1998) and by order. Count cut-offs are part of training."""

from collections.abc import Sequence

import numpy as np

from ime.models.ngram.model import BackoffModel
from ime.models.ngram.trie import Trie
from ime.training.arrays import BoolArray, FloatArray
from ime_ext.ngram.table import BEGIN, END


def compute_entropy_losses(
    model: BackoffModel, word_probabilities: FloatArray | None = None
) -> list[FloatArray]:
    """Return, per level, the relative entropy in nats that removing each n-gram alone would cause.

    Unigrams get infinity. `word_probabilities` are the marginal probabilities by word id. The
    default is the model's unigrams, which for Kneser-Ney only approximate them.
    """
    trie = model.trie
    if word_probabilities is None:
        joint_probabilities = np.exp(model.scores[0])
    else:
        joint_probabilities = word_probabilities.astype(np.float32)
    joint_probabilities[trie.ids[BEGIN]] = joint_probabilities[trie.ids[END]]
    losses: list[FloatArray] = [np.full(len(joint_probabilities), np.inf, np.float32)]
    for level in range(1, trie.order):
        parents, scores = trie.parents[level], model.scores[level]
        suffix_scores = model.score_suffixes(level)
        upper_mass, lower_mass = (
            mass.astype(np.float32)[parents]
            for mass in model.compute_backoff_mass(level, suffix_scores)
        )
        probabilities = np.exp(scores)
        # The change in the history's ln back-off weight when this n-gram's word backs off too.
        backoff_change = np.log1p(probabilities / upper_mass)
        backoff_change -= np.log1p(np.exp(suffix_scores) / lower_mass)
        pruned_scores = np.log(upper_mass / lower_mass) + backoff_change + suffix_scores
        history_probabilities = joint_probabilities[parents]
        losses.append(
            history_probabilities
            * (probabilities * (scores - pruned_scores) - upper_mass * backoff_change)
        )
        joint_probabilities = history_probabilities * probabilities
    return losses


def propagate_to_histories(trie: Trie, importances: Sequence[FloatArray]) -> list[FloatArray]:
    """Raise each history's importance to that of its best successor, which needs it in the trie."""
    result = [values.copy() for values in importances]
    for level in range(trie.order - 1, 1, -1):
        np.maximum.at(result[level - 1], trie.parents[level], result[level])
    return result


def select_best_ngrams(importances: Sequence[FloatArray], limit: int) -> list[BoolArray]:
    """Return a mask per level, of at most `limit` n-grams of two or more words.

    Unigrams must have infinite importance, and are all selected.
    """
    candidates = np.concatenate([np.zeros(0, np.float32), *importances[1:]])
    if limit >= len(candidates):
        return [np.ones(len(values), bool) for values in importances]
    candidates.partition(-limit - 1)
    return [values > candidates[-limit - 1] for values in importances]


def prune_by_threshold(model: BackoffModel, threshold: float) -> BackoffModel:
    """Remove each n-gram whose removal alone would raise perplexity by less than this fraction."""
    importances = propagate_to_histories(model.trie, compute_entropy_losses(model))
    return model.select_ngrams([values >= np.log1p(threshold) for values in importances])


def prune_to_size(model: BackoffModel, limit: int) -> BackoffModel:
    """Keep all unigrams, and the at most `limit` longer n-grams with the highest entropy loss."""
    importances = propagate_to_histories(model.trie, compute_entropy_losses(model))
    return model.select_ngrams(select_best_ngrams(importances, limit))


def prune_to_order(model: BackoffModel, order: int) -> BackoffModel:
    """Remove the n-grams of more than `order` words. The others keep their scores."""
    if order >= model.trie.order:
        return model
    trie = model.trie.select_ngrams([np.ones(size, bool) for size in model.sizes[:order]])
    backoffs = [*model.backoffs[: order - 1], np.zeros(trie.sizes[-1], np.float32)]
    return BackoffModel(trie, model.scores[:order], backoffs, model.probabilistic)
