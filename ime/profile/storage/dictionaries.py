"""Imported dictionaries: their rows in the database, and the lexicon file compiled from them.

A dictionary is stored as one text value, so writing a million words holds the database's lock for
under a second. The lexicon file is named after a token that changes with the rows.
"""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ime.decoder import Models
from ime.errors import ImeError
from ime.pinyin.lexicon import LexiconEntry, open_lexicon, write_lexicon
from ime.pinyin.syllables import get_symbol_ids
from ime.profile.storage.database import META_IMPORT_TOKEN, ProfileDatabase
from ime_ext.decoder.lexicon import Lexicon

MAX_IMPORTED_WORDS = 5_000_000  # in all the dictionaries of a profile
LEXICON_FILE_PATTERN = "*imported-*.bin*"  # matches temporary files too
_TOTAL_PROBABILITY = 0.02  # of all imported words together
_MAX_LOG_PROB = -12.0  # ln P of one imported word: about that of the 15,000th most frequent word
_LATIN_CLASS_LOG_PROB = -5.0  # ln P(the next word is Latin text)
_LATIN_WORD_BONUS = 2.0  # nats; ln P(word | Latin text) is then below that of a mid-frequency word
_UNLISTED_READING_LOG_PROB = -8.0  # ln P(reading | word) for a built-in word with a new reading


class DictionaryRow(NamedTuple):
    text: str
    reading: str  # syllables separated by spaces
    weight: int  # the source's count or weight, on any scale


def serialize_rows(rows: Iterable[tuple[str, str, int]]) -> str:
    """Return tab-separated lines. Each is also preceded by a newline, for a quick word search."""
    return "\n" + "".join([f"{text}\t{reading}\t{weight}\n" for text, reading, weight in rows])


def replace_dictionary(database: ProfileDatabase, name: str, serialized_rows: str) -> None:
    """Store a dictionary, or remove it if it has no rows. Call inside a write transaction."""
    size = serialized_rows.count("\n") - 1
    other_size = database.query_value("SELECT total(size) FROM dictionaries WHERE name != ?", name)
    if other_size + size > MAX_IMPORTED_WORDS:
        raise ImeError(
            f"a profile holds at most {MAX_IMPORTED_WORDS:,} imported words, and {name} would make"
            f" {other_size + size:,.0f}"
        )
    database.execute("DELETE FROM dictionaries WHERE name = ?", (name,))
    if size:
        database.execute("INSERT INTO dictionaries VALUES (?, ?, ?)", (name, size, serialized_rows))
    if other_size + size:
        database.renew_token(META_IMPORT_TOKEN)
    else:
        database.set_meta(META_IMPORT_TOKEN, "")


def get_sizes(database: ProfileDatabase) -> dict[str, int]:
    """Return the number of words in each dictionary, by name."""
    return dict(database.execute("SELECT name, size FROM dictionaries ORDER BY name"))


def read_rows(database: ProfileDatabase, name: str) -> list[DictionaryRow]:
    """Return the rows of a dictionary; none if there is no dictionary of that name."""
    return _parse_rows(_read_serialized_rows(database, name))


def iter_rows(database: ProfileDatabase) -> Iterator[DictionaryRow]:
    for name in get_sizes(database):
        yield from read_rows(database, name)


def find_word(database: ProfileDatabase, text: str) -> list[str]:
    """Return the names of the dictionaries that have the word `text`."""
    query = "SELECT name FROM dictionaries WHERE instr(rows, ?) ORDER BY name"
    return [name for (name,) in database.execute(query, (f"\n{text}\t",))]


def remove_words(database: ProfileDatabase, texts: list[str]) -> None:
    """Remove the words `texts` from every dictionary. Call inside a write transaction."""
    for name in {name for text in texts for name in find_word(database, text)}:
        serialized = _read_serialized_rows(database, name)
        for text in texts:
            while (start := serialized.find(f"\n{text}\t")) >= 0:
                serialized = serialized[:start] + serialized[serialized.index("\n", start + 1) :]
        replace_dictionary(database, name, serialized)


def get_lexicon_path(database: ProfileDatabase) -> Path | None:
    """Return the path for the lexicon of the current rows, or None if there are no rows."""
    token = database.get_meta(META_IMPORT_TOKEN, "")
    return database.directory / f"imported-{str(token).replace('/', '')}.bin" if token else None


def try_open_lexicon(path: Path | None) -> Lexicon | None:
    """Return None if the file is missing or damaged, or has another format version."""
    try:
        return open_lexicon(path) if path else None
    except ImeError:
        return None


def remove_outdated_lexicons(database: ProfileDatabase) -> None:
    """Delete the lexicon files of earlier rows. A compilation that loses its file restarts."""
    paths = list(database.directory.glob(LEXICON_FILE_PATTERN))
    current_path = get_lexicon_path(database)
    for path in paths:
        if current_path is None or current_path.name not in path.name:
            path.unlink(missing_ok=True)


def compile_lexicon(database: ProfileDatabase, models: Models) -> None:
    """Write the lexicon of the current rows unless it exists. Hold the "imported" lock."""
    while True:
        with database.read_transaction():
            path = get_lexicon_path(database)
            if path is None or try_open_lexicon(path) is not None:
                break
            stored = [_read_serialized_rows(database, name) for name in get_sizes(database)]
        entries = (
            entry
            for serialized in stored
            for entry in _score_rows(
                _parse_rows(serialized), _TOTAL_PROBABILITY / len(stored), models
            )
        )
        try:
            write_lexicon(path, entries, mode=0o600)
        except ImeError:
            if path == get_lexicon_path(database):
                raise
    remove_outdated_lexicons(database)


def _read_serialized_rows(database: ProfileDatabase, name: str) -> str:
    return database.query_value("SELECT rows FROM dictionaries WHERE name = ?", name) or ""


def _parse_rows(serialized: str) -> list[DictionaryRow]:
    lines = (line.split("\t") for line in serialized.split("\n")[1:-1])
    return [DictionaryRow(text, reading, int(weight)) for text, reading, weight in lines]


def _score_rows(
    rows: list[DictionaryRow], probability: float, models: Models
) -> Iterator[LexiconEntry]:
    """Divide `probability` among `rows` in proportion to the square roots of their weights.

    A row is skipped if the built-in lexicon already has it with a higher probability.
    """
    log_scale = math.log(probability / max(sum(math.sqrt(1 + row.weight) for row in rows), 1))
    ngram, builtin_lexicon = models.ngram, models.lexicon
    for text, spaced_reading, weight in rows:
        reading = tuple(spaced_reading.split())
        log_prob = min(log_scale + math.log1p(weight) / 2, _MAX_LOG_PROB)
        pronunciation_log_prob = 0.0
        if text.isascii():
            # The decoder scores it as the class of Latin text, then the word within the class. With
            # 0 for the word, an English list would displace the hanzi of `he` and `fan`.
            pronunciation_log_prob, log_prob = log_prob + _LATIN_WORD_BONUS, _LATIN_CLASS_LOG_PROB
            homophones = builtin_lexicon.lookup(get_symbol_ids(reading))
            if any(
                word == text and score >= pronunciation_log_prob for word, score, _ in homophones
            ):
                continue
        elif len(text) == 1 or text in ngram:
            homophones = builtin_lexicon.lookup(get_symbol_ids(reading))
            builtin_scores = [scores for word, *scores in homophones if word == text]
            pronunciation_log_prob = _UNLISTED_READING_LOG_PROB
            if builtin_scores:
                pronunciation_log_prob, builtin_log_prob = builtin_scores[0]
                if len(text) == 1 or builtin_log_prob >= log_prob:
                    continue
        yield LexiconEntry(text, reading, pronunciation_log_prob, log_prob)
