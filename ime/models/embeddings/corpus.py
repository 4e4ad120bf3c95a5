"""The training corpus of the word vector trainers: token ids with document boundaries."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from ime.errors import ImeError
from ime.models.corpus import Corpus
from ime.training.checkpoint import format_record
from ime_ext.core.text import normalise_text
from ime_ext.ngram.table import BEGIN, END, UNKNOWN, NgramTable

# A Unicode noncharacter. It replaces blank lines, so that they survive segmentation as a token.
_DOCUMENT_SEPARATOR = "\ufdd0"
_BLANK_LINES = re.compile(r"\n\s*\n")


class WeightedRange(NamedTuple):
    """The tokens of one input file, and the mean number of times that an epoch reads them."""

    start: int
    stop: int
    weight: float


@dataclass(frozen=True)
class EmbeddingCorpus:
    """A vocabulary, most frequent word first, and the text as indices into it.

    Two more ids follow those of the words: `unknown_id` and `line_end_id`.
    """

    words: list[str]
    counts: NDArray[np.int64]  # for each word, weighted by `sources` if there are any
    frequencies: NDArray[np.float64]  # `counts` divided by the number of tokens
    ids: NDArray[np.int32]
    document_bounds: NDArray[np.int64]  # each document's offset in `ids`, then `len(ids)`
    sources: Sequence[WeightedRange] = ()  # empty if the files have no weights

    @property
    def unknown_id(self) -> int:
        """The id of every word outside the vocabulary."""
        return len(self.words)

    @property
    def line_end_id(self) -> int:
        return len(self.words) + 1

    @property
    def id_count(self) -> int:
        return len(self.words) + 2

    def compute_digest(self) -> str:
        """Return text that identifies the corpus in a checkpoint's config hash."""
        hashes = (xxhash.xxh3_64_hexdigest(each.data) for each in (self.ids, self.document_bounds))
        sources = (format_record("Source", **source._asdict()) for source in self.sources)
        return "".join([*hashes, *sources])

    def get_weighted_ranges(self) -> Sequence[WeightedRange]:
        """Return `sources`, or one range of weight 1 if the files have no weights."""
        return self.sources or [WeightedRange(0, len(self.ids), 1)]

    def sample_epoch_spans(self, max_length: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Return shuffled (start, stop) rows. A span occurs as often as its weight, on average."""
        spans = []
        for start, stop, weight in self.get_weighted_ranges():
            starts = np.arange(start, stop, max_length)
            repeats = weight + (rng.random(len(starts)) if weight % 1 else 0)
            starts = np.repeat(starts, np.int64(repeats))
            spans.append(np.column_stack([starts, np.minimum(starts + max_length, stop)]))
        return rng.permutation(np.concatenate(spans))

    def split_documents(self, max_length: int) -> NDArray[np.int64]:
        """Return `document_bounds` with each document split into equal parts of limited length."""
        lengths = np.diff(self.document_bounds)
        part_counts = -(-lengths // max_length)
        documents = np.repeat(np.arange(len(lengths)), part_counts)  # for each part
        part_indices = np.arange(len(documents)) - (part_counts.cumsum() - part_counts)[documents]
        offsets = part_indices * lengths[documents] // part_counts[documents]
        return np.append(self.document_bounds[documents] + offsets, len(self.ids))


def read_embedding_corpus(
    files: Iterable[Iterable[str]],
    segmenter: NgramTable | None,
    min_count: int,
    max_word_count: int,
    file_weights: Sequence[float] = (),
) -> EmbeddingCorpus:
    """Tokenise `files`, each an iterable of blocks of whole lines. Blank lines end documents.

    If `segmenter` is None, words are already separated by spaces. The vocabulary is ranked by
    weighted counts, but `min_count` applies to unweighted counts.
    """
    file_end_indices: list[int] = []  # for each file, the index of its last separator

    def iter_marked_blocks() -> Iterator[str]:
        separator_count = 0
        for blocks in files:
            for block in blocks:
                text = (
                    normalise_text(block) if segmenter else block.replace(_DOCUMENT_SEPARATOR, "")
                )
                text, match_count = _BLANK_LINES.subn(f"\n{_DOCUMENT_SEPARATOR}\n", "\n" + text)
                separator_count += match_count
                yield text
            file_end_indices.append(separator_count)
            separator_count += 1
            yield _DOCUMENT_SEPARATOR

    if segmenter:
        corpus = Corpus.from_normalised(iter_marked_blocks(), segmenter)
    else:
        corpus = Corpus.from_segmented(iter_marked_blocks())
    special_tokens = BEGIN, END, _DOCUMENT_SEPARATOR, UNKNOWN
    begin_id, end_id, separator_id, unknown_id = map(corpus.vocabulary.index, special_tokens)
    separator_positions = np.flatnonzero(corpus.ids == separator_id)

    counts = np.bincount(corpus.ids, minlength=len(corpus.vocabulary))
    is_frequent = counts >= min_count
    if file_weights:
        counts = _count_weighted(corpus, separator_positions[file_end_indices], file_weights)
    token_count = counts.sum() - counts[[begin_id, end_id, separator_id]].sum()
    counts[[begin_id, end_id, separator_id, unknown_id]] = 0
    ranked_ids = np.argsort(-counts, kind="stable")
    kept_ids = ranked_ids[is_frequent[ranked_ids] & (counts[ranked_ids] > 0)][:max_word_count]
    if len(kept_ids) < 2:
        raise ImeError(
            f"the corpus needs two or more words that occur at least {min_count} times, and has"
            f" {len(kept_ids)}: add text or lower --min-count"
        )
    new_ids = np.full(len(counts), len(kept_ids), np.int32)
    new_ids[kept_ids], new_ids[end_id] = np.arange(len(kept_ids)), len(kept_ids) + 1

    # Drop each <s>, and each separator with the </s> of its line.
    is_kept = corpus.ids != begin_id
    is_kept[separator_positions] = is_kept[separator_positions + 1] = False
    bounds = separator_positions - np.searchsorted(np.flatnonzero(~is_kept), separator_positions)
    file_ranges = pairwise([0, *bounds[file_end_indices].tolist()])
    return EmbeddingCorpus(
        words=[corpus.vocabulary[word_id] for word_id in kept_ids.tolist()],
        counts=counts[kept_ids],
        frequencies=counts[kept_ids] / token_count,
        ids=new_ids[corpus.ids[is_kept]],
        document_bounds=np.unique(np.append(0, bounds)),
        sources=[
            WeightedRange(start, stop, weight)
            for weight, (start, stop) in zip(file_weights, file_ranges, strict=False)
        ],
    )


def _count_weighted(
    corpus: Corpus, file_ends: NDArray[np.int64], file_weights: Sequence[float]
) -> NDArray[np.int64]:
    """Return each word's count, with every occurrence weighted by its file, rounded up."""
    counts = np.zeros(len(corpus.vocabulary))
    for ids, weight in zip(np.split(corpus.ids, file_ends), file_weights, strict=False):
        counts += weight * np.bincount(ids, minlength=len(counts))
    return np.ceil(counts).astype(np.int64)
