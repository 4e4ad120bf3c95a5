"""Detects words that the user assembled from smaller candidates, such as personal names."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ime.decoder import Candidate, DecodedWord
from ime.pinyin.syllables import SYMBOL_IDS, get_symbol_ids
from ime.profile.records import UserWord
from ime_ext.core.text import is_all_hanzi
from ime_ext.decoder.lexicon import Lexicon
from ime_ext.ngram.table import NgramTable

MAX_NEW_WORD_LENGTH = 5  # characters
# Thresholds on ln P(word).
FUNCTION_WORD_LOG_PROB = -5.4  # a more frequent word hardly ever begins or ends a name
COMMON_WORD_LOG_PROB = -6.5  # a more frequent word is no evidence of a name
_RARE_WORD_LOG_PROB = -10.5  # a less frequent two-character word may be part of a name
_AFTER_SHORT_NAME_LOG_PROB = -7.0  # a more frequent character after two of a name is the next word
_AFTER_FULL_NAME_LOG_PROB = -10.0  # the same after three or more
_UNKNOWN_WORD_LOG_PROB = -99.0
_FULL_NAME_LENGTH = 3  # characters in a typical surname and given name


class _SelectedWord(NamedTuple):
    length: int  # characters
    log_prob: float
    is_selected_alone: bool  # it was a whole selection, in a commit of several

    @property
    def is_name_part(self) -> bool:
        if self.length == 1:
            return self.is_selected_alone or self.log_prob < COMMON_WORD_LOG_PROB
        return self.length == 2 and self.is_selected_alone and self.log_prob < _RARE_WORD_LOG_PROB


def get_unigram_log_prob(ngram: NgramTable, word: str) -> float:
    return ngram.scores([word])[0] if word in ngram else _UNKNOWN_WORD_LOG_PROB


def is_in_lexicon(text: str, reading: Sequence[str], lexicons: Sequence[Lexicon]) -> bool:
    """Return whether one of `lexicons` lists `text` with the syllables `reading`."""
    if not all(symbol in SYMBOL_IDS for symbol in reading):  # raw keys, such as a semicolon
        return False
    symbol_ids = get_symbol_ids(reading)
    return any(entry[0] == text for lexicon in lexicons for entry in lexicon.lookup(symbol_ids))


def join_words(words: Sequence[DecodedWord], added: bool = False) -> UserWord:
    text = "".join(word.text for word in words)
    return UserWord(text, " ".join(symbol for word in words for symbol in word.reading), added)


def find_new_word_spans(ngram: NgramTable, selections: Sequence[Candidate]) -> list[slice]:
    """Return the slices of the selections' concatenated words that seem to form new words.

    The slices never overlap, so a fragment of a name is not learned beside the name.
    """
    words = [word.text for selection in selections for word in selection.words]

    def count_characters(span: slice) -> int:
        return sum(map(len, words[span]))

    spans = list(_find_rare_runs(ngram, selections))
    whole = slice(0, len(words))
    # A short commit of several selections is one word, unless it is a full name and a particle.
    if (
        len(selections) > 1
        and count_characters(whole) < MAX_NEW_WORD_LENGTH
        and all(count_characters(span) < _FULL_NAME_LENGTH for span in spans)
    ):
        spans = [whole]
    return [
        span
        for span in spans
        if len(words[span]) > 1
        and count_characters(span) <= MAX_NEW_WORD_LENGTH
        and is_all_hanzi("".join(words[span]))
    ]


def _find_rare_runs(ngram: NgramTable, selections: Sequence[Candidate]) -> Iterator[slice]:
    """Yield the maximal runs of possible name parts, without function words at either end."""
    words = [
        _SelectedWord(
            len(word.text),
            get_unigram_log_prob(ngram, word.text),
            is_selected_alone=len(selection.words) == 1 < len(selections),
        )
        for selection in selections
        for word in selection.words
    ]
    for is_run, indexes in groupby(range(len(words)), lambda index: words[index].is_name_part):
        run = [index for index in indexes if words[index].log_prob < FUNCTION_WORD_LOG_PROB]
        if not is_run or len(run) < 2:
            continue
        while len(run) > 2 and _is_next_word(words[run[-1]], words[run[0] : run[-2] + 1]):
            run.pop()
        yield slice(run[0], run[-1] + 1)


def _is_next_word(word: _SelectedWord, name: Sequence[_SelectedWord]) -> bool:
    """Return whether `word` more likely continues the sentence than ends the `name` before it."""
    is_full_name = sum(part.length for part in name) >= _FULL_NAME_LENGTH
    threshold = _AFTER_FULL_NAME_LOG_PROB if is_full_name else _AFTER_SHORT_NAME_LOG_PROB
    return not word.is_selected_alone and word.log_prob > threshold
