"""Splits a character corpus into held-out text and shuffled training batches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ime.models.neural.character_corpus import CharacterCorpus, CharacterIds

MAX_STREAM_COUNT = 448
_MAX_HELD_OUT_LENGTH = 80_000  # characters, and about a twentieth of a small corpus
_MIN_STEPS_PER_EPOCH = 400  # a small corpus gets fewer streams


class StreamOffsets(NamedTuple):
    """The location of one batch."""

    text: CharacterIds  # the whole epoch
    starts: NDArray[np.int64]  # each stream's offset in `text`


class CharacterDataset:
    """Divides each epoch's text into parallel streams, as truncated back-propagation needs.

    A batch has one span of each stream, and the next batch continues every stream.
    """

    def __init__(self, corpus: CharacterCorpus, seed: int) -> None:
        self.corpus, self._seed = corpus, seed
        rng = np.random.default_rng(seed)
        lengths, weights = np.diff(corpus.passage_bounds), corpus.passage_weights
        # Sample by weight, so that the held-out text has the same mix of files as training has.
        order = np.argsort(rng.exponential(size=len(lengths)) / weights.clip(1e-9))
        held_out_length = min(_MAX_HELD_OUT_LENGTH, len(corpus.ids) / 20)
        held_out_passages = order[: 1 + np.searchsorted(lengths[order].cumsum(), held_out_length)]
        is_held_out = np.isin(np.arange(len(lengths)), held_out_passages)
        self.held_out_text = corpus.sample_text(is_held_out.astype(np.float64), rng)
        self._training_weights = np.where(is_held_out, 0, weights)
        self._cached_epoch, self._cached_text = -1, corpus.ids
        self.epoch_length = len(self.get_epoch_text(0))  # other epochs differ slightly

    def count_streams(self, span_length: int) -> int:
        stream_count = self.epoch_length // (span_length * _MIN_STEPS_PER_EPOCH)
        return int(np.clip(stream_count, 1, MAX_STREAM_COUNT))

    def count_steps_per_epoch(self, span_length: int) -> int:
        return self.epoch_length // (self.count_streams(span_length) * span_length)

    def locate_batch(self, step: int, span_length: int) -> StreamOffsets:
        steps_per_epoch = self.count_steps_per_epoch(span_length)
        epoch, batch_index = divmod(step, steps_per_epoch)
        span_indices = np.arange(self.count_streams(span_length)) * steps_per_epoch + batch_index
        return StreamOffsets(self.get_epoch_text(epoch), span_indices * span_length)

    def get_epoch_text(self, epoch: int) -> CharacterIds:
        """Return the training passages in the order of `epoch`. The latest result is cached."""
        if epoch != self._cached_epoch:
            rng = np.random.default_rng([self._seed, epoch])
            self._cached_text = self.corpus.sample_text(self._training_weights, rng)
            self._cached_epoch = epoch
        return self._cached_text
