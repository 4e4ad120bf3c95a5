"""Chinese personal names: a surname, with its reading as a surname, and then a given name."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Protocol

from ime.files.model_file import read_model, write_model
from ime.pinyin.lexicon import LexiconEntry, build_lexicon, iter_lexicon_entries
from ime_ext.decoder.lexicon import Lexicon
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import NgramTable

KIND, VERSION = "names", 1  # of the model file header

_SECTION_PREFIXES = ("surname_", "given_")
_ADDED_NAME_BONUS = 2.0  # nats: a word that a user adds is a name more often than a word of text


class NameModel:
    """Two lexicons. A surname's `unigram_log_prob` includes ln P(a word is a name)."""

    def __init__(self, sections: Mapping[str, memoryview]) -> None:
        self.surnames, self.given_names = (
            Lexicon({name.removeprefix(prefix): section for name, section in sections.items()})
            for prefix in _SECTION_PREFIXES
        )

    def iter_parses(self, text: str) -> Iterator[tuple[float, tuple[str, ...]]]:
        """Yield (ln P(`text`), reading) for each way to read `text` as a name."""
        surnames, given_names = self._entries_by_text
        for length in (1, 2):
            surname, given_name = surnames.get(text[:length]), text[length:]
            parts = [given_name] if given_name in given_names else list(given_name)
            if surname and 0 < len(given_name) <= 2 and all(map(given_names.get, parts)):
                entries = [surname, *map(given_names.__getitem__, parts)]
                reading = tuple(syllable for entry in entries for syllable in entry.reading)
                yield sum(entry.unigram_log_prob for entry in entries), reading

    @cached_property
    def _entries_by_text(self) -> list[dict[str, LexiconEntry]]:
        """Per lexicon, each text's most probable reading. It scans both lexicons."""
        return [
            {
                entry.text: entry
                for entry in sorted(
                    iter_lexicon_entries(lexicon), key=lambda each: each.pronunciation_log_prob
                )
            }
            for lexicon in (self.surnames, self.given_names)
        ]


class _NameModels(Protocol):
    @property
    def ngram(self) -> NgramTable: ...
    @property
    def names(self) -> NameModel | None: ...


def get_name_reading(text: str, models: _NameModels) -> tuple[str, ...] | None:
    """Return the syllables of `text` if it is more probably a name than a sequence of words."""
    parse = max(models.names.iter_parses(text), default=None) if models.names else None
    if parse is None:
        return None
    log_prob, reading = parse
    word_log_prob = sum(models.ngram.scores(segment_text(models.ngram, text), []))
    return reading if log_prob + _ADDED_NAME_BONUS > word_log_prob else None


def open_name_model(path: str | Path) -> NameModel:
    """Memory-map a name model file, or raise `ImeError`."""
    return read_model(path, KIND, VERSION, NameModel)


def write_name_model(
    path: str | Path, surnames: Iterable[LexiconEntry], given_names: Iterable[LexiconEntry]
) -> None:
    sections = {
        prefix + name: section
        for prefix, entries in zip(_SECTION_PREFIXES, (surnames, given_names), strict=True)
        for name, section in build_lexicon(entries).sections.items()
    }
    write_model(path, KIND, VERSION, sections)
