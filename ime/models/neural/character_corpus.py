"""A corpus as passages of character ids, for the trainers of the LSTM and BERT."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from ime.errors import ImeError
from ime.models.corpus import read_documents
from ime.training.deduplication import iter_unique_sentences
from ime.training.source_weights import read_source_weights
from ime_ext.core.text import (
    LATIN_TOKEN,
    NUMBER_TOKEN,
    PUNCTUATION_TOKENS,
    SYMBOL_TOKEN,
    normalise_text,
)

type CharacterIds = NDArray[np.uint16]

_UNKNOWN_CHARACTER = "\ufffd"
_REQUIRED_CHARACTERS = (
    f"\n{_UNKNOWN_CHARACTER}{LATIN_TOKEN}{NUMBER_TOKEN}{SYMBOL_TOKEN}{PUNCTUATION_TOKENS}"
)
_CODE_POINT_COUNT = 0x110000
_PASSAGE_LENGTH = 1000  # characters; documents are split, so that shuffling mixes the files well


@dataclass(frozen=True)
class CharacterCorpus:
    """Passages of normalised text. Each ends in a blank line and has the weight of its file."""

    code_points: NDArray[np.uint32]  # the sorted vocabulary; a character's id is its index
    ids: CharacterIds  # all passages, concatenated
    passage_bounds: NDArray[np.int64]  # each passage's offset in `ids`, then `len(ids)`
    passage_weights: NDArray[np.float64]

    def sample_text(self, weights: NDArray[np.float64], rng: np.random.Generator) -> CharacterIds:
        """Concatenate the passages in random order, each `weights[passage]` times on average."""
        repeats = np.floor(weights + rng.random(len(weights))).astype(np.int64)
        order = rng.permutation(np.repeat(np.arange(len(weights)), repeats))
        starts, ends = self.passage_bounds[order].tolist(), self.passage_bounds[order + 1].tolist()
        passages = [self.ids[start:end] for start, end in zip(starts, ends, strict=True)]
        return np.concatenate([self.ids[:0], *passages])

    def compute_config_hash(self, *settings: object) -> str:
        """Return a checkpoint's config hash for this corpus and the `str` of each setting."""
        digest = xxh3_64(f"({', '.join(map(str, settings))})".encode())
        for array in self.code_points, self.ids, self.passage_weights:
            digest.update(array.data)
        return digest.hexdigest()

    def encode(self, text: str) -> CharacterIds:
        return _look_up_ids(self.code_points, _to_code_points(text))

    def decode(self, ids: CharacterIds) -> str:
        return self.code_points[ids].tobytes().decode("utf-32-le")


def read_character_corpus(
    paths: Sequence[Path],
    sources_path: Path | None,
    encoding: str,
    vocabulary_size: int,
    report: Callable[[str], None],
    reserved_characters: str = "",
) -> CharacterCorpus:
    """Call `build_character_corpus` on files. `sources_path` is the TOML table of their weights."""

    def read_file(path: Path) -> Iterator[str]:
        report(f"Reading {path}")
        return read_documents(path, encoding)

    sources = zip(map(read_file, paths), read_source_weights(paths, sources_path), strict=True)
    return build_character_corpus(sources, vocabulary_size, reserved_characters)


def build_character_corpus(
    sources: Iterable[tuple[Iterable[str], float]],
    vocabulary_size: int,
    reserved_characters: str = "",
) -> CharacterCorpus:
    """Build a corpus from (documents, weight) pairs. Repeated long sentences are dropped.

    The vocabulary is the `vocabulary_size` most frequent characters plus `reserved_characters`.
    """
    seen_sentence_hashes: set[int] = set()
    texts: list[NDArray[np.uint32]] = []
    passage_lengths, passage_weights = [0], []
    counts = np.zeros(_CODE_POINT_COUNT)
    for documents, weight in sources:
        passages = [
            passage
            for document in documents
            for passage in _split_into_passages(document, seen_sentence_hashes)
        ]
        texts.append(_to_code_points("".join(passages)))
        counts += weight * np.bincount(texts[-1], minlength=_CODE_POINT_COUNT)
        passage_lengths += map(len, passages)
        passage_weights += [weight] * len(passages)
    if not counts.any():
        raise ImeError("the corpus has no text")
    counts[_to_code_points(_REQUIRED_CHARACTERS)] = np.inf
    frequent = np.argsort(-counts, kind="stable")[: min(vocabulary_size, np.count_nonzero(counts))]
    vocabulary = np.union1d(frequent.astype(np.uint32), _to_code_points(reserved_characters))
    ids_by_code_point = _look_up_ids(vocabulary, np.arange(_CODE_POINT_COUNT, dtype=np.uint32))
    ids = np.concatenate([ids_by_code_point[text] for text in texts])
    return CharacterCorpus(vocabulary, ids, np.cumsum(passage_lengths), np.array(passage_weights))


def _to_code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _look_up_ids(vocabulary: NDArray[np.uint32], code_points: NDArray[np.uint32]) -> CharacterIds:
    ids = np.searchsorted(vocabulary, code_points).clip(max=len(vocabulary) - 1)
    unknown_id = np.searchsorted(vocabulary, ord(_UNKNOWN_CHARACTER))
    return np.where(vocabulary[ids] == code_points, ids, unknown_id).astype(np.uint16)


def _split_into_passages(document: str, seen_sentence_hashes: set[int]) -> Iterator[str]:
    """Yield passages that end at sentence boundaries and have no blank line but the last."""
    passage = ""
    for sentence in iter_unique_sentences(normalise_text(document + "\n"), seen_sentence_hashes):
        if sentence != "\n" or passage[-1:] not in "\n":
            passage += sentence
        if len(passage) >= _PASSAGE_LENGTH:
            yield passage.rstrip("\n") + "\n\n"
            passage = ""
    if passage:
        yield passage.rstrip("\n") + "\n\n"
