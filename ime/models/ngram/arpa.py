"""Reads and writes ARPA, the text format of back-off models that n-gram toolkits share."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ime.errors import ImeError
from ime.files.atomic import write_atomically
from ime.models.corpus import read_blocks
from ime.models.ngram.model import LOG_ZERO, BackoffModel, NgramBlock, NgramSource, ScoredNgrams
from ime_ext.core.vocabulary import WordIndex, index_words
from ime_ext.ngram.arpa import format_lines, parse_lines
from ime_ext.ngram.table import BEGIN, END, MAX_NGRAM_ORDER, UNKNOWN

_LN_10 = float(np.log(10))
_LINES_PER_WRITE = 1 << 16
_NOT_PROBABILITIES_COMMENT = "# These scores are not probabilities."  # precedes the header
_HEADING = re.compile(r"\n[ \t]*\\(data\\|end\\|\d{1,9}-grams:)[ \t]*(?=\n)", re.IGNORECASE)
_COUNT_DECLARATION = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})", re.IGNORECASE)
_UPPER_CASE_UNKNOWN = re.compile(r"(?<!\S)<UNK>(?!\S)")
_UNIGRAM_WORD = re.compile(r"^[ \t]*[^ \t\n]+[ \t]+([^ \t\n]+)", re.MULTILINE)


def read_arpa(path: str | Path, encoding: str = "utf-8") -> BackoffModel:
    """Read a plain, .xz or .gz file. A missing <s>, </s> or <unk> is added with probability 0."""
    sections: dict[str, list[str]] = {}
    for heading, text in _iter_section_blocks(path, encoding):
        if heading or not sections:  # of the preamble, only the first block is kept
            sections.setdefault(heading, []).append(text)
    header = "".join(sections.get("data\\", []))
    declared_sizes = {int(order): int(size) for order, size in _COUNT_DECLARATION.findall(header)}
    if not declared_sizes or sorted(declared_sizes) != list(range(1, len(declared_sizes) + 1)):
        raise ImeError(f"{path} is not an ARPA file: it has no \\data\\ header that lists orders")
    if len(declared_sizes) > MAX_NGRAM_ORDER:
        raise ImeError(f"{path} has order {len(declared_sizes)}; the maximum is {MAX_NGRAM_ORDER}")
    if "end\\" not in sections:
        raise ImeError(f"{path} is truncated: it has no \\end\\")

    words = dict.fromkeys(_UNIGRAM_WORD.findall("".join(sections.get("1-grams:", []))))
    if UNKNOWN.upper() in words and UNKNOWN not in words:  # the CMU toolkit's spelling
        words = {UNKNOWN if word == UNKNOWN.upper() else word: None for word in words}
        for blocks in sections.values():
            blocks[:] = [_UPPER_CASE_UNKNOWN.sub(UNKNOWN, block) for block in blocks]
    vocabulary = list(words | dict.fromkeys([UNKNOWN, BEGIN, END]))
    index = WordIndex(index_words(vocabulary))
    levels = []
    for order, declared_size in sorted(declared_sizes.items()):
        try:
            levels.append(_parse_section(sections.pop(f"{order}-grams:", [""]), order, index))
        except ValueError as error:
            line = str(error)[:80]
            raise ImeError(
                f"{path} has a bad {order}-gram, or an unlisted word: {line!r}"
            ) from None
        if (size := len(levels[-1].ngrams)) != declared_size:
            raise ImeError(f"{path} declares {declared_size} {order}-grams but has {size}")
    model = _build_model(vocabulary, levels)
    model.probabilistic = _NOT_PROBABILITIES_COMMENT not in sections[""][0]
    return model


def _iter_section_blocks(path: str | Path, encoding: str) -> Iterator[tuple[str, str]]:
    """Yield (heading, block of lines under it).

    A heading is in lower case, without its leading backslash. That of the preamble is "".
    """
    heading = ""
    for block in read_blocks(path, encoding):
        continuation, *parts = _HEADING.split(f"\n{block}\n") if "\\" in block else [block]
        yield heading, continuation
        for next_heading, text in zip(parts[::2], parts[1::2], strict=True):
            heading = next_heading.lower()
            yield heading, text


def _parse_section(blocks: list[str], order: int, index: WordIndex) -> ScoredNgrams:
    parsed_blocks = [parse_lines(block, order, index) for block in blocks]
    ids, *log10_columns = (b"".join(column) for column in zip(*parsed_blocks, strict=True))
    scores, backoffs = (
        np.maximum(np.frombuffer(column, np.float32) * _LN_10, LOG_ZERO, dtype=np.float32)
        for column in log10_columns
    )
    return ScoredNgrams(np.frombuffer(ids, np.int32).reshape(-1, order), scores, backoffs)


def _build_model(vocabulary: list[str], levels: list[ScoredNgrams]) -> BackoffModel:
    """Complete the unigrams, and renumber the words by descending probability."""
    listed = levels[0]
    scores = np.full(len(vocabulary), LOG_ZERO, np.float32)
    backoffs = np.zeros(len(vocabulary), np.float32)
    scores[listed.ngrams[:, 0]], backoffs[listed.ngrams[:, 0]] = listed.scores, listed.backoffs
    unigrams = ScoredNgrams(np.arange(len(vocabulary), dtype=np.int32)[:, None], scores, backoffs)
    ranking = np.argsort(-scores, kind="stable")
    new_ids = np.argsort(ranking).astype(np.int32)
    return BackoffModel.from_levels(
        [vocabulary[word] for word in ranking.tolist()],
        [level._replace(ngrams=new_ids[level.ngrams]) for level in (unigrams, *levels[1:])],
    )


def write_arpa(model: NgramSource, path: str | Path) -> None:
    """Write `model` atomically, with scores to six decimals."""
    index = WordIndex(index_words(model.vocabulary))
    with write_atomically(path) as stream:
        if not model.probabilistic:
            stream.write(f"{_NOT_PROBABILITIES_COMMENT}\n".encode())
        stream.write(b"\\data\\\n")
        for order, size in enumerate(model.sizes, 1):
            stream.write(b"ngram %d=%d\n" % (order, size))
        for level in range(len(model.sizes)):
            stream.write(b"\n\\%d-grams:\n" % (level + 1))
            for block in model.iter_blocks(level):
                stream.writelines(_format_block(block, index))
        stream.write(b"\n\\end\\\n")


def _format_block(block: NgramBlock, index: WordIndex) -> Iterator[bytes]:
    for start in range(0, len(block.scores), _LINES_PER_WRITE):
        rows = slice(start, start + _LINES_PER_WRITE)
        scores, backoffs = (
            values[rows].astype(np.float64) / _LN_10 for values in (block.scores, block.backoffs)
        )
        # Rounding can make the score of probability 1 positive, which other toolkits reject.
        yield format_lines(block.ngrams[rows], np.minimum(scores, 0), backoffs, index)
