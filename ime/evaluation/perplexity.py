"""Perplexity, coverage, KL divergence and mixtures of language models on running text."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np

from ime.errors import ImeError
from ime.evaluation import Metrics
from ime.evaluation.word_scores import (
    ZERO_PROBABILITY_THRESHOLD,
    SegmentedDocument,
    iter_scoring_batches,
    score_words,
)
from ime.models.language_model import MAX_CONTEXT_WORDS, LanguageModel
from ime.models.ngram.language_model import NgramLanguageModel
from ime.models.ngram.mixing import fit_mixture_weights
from ime.training.arrays import BoolArray, FloatArray
from ime_ext.ngram.table import UNKNOWN
from ime_ext.ngram.windows import build_distinct_windows

_KL_HISTORY_COUNT = 200


def compute_perplexity_metrics(
    model: LanguageModel[Any], documents: Sequence[SegmentedDocument]
) -> Metrics:
    """Each </s> counts as a word. Only `perplexity_with_oov` includes out-of-vocabulary words."""
    log_probs, is_known = score_words(model, documents), _mask_known_words(model, documents)
    metrics: Metrics = {
        "words": len(log_probs),
        "oov_percent": 100 * float(np.mean(~is_known)),
        "perplexity": None,
    }
    if model.probabilistic:
        perplexity = compute_perplexity(log_probs[is_known])
        metrics["perplexity"] = perplexity
        metrics["cross_entropy_bits"] = math.log2(perplexity)
        metrics["perplexity_with_oov"] = compute_perplexity(log_probs)
        if model.caveat:
            metrics["note"] = model.caveat
    else:
        metrics["note"] = "its scores are not probabilities"
    if zero_count := int(np.count_nonzero(log_probs[is_known] < ZERO_PROBABILITY_THRESHOLD)):
        metrics["impossible_words"] = zero_count
    if isinstance(model, NgramLanguageModel):
        metrics |= _compute_coverage(model, documents, is_known)
    return metrics


def compute_perplexity(log_probs: FloatArray) -> float:
    """Return exp(-mean), or infinity if any word has probability 0."""
    return math.inf if log_probs.min() < ZERO_PROBABILITY_THRESHOLD else math.exp(-log_probs.mean())


def compute_comparison_metrics(
    model: LanguageModel[Any], reference: LanguageModel[Any], documents: Sequence[SegmentedDocument]
) -> Metrics:
    """Return the KL divergence, and the mixture's perplexity on the words that both models know."""
    if model.is_character_level != reference.is_character_level:
        raise ImeError("--against cannot compare a word model with a character model")
    if not (model.probabilistic and reference.probabilistic):
        raise ImeError("--against needs two models whose scores are probabilities")
    is_known = _mask_known_words(model, documents) & _mask_known_words(reference, documents)
    mixed_log_probs, weight = interpolate_log_probs(
        score_words(model, documents)[is_known], score_words(reference, documents)[is_known]
    )
    return {
        "kl_divergence_bits": compute_kl_divergence(model, reference, documents),
        "mixture_perplexity": compute_perplexity(mixed_log_probs),
        "mixture_weight": weight,
    }


def interpolate_log_probs(
    log_probs: FloatArray, reference_log_probs: FloatArray
) -> tuple[FloatArray, float]:
    """Return the log probabilities of the linear mixture, and the mean weight of the first model.

    The weights for each half of the words are fitted by EM on the other half.
    """
    first_half, second_half = np.array_split(np.exp([log_probs, reference_log_probs]), 2, axis=1)
    if not second_half.size:
        return np.log(first_half.mean(axis=0)), 0.5
    first_weights, second_weights = map(fit_mixture_weights, (second_half, first_half))
    mixed = np.concatenate([first_weights @ first_half, second_weights @ second_half])
    return np.log(mixed), (first_weights[0] + second_weights[0]) / 2


def compute_kl_divergence(
    model: LanguageModel[Any], reference: LanguageModel[Any], documents: Sequence[SegmentedDocument]
) -> float:
    """Return D(model ‖ reference) in bits, averaged over a sample of the histories in `documents`.

    The words that only one of the two models has are merged into <unk>.
    """
    # Both distributions are summed into bins, which are the ids of the reference.
    bin_count = len(reference.vocabulary)
    model_bins = np.array(reference.ids(model.vocabulary))
    is_shared = np.zeros(bin_count, bool)
    is_shared[model_bins] = True
    reference_bins = np.where(is_shared, np.arange(bin_count), reference.unknown_id)
    divergences = []
    for history in _sample_histories(documents, _KL_HISTORY_COUNT):
        p = np.bincount(model_bins, _predict_probabilities(model, history), bin_count)
        q = np.bincount(reference_bins, _predict_probabilities(reference, history), bin_count)
        p, q = p[p > 0] / p.sum(), q[p > 0] / q.sum()
        with np.errstate(divide="ignore"):
            divergences.append(p @ np.log2(p / q))
    return float(np.mean(divergences))


def _predict_probabilities(model: LanguageModel[Any], history: Sequence[str]) -> FloatArray:
    """Return P(word | history) for every word of the vocabulary."""
    log_probs = np.array(model.distribution(model.read(model.ids(history))), np.float64)
    return np.where(log_probs < ZERO_PROBABILITY_THRESHOLD, 0, np.exp(log_probs))


def _sample_histories(
    documents: Sequence[SegmentedDocument], max_count: int
) -> Iterator[list[str]]:
    """Yield the context, within its document, of up to `max_count` evenly spaced words."""
    starts = [0, *accumulate(map(len, documents))]
    positions = np.linspace(0, starts[-1], min(max_count, starts[-1]), endpoint=False).astype(int)
    for position in positions:
        index = int(np.searchsorted(starts, position, "right")) - 1
        end = position - starts[index]
        yield documents[index][max(0, end - MAX_CONTEXT_WORDS) : end]


def _mask_known_words(
    model: LanguageModel[Any], documents: Sequence[SegmentedDocument]
) -> BoolArray:
    """A literal <unk> is known: such text has a closed vocabulary, in which <unk> is a word."""
    words = chain.from_iterable(documents)
    return np.array(
        [word == UNKNOWN or model.get_word_id(word) != model.unknown_id for word in words]
    )


def _compute_coverage(
    model: NgramLanguageModel, documents: Sequence[SegmentedDocument], is_known: BoolArray
) -> Metrics:
    """Return, for each order, the percentage of the text's n-grams that the model contains."""
    order = model.order
    matched_parts, available_parts = [], []
    for context, continuations in iter_scoring_batches(model, documents):
        windows, window_indices = build_distinct_windows(
            context, continuations, order, model.begin_id, model.end_id
        )
        matched_parts.append(model.get_matched_lengths(windows)[window_indices])
        # Near the start of a line, a window is padded with <s>, of which only one counts.
        padding_counts = np.maximum(1, (windows == model.begin_id).sum(axis=1))
        available_parts.append(order + 1 - padding_counts[window_indices])
    matched, available = np.concatenate(matched_parts) * is_known, np.concatenate(available_parts)
    return {
        f"{n}gram_coverage_percent": 100 * float(np.mean(matched[available >= n] >= n))
        for n in range(1, int(available.max()) + 1)
    }
