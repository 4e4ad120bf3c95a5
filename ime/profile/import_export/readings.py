"""Finds a word's reading, from pinyin as people write it or from the default lexicon."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice

from ime.decoder import Models
from ime.decoder.names import get_name_reading
from ime.pinyin.digit_readings import DIGIT_SYLLABLES
from ime.pinyin.syllables import SYLLABLE_ALIASES, SYLLABLES, SYMBOLS
from ime.profile.import_export.rows import UnusableEntryError
from ime_ext.core.text import is_all_hanzi
from ime_ext.decoder.lexicon import MAX_SYLLABLES
from ime_ext.ngram.segmenter import segment_text

NOT_PINYIN_REASON = "the reading is not the word's full pinyin"
ANY_SYLLABLE = "*"  # in spaced pinyin: that hanzi has its usual reading
_SYLLABLES_BY_SPELLING = (
    {syllable: syllable for syllable in SYLLABLES}
    | SYLLABLE_ALIASES
    | {each.replace("u", "v"): each for each in SYLLABLES if each[0] in "jqxy" and each[1] == "u"}
)
_MAX_SYLLABLE_LENGTH = max(map(len, SYLLABLES))
_MAX_SYMBOL_LENGTH = 4  # characters
_MAX_CACHED_READINGS = 1 << 15
_MAX_ALIGNMENTS = 16  # divisions of ambiguous pinyin that are compared


class ReadingResolver:
    """Resolves readings against the lexicon and the n-gram model of `models`."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._get_word_reading = lru_cache(_MAX_CACHED_READINGS)(self._look_up_word_reading)

    def resolve_reading(self, text: str, pinyin: str = "") -> str:
        """Return a syllable per hanzi and a capital per Latin letter of `text`, joined by spaces.

        `pinyin` may have tones and any separators, or none. If it is empty, the most probable
        reading is used. A digit gets its Mandarin syllable. A symbol such as ▲ takes any syllables,
        and a Latin word any spaced capitals. Raises `UnusableEntryError` for invalid input.
        """
        if is_all_hanzi(text) and len(text) <= MAX_SYLLABLES:  # the fast, usual case
            if not pinyin:
                return self._infer_reading(text)
            toneless = pinyin.replace("'", " ") if pinyin.isascii() else _normalise_pinyin(pinyin)
            parts = toneless.split()
            syllables = list(map(_SYLLABLES_BY_SPELLING.get, parts))
            if len(parts) == len(text) and not all(syllables):
                syllables = self._complete_syllables(text, parts, syllables)
            if len(syllables) == len(text) and all(syllables):
                return " ".join(filter(None, syllables))
        if reading := _parse_symbol_reading(text, pinyin):
            return reading
        characters = _extract_typed_characters(text)
        if text.isascii() and re.fullmatch(rf"[A-Z]( [A-Z]){{0,{MAX_SYLLABLES - 1}}}", pinyin):
            return pinyin
        if not pinyin:
            runs = re.findall("[A-Z0-9]|[^A-Z0-9]+", characters)
            return " ".join(
                DIGIT_SYLLABLES.get(run, run) if run.isascii() else self._infer_reading(run)
                for run in runs
            )
        all_alignments = _align_pinyin(characters, _normalise_pinyin(pinyin), set())
        alignments = list(islice(all_alignments, _MAX_ALIGNMENTS))
        if not alignments:
            raise UnusableEntryError(NOT_PINYIN_REASON)
        if len(alignments) > 1:  # fangan is "fang an" for 方案 but "fan gan" for 反感
            alignments.sort(
                key=lambda symbols: -sum(map(self._has_reading, characters, symbols, strict=True))
            )
        return " ".join(alignments[0])

    def is_builtin_word(self, text: str) -> bool:
        return text in self._entry_ids_by_word

    def _complete_syllables(
        self, hanzi: str, parts: list[str], syllables: list[str | None]
    ) -> list[str | None]:
        """Fill in the usual syllable where a part is `ANY_SYLLABLE`, or the start of it.

        ibus-libpinyin exports a word as it was typed, as in `cha'h`. Initials alone are not enough.
        """
        if ANY_SYLLABLE not in parts and not any(syllables):
            return syllables
        usual_syllables = self._infer_reading(hanzi).split()
        return [
            syllable or (usual if part == ANY_SYLLABLE or usual.startswith(part) else None)
            for part, syllable, usual in zip(parts, syllables, usual_syllables, strict=False)
        ]

    def _has_reading(self, character: str, symbol: str) -> bool:
        """Return whether the lexicon lists `character` under the syllable or letter `symbol`."""
        entries = self._models.lexicon.lookup([SYMBOLS.index(symbol)])
        return any(entry[0] == character for entry in entries)

    def _infer_reading(self, hanzi: str) -> str:
        """Return the reading as a personal name, or else that of each lexicon word in `hanzi`."""
        entries = self._entry_ids_by_word
        if hanzi in entries:
            return self._get_word_reading(hanzi)
        if name_reading := get_name_reading(hanzi, self._models):
            return " ".join(name_reading)
        return " ".join(map(self._get_word_reading, segment_text(self._models.ngram, hanzi)))

    def _look_up_word_reading(self, word: str) -> str:
        """Return the reading of `word` in the lexicon, or else that of each of its characters."""
        entries, get_reading = self._entry_ids_by_word, self._models.lexicon.get_reading
        parts = [word] if word in entries else word
        if not all(part in entries for part in parts):
            raise UnusableEntryError("no reading is given, and none is known")
        return " ".join([SYMBOLS[each] for part in parts for each in get_reading(entries[part])])

    @cached_property
    def _entry_ids_by_word(self) -> dict[str, int]:
        """The lexicon entry with each word's most probable reading. It scans the whole lexicon."""
        return self._models.lexicon.get_likeliest_entries()


def _parse_symbol_reading(text: str, pinyin: str) -> str | None:
    """Return the syllables of separated `pinyin`, if `text` is a short symbol such as ▲ or Δ."""
    is_symbol = 0 < len(text) <= _MAX_SYMBOL_LENGTH and text.isprintable() and not text.isascii()
    if not is_symbol or "\ufffd" in text or any(map(_is_typed_character, text)):
        return None
    syllables = list(map(_SYLLABLES_BY_SPELLING.get, _normalise_pinyin(pinyin).split()))
    is_valid = all(syllables) and len(syllables) <= MAX_SYLLABLES
    return " ".join(filter(None, syllables)) if is_valid else None


def _extract_typed_characters(text: str) -> str:
    """Validate a word and return its hanzi, digits and Latin letters, the letters as capitals."""
    if not text.isprintable():
        raise UnusableEntryError("the word has control characters")
    if any(character.isdigit() and not character.isascii() for character in text):
        raise UnusableEntryError("the word has digits outside ASCII")
    if not _is_typed_character(text.lstrip("0123456789")[:1] or " "):
        raise UnusableEntryError("the word starts with neither a hanzi nor a letter")
    if text.isascii() and text.endswith("="):
        raise UnusableEntryError("it is a key without a value")
    if len(text) > MAX_SYLLABLES:
        raise UnusableEntryError(f"the word has more than {MAX_SYLLABLES} characters")
    return "".join(filter(_is_typed_character, text)).upper()


def _is_typed_character(character: str) -> bool:
    return is_all_hanzi(character) or (character.isascii() and character.isalnum())


def _normalise_pinyin(pinyin: str) -> str:
    """Return lower case without tone marks, with v for ü and a space for each tone or separator."""
    letters = unicodedata.normalize("NFKD", pinyin).lower()
    letters = re.sub("[\u0300\u0301\u0302\u0304\u030c]", "", letters)
    letters = letters.replace("u\u0308", "v").replace("u:", "v")
    return re.sub(r"[\s'’‘0-5_,，·-]+", " ", letters).strip()


def _align_pinyin(
    characters: str, pinyin: str, failed_states: set[tuple[int, int]]
) -> Iterator[list[str]]:
    """Yield each division of `pinyin` into one syllable or capital letter per character.

    `failed_states` collects the remaining lengths (of `characters`, of `pinyin`) that have no
    division, which keeps the search polynomial.
    """
    pinyin = pinyin.lstrip()
    state = len(characters), len(pinyin)
    if not characters or state in failed_states:
        if state == (0, 0):
            yield []
        return
    if syllable := DIGIT_SYLLABLES.get(characters[0]):  # spelt out, as a digit, or left out
        spellings = (syllable, characters[0], "")
        symbols_by_length = {len(each): syllable for each in spellings if pinyin.startswith(each)}
    elif characters[0].isascii():
        symbols_by_length = {1: characters[0]} if pinyin[:1] == characters[0].lower() else {}
    else:
        symbols_by_length = {
            length: _SYLLABLES_BY_SPELLING[pinyin[:length]]
            for length in range(min(_MAX_SYLLABLE_LENGTH, len(pinyin)), 0, -1)
            if pinyin[:length] in _SYLLABLES_BY_SPELLING
        }
    has_alignment = False
    for length, symbol in symbols_by_length.items():
        for remaining_symbols in _align_pinyin(characters[1:], pinyin[length:], failed_states):
            has_alignment = True
            yield [symbol, *remaining_symbols]
    if not has_alignment:
        failed_states.add(state)
