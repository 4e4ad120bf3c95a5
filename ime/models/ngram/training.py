"""Trains a back-off model on text of any size, with only a few shards in memory at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ime.errors import ImeError
from ime.models.corpus import TokenStream
from ime.models.ngram.counting import ShardedCounts, count_in_shards
from ime.models.ngram.held_out import fit_to_held_out
from ime.models.ngram.jelinek_mercer import JelinekMercer
from ime.models.ngram.model import NgramBlock, ScoreArray, to_log_scores
from ime.models.ngram.runner import Handle, Runner
from ime.models.ngram.shards import ShardContexts, ShardEntries, smooth_shard
from ime.models.ngram.smoother import Smoother
from ime_ext.training.counting import search_rows


def train(
    text: TokenStream,
    smoother: Smoother,
    order: int,
    runner: Runner,
    *,
    min_counts: Sequence[int] = (),
    held_out: TokenStream | None = None,
    gap: int | None = None,
    report: Callable[[str], None] = lambda message: None,
) -> ShardedModel:
    """Count and smooth `text`. The result must be saved while `runner` is still open.

    `min_counts` is how often a bigram, a trigram and so on must occur to be listed; its last value
    also applies to the higher orders. Rarer n-grams still count in the smoothing.
    `held_out` is the text to which Jelinek-Mercer weights are fitted; by default, a sample of
    `text`. `gap` trains skip n-grams: it is the history word that is left out, counting back from
    0 for the last. `report` receives progress messages.
    """
    min_counts_by_length = expand_min_counts(min_counts, order)
    report(f"Counting {text.size:,} words")
    counts = count_in_shards(text, order, smoother.counting, runner, gap)
    if isinstance(smoother, JelinekMercer):
        report("Fitting the weights")
        smoother = fit_to_held_out(smoother, counts, text, held_out, runner)
    report("Smoothing")
    return _smooth_shards(text.vocabulary, counts, smoother, min_counts_by_length, runner)


def expand_min_counts(min_counts: Sequence[int], order: int) -> dict[int, int]:
    """Validate the `min_counts` of `train`, and return {n-gram length: minimum count}."""
    counts = [1, *min_counts]
    given = ",".join(map(str, min_counts))
    if counts != sorted(counts):
        raise ImeError(f"--min-count must not decrease as the order rises, got {given}")
    if len(counts) > order:
        raise ImeError(
            f"--min-count takes at most {order - 1} values at order {order}, starting with that of"
            f" 2-grams, got {given}"
        )
    return dict(enumerate(counts + counts[-1:] * (order - len(counts)), 1))


def _smooth_shards(
    vocabulary: Sequence[str],
    counts: ShardedCounts,
    smoother: Smoother,
    min_counts: dict[int, int],
    runner: Runner,
) -> ShardedModel:
    """Smooth each order from the unigrams up. Consumes `counts.shards`, to free their memory."""
    plan = counts.plan
    unigrams = smoother.unigrams(counts.occurrences, counts.predecessors, plan.begin_id, plan.order)
    model = ShardedModel(
        vocabulary, [plan.vocabulary_size], smoother.probabilistic, runner, to_log_scores(unigrams)
    )
    # For each shard of the next order, the probabilities of its suffixes.
    replies: list[list[Handle]] = [[unigrams]] * len(counts.shards.get(2, ()))
    for length in range(2, plan.order + 1):
        outputs = runner.map(
            partial(smooth_shard, plan, smoother, counts.count_of_counts[length], min_counts),
            zip(counts.shards.pop(length), replies, strict=True),
            3 + len(counts.shards.get(length + 1, ())),
        )
        entries, sizes, contexts, *replies = map(list, zip(*outputs, strict=True))
        model.entries[length], model.contexts[length - 1] = entries, contexts
        model.sizes.append(sum(map(runner.fetch, sizes)))
    return model


@dataclass
class ShardedModel:
    """An `NgramSource` that fetches one shard at a time from `runner`."""

    vocabulary: Sequence[str]
    sizes: list[int]
    probabilistic: bool
    runner: Runner
    unigram_scores: ScoreArray
    entries: dict[int, list[Handle]] = field(default_factory=dict)  # by n-gram length
    contexts: dict[int, list[Handle]] = field(default_factory=dict)  # by history length

    def iter_blocks(self, level: int) -> Iterator[NgramBlock]:
        """Merge-join the n-grams with their back-off weights and successor counts.

        Those come from the shards of the order above, whose boundaries differ.
        """
        contexts = map(self.runner.fetch, self.contexts.get(level + 1, ()))
        pending: ShardContexts | None = next(contexts, None)
        for ngrams, scores in self._iter_entries(level):
            block = NgramBlock(
                ngrams, scores, np.zeros_like(scores), np.zeros(len(scores), np.int32)
            )
            while pending is not None:
                indices = search_rows(ngrams, pending.histories)
                matched = indices[indices < len(ngrams)]
                block.successor_counts[matched] = pending.successor_counts[: len(matched)]
                block.backoffs[matched] = pending.backoffs[: len(matched)]
                if len(matched) < len(indices):
                    pending = ShardContexts._make(column[len(matched) :] for column in pending)
                    break
                pending = next(contexts, None)
            yield block

    def _iter_entries(self, level: int) -> Iterator[ShardEntries]:
        if level:
            return map(self.runner.fetch, self.entries[level + 1])
        word_ids = np.arange(self.sizes[0], dtype=np.int32)
        return iter([ShardEntries(word_ids[:, None], self.unigram_scores)])
