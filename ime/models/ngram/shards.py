"""The MapReduce tasks of n-gram training. Each is a pure function of a small part of the counts.

The n-grams of each length are partitioned into shards by ranges of their histories. A shard thus
has every successor of its histories, and the concatenated shards are in sorted order.

Counts flow from the highest order down. Each chunk of the corpus sends a `ShuffleBlock` to each
shard of the highest order. A shard merges its blocks, and sends its n-grams' suffixes (all but the
first word) to the shards of the order below. Probabilities then flow up, as one reply per block.

An n-gram near the start of a line is padded on the left with extra <s>. It only carries its count
down to the order at which it has a single <s>, and is not listed in the model.

The history of a skip n-gram (one with a gap) need not be the suffix of any n-gram. The trie must
still list it, so it is sent down as well, with a count of 0.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ime.models.ngram.count_table import CountOfCounts, LowerOrderCount
from ime.models.ngram.model import ScoreArray, to_log_scores
from ime.models.ngram.smoother import OrderCounts, Smoother
from ime.training.arrays import BoolArray, FloatArray, IdArray, IntArray
from ime_ext.training.counting import build_windows, find_unique_rows, index_histories, search_rows


class ShardPlan(NamedTuple):
    """The settings that all tasks of one training run share."""

    order: int
    vocabulary_size: int  # including <s>
    begin_id: int  # of <s>
    counting: LowerOrderCount
    boundaries: dict[int, IdArray]  # by n-gram length: the first history of shards 1, 2, ...
    gap: int | None  # the argument of `remove_gap_column`

    @property
    def window_length(self) -> int:
        """The number of words that an n-gram spans, including its gap."""
        return self.order + (self.gap is not None)

    def count_shards(self, length: int) -> int:
        return len(self.boundaries[length]) + 1


class ShuffleBlock(NamedTuple):
    """Partial counts that one task sends to one shard."""

    ngrams: IdArray  # sorted and distinct
    occurrences: IntArray
    predecessors: IntArray  # distinct words before each n-gram; empty at the highest order


class CountShard(NamedTuple):
    ngrams: IdArray  # sorted and distinct
    occurrences: IntArray
    counts: IntArray  # as `ShardPlan.counting` defines them
    suffix_indices: IdArray  # of each n-gram's suffix, in the concatenated replies from below
    reply_indices: list[IdArray]  # per block from above: the indices of its n-grams in `ngrams`


class ShardEntries(NamedTuple):
    """The n-grams of a shard that the model lists."""

    ngrams: IdArray
    scores: ScoreArray


class ShardContexts(NamedTuple):
    """The histories of a shard that the model lists, in sorted order."""

    histories: IdArray
    successor_counts: IdArray
    backoffs: ScoreArray


class HeldOutCounts(NamedTuple):
    """Training counts for each of some n-grams h w."""

    ngram_counts: FloatArray  # c(h w)
    history_totals: FloatArray  # c(h)


def remove_gap_column(rows: IdArray, gap: int | None) -> IdArray:
    """Delete one history word from each row. Gap 0 is the word before the last; None is no gap."""
    return rows if gap is None else np.delete(rows, -2 - gap, axis=1)


def sum_by_index(indices: IntArray, values: IntArray | BoolArray, size: int) -> IntArray:
    """Return `size` sums, where `values[i]` is added to the sum at `indices[i]`."""
    return np.bincount(indices, values, size).astype(np.int64)


def split_range(split_points: IntArray, size: int) -> list[slice]:
    """Return the slices that ascending `split_points` divide `range(size)` into."""
    return [slice(*bounds) for bounds in pairwise([0, *split_points.tolist(), size])]


def get_shard_slices(plan: ShardPlan, ngrams: IdArray) -> list[slice]:
    """Return the slice of the sorted `ngrams` that belongs to each shard of their length."""
    return split_range(search_rows(ngrams, plan.boundaries[ngrams.shape[1]]), len(ngrams))


def _get_unique_histories(ngrams: IdArray, history_indices: IntArray) -> IdArray:
    return ngrams[np.flatnonzero(np.diff(history_indices, prepend=-1)), :-1]


def _partition_block(plan: ShardPlan, block: ShuffleBlock) -> list[ShuffleBlock]:
    return [
        ShuffleBlock._make(column[rows] for column in block)
        for rows in get_shard_slices(plan, block.ngrams)
    ]


def count_chunk(plan: ShardPlan, ids: IdArray) -> list[ShuffleBlock]:
    """Map task. Outputs one block per shard of the highest order.

    The first `plan.window_length` - 1 of `ids` are only history.
    """
    rows = remove_gap_column(build_windows(ids, plan.window_length, plan.begin_id), plan.gap)
    ngrams, occurrences, _ = find_unique_rows(rows, plan.vocabulary_size)
    return _partition_block(plan, ShuffleBlock(ngrams, occurrences, occurrences[:0]))


def merge_blocks(plan: ShardPlan, blocks: Sequence[ShuffleBlock]) -> list[Any]:
    """Reduce task. Outputs a `CountShard`, its `CountOfCounts`, and one block per shard below."""
    ngrams, _, inverse = find_unique_rows(
        np.concatenate([block.ngrams for block in blocks]), plan.vocabulary_size
    )
    size, length = ngrams.shape
    occurrences = sum_by_index(
        inverse, np.concatenate([block.occurrences for block in blocks]), size
    )
    suffix_block, suffix_indices = _count_suffixes(plan, ngrams, occurrences)
    if length == 2:  # the reply to a bigram shard is indexed by word id
        suffix_indices = ngrams[:, 1].copy()

    counts, reply_indices = occurrences, []
    is_unpadded = ngrams[:, 1] != plan.begin_id
    if length < plan.order:
        predecessors = sum_by_index(
            inverse, np.concatenate([block.predecessors for block in blocks]), size
        )
        counts = plan.counting.select_counts(
            occurrences, predecessors, ngrams[:, 0] == plan.begin_id
        )
        # Renumber without the padded n-grams. Their replies are never read, so any index will do.
        inverse = (np.cumsum(is_unpadded, dtype=np.int32) - is_unpadded)[inverse]
        block_sizes = [len(block.ngrams) for block in blocks]
        reply_indices = np.split(inverse, np.cumsum(block_sizes[:-1], dtype=int))
    kept = slice(None) if is_unpadded.all() else is_unpadded  # a slice avoids copies
    shard = CountShard(
        ngrams[kept], occurrences[kept], counts[kept], suffix_indices[kept], reply_indices
    )
    count_of_counts = CountOfCounts.from_counts(shard.counts, index_histories(shard.ngrams))
    return [shard, count_of_counts, *_partition_block(plan, suffix_block)]


def _count_suffixes(
    plan: ShardPlan, ngrams: IdArray, occurrences: IntArray
) -> tuple[ShuffleBlock, IdArray]:
    """Return the counts for the order below, and the index in them of each n-gram's suffix."""
    if plan.gap is None:
        suffixes, predecessors, indices = find_unique_rows(ngrams[:, 1:], plan.vocabulary_size)
        suffix_occurrences = sum_by_index(indices, occurrences, len(suffixes))
        return ShuffleBlock(suffixes, suffix_occurrences, predecessors), indices
    histories = _get_unique_histories(ngrams, index_histories(ngrams))
    suffixes, _, inverse = find_unique_rows(
        np.concatenate([ngrams[:, 1:], histories]), plan.vocabulary_size
    )
    indices = inverse[: len(ngrams)].copy()
    block = ShuffleBlock(
        suffixes,
        occurrences=sum_by_index(indices, occurrences, len(suffixes)),
        predecessors=sum_by_index(indices, occurrences > 0, len(suffixes)),
    )
    return block, indices


def look_up_counts(shard: CountShard, ngrams: IdArray) -> list[HeldOutCounts]:
    """Task with one output: the counts in `shard` of `ngrams` and of their histories."""
    cumulative = np.append(0, np.cumsum(shard.occurrences))

    def count_with_prefixes(prefixes: IdArray) -> FloatArray:
        next_prefixes = prefixes.copy()
        next_prefixes[:, -1] += 1
        start, end = search_rows(shard.ngrams, prefixes), search_rows(shard.ngrams, next_prefixes)
        return np.asarray(cumulative[end] - cumulative[start], float)

    return [HeldOutCounts(count_with_prefixes(ngrams), count_with_prefixes(ngrams[:, :-1]))]


def smooth_shard(
    plan: ShardPlan,
    smoother: Smoother,
    count_of_counts: CountOfCounts,
    min_counts: dict[int, int],
    shard: CountShard,
    replies: Sequence[FloatArray],
) -> list[Any]:
    """Task. Outputs `ShardEntries`, their number, `ShardContexts`, and a reply per block received.

    `min_counts[length]` is how often an n-gram must occur to be listed. `replies` are the
    probabilities of the shard's suffixes; for bigrams, one array with those of all words.
    """
    length = shard.ngrams.shape[1]
    history_indices = index_histories(shard.ngrams)
    level = OrderCounts(
        length=length,
        order=plan.order,
        vocabulary_size=plan.vocabulary_size - 1,
        counts=shard.counts,
        histories=history_indices,
        history_count=int(history_indices[-1]) + 1 if len(history_indices) else 0,
        is_maximal=(shard.ngrams[:, 0] == plan.begin_id) | (length == plan.order),
        lower_probabilities=np.concatenate(replies)[shard.suffix_indices],
        count_of_counts=count_of_counts,
    )
    probabilities, weights = smoother.estimate(level)
    entries = ShardEntries(shard.ngrams, to_log_scores(probabilities))
    histories = _get_unique_histories(shard.ngrams, history_indices)
    successor_counts = level.sum_by_history()
    if min_counts[length] > 1:
        is_listed = shard.occurrences >= min_counts[length]
        entries = ShardEntries(entries.ngrams[is_listed], entries.scores[is_listed])
        pruned_counts = level.sum_by_history(~is_listed)
        if smoother.probabilistic:
            renormalised_weights = level.compute_backoff_weights(probabilities, is_listed)
            weights = np.where(pruned_counts > 0, renormalised_weights, weights)
        is_history_listed = level.sum_by_history(shard.occurrences) >= min_counts[length - 1]
        histories, weights = histories[is_history_listed], weights[is_history_listed]
        successor_counts = (successor_counts - pruned_counts)[is_history_listed]
    if shard.reply_indices:  # a padded n-gram's index may be one past the end
        probabilities = np.append(probabilities, 0)
    return [
        entries,
        len(entries.scores),
        ShardContexts(histories, successor_counts.astype(np.int32), to_log_scores(weights)),
        *(probabilities[indices] for indices in shard.reply_indices),
    ]
