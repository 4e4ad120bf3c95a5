"""Segments text into a language model's tokens, and scores each token."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.models.corpus import read_documents
from ime.models.language_model import MAX_CONTEXT_WORDS, LanguageModel
from ime.training.arrays import FloatArray
from ime.training.segmentation import load_lexicon_segmenter
from ime_ext.core.text import normalise_text
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import BEGIN, END, UNKNOWN

type SegmentedDocument = list[str]  # its words, with </s> after each line

ZERO_PROBABILITY_THRESHOLD = -200.0  # model files write probability 0 as a log score below this
_MAX_BATCH_WORDS = 2000


class ScoringBatch(NamedTuple):
    """The word ids for one call of `LanguageModel.scores`."""

    context: list[int]
    continuations: list[list[int]]


def make_line_segmenter(
    model: LanguageModel[Any], segmented: bool, target_text: str | None = None
) -> Callable[[str], list[str]]:
    """Return a function that splits a line into the model's tokens, as the trainers do.

    With `segmented`, lines already have spaces between their words. If the whole input is short,
    pass it as `target_text`: only the part of the lexicon that it needs is then loaded.
    """
    if segmented:
        return _split_characters if model.is_character_level else _split_words
    if model.is_character_level:
        return lambda line: [*normalise_text(line)]
    segmenter = load_lexicon_segmenter(get_bundled_path("words.bin"), target_text)
    return lambda line: segment_text(segmenter, normalise_text(line))


def _split_words(line: str) -> list[str]:
    return [word for word in line.split() if word not in (BEGIN, END)]


def _split_characters(line: str) -> list[str]:
    """Split segmented text into characters. <unk> stays one token."""
    return [token for word in _split_words(line) for token in ([word] if word == UNKNOWN else word)]


def read_segmented_documents(
    path: Path, segment_line: Callable[[str], list[str]], encoding: str
) -> list[SegmentedDocument]:
    """Return the documents of a file, which blank lines separate. Raises `ImeError` if none."""
    documents = [
        [word for line in text.split("\n") for word in (*segment_line(line), END)]
        for text in read_documents(path, encoding)
    ]
    if not documents:
        raise ImeError(f"{path} has no text to evaluate on")
    return documents


def iter_scoring_batches(
    model: LanguageModel[Any], documents: Iterable[SegmentedDocument]
) -> Iterator[ScoringBatch]:
    """Yield batches whose continuations cover `documents` in order.

    Short documents share a batch, with an empty context. A long one is split into several batches.
    """
    pending: list[list[int]] = []
    max_length = 0
    for ids in map(model.ids, documents):
        max_length = max(max_length, len(ids)) if pending else len(ids)
        if pending and (len(pending) + 1) * max_length > _MAX_BATCH_WORDS:  # the padded size
            yield ScoringBatch([], pending)
            pending, max_length = [], len(ids)
        if len(ids) <= _MAX_BATCH_WORDS:
            pending.append(ids)
            continue
        for start in range(0, len(ids), _MAX_BATCH_WORDS):
            context = ids[max(0, start - MAX_CONTEXT_WORDS) : start]
            yield ScoringBatch(context, [ids[start : start + _MAX_BATCH_WORDS]])
    if pending:
        yield ScoringBatch([], pending)


def score_words(model: LanguageModel[Any], documents: Iterable[SegmentedDocument]) -> FloatArray:
    """Return ln P of each word of all `documents`. Each document starts with an empty context."""
    scores = [
        model.scores(model.read(batch.context), batch.continuations)
        for batch in iter_scoring_batches(model, documents)
    ]
    return np.concatenate(scores, dtype=np.float64)
