"""Reads training text and encodes it as a stream of word ids."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ime.errors import ImeError
from ime.files.text import open_text
from ime.training.arrays import IdArray, IntArray
from ime_ext.core.text import normalise_text
from ime_ext.core.vocabulary import MAX_WORDS, VocabularyBuilder
from ime_ext.ngram.segmenter import segment_to_ids
from ime_ext.ngram.table import BEGIN, END, UNKNOWN, NgramTable
from ime_ext.training.counting import build_windows

MAX_TOKENS = 2**31 - 1  # positions in a `Corpus` are int32

_BLOCK_CHARACTERS = 1 << 20
_CHUNK_TOKENS = 1 << 20
_MAX_PENDING_BLOCKS = 2


def read_documents(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the documents of a plain or .xz file, with each line stripped.

    Blank lines separate documents.
    """
    lines: list[str] = []
    with open_text(path, encoding) as stream:
        for line in map(str.strip, stream):
            if line:
                lines.append(line)
            elif lines:
                yield "\n".join(lines)
                lines.clear()
    if lines:
        yield "\n".join(lines)


def read_blocks(
    path: str | Path, encoding: str = "utf-8", max_line_length: int | None = None
) -> Iterator[str]:
    """Yield a plain or .xz file in blocks of whole lines, about a million characters each.

    A line of more than `max_line_length` characters raises `ImeError`, without being read to its
    end. `ime.training.memory.get_max_line_length` derives that limit from `--memory`.
    """
    block_size = min(_BLOCK_CHARACTERS, max_line_length or _BLOCK_CHARACTERS)
    line_number = 1  # of the last line of `block`, the only one that can exceed `block_size`
    with open_text(path, encoding) as stream:
        while block := stream.read(block_size):
            if max_line_length is None:
                yield block + stream.readline()
                continue
            line_number += block.count("\n")
            remaining_length = max_line_length - (len(block) - block.rfind("\n") - 1)
            line_end = stream.readline(remaining_length + 1)
            if len(line_end.removesuffix("\n")) > remaining_length:
                raise ImeError(
                    f"{path}: line {line_number:,} is longer than {max_line_length:,} characters,"
                    " the limit at this --memory: put each sentence on its own line, or raise"
                    " --memory"
                )
            line_number += 1
            yield block + line_end


class EncodedText(NamedTuple):
    """Text as int32 provisional ids, before the vocabulary is sorted by frequency.

    Each line is <s>, its words and </s>.
    """

    chunks: Iterator[bytes]
    decode: Callable[[list[int]], list[str]]  # ids to words; valid once `chunks` is exhausted


def _encode_in_background(encode: Callable[[str], bytes], blocks: Iterable[str]) -> Iterator[bytes]:
    """Yield `encode(block)` in order, computed on a worker thread while this one reads ahead."""
    with ThreadPoolExecutor(1) as pool:
        pending: deque[Future[bytes]] = deque()
        for block in blocks:
            pending.append(pool.submit(encode, block))
            if len(pending) > _MAX_PENDING_BLOCKS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def number_normalised(blocks: Iterable[str], segmenter: NgramTable) -> EncodedText:
    """Segment and encode text that `normalise_text` returned.

    A character that `segmenter` lacks becomes a word of its own.
    """
    word_count = len(segmenter)

    def decode(ids: list[int]) -> list[str]:
        return [segmenter.word(i) if i < word_count else chr(i - word_count) for i in ids]

    return EncodedText(_encode_in_background(partial(segment_to_ids, segmenter), blocks), decode)


def number_segmented(blocks: Iterable[str]) -> EncodedText:
    """Encode whitespace-separated text, numbering its words in order of first occurrence."""
    builder = VocabularyBuilder(BEGIN, END)

    def iter_chunks() -> Iterator[bytes]:
        try:
            yield from _encode_in_background(builder.encode_lines, blocks)
        except OverflowError:
            raise ImeError(f"the text has more than {MAX_WORDS:,} distinct words") from None

    return EncodedText(iter_chunks(), lambda ids: [*map(builder.get_words().__getitem__, ids)])


def rank_words(counts: IntArray, text: EncodedText) -> tuple[list[str], IdArray]:
    """Sort the words of `text` by descending frequency. `counts` is indexed by provisional id.

    Returns the vocabulary, which always includes <s>, </s> and <unk>, and an array that maps
    provisional ids to indices in it.
    """
    ranking = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    ranks = np.zeros(len(counts), np.int32)
    ranks[ranking] = np.arange(len(ranking))
    return list(dict.fromkeys([*text.decode(ranking.tolist()), BEGIN, END, UNKNOWN])), ranks


class TokenStream(Protocol):
    """Random access to a corpus of word ids, in memory or on disk.

    Each line is <s>, its words and </s>.
    """

    @property
    def vocabulary(self) -> list[str]:
        """The words, indexed by id."""

    @property
    def size(self) -> int:
        """The number of tokens."""

    @property
    def begin(self) -> int:
        """The id of <s>."""

    def read(self, start: int, stop: int) -> IdArray:
        """Return the ids at positions `start` to `stop` - 1. `stop` may exceed `size`."""


def count_words(text: TokenStream) -> NDArray[np.int64]:
    """Return the number of occurrences of each word id."""
    counts = np.zeros(len(text.vocabulary), np.int64)
    for start in range(0, text.size, _CHUNK_TOKENS):
        counts += np.bincount(text.read(start, start + _CHUNK_TOKENS), minlength=len(counts))
    return counts


def read_with_history(text: TokenStream, order: int, start: int, stop: int) -> IdArray:
    """Return the ids from `start` - `order` + 1 to `stop` - 1, with <s> at negative positions."""
    history_start = start - order + 1
    padding = np.full(max(-history_start, 0), text.begin, np.int32)
    return np.concatenate([padding, text.read(max(history_start, 0), stop)])


def extract_windows(
    text: TokenStream, order: int, starts: Iterable[int] = (0,), span_length: int = 0
) -> IdArray:
    """Return a row of `order` ids for each token but <s>: its history in the line, then the token.

    Short histories are padded on the left with <s>. The tokens are the `span_length` from each
    position in `starts`, or by default all of `text`.
    """
    spans = (
        read_with_history(text, order, start, start + (span_length or text.size))
        for start in starts
    )
    return np.concatenate([build_windows(span, order, text.begin) for span in spans])


@dataclass
class Corpus:
    """A `TokenStream` in memory.

    `vocabulary` is sorted by descending frequency, and always includes <s>, </s> and <unk>.
    """

    vocabulary: list[str]
    ids: IdArray

    @classmethod
    def from_text(cls, blocks: Iterable[str], segmenter: NgramTable) -> Corpus:
        """Normalise raw text and segment it into the words of `segmenter`."""
        return cls.from_normalised(map(normalise_text, blocks), segmenter)

    @classmethod
    def from_normalised(cls, blocks: Iterable[str], segmenter: NgramTable) -> Corpus:
        """Segment text that `normalise_text` returned."""
        return cls.from_numbered(number_normalised(blocks, segmenter))

    @classmethod
    def from_segmented(cls, blocks: Iterable[str]) -> Corpus:
        """Split text at whitespace, without normalising it."""
        return cls.from_numbered(number_segmented(blocks))

    @classmethod
    def from_numbered(cls, text: EncodedText) -> Corpus:
        """Read `text` to its end, and replace its provisional ids by frequency ranks."""
        provisional_ids = _concatenate_chunks(text.chunks)
        vocabulary, ranks = rank_words(np.bincount(provisional_ids), text)
        return cls(vocabulary, ranks[provisional_ids])

    @property
    def size(self) -> int:
        return len(self.ids)

    @cached_property
    def begin(self) -> int:
        return self.vocabulary.index(BEGIN)

    def read(self, start: int, stop: int) -> IdArray:
        return self.ids[start:stop].astype(np.int32, copy=False)

    def word_counts(self) -> dict[str, int]:
        """Return {word: number of occurrences} for the whole vocabulary."""
        return dict(zip(self.vocabulary, count_words(self).tolist(), strict=True))


def _concatenate_chunks(chunks: Iterable[bytes]) -> IdArray:
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        if len(buffer) > 4 * MAX_TOKENS:
            raise ImeError(f"the text has more than {MAX_TOKENS:,} words, this model's limit")
    return np.frombuffer(buffer, np.int32)
