"""Saves and loads word vectors in every supported format, and implements the native binary."""

import re
from collections.abc import Callable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ime.errors import ImeError
from ime.files.model_file import Sections, read_model, write_model
from ime.files.output_guard import OutputFormat, make_model_format, make_pattern_format
from ime.files.text import open_bytes
from ime.files.vectors import KIND, VERSION
from ime.models.embeddings import external_formats
from ime.models.embeddings.vectors import (
    SIF_SMOOTHING,
    WordVectors,
    compute_topic_weights,
    normalise_rows,
)
from ime.models.quantisation import pack_int4_table, pack_int8_table, unpack_table
from ime_ext.core.vocabulary import MAX_WORDS, WordIndex, index_words
from ime_ext.nn.embedding_features import QuantizedVectors


class _VectorWriter(NamedTuple):
    write: Callable[[WordVectors, Path], None]
    output_format: OutputFormat


_TEXT_WRITER = _VectorWriter(
    external_formats.write_word2vec_text,
    OutputFormat("word vectors in word2vec's text format", external_formats.is_word2vec_text),
)
_WRITERS_BY_SUFFIX = {
    ".txt": _TEXT_WRITER,
    ".vec": _TEXT_WRITER,
    ".w2v": _VectorWriter(
        external_formats.write_word2vec_binary,
        OutputFormat(
            "word vectors in word2vec's binary format", external_formats.is_word2vec_binary
        ),
    ),
    ".paths": _VectorWriter(
        external_formats.write_cluster_paths,
        make_pattern_format("Brown cluster paths", rb"[01]+\t[^\t\n]+\t\d+\r?\n"),
    ),
}
_PROTOTYPE_NAME = re.compile(r"(.+)#\d+")


def get_output_format(path: Path) -> OutputFormat:
    """Return the format that `save_vectors` writes to `path`, for the output guard."""
    writer = _WRITERS_BY_SUFFIX.get(path.suffix.lower())
    return writer.output_format if writer else make_model_format(KIND)


def save_vectors(vectors: WordVectors, path: Path, use_int4: bool = False) -> None:
    """Write the format that the suffix of `path` selects. The default is the native binary."""
    writer, dimension = _WRITERS_BY_SUFFIX.get(path.suffix.lower()), vectors.matrix.shape[1]
    if use_int4 and writer:
        raise ImeError(f"--half-bytes needs the native binary format, not {path.suffix}")
    if use_int4 and dimension % 2:
        raise ImeError(f"--half-bytes needs vectors of even dimension, got {dimension}")
    if writer:
        writer.write(_append_prototype_rows(vectors), path)
    else:
        _write_native(_append_prototype_rows(vectors), path, use_int4)


def load_vectors(path: str | Path, encoding: str | None = None) -> WordVectors:
    """Read any format, identified by its contents. The native binary has centred unit vectors.

    Pass no `encoding` if the command's --encoding describes other files. UTF-8 is then required.
    """
    with open_bytes(path) as stream:
        is_native = stream.read(8) == b"IMEMODEL"
    if is_native:
        return _extract_prototype_rows(read_model(path, KIND, VERSION, _parse_native))
    try:
        rows = external_formats.read_external_vectors(path, encoding or "utf-8")
    except ImeError as error:
        if encoding or not isinstance(error.__cause__, UnicodeError):
            raise
        raise ImeError(
            f"{path} is not UTF-8: convert it first, with `ime vectors convert --encoding NAME`"
        ) from error
    return _extract_prototype_rows(rows)


def load_native_vectors(path: Path) -> tuple[WordVectors, Sections]:
    """Return the rows of a native binary, with prototypes as ordinary words, and its sections."""
    return read_model(path, KIND, VERSION, lambda sections: (_parse_native(sections), sections))


def save_with_predictor(
    vector_sections: Sections, predictor_sections: Mapping[str, Any], path: Path
) -> None:
    write_model(path, KIND, VERSION, {**vector_sections, **predictor_sections})


def _write_native(vectors: WordVectors, path: Path, use_int4: bool) -> None:
    if len(vectors.words) > MAX_WORDS:
        raise ImeError(
            f"cannot write {path}: {len(vectors.words):,} words exceed the limit of {MAX_WORDS:,}"
        )
    # Without centring, the component that all vectors share makes every word fit every topic.
    rows = np.ascontiguousarray(normalise_rows(vectors.matrix - vectors.matrix.mean(0)))
    sections: dict[str, Any] = {
        **index_words(vectors.words),
        **(pack_int4_table if use_int4 else pack_int8_table)("vectors", rows),
        "weights": compute_topic_weights(vectors.frequencies),
    }
    if use_int4:
        sections["vector_bits"] = np.array([4], np.uint32)
    if vectors.bit_strings:
        sections["bit_strings"] = " ".join(vectors.bit_strings).encode()
    write_model(path, KIND, VERSION, sections)


def _parse_native(sections: Sections) -> WordVectors:
    word_count, index = len(QuantizedVectors(sections)), WordIndex(sections)
    matrix = unpack_table(sections, "vectors", is_int4="vector_bits" in sections)
    topic_weights = np.frombuffer(sections["weights"], np.float32)
    frequencies = SIF_SMOOTHING / topic_weights.astype(np.float64) - SIF_SMOOTHING
    bit_strings = None
    if "bit_strings" in sections:
        bit_strings = str(sections["bit_strings"], "ascii").split(" ")
        if len(bit_strings) != word_count:
            raise ValueError(
                f"section 'bit_strings': expected {word_count} entries, got {len(bit_strings)}"
            )
    return WordVectors([*map(index.word, range(word_count))], matrix, frequencies, bit_strings)


def _append_prototype_rows(vectors: WordVectors) -> WordVectors:
    """Store the prototypes after the words, as rows named WORD#1, WORD#2 and so on.

    A word's prototypes are dropped if one of those names is already a word.
    """
    if not vectors.prototypes:
        return vectors
    names, matrices = [], [vectors.matrix]
    for word, rows in vectors.prototypes.items():
        if vectors.word_ids.keys().isdisjoint(word_names := _make_prototype_names(word, len(rows))):
            names += word_names
            matrices.append(rows)
    frequencies = np.pad(vectors.frequencies, (0, len(names)))
    return WordVectors(vectors.words + names, np.concatenate(matrices), frequencies)


def _extract_prototype_rows(rows: WordVectors) -> WordVectors:
    """Invert `_append_prototype_rows`."""
    word_count, prototypes = len(rows.words), {}
    for word, reversed_names in groupby(reversed(rows.words), _parse_prototype_word):
        if word not in rows.word_ids:
            break
        names = [*reversed_names][::-1]
        if len(names) < 2 or names != _make_prototype_names(word, len(names)):
            break
        word_count -= len(names)
        prototypes[word] = rows.matrix[word_count : word_count + len(names)]
    if not prototypes:
        return rows
    return WordVectors(
        rows.words[:word_count],
        rows.matrix[:word_count],
        rows.frequencies[:word_count],
        prototypes=dict(reversed(prototypes.items())),
    )


def _make_prototype_names(word: str, count: int) -> list[str]:
    return [f"{word}#{sense}" for sense in range(1, count + 1)]


def _parse_prototype_word(name: str) -> str:
    """Return WORD if `name` is WORD#N, and otherwise the empty string."""
    match = _PROTOTYPE_NAME.fullmatch(name)
    return match[1] if match else ""
