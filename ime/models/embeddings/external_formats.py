"""Other tools' formats: word2vec's text and binary, GloVe's text, and Brown cluster paths."""

import codecs
import re
from array import array
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from ime.errors import ImeError
from ime.files.atomic import write_atomically
from ime.files.text import open_bytes, open_text
from ime.models.embeddings.vectors import Float32Matrix, WordVectors, embed_bit_strings

type NumberedLines = Iterator[tuple[int, str]]  # non-empty lines, with line numbers from 1

_MAX_CLUSTER_COUNT = 5000  # the time to embed clusters is cubic in their number
_MAX_PATH_LENGTH = 1000
_TOP_WORD_FREQUENCY = 0.08  # the constant of Zipf's law
_MAX_PROBED_LINE_BYTES = 1 << 20  # when distinguishing text from binary
_HEADER_PATTERN = r"(\d{1,12})\s+(\d{1,6})"  # word count and dimension
_PATH_LINE = re.compile(r"([01]+)\t([^\t]+)\t(\d{1,18})")


def write_word2vec_text(vectors: WordVectors, path: Path) -> None:
    line_format = "%s" + " %.6g" * vectors.matrix.shape[1] + "\n"
    with write_atomically(path) as stream:
        stream.write(b"%d %d\n" % vectors.matrix.shape)
        for word, row in zip(vectors.words, vectors.matrix, strict=True):
            stream.write((line_format % (word, *row.tolist())).encode())


def write_word2vec_binary(vectors: WordVectors, path: Path) -> None:
    with write_atomically(path) as stream:
        stream.write(b"%d %d\n" % vectors.matrix.shape)
        for word, row in zip(vectors.words, vectors.matrix.astype("<f4"), strict=True):
            if " " in word:
                raise ImeError(f"word2vec's binary format cannot hold {word!r}, which has a space")
            stream.write(b"%s %s\n" % (word.encode(), row.tobytes()))


def write_cluster_paths(vectors: WordVectors, path: Path) -> None:
    """Write tab-separated lines of a bit string, a word, and its count per billion tokens."""
    if vectors.bit_strings is None:
        raise ImeError(f"cannot write {path}: only Brown clusters have paths")
    rows = zip(vectors.bit_strings, vectors.words, vectors.frequencies, strict=True)
    with write_atomically(path) as stream:
        for bit_string, word, frequency in rows:
            stream.write(f"{bit_string}\t{word}\t{frequency * 1e9:.0f}\n".encode())


def is_word2vec_text(file_start: bytes) -> bool:
    """Return whether a file begins with a word2vec header and one vector of that dimension."""
    match = re.match(rb"\d+ ([1-9]\d{0,5})\r?\n([^\n]+)", file_start)
    if match is None:
        return False
    dimension, fields = int(match[1]), match[2].split()
    is_number = re.compile(rb"-?\d[-+\d.eE]*").fullmatch
    return len(fields) > dimension and all(map(is_number, fields[-dimension:]))


def is_word2vec_binary(file_start: bytes) -> bool:
    """Return whether a file begins with a word2vec header and a word, and is not UTF-8 text."""
    if not re.match(rb"\d+ \d+\n[^ ]+ ", file_start):
        return False
    try:
        return "\0" in codecs.getincrementaldecoder("utf-8")().decode(file_start)
    except UnicodeDecodeError:
        return True


def read_external_vectors(path: str | Path, encoding: str) -> WordVectors:
    """Read any of this module's formats. The contents, not the suffix, identify the format."""
    with open_bytes(path) as stream:
        first_line = stream.readline(_MAX_PROBED_LINE_BYTES).strip()
        if binary_header := re.fullmatch(_HEADER_PATTERN.encode(), first_line):
            word_count, dimension = map(int, binary_header.groups())
            body_offset = stream.tell()
            if not _is_next_line_text(stream, dimension):
                stream.seek(body_offset)
                return _parse_binary(path, stream.read(), word_count, dimension, encoding)
    with open_text(path, encoding) as text:
        stripped = (line.strip(" \t\n") for line in text)  # other whitespace can be a word
        lines = ((line_number, line) for line_number, line in enumerate(stripped, 1) if line)
        if (first := next(lines, None)) is None:
            raise ImeError(f"{path} is empty")
        _, line = first
        if header := re.fullmatch(_HEADER_PATTERN, line):
            return _parse_text(path, lines, int(header[2]), int(header[1]))
        if _PATH_LINE.fullmatch(line):
            return _parse_cluster_paths(path, chain([first], lines))
        return _parse_text(path, chain([first], lines), len(line.split()) - 1, None)


def _is_next_line_text(stream: IO[bytes], dimension: int) -> bool:
    """Return whether the next non-empty line of `stream` ends in decimal numbers."""
    lines = iter(lambda: stream.readline(_MAX_PROBED_LINE_BYTES), b"")
    line = next(filter(bytes.strip, lines), b"")
    try:
        return len([*map(float, line.split()[1:][-2:])]) == min(dimension, 2)
    except ValueError:
        return False


def _parse_binary(
    path: str | Path, body: bytes, word_count: int, dimension: int, encoding: str
) -> WordVectors:
    """Parse the records after the header: a word, a space, and little-endian float32 values."""
    encoded_words: list[bytes] = []
    values, offset = bytearray(), 0
    for _ in range(word_count):
        space_offset = body.find(b" ", offset)
        record_end = space_offset + 1 + 4 * dimension
        if space_offset < 0 or record_end > len(body):
            raise ImeError(
                f"{path} is truncated: it has {len(encoded_words):,} of its {word_count:,} words"
            )
        encoded_words.append(body[offset:space_offset].lstrip(b"\n"))
        values += body[space_offset + 1 : record_end]
        offset = record_end
    if body[offset:].strip():
        raise ImeError(
            f"{path} has data after the {word_count:,} vectors of dimension {dimension} that its"
            " header declares"
        )
    try:
        words = [word.decode(encoding) for word in encoded_words]
    except (UnicodeError, LookupError) as error:
        raise ImeError(f"the words of {path} are not {encoding}: pass their --encoding") from error
    return _build_vectors(path, words, np.frombuffer(values, "<f4"))


def _parse_text(
    path: str | Path, lines: NumberedLines, dimension: int, declared_word_count: int | None
) -> WordVectors:
    """Parse lines of a word and `dimension` numbers. GloVe's files declare no word count."""
    words: list[str] = []
    values = array("f")
    for line_number, line in lines:
        word, *fields = line.rsplit(maxsplit=dimension)
        if len(fields) == dimension - 1 and line[0].isspace():  # the word is whitespace, as U+3000
            word, *fields = line[0], *line.split()
        try:
            values.extend(map(float, fields))
        except ValueError:
            fields = []
        # A word may contain spaces, but one that ends in a decimal number means an extra field.
        if not fields or len(fields) != dimension or re.search(r"\s-?\d+\.\d+\S*$", word):
            knows_dimension = words or declared_word_count
            expected = f"{dimension} numbers" if knows_dimension else "its numbers"
            raise ImeError(f"{path}:{line_number}: expected a word and {expected}")
        words.append(word)
    if declared_word_count not in (None, len(words)):
        raise ImeError(
            f"{path} has {len(words):,} words, but its first line says {declared_word_count:,}"
        )
    return _build_vectors(path, words, np.frombuffer(values, np.float32))


def _build_vectors(path: str | Path, words: list[str], values: Float32Matrix) -> WordVectors:
    """Validate the flat array `values`. A repeated word keeps its first vector.

    These formats have no counts but list frequent words first, so Zipf's law gives the frequencies.
    """
    if not len(values):
        raise ImeError(f"{path} has no vectors")
    matrix = values.reshape(len(words), -1)
    if not (is_finite := np.isfinite(matrix).all(1)).all():
        raise ImeError(f"{path}: the vector of {words[is_finite.argmin()]!r} is not finite")
    first_rows = sorted({word: row for row, word in reversed([*enumerate(words)])}.values())
    frequencies = _TOP_WORD_FREQUENCY / np.arange(1, len(first_rows) + 1)
    return WordVectors([words[row] for row in first_rows], matrix[first_rows], frequencies)


def _parse_cluster_paths(path: str | Path, lines: NumberedLines) -> WordVectors:
    paths_by_word, counts = {}, {}
    for line_number, line in lines:
        if not (match := _PATH_LINE.fullmatch(line)):
            raise ImeError(f"{path}:{line_number}: expected a bit string, a word and a count")
        bit_string, word, count = match.groups()
        paths_by_word[word], counts[word] = bit_string, int(count)
    clusters = set(paths_by_word.values())
    if len(clusters) > _MAX_CLUSTER_COUNT:
        raise ImeError(
            f"{path} has {len(clusters):,} clusters; the limit is {_MAX_CLUSTER_COUNT:,}"
        )
    if (length := max(map(len, clusters))) > _MAX_PATH_LENGTH:
        raise ImeError(f"{path} has a path of {length:,} bits; the limit is {_MAX_PATH_LENGTH:,}")
    words = sorted(counts, key=counts.__getitem__, reverse=True)
    frequencies = np.array([counts[word] for word in words]) / max(1, sum(counts.values()))
    bit_strings = [paths_by_word[word] for word in words]
    return WordVectors(words, embed_bit_strings(bit_strings), frequencies, bit_strings)
