"""Fits Jelinek-Mercer weights to held-out words, whose counts are looked up in the shards."""

import numpy as np

from ime.errors import ImeError
from ime.models.corpus import TokenStream, extract_windows
from ime.models.ngram.counting import ShardedCounts
from ime.models.ngram.jelinek_mercer import JelinekMercer
from ime.models.ngram.runner import Runner
from ime.models.ngram.shards import HeldOutCounts, get_shard_slices, look_up_counts
from ime.models.ngram.trie import Trie
from ime.training.arrays import IdArray
from ime_ext.ngram.table import UNKNOWN
from ime_ext.training.counting import find_unique_rows, index_histories

_MAX_SAMPLE_TOKENS = 100_000  # ample for a few hundred weights
# Few, long spans: scattered words would be predicted too well by the rest of their own document.
_SPAN_COUNT = 50
_TOKENS_PER_HELD_OUT_TOKEN = 10  # at most a tenth of the training text is held out


def fit_to_held_out(
    smoother: JelinekMercer,
    counts: ShardedCounts,
    text: TokenStream,
    held_out: TokenStream | None,
    runner: Runner,
) -> JelinekMercer:
    """Return `smoother` with its weights fitted to `held_out`. `counts` are those of `text`.

    If `held_out` is None, a sample of `text` is used, and subtracted from the counts for the fit.
    """
    plan = counts.plan
    if held_out is None:
        ngrams = _sample_ngrams(text, plan.order, text.size // _TOKENS_PER_HELD_OUT_TOKEN)
    elif held_out.size:
        training_ids = Trie(text.vocabulary).get_ids(held_out.vocabulary)
        training_ids[training_ids < 0] = text.vocabulary.index(UNKNOWN)
        ngrams = training_ids[_sample_ngrams(held_out, plan.order, held_out.size)]
    else:
        raise ImeError("the held-out text has no words")
    by_order = [
        _get_training_counts(ngrams[:, -length:], counts, runner, subtract_sample=held_out is None)
        for length in range(1, plan.order + 1)
    ]
    return smoother.fit_weights(
        np.stack([found.ngram_counts for found in by_order]),
        np.stack([found.history_totals for found in by_order]),
        plan.vocabulary_size - 1,
    )


def _sample_ngrams(text: TokenStream, order: int, token_count: int) -> IdArray:
    """Return about `token_count` n-grams, from evenly spaced spans that do not overlap."""
    token_count = min(max(token_count, 1), _MAX_SAMPLE_TOKENS)
    span_length = max(token_count // _SPAN_COUNT, 1)
    starts = range(0, text.size, span_length * text.size // token_count)
    return extract_windows(text, order, starts, span_length)


def _get_training_counts(
    ngrams: IdArray, counts: ShardedCounts, runner: Runner, subtract_sample: bool
) -> HeldOutCounts:
    """Look up `ngrams`. If `subtract_sample`, their own occurrences in `ngrams` are not counted."""
    unique, repeats, inverse = find_unique_rows(ngrams, counts.plan.vocabulary_size)
    if ngrams.shape[1] == 1:
        ngram_counts = counts.occurrences[unique[:, 0]].astype(float)
        history_totals = np.full(len(unique), counts.occurrences.sum(), float)
    else:
        queries = [unique[rows] for rows in get_shard_slices(counts.plan, unique)]
        calls = zip(counts.shards[ngrams.shape[1]], queries, strict=True)
        results = [runner.fetch(handle) for (handle,) in runner.map(look_up_counts, calls, 1)]
        ngram_counts = np.concatenate([result.ngram_counts for result in results])
        history_totals = np.concatenate([result.history_totals for result in results])
    if subtract_sample:
        histories = index_histories(unique)
        ngram_counts = np.maximum(ngram_counts - repeats, 0)
        history_totals = np.maximum(history_totals - np.bincount(histories, repeats)[histories], 0)
    return HeldOutCounts(ngram_counts[inverse], history_totals[inverse])
