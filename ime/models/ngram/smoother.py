"""The base class of smoothers. A smoother is a formula over the n-grams of one length.

The formula gets each history with all its successors, but not necessarily every history. The same
code therefore smooths a whole table in memory and one shard on a cluster.

Notation, here and in the smoothers: an n-gram is a history h and a word w; h' is h without its
first word; c() is a count; n(r) is the number of n-grams with count r; V is the number of words
that can be predicted.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from ime.models.ngram.count_table import CountOfCounts, Counts, LowerOrderCount
from ime.models.ngram.model import BackoffModel, to_log_scores
from ime.training.arrays import BoolArray, FloatArray, IntArray
from ime_ext.ngram.table import BEGIN

_MIN_MASS = 1e-15  # the rounding error of a float64 sum of probabilities


class OrderEstimate(NamedTuple):
    probabilities: FloatArray  # P(w | h), per n-gram
    backoff_weights: FloatArray  # per history: a word unseen after h gets this times P(w | h')


@dataclass
class OrderCounts:
    """The input of a smoother: n-grams of one length. Each array has one element per n-gram."""

    length: int  # in words
    order: int  # of the model
    vocabulary_size: int  # V, which excludes <s>
    counts: IntArray  # c(h w), as `Smoother.counting` defines it
    histories: IntArray  # the index of h, ascending
    history_count: int
    is_maximal: BoolArray  # whether the n-gram has the highest order or starts with <s>
    lower_probabilities: FloatArray  # P(w | h'); for unigrams, 1 / V
    count_of_counts: CountOfCounts  # over all shards

    def sum_by_history(self, values: FloatArray | IntArray | BoolArray | None = None) -> FloatArray:
        """Sum `values` over the n-grams of each history. By default, count those n-grams."""
        return np.bincount(self.histories, values, self.history_count).astype(float, copy=False)

    @cached_property
    def history_totals(self) -> FloatArray:
        """c(h) for each history, or 1 if it has no successor."""
        return np.asarray(np.maximum(self.sum_by_history(self.counts), 1))

    def interpolate(self, discounted_counts: FloatArray | IntArray) -> OrderEstimate:
        """Estimate P(w | h) = c*(h w) / c(h) + γ(h) P(w | h'). γ(h) is the discounted mass."""
        gamma = 1 - self.sum_by_history(discounted_counts) / self.history_totals
        probabilities = (
            discounted_counts / self.history_totals[self.histories]
            + gamma[self.histories] * self.lower_probabilities
        )
        return OrderEstimate(probabilities, gamma)

    def back_off(self, discounted_counts: FloatArray) -> OrderEstimate:
        """Estimate P(w | h) = c*(h w) / c(h), and give the discounted mass to the unseen words.

        If every word is listed after h, as among the unigrams, all words share that mass.
        """
        discounted_mass = 1 - self.sum_by_history(discounted_counts) / self.history_totals
        lists_every_word = self.sum_by_history() == self.vocabulary_size
        shared_mass = np.where(lists_every_word, discounted_mass, 0)[self.histories]
        probabilities = (
            discounted_counts / self.history_totals[self.histories]
            + shared_mass * self.lower_probabilities
        )
        return OrderEstimate(probabilities, self.compute_backoff_weights(probabilities))

    def compute_backoff_weights(
        self, probabilities: FloatArray, is_listed: BoolArray | bool = True
    ) -> FloatArray:
        """Return α(h) = (1 - Σ P(w | h)) / (1 - Σ P(w | h')), summed over the listed n-grams."""
        upper_mass, lower_mass = (
            np.maximum(1 - self.sum_by_history(values * is_listed), _MIN_MASS)
            for values in (probabilities, self.lower_probabilities)
        )
        return np.asarray(upper_mass / lower_mass)

    def normalise_counts(self, adjusted_counts: FloatArray, unseen_count: float) -> OrderEstimate:
        """Estimate P(w | h) = c*(h w) / Σ c*(h v). An unseen n-gram has c* = `unseen_count`.

        The lower orders must be uniform, which `LowerOrderCount.ZERO` ensures.
        """
        unseen_word_counts = self.vocabulary_size - self.sum_by_history()
        totals = self.sum_by_history(adjusted_counts) + unseen_count * unseen_word_counts
        return OrderEstimate(
            adjusted_counts / totals[self.histories], unseen_count * self.vocabulary_size / totals
        )


class Smoother(ABC):
    counting: ClassVar[LowerOrderCount] = LowerOrderCount.OCCURRENCES
    probabilistic: ClassVar[bool] = True  # whether the estimates after a history sum to one

    @abstractmethod
    def estimate(self, level: OrderCounts) -> OrderEstimate:
        """Compute the probabilities and back-off weights of the n-grams of one length."""

    def unigrams(
        self, occurrences: IntArray, before: IntArray, begin: int, order: int
    ) -> FloatArray:
        """Estimate P(w) for each word id, in a model of `order`.

        `before` has the number of distinct words that precede each word. <s>, whose id is `begin`,
        gets probability 0.
        """
        occurrences, predecessors = np.delete(occurrences, begin), np.delete(before, begin)
        size = len(occurrences)
        histories, is_maximal = np.zeros(size, np.intp), np.full(size, order == 1)
        counts = self.counting.select_counts(occurrences, predecessors, is_maximal)
        level = OrderCounts(
            length=1,
            order=order,
            vocabulary_size=size,
            counts=counts,
            histories=histories,
            history_count=1,
            is_maximal=is_maximal,
            lower_probabilities=np.full(size, 1 / size),
            count_of_counts=CountOfCounts.from_counts(counts, histories),
        )
        return np.insert(self.estimate(level).probabilities, begin, 0)

    def __call__(self, table: Counts) -> BackoffModel:
        """Smooth counts in memory. `ime.models.ngram.training.train` takes text of any size."""
        trie, begin = table.trie, table.trie.ids[BEGIN]
        probabilities = self.unigrams(
            table.counts[0], table.count_predecessors(0), begin, trie.order
        )
        model = BackoffModel.from_scores(trie, [to_log_scores(probabilities)])
        model.probabilistic = self.probabilistic
        starts_line = trie.words[0] == begin
        for level in range(1, trie.order):
            histories = trie.parents[level]
            starts_line = starts_line[histories]
            is_maximal = starts_line | (level == trie.order - 1)
            counts = self.counting.select_counts(
                table.counts[level], table.count_predecessors(level), is_maximal
            )
            order_counts = OrderCounts(
                length=level + 1,
                order=trie.order,
                vocabulary_size=trie.sizes[0] - 1,
                counts=counts,
                histories=histories,
                history_count=trie.sizes[level - 1],
                is_maximal=is_maximal,
                lower_probabilities=probabilities[trie.get_suffixes(level)],
                count_of_counts=CountOfCounts.from_counts(counts, histories),
            )
            probabilities, backoff_weights = self.estimate(order_counts)
            model.scores.append(to_log_scores(probabilities))
            model.backoffs[level - 1] = to_log_scores(backoff_weights)
        return model
