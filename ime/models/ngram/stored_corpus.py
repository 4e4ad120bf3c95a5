"""A corpus in a temporary file, four bytes per token, so that its length costs no memory."""

from pathlib import Path

import numpy as np

from ime.models.corpus import EncodedText, rank_words
from ime.training.arrays import IdArray
from ime.training.spill import SpillFile
from ime_ext.ngram.table import BEGIN


class StoredCorpus:
    """A `TokenStream` on disk, with the vocabulary and ids that `Corpus` gives the same text.

    `folder` is the directory of the temporary file; the default is the system's.
    """

    def __init__(self, text: EncodedText, folder: Path | None = None) -> None:
        self._file = SpillFile(folder)
        counts = np.zeros(0, np.int64)
        for chunk in text.chunks:
            self._file.append([chunk])
            new_counts = np.bincount(np.frombuffer(chunk, np.int32), minlength=len(counts))
            new_counts[: len(counts)] += counts
            counts = new_counts
        self.size = int(counts.sum())
        self.vocabulary, self._ranks = rank_words(counts, text)
        self.begin = self.vocabulary.index(BEGIN)

    def read(self, start: int, stop: int) -> IdArray:
        """Return the ids at positions `start` to `stop` - 1. `stop` may exceed `size`."""
        (provisional_ids,) = self._file.read(4 * start, [4 * (min(stop, self.size) - start)])
        return self._ranks.take(np.frombuffer(provisional_ids, np.int32))
