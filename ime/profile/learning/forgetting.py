"""Decides what forgetting a text deletes, and reports it. Memory and storage share these rules."""

from collections.abc import Callable, Container, Sequence
from itertools import accumulate
from typing import NamedTuple

from ime.decoder import Models
from ime.profile.learning.new_words import COMMON_WORD_LOG_PROB, get_unigram_log_prob, is_in_lexicon
from ime.profile.records import Deletion, NgramKey
from ime_ext.adaptation.character_bias import POSITION_CLASSES
from ime_ext.core.hashing import hash_words
from ime_ext.core.text import SYMBOL_TOKEN, is_all_hanzi, normalise_text
from ime_ext.ngram.table import NgramTable

MAX_FORGOTTEN_LENGTH = 128  # leading characters of a text whose parts are deleted

type KeyPredicate = Callable[[NgramKey], bool]


class DeletionReport(NamedTuple):
    """What forgetting `text` changed."""

    text: str
    word_sources: Sequence[str]  # of the removed dictionary entries, such as "learned"
    pin_keys: Sequence[str]  # the keys of the removed pins
    selection_keys: Sequence[str]  # the keys of the removed selection histories
    counted_texts: Sequence[str]  # the text, its parts and pairs of parts, if they had counts
    is_demoted: bool
    kept_texts: Sequence[str]  # words, pins and selections that contain `text` and were kept

    @property
    def is_unknown(self) -> bool:
        """Whether neither the profile nor the built-in lexicon had the text."""
        return not (self._list_removed() or self.is_demoted)

    def format_message(self) -> str:
        """Return the report as one line for the user."""
        clauses = ["removed " + ", ".join(removed)] if (removed := self._list_removed()) else []
        if self.is_demoted:
            clauses.append("demoted the built-in word until you pick it again")
        if self.kept_texts:
            clauses.append("kept " + " ".join(self.kept_texts))
        if self.is_unknown:
            return "; ".join([f"{self.text} is unknown: nothing was removed", *clauses])
        return f"Forgot {self.text}: " + "; ".join(clauses)

    def _list_removed(self) -> list[str]:
        removed = [f"the {source} word" for source in self.word_sources]
        removed += [f"the pin for {keys}" for keys in self.pin_keys]
        removed += [f"the selection for {keys}" for keys in self.selection_keys]
        if self.counted_texts:
            removed.append("the counts of " + " ".join(self.counted_texts))
        return removed


def is_builtin_word(models: Models, text: str) -> bool:
    """Return whether the base models have `text` as one word, so it cannot be deleted."""
    if text.isascii():
        return is_in_lexicon(text, text.upper(), [models.lexicon])
    return text in models.ngram or (len(text) == 1 and is_all_hanzi(text))


def build_deletion(ngram: NgramTable, text: str, has_row: KeyPredicate) -> Deletion:
    """Return the deletion of `text` from a profile for which `has_row` tests an n-gram key.

    The parts of the text go too, in every segmentation, or their counts would spell it out. A
    common part keeps its counts, except next to its neighbours in the text. If the profile has no
    count of the text or of any part longer than a character, the characters were typed in other
    words, and they are kept.
    """
    normalised = normalise_text(text)[:MAX_FORGOTTEN_LENGTH]
    parts_by_offset = [
        [part for part in accumulate(normalised[offset:]) if len(part) == 1 or part in ngram]
        for offset in range(len(normalised) + 1)
    ]
    ngrams = {_make_key(text): text}
    for offset, parts in enumerate(parts_by_offset):
        for part in parts:
            if is_all_hanzi(part) and get_unigram_log_prob(ngram, part) < COMMON_WORD_LOG_PROB:
                ngrams[_make_key(part)] = part
            for next_part in parts_by_offset[offset + len(part)]:
                ngrams[_make_key(part, next_part)] = part + next_part
    if not any(len(part) > 1 and has_row(key) for key, part in ngrams.items()):
        ngrams = {key: part for key, part in ngrams.items() if len(part) > 1 or part == text}
    return Deletion(text, ngrams)


def is_ngram_deleted(key: NgramKey, deleted_keys: Container[NgramKey]) -> bool:
    """Return whether the n-gram or character bias `key` contains one of `Deletion.ngrams`."""
    first, second, third = key
    return (
        (0, 0, third) in deleted_keys
        or (0, 0, second) in deleted_keys
        or (0, 0, first) in deleted_keys
        or (0, second, third) in deleted_keys
        or (0, first, second) in deleted_keys
    )


def expand_deleted_key(key: NgramKey) -> list[NgramKey]:
    """Return a key of `Deletion.ngrams` and, for a unigram, the keys of its character biases."""
    position_classes = () if key[1] else POSITION_CLASSES
    return [key, *((0, position_class, key[2]) for position_class in position_classes)]


def list_counted_texts(deletion: Deletion, has_row: KeyPredicate) -> list[str]:
    """Return the texts whose counts `deletion` will remove. Call it before the deletion."""
    texts = (
        text for key, text in deletion.ngrams.items() if any(map(has_row, expand_deleted_key(key)))
    )
    return list(dict.fromkeys(texts))


def mask_text(words: Sequence[str], text: str) -> Sequence[str]:
    """Return `words` with `SYMBOL_TOKEN` for each word that overlaps an occurrence of `text`."""
    joined = "".join(words)
    if text not in joined:
        return words
    masked = joined.replace(text, "\0" * len(text))
    return [
        SYMBOL_TOKEN if "\0" in masked[end - len(word) : end] else word
        for word, end in zip(words, accumulate(map(len, words)), strict=True)
    ]


def _make_key(*words: str) -> NgramKey:
    first, second, third = [0, 0, *hash_words(words)][-3:]
    return first, second, third
