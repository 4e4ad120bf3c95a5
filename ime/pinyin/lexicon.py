"""Builds, writes and opens the lexicon file, which lists words with their readings."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ime.errors import ImeError
from ime.files.model_file import read_model, write_model
from ime.pinyin.syllables import SYMBOLS, get_symbol_ids
from ime_ext.decoder.lexicon import Lexicon, compile_lexicon

KIND, VERSION = "lexicon", 1  # of the model file header


class LexiconEntry(NamedTuple):
    """One reading of one word."""

    text: str
    reading: tuple[str, ...]  # pinyin syllables, or capitals for Latin letters
    pronunciation_log_prob: float  # ln P(reading | word)
    unigram_log_prob: float  # ln P(word)


def build_lexicon(entries: Iterable[LexiconEntry]) -> Lexicon:
    """Compile a lexicon in memory. Raises `KeyError` for an unknown syllable."""
    encoded_entries = (
        (text, get_symbol_ids(reading), pronunciation_log_prob, unigram_log_prob)
        for text, reading, pronunciation_log_prob, unigram_log_prob in entries
    )
    return Lexicon(compile_lexicon(encoded_entries))


def write_lexicon(path: str | Path, entries: Iterable[LexiconEntry], mode: int = 0o666) -> None:
    """Write a lexicon file atomically, with the permission bits `mode` less the umask."""
    write_model(path, KIND, VERSION, build_lexicon(entries).sections, mode)


def open_lexicon(path: str | Path) -> Lexicon:
    """Memory-map a lexicon file, or raise `ImeError`."""
    return read_model(path, KIND, VERSION, Lexicon)


def iter_lexicon_entries(lexicon: Lexicon) -> Iterator[LexiconEntry]:
    """Yield every entry, in order of reading. Raises `ImeError` for an invalid symbol id."""
    for text, symbol_ids, pronunciation_log_prob, unigram_log_prob in lexicon:
        if (max_id := max(symbol_ids, default=0)) >= len(SYMBOLS):
            raise ImeError(
                f"the lexicon is damaged: {text!r} has symbol id {max_id},"
                f" and the maximum is {len(SYMBOLS) - 1}"
            )
        reading = tuple(SYMBOLS[symbol_id] for symbol_id in symbol_ids)
        yield LexiconEntry(text, reading, pronunciation_log_prob, unigram_log_prob)
