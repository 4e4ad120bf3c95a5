"""Counts the n-grams of a corpus: in shards, with the tasks of `shards`, or into one table."""

import random
from dataclasses import dataclass
from functools import partial

import numpy as np

from ime.errors import ImeError
from ime.models.corpus import TokenStream, extract_windows, read_with_history
from ime.models.ngram.count_table import CountOfCounts, Counts, LowerOrderCount
from ime.models.ngram.runner import Handle, LocalRunner, Runner
from ime.models.ngram.shards import ShardPlan, count_chunk, merge_blocks, remove_gap_column
from ime.models.ngram.trie import Trie
from ime.training.arrays import IdArray, IntArray
from ime_ext.training.counting import find_unique_rows

_SAMPLE_SPANS_PER_SHARD = 100
_SAMPLE_SPAN_TOKENS = 4


@dataclass
class ShardedCounts:
    """Unigram counts in memory, and handles to the `CountShard`s of the longer n-grams."""

    plan: ShardPlan
    occurrences: IntArray  # by word id
    predecessors: IntArray  # by word id: the number of distinct words before it
    shards: dict[int, list[Handle]]  # by n-gram length
    count_of_counts: dict[int, CountOfCounts]  # by n-gram length


def count_in_shards(
    text: TokenStream, order: int, counting: LowerOrderCount, runner: Runner, gap: int | None = None
) -> ShardedCounts:
    """Count the n-grams of up to `order` words. `gap` is the argument of `remove_gap_column`."""
    if not text.size:
        raise ImeError("the corpus has no text to train on")
    vocabulary_size = len(text.vocabulary)
    plan = ShardPlan(order, vocabulary_size, text.begin, counting, {}, gap)
    chunk_size = runner.share_out(text.size, plan.window_length, vocabulary_size)
    starts = range(0, text.size, chunk_size)
    plan = plan._replace(boundaries=_choose_boundaries(text, plan, len(starts)))

    chunks = (
        (read_with_history(text, plan.window_length, start, start + chunk_size),)
        for start in starts
    )
    # blocks[sender][receiver] is the handle of a `ShuffleBlock`.
    blocks = runner.map(partial(count_chunk, plan), chunks, plan.count_shards(order))
    shards, count_of_counts = {}, {}
    for length in range(order, 1, -1):
        calls = ((list(received),) for received in zip(*blocks, strict=True))
        merged = runner.map(partial(merge_blocks, plan), calls, 2 + plan.count_shards(length - 1))
        shards[length] = [outputs[0] for outputs in merged]
        count_of_counts[length] = CountOfCounts.from_shards(
            runner.fetch(outputs[1]) for outputs in merged
        )
        blocks = [outputs[2:] for outputs in merged]

    occurrences, predecessors = np.zeros((2, vocabulary_size), np.int64)
    for (handle,) in blocks:
        block = runner.fetch(handle)
        occurrences[block.ngrams[:, 0]] += block.occurrences
        if order > 1:
            predecessors[block.ngrams[:, 0]] += block.predecessors
    return ShardedCounts(plan, occurrences, predecessors, shards, count_of_counts)


def sample_windows(text: TokenStream, order: int, shard_count: int) -> IdArray:
    """Return a seeded random sample of n-grams, large enough to balance `shard_count` shards."""
    rng = random.Random(0)
    starts = (rng.randrange(text.size) for _ in range(shard_count * _SAMPLE_SPANS_PER_SHARD))
    return extract_windows(text, order, starts, _SAMPLE_SPAN_TOKENS)


def _choose_boundaries(text: TokenStream, plan: ShardPlan, shard_count: int) -> dict[int, IdArray]:
    """Return `ShardPlan.boundaries`, as quantiles of a sample. They do not affect the model."""
    sample = remove_gap_column(sample_windows(text, plan.window_length, shard_count), plan.gap)
    quantiles = np.arange(1, shard_count) * len(sample) // shard_count
    boundaries = {1: np.zeros((0, 1), np.int32)}
    for length in range(2, plan.order + 1):
        histories, counts, _ = find_unique_rows(sample[:, -length:-1], plan.vocabulary_size)
        boundaries[length] = histories[np.unique(np.searchsorted(np.cumsum(counts), quantiles))]
    return boundaries


def count_ngrams(corpus: TokenStream, order: int) -> Counts:
    """Count the n-grams of up to `order` words into one table in memory."""
    runner = LocalRunner()
    sharded = count_in_shards(corpus, order, LowerOrderCount.OCCURRENCES, runner)
    table = Counts(Trie(corpus.vocabulary), [sharded.occurrences.astype(np.int32)])
    for length in range(2, order + 1):
        shards = [runner.fetch(handle) for handle in sharded.shards.pop(length)]
        table.trie.add_level(
            np.concatenate([table.trie.locate(shard.ngrams[:, :-1]) for shard in shards]),
            np.concatenate([shard.ngrams[:, -1] for shard in shards]),
        )
        table.counts.append(np.concatenate([shard.occurrences for shard in shards], dtype=np.int32))
    return table
