"""Converts a back-off model to the decoder's binary format and back (docs/reference/formats.md)."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ime.errors import ImeError
from ime.files.model_file import read_model, write_model
from ime.files.ngram import KIND, VERSION
from ime.models.ngram.model import BackoffModel, NgramBlock, NgramSource, ScoreArray
from ime.models.ngram.quantisation import Codebook
from ime.models.ngram.trie import Trie
from ime.training.arrays import BoolArray, IdArray, IntArray
from ime.training.spill import SpillFile, Spool
from ime_ext.core.vocabulary import index_words
from ime_ext.ngram.table import (
    ENTRY_PADDING,
    MAX_CODE_BITS,
    MAX_NGRAMS,
    NOT_PROBABILITIES_SECTION,
    NgramTable,
)

UNQUANTISED_BITS = 32  # scores are stored as float32

_CONTEXT_RECORD = np.dtype([("first_successor", "<u4"), ("backoff", "<f4")])
_RANK_BLOCK_SIZE = 32  # n-grams
_STREAMED_SECTIONS = ("entries", "contexts", "ranks")  # those that grow with the n-gram count

type _SectionStream = io.BytesIO | Spool


def compile_model(model: NgramSource, bits: int = UNQUANTISED_BITS) -> NgramTable:
    """Build the binary in memory, with the scores from bigrams up quantised to at least `bits`.

    An entry is a whole number of bytes, and its score gets the bits that its word id leaves.
    """
    streams = {name: io.BytesIO() for name in _STREAMED_SECTIONS}
    sections = _write_sections(model, bits, streams)
    return NgramTable(sections | {name: stream.getvalue() for name, stream in streams.items()})


def write_binary(model: NgramSource, path: str | Path, bits: int = UNQUANTISED_BITS) -> None:
    """Write the binary atomically, with temporary data in the directory of `path`."""
    write_model(path, KIND, VERSION, spool_sections(model, SpillFile(Path(path).parent), bits))


def spool_sections(
    model: NgramSource, file: SpillFile, bits: int = UNQUANTISED_BITS
) -> dict[str, Spool]:
    """Write the sections of `compile_model` to `file`, with one block of `model` in memory."""
    streams = {name: Spool(file) for name in _STREAMED_SECTIONS}
    small_sections = {}
    for name, data in _write_sections(model, bits, streams).items():
        small_sections[name] = Spool(file)
        small_sections[name].write(data)
    return small_sections | streams


def _write_sections(
    model: NgramSource, bits: int, streams: Mapping[str, _SectionStream]
) -> dict[str, bytes]:
    """Write `_STREAMED_SECTIONS` to `streams`, and return the other sections."""
    order = len(model.sizes)
    if sum(model.sizes) > MAX_NGRAMS:
        raise ImeError(
            f"a binary holds at most {MAX_NGRAMS:,} n-grams, got {sum(model.sizes):,}:"
            " prune with --min-count"
        )
    word_bits = (len(model.vocabulary) - 1).bit_length()
    if bits != UNQUANTISED_BITS:
        bits = min(bits + -(word_bits + bits) % 8, MAX_CODE_BITS)
    contexts = _ContextWriter(streams["contexts"], streams["ranks"])
    unigrams, codebooks = [], []
    for level, size in enumerate(model.sizes):
        codebook = None
        if level and bits != UNQUANTISED_BITS:
            codebook = Codebook((block.scores for block in model.iter_blocks(level)), size, bits)
            codebooks.append(codebook.scores.tobytes())
        for block in model.iter_blocks(level):
            if level:
                codes = codebook.encode(block.scores) if codebook else block.scores.view(np.uint32)
                streams["entries"].write(_pack_entries(block.ngrams[:, -1], codes, word_bits, bits))
            else:
                unigrams.append(block.scores.tobytes())
            if level + 1 < order:
                contexts.add_block(block)
    contexts.close()
    streams["entries"].write(bytes(ENTRY_PADDING))
    return {
        "shape": np.array([order, word_bits, bits, *model.sizes], "<u4").tobytes(),
        **index_words(model.vocabulary),
        "unigrams": b"".join(unigrams),
        "codebook": b"".join(codebooks),
        **({} if model.probabilistic else {NOT_PROBABILITIES_SECTION: b""}),
    }


def _get_entry_bytes(word_bits: int, code_bits: int) -> int:
    return (word_bits + code_bits + 7) // 8


def _pack_entries(word_ids: IdArray, codes: IntArray, word_bits: int, code_bits: int) -> bytes:
    packed = codes.astype("<u8")
    packed <<= word_bits
    packed |= word_ids.view(np.uint32)
    low_bytes = f"V{_get_entry_bytes(word_bits, code_bits)}"
    return np.ndarray(len(packed), low_bytes, buffer=packed, strides=8).tobytes()


class _ContextWriter:
    """Writes the sections `contexts` and `ranks`, given all n-grams below the highest order.

    A context is an n-gram that has successors or a back-off weight.
    """

    def __init__(self, contexts: _SectionStream, ranks: _SectionStream) -> None:
        self._contexts, self._ranks = contexts, ranks
        self._next_successor = 0  # the entry at which the successors of the next context start
        self._next_context = 1  # the number of the first context that no rank block covers yet
        self._pending_flags: BoolArray = np.zeros(0, bool)  # of an incomplete rank block
        contexts.write(np.zeros(1, _CONTEXT_RECORD).tobytes())  # context 0, the placeholder

    def add_block(self, block: NgramBlock) -> None:
        is_context = (block.successor_counts > 0) | (block.backoffs != 0)
        counts = block.successor_counts[is_context]
        records = np.empty(len(counts), _CONTEXT_RECORD)
        records["first_successor"] = np.cumsum(counts) - counts + self._next_successor
        records["backoff"] = block.backoffs[is_context]
        self._contexts.write(records.tobytes())
        self._next_successor += int(counts.sum())
        self._write_ranks(is_context)

    def close(self) -> None:
        """Write the terminating record, and pad the last rank block."""
        self._contexts.write(np.array([(self._next_successor, 0)], _CONTEXT_RECORD).tobytes())
        self._write_ranks(np.zeros(-len(self._pending_flags) % _RANK_BLOCK_SIZE, bool))

    def _write_ranks(self, is_context: BoolArray) -> None:
        flags = np.concatenate([self._pending_flags, is_context])
        flags, self._pending_flags = np.split(flags, [len(flags) - len(flags) % _RANK_BLOCK_SIZE])
        counts = flags.reshape(-1, _RANK_BLOCK_SIZE).sum(axis=1)
        masks = np.packbits(flags, bitorder="little").view("<u4")
        blocks = np.stack([masks, np.cumsum(counts) - counts + self._next_context], axis=1)
        self._ranks.write(blocks.astype("<u4").tobytes())
        self._next_context += int(counts.sum())


def read_binary(path: str | Path) -> BackoffModel:
    """Load a binary into memory, without its residuals."""
    return read_model(path, KIND, VERSION, lambda sections: _decompile_table(NgramTable(sections)))


def _read_contexts(table: NgramTable, ngram_count: int) -> tuple[ScoreArray, IntArray]:
    """Return the back-off weight and the number of successors of every n-gram, unigrams first."""
    records = np.frombuffer(table.sections["contexts"], _CONTEXT_RECORD)
    masks = np.frombuffer(table.sections["ranks"], np.uint8).reshape(-1, 8)[:, :4]
    indices = np.flatnonzero(np.unpackbits(masks, bitorder="little"))
    if indices.max(initial=0) >= ngram_count:
        raise ValueError(
            f"section 'ranks': n-gram index must be below {ngram_count}, got {indices.max()}"
        )
    if len(records) != len(indices) + 2:
        raise ValueError(
            f"section 'contexts': expected {len(indices) + 2} records, got {len(records)}"
        )
    backoffs, successor_counts = np.zeros(ngram_count, np.float32), np.zeros(ngram_count, np.int64)
    backoffs[indices] = records["backoff"][1:-1]
    successor_counts[indices] = np.diff(records["first_successor"][1:].astype(np.int64))
    return backoffs, successor_counts


def _decompile_table(table: NgramTable) -> BackoffModel:
    sections = table.sections
    order, word_bits, bits, *sizes = np.frombuffer(sections["shape"], "<u4").tolist()
    entries = np.ndarray(
        sum(sizes[1:]), "<u8", buffer=sections["entries"], strides=_get_entry_bytes(word_bits, bits)
    )
    backoffs, successor_counts = _read_contexts(table, sum(sizes))
    level_starts = np.cumsum(sizes)[:-1]

    trie = Trie([table.word(word_id) for word_id in range(len(table))])
    scores: list[ScoreArray] = [np.frombuffer(sections["unigrams"], np.float32).copy()]
    for level in range(1, order):
        packed = entries[sum(sizes[1:level]) :][: sizes[level]]
        words = (packed & (1 << word_bits) - 1).astype(np.int32)
        child_counts = np.split(successor_counts, level_starts)[level - 1]
        if child_counts.sum() != len(words):
            raise ValueError(
                f"section 'contexts': expected {len(words)} successors of {level}-grams,"
                f" got {child_counts.sum()}"
            )
        if words.max(initial=0) >= len(table):
            raise ValueError(
                f"section 'entries': word id must be below {len(table)}, got {words.max()}"
            )
        trie.add_level(np.repeat(np.arange(len(child_counts), dtype=np.int32), child_counts), words)
        codes = (packed >> word_bits & (1 << bits) - 1).astype(np.uint32)
        if bits == UNQUANTISED_BITS:
            scores.append(codes.view(np.float32))
        else:
            codebooks = np.frombuffer(sections["codebook"], np.float32).reshape(order - 1, -1)
            scores.append(codebooks[level - 1][codes])
    return BackoffModel(trie, scores, np.split(backoffs, level_starts), table.probabilistic)
