"""The Latin words that a session knows: the lexicon's, the user's and the buffer's."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ime.pinyin.digit_readings import DIGIT_SYLLABLES
from ime.pinyin.syllables import SYMBOL_IDS, SYMBOLS
from ime.profile import Learner
from ime_ext.decoder.lexicon import Lexicon
from ime_ext.decoder.word_prefixes import find_words_by_prefix

MAX_BUFFER_LENGTH = 20_000  # characters before the cursor that are searched for identifiers
_MAX_IDENTIFIER_LENGTH = 64
_MAX_SEARCHED_WORDS = 12  # per lexicon and prefix
_IDENTIFIER_REST = re.compile(r"\w*[+#]*", re.ASCII)


class VocabularyWord(NamedTuple):
    text: str
    reading: tuple[str, ...]


def get_token_reading(token: str) -> list[str]:
    """Return a capital for each letter of the ASCII `token`, and a syllable for each digit."""
    return [
        DIGIT_SYLLABLES.get(character, character)
        for character in token.upper()
        if character.isascii() and character.isalnum()
    ]


class LatinVocabulary:
    """Every look-up ignores case. One thread may use it at a time."""

    def __init__(self, system_lexicon: Lexicon, learner: Learner) -> None:
        self._system_lexicon, self._learner = system_lexicon, learner
        self._buffer_text = ""
        self._lower_text = lru_cache(maxsize=2)(_lower_ascii)  # the context and the buffer text

    def set_buffer_text(self, text: str) -> None:
        """Set the text before the cursor, of which a host may report more than the models use."""
        self._buffer_text = text[-MAX_BUFFER_LENGTH:]

    def list_spellings(self, token: str) -> list[str]:
        """Return the words that equal `token`: the user's first, and then the most probable."""
        return _look_up(token, (*self._learner.lexicons, self._system_lexicon))

    def list_user_spellings(self, token: str) -> list[str]:
        """Return the user's words that equal `token`."""
        return _look_up(token, self._learner.lexicons)

    def list_words(self, prefix: str) -> list[str]:
        """Return words that start with `prefix`: the user's first, and then the most probable."""
        words = _search(prefix, (*self._learner.lexicons, self._system_lexicon))
        return [word.text for word in words]

    def list_user_words(self, prefix: str) -> list[VocabularyWord]:
        """Return the user's most probable words that start with `prefix`."""
        return _search(prefix, self._learner.lexicons)

    def list_buffer_words(self, prefix: str, context: str) -> list[str]:
        """Return the distinct identifiers that start with `prefix`, nearest to the cursor first.

        `context` is the current text before the cursor, which may be newer than the buffer text.
        """
        words, needle = [], prefix.lower().encode()
        for text in (context, self._buffer_text):
            lowered = self._lower_text(text)
            start = len(text)
            while (start := lowered.rfind(needle, 0, start + len(needle) - 1)) >= 0:
                is_word_start = not (start and lowered[start - 1 : start].isalnum())
                if is_word_start and (rest := _IDENTIFIER_REST.match(text, start + len(needle))):
                    words.append(text[start : rest.end()])
        return [word for word in dict.fromkeys(words) if len(word) <= _MAX_IDENTIFIER_LENGTH]

    def get_longest_known_length(self, prefix: str, context: str) -> int:
        """Return the length of the longest user word, pin or identifier with `prefix`, or 0."""
        known_texts = [
            *(word.text for word in self.list_user_words(prefix)),
            *self._learner.list_pinned_keys(prefix),
            *self.list_buffer_words(prefix, context),
        ]
        return max(map(len, known_texts), default=0)


def _lower_ascii(text: str) -> bytes:
    """Return one byte per character of `text`, so that offsets survive the change of case."""
    return text.encode("ascii", "replace").lower()


def _get_symbol_ids(token: str) -> list[int]:
    return [SYMBOL_IDS[symbol] for symbol in get_token_reading(token)]


def _look_up(token: str, lexicons: Sequence[Lexicon]) -> list[str]:
    symbol_ids, token = _get_symbol_ids(token), token.lower()
    texts = (entry[0] for lexicon in lexicons for entry in lexicon.lookup(symbol_ids))
    return [text for text in texts if text.lower() == token]


def _search(prefix: str, lexicons: Sequence[Lexicon]) -> list[VocabularyWord]:
    symbol_ids, prefix = _get_symbol_ids(prefix), prefix.lower()
    return [
        VocabularyWord(text, tuple(SYMBOLS[each] for each in reading if each < len(SYMBOLS)))
        for lexicon in (lexicons if symbol_ids else ())
        for text, reading, _ in find_words_by_prefix(lexicon, symbol_ids, _MAX_SEARCHED_WORDS)
        if text.lower().startswith(prefix)
    ]
