"""English inside pinyin: the bundled English model, and the Latin words of the text buffer."""

import math
import re
from collections import Counter
from pathlib import Path

from ime.files.model_file import read_model
from ime.pinyin.syllables import SYMBOL_IDS
from ime_ext.decoder.english import EnglishModel
from ime_ext.decoder.lexicon import Lexicon, compile_lexicon
from ime_ext.decoder.syllable_graph import SyllableTrie

KIND, VERSION = "english", 1  # of the model file header

# It starts with a letter and not with the look-behind, so that `re` can skip to the next letter.
_IDENTIFIER = re.compile("[A-Za-z](?<![A-Za-z]{2})[A-Za-z]{1,31}(?![A-Za-z])")
_SNAKE_CASE_IDENTIFIER = re.compile(r"(?<![A-Za-z_])[A-Za-z]{1,15}(?:_[A-Za-z]{1,15}){1,3}\b", re.A)
_LATIN_LOG_PROB = -5.0  # about that of a run of Latin letters in Chinese text
_BUFFER_SHARE = 0.5  # of the Latin words that are typed, those that the buffer already has
_SMOOTHING_COUNT = 4  # added to the number of Latin words in the buffer
_PINYIN_LETTER_COST = 2.5  # nats per letter, for a word such as `like` that is also exact pinyin


def open_english_model(path: str | Path) -> EnglishModel:
    """Memory-map an English model file, or raise `ImeError`."""
    return read_model(path, KIND, VERSION, EnglishModel)


def find_latin_words(text: str) -> list[str]:
    """Return the runs of two or more letters in `text`, and then its snake_case identifiers."""
    words = _IDENTIFIER.findall(text)
    return words + _SNAKE_CASE_IDENTIFIER.findall(text) if "_" in text else words


def build_buffer_lexicon(words: list[str], syllable_trie: SyllableTrie) -> Lexicon:
    """Compile the result of `find_latin_words`. Typing a word's letters in lower case gives it."""
    entries = []
    for word, count in Counter(words).items():
        letters = word.replace("_", "")
        log_prob = math.log(_BUFFER_SHARE * count / (len(words) + _SMOOTHING_COUNT))
        if syllable_trie.is_exact_spelling(letters.lower()):
            log_prob -= _PINYIN_LETTER_COST * len(letters)
        symbols = [SYMBOL_IDS[letter] for letter in letters.upper()]
        entries.append((word, symbols, log_prob, _LATIN_LOG_PROB))
    return Lexicon(compile_lexicon(entries))
