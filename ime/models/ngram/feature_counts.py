"""MapReduce counting of arbitrary 64-bit features of a word and its history."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ime.models.corpus import TokenStream, read_with_history
from ime.models.ngram.counting import sample_windows
from ime.models.ngram.runner import Runner
from ime.models.ngram.shards import split_range, sum_by_index
from ime.training.arrays import IdArray, IntArray
from ime_ext.training.counting import build_windows

type FeatureKeyArray = NDArray[np.uint64]
type _KeyExtractor = Callable[[IdArray], FeatureKeyArray]


class FeatureCounts(NamedTuple):
    keys: FeatureKeyArray  # sorted and distinct
    counts: IntArray


def count_features(
    text: TokenStream, order: int, extract_keys: _KeyExtractor, runner: Runner, low_bits: int = 0
) -> Iterator[FeatureCounts]:
    """Yield the counts of all feature keys in ascending order, one shard at a time.

    `extract_keys` maps rows of `order` word ids to one or two keys per row, in any order. Keys
    that differ only in their `low_bits` lowest bits are in the same shard.
    """
    chunk_size = runner.share_out(text.size, order, len(text.vocabulary))
    starts = range(0, text.size, chunk_size)
    sample = np.sort(extract_keys(sample_windows(text, order, len(starts))))
    quantiles = np.arange(1, len(starts)) * len(sample) // len(starts)
    boundaries = np.unique(sample[quantiles] >> np.uint64(low_bits) << np.uint64(low_bits))
    blocks = runner.map(
        partial(_count_chunk, extract_keys, order, text.begin, boundaries),
        ((read_with_history(text, order, start, start + chunk_size),) for start in starts),
        len(boundaries) + 1,
    )
    calls = ((list(received),) for received in zip(*blocks, strict=True))
    shards = runner.map(_merge_counts, calls, 1)
    return (runner.fetch(shard) for (shard,) in shards)


def _count_chunk(
    extract_keys: _KeyExtractor,
    order: int,
    begin_id: int,
    boundaries: FeatureKeyArray,
    ids: IdArray,
) -> list[FeatureCounts]:
    """Map task. Outputs the counts in `ids` for each shard; `boundaries` start shards 1, 2, ..."""
    keys, counts = np.unique(extract_keys(build_windows(ids, order, begin_id)), return_counts=True)
    shard_slices = split_range(np.searchsorted(keys, boundaries), len(keys))
    return [FeatureCounts(keys[rows], counts[rows].astype(np.int32)) for rows in shard_slices]


def _merge_counts(blocks: Sequence[FeatureCounts]) -> list[FeatureCounts]:
    """Reduce task with one output: the sum of `blocks`."""
    keys, counts = map(np.concatenate, zip(*blocks, strict=True))
    unique_keys, inverse = np.unique(keys, return_inverse=True)
    return [FeatureCounts(unique_keys, sum_by_index(inverse, counts, len(unique_keys)))]
