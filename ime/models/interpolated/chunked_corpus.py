"""A corpus divided into passages, for the models whose context extends beyond the line.

A passage is a document, or a run of whole lines of about 1,000 words from a longer document.
"""

from array import array
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ime.models.corpus import TokenStream, count_words
from ime.training.arrays import BoolArray, IdArray, IntArray

type OffsetArray = NDArray[np.int64]

_PASSAGE_WORDS = 1000
_BATCH_WORDS = 1 << 18
_MIN_HELD_OUT_STRIDE = 30  # passages
_MAX_HELD_OUT_WORDS = 50_000  # approximately; only a few mixture weights are fitted on them


class DocumentIndex:
    """Records where documents start, while the text is streamed to the tokenizer."""

    def __init__(self) -> None:
        self.first_lines = array("q", [0])  # per document; blank lines are not counted
        self._line_count = 0

    def record_boundaries(self, blocks: Iterable[str]) -> Iterator[str]:
        """Yield one file's blocks of lines, without blank lines.

        A blank line ends a document, and so does the end of the file.
        """
        for block in blocks:
            lines = []
            for line in block.removesuffix("\n").split("\n"):
                if line and not line.isspace():
                    lines.append(line)
                    self._line_count += 1
                else:
                    self._end_document()
            yield "\n".join([*lines, ""])
        self._end_document()

    def _end_document(self) -> None:
        if self.first_lines[-1] < self._line_count:
            self.first_lines.append(self._line_count)


class PassageBatch(NamedTuple):
    passages: slice  # their indices in the corpus
    ids: IdArray
    boundaries: OffsetArray  # the start of each passage in `ids`, and then the end


class ChunkedCorpus:
    """A `TokenStream` that concatenates passages of `source`, given by their offsets and sizes.

    `len()` is the number of passages, and `size` the number of tokens.
    """

    def __init__(self, source: TokenStream, starts: OffsetArray, sizes: OffsetArray) -> None:
        self._source, self._source_starts = source, starts
        self.boundaries: OffsetArray = np.append(0, np.cumsum(sizes))  # offsets in this stream
        self.vocabulary, self.begin = source.vocabulary, source.begin
        self.size = int(self.boundaries[-1])

    @classmethod
    def from_documents(cls, source: TokenStream, documents: DocumentIndex) -> ChunkedCorpus:
        """Divide all of `source` into passages."""
        first_lines = np.asarray(documents.first_lines)
        passage_starts = [np.zeros(0, np.int64)]
        line_count, last_document_start, last_passage_key = 0, 0, -1  # carried between batches
        for offset in range(0, source.size, _BATCH_WORDS):
            ids = source.read(offset, offset + _BATCH_WORDS)
            line_starts = offset + np.flatnonzero(ids == source.begin)
            if not len(line_starts):
                continue
            start, stop = np.searchsorted(first_lines, [line_count, line_count + len(line_starts)])
            opening_lines = first_lines[start:stop] - line_count
            document_starts = np.full(len(line_starts), last_document_start)
            document_starts[opening_lines] = line_starts[opening_lines]
            document_starts = np.maximum.accumulate(document_starts)  # of each line's document
            # The lines of one passage have equal keys.
            passage_keys = line_starts - (line_starts - document_starts) % _PASSAGE_WORDS
            passage_starts.append(line_starts[np.diff(passage_keys, prepend=last_passage_key) > 0])
            line_count += len(line_starts)
            last_document_start, last_passage_key = document_starts[-1], passage_keys[-1]
        starts = np.concatenate(passage_starts)
        return cls(source, starts, np.diff(starts, append=source.size))

    def __len__(self) -> int:
        return len(self._source_starts)

    def read(self, start: int, stop: int) -> IdArray:
        """Return tokens `start:stop`. Passages that are adjacent in the source take one read."""
        stop = min(stop, self.size)
        if start >= stop:
            return np.zeros(0, np.int32)
        first, end = np.searchsorted(self.boundaries, [start + 1, stop]) - (1, 0)
        source_shifts = self._source_starts[first:end] - self.boundaries[first:end]
        run_starts = np.flatnonzero(np.diff(source_shifts)) + 1
        run_ranges = pairwise([start, *self.boundaries[first + run_starts].tolist(), stop])
        run_shifts = source_shifts[np.append(0, run_starts)].tolist()
        return np.concatenate(
            [
                self._source.read(run_start + shift, run_stop + shift)
                for (run_start, run_stop), shift in zip(run_ranges, run_shifts, strict=True)
            ]
        )

    def select_passages(self, selection: BoolArray | IntArray) -> ChunkedCorpus:
        """Return the passages that a mask or an index array selects, with the same vocabulary."""
        sizes = np.diff(self.boundaries)
        return ChunkedCorpus(self._source, self._source_starts[selection], sizes[selection])

    def split_held_out(self) -> tuple[ChunkedCorpus, ChunkedCorpus]:
        """Return (training, held-out). The held-out passages are evenly spaced, and may be none."""
        stride = max(_MIN_HELD_OUT_STRIDE, min(len(self), self.size // _MAX_HELD_OUT_WORDS))
        is_held_out = np.arange(len(self)) % stride == stride // 2
        return self.select_passages(~is_held_out), self.select_passages(is_held_out)

    @cached_property
    def word_counts(self) -> NDArray[np.int64]:
        """The count of each id. That of <s> is 0, because it is never predicted."""
        counts = count_words(self)
        counts[self.begin] = 0
        return counts

    def iter_batches(self, batch_words: int = _BATCH_WORDS) -> Iterator[PassageBatch]:
        """Yield the corpus in order, in batches of whole passages of about `batch_words` tokens."""
        offsets = [*range(0, self.size, batch_words), self.size]
        for first, end in pairwise(np.unique(np.searchsorted(self.boundaries, offsets)).tolist()):
            boundaries = self.boundaries[first : end + 1]
            ids = self.read(boundaries[0], boundaries[-1])
            yield PassageBatch(slice(first, end), ids, boundaries - boundaries[0])

    def iter_passages(self) -> Iterator[list[int]]:
        """Yield each passage without its <s> tokens, as `LanguageModel.scores` takes it."""
        for start, stop in pairwise(self.boundaries.tolist()):
            ids = self.read(start, stop)
            yield ids[ids != self.begin].tolist()
