"""Counts the n-grams of a user's own writing, and finds the words that the lexicon lacks."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ime.decoder import Models
from ime.profile.import_export.readings import ReadingResolver
from ime.profile.import_export.rows import UnusableEntryError
from ime.profile.learning import new_words
from ime.profile.records import TOTAL_KEY, NgramRow, UserWord
from ime.profile.storage import store
from ime_ext.core.hashing import hash_words
from ime_ext.core.text import is_all_hanzi
from ime_ext.ngram.segmenter import segment_to_ids
from ime_ext.ngram.table import BEGIN, END, NgramTable

_STORED_ORDER = 3
_CAPACITY_SHARES = (0.25, 0.45, 0.3)  # of a profile's n-gram capacity, for orders 1, 2 and 3
_MAX_TOTAL_COUNT = 100_000  # typed words that any text is scaled to, so that typing can outweigh it

_MAX_NEW_WORDS = 5000
_MAX_NEW_WORD_PARTS = 4
_TOKENS_PER_EXTRA_OCCURRENCE = 500_000  # in a longer text, a new word must occur more often
_MIN_COHESION = 0.3  # a new word's count over the count of its rarest part
_MIN_LOG_RATIO = 6.0  # ln(observed count / count that the n-gram model expects) of a new word
_MAX_CONTAINED_SHARE = 0.7  # of a new word's occurrences that may be inside one longer new word
_MAX_AFFIX_SHARE = 0.9  # the same for all longer new words that start, or that end, with it


class TextStatistics(NamedTuple):
    """What a profile learns from a text."""

    rows: list[NgramRow]  # occurrence counts
    words: list[UserWord]  # the new words, most frequent first
    scale: float  # the factor, at most 1, by which the counts are multiplied when stored


class _DistinctNgrams(NamedTuple):
    """The distinct n-grams of one order."""

    word_ids: NDArray[np.int64]  # shape (n-gram count, order)
    counts: NDArray[np.int64]  # shape (n-gram count,)
    prefix_indexes: NDArray[np.int64]  # of each n-gram without its last word, in the order below
    suffix_indexes: NDArray[np.int64]  # the same without its first word


class _SegmentedText:
    """A text as `tokens`, an array of indexes into `words`. A line start is the word "\\n"."""

    def __init__(self, model: NgramTable, lines: list[str]) -> None:
        distinct_lines = "\n".join(dict.fromkeys(lines))  # repeated boilerplate counts once
        model_ids = np.frombuffer(segment_to_ids(model, distinct_lines), np.uint32)
        model_ids = model_ids[model_ids != model.word_id(END)]
        distinct_ids, self.tokens = np.unique(model_ids, return_inverse=True)
        # The id of a character outside the vocabulary is the vocabulary size plus its code point.
        size = len(model)
        words = (
            model.word(id_) if id_ < size else chr(id_ - size) for id_ in distinct_ids.tolist()
        )
        self.words = ["\n" if word == BEGIN else word for word in words]
        self.is_hanzi = np.array([is_all_hanzi(word) for word in self.words])

    def count_ngrams(self, max_order: int) -> Iterator[_DistinctNgrams]:
        """Yield the n-grams of each order from 1 to `max_order`."""
        ngram_ids = np.zeros(len(self.tokens) + 1, np.int64)  # of the previous order, by position
        for order in range(1, max_order + 1):
            keys = ngram_ids[:-1] * len(self.words) + self.tokens[order - 1 :]
            lower_ids = ngram_ids
            _, starts, ngram_ids, counts = np.unique(
                keys, return_index=True, return_inverse=True, return_counts=True
            )
            word_ids = self.tokens[starts[:, None] + np.arange(order)]
            yield _DistinctNgrams(word_ids, counts, lower_ids[starts], lower_ids[starts + 1])


def compute_text_statistics(lines: list[str], models: Models) -> TextStatistics:
    """Return the most frequent n-grams and the new words of normalised `lines` that have hanzi."""
    text = _SegmentedText(models.ngram, lines)
    tables = list(text.count_ngrams(_MAX_NEW_WORD_PARTS))
    total_count = int(text.is_hanzi[text.tokens].sum())
    rows = [NgramRow(TOTAL_KEY, 0, total_count), *_make_ngram_rows(text, tables)]
    resolver, words = ReadingResolver(models), []
    for word, count in _find_new_words(text, tables, models.ngram).items():
        try:
            reading = resolver.resolve_reading(word)
        except UnusableEntryError:
            continue
        if not new_words.is_in_lexicon(word, reading.split(), [models.lexicon]):
            words.append(UserWord(word, reading, added=False))
            rows.append(NgramRow((0, 0, hash_words([word])[0]), count, 0))
    return TextStatistics(rows, words, scale=min(1, _MAX_TOTAL_COUNT / total_count))


def _make_ngram_rows(text: _SegmentedText, tables: list[_DistinctNgrams]) -> Iterator[NgramRow]:
    """Yield a row for each of the most frequent unigrams, bigrams and trigrams."""
    hashes = np.array(hash_words(text.words))
    for order, share in enumerate(_CAPACITY_SHARES, 1):
        table = tables[order - 1]
        kept = np.argsort(-table.counts, kind="stable")[: int(share * store.RETAINED_NGRAMS)]
        word_ids, occurrences = table.word_ids[kept], table.counts[kept]
        keys = np.pad(hashes[word_ids], ((0, 0), (_STORED_ORDER - order, 0))).tolist()
        counts = (occurrences * text.is_hanzi[word_ids[:, -1]]).tolist()  # only hanzi are predicted
        context_counts = (occurrences * (order < _STORED_ORDER)).tolist()
        for key, count, context_count in zip(keys, counts, context_counts, strict=True):
            if count or context_count:
                yield NgramRow(tuple(key), count, context_count)


def _find_new_words(
    text: _SegmentedText, tables: list[_DistinctNgrams], model: NgramTable
) -> dict[str, int]:
    """Return the counts of the word sequences that are probably one word, most frequent first.

    Such a sequence recurs, has a one-character part, neither starts nor ends with a common word,
    and occurs far more often than `model` predicts.
    """
    word_lengths = np.array([len(word) for word in text.words])
    log_probs = np.array([new_words.get_unigram_log_prob(model, word) for word in text.words])
    word_counts = tables[0].counts
    min_count = 2 + len(text.tokens) // _TOKENS_PER_EXTRA_OCCURRENCE
    found: dict[str, int] = {}
    candidate_masks = []  # for each order from 2
    for word_ids, counts, *_ in tables[1:]:
        part_lengths = word_lengths[word_ids]
        is_name_like = (part_lengths.max(axis=1) == 1) & (word_ids.shape[1] <= 3)
        max_edge_log_prob = np.where(
            is_name_like, new_words.FUNCTION_WORD_LOG_PROB, new_words.COMMON_WORD_LOG_PROB
        )
        is_candidate = (
            (counts >= min_count + ~is_name_like)
            & text.is_hanzi[word_ids].all(axis=1)
            & (part_lengths.min(axis=1) == 1)
            & (part_lengths.sum(axis=1) < new_words.MAX_NEW_WORD_LENGTH)
            & (log_probs[word_ids[:, 0]] < max_edge_log_prob)
            & (log_probs[word_ids[:, -1]] < max_edge_log_prob)
            & (counts >= _MIN_COHESION * word_counts[word_ids].min(axis=1))
        )
        candidate_masks.append(is_candidate)
        candidates = zip(
            word_ids[is_candidate].tolist(), counts[is_candidate].tolist(), strict=True
        )
        for part_ids, count in candidates:
            parts = [text.words[part_id] for part_id in part_ids]
            expected_log_count = sum(model.scores(parts)) + np.log(len(text.tokens))
            if np.log(count - 1) - expected_log_count > _MIN_LOG_RATIO:
                found["".join(parts)] = count
    fragments = _find_substring_fragments(found)
    for lower, higher, mask in zip(tables[1:], tables[2:], candidate_masks, strict=False):
        fragments.update(_find_overlapping_fragments(text, lower, higher, mask, found))
    fragments |= _find_shared_affixes({word: found[word] for word in found.keys() - fragments})
    ranked = sorted(found.keys() - fragments, key=lambda word: (-found[word], word))
    return {word: found[word] for word in ranked[:_MAX_NEW_WORDS]}


def _find_substring_fragments(word_counts: dict[str, int]) -> set[str]:
    """Return the words that occur mostly as a substring of one longer word of `word_counts`."""
    return {
        word[start:end]
        for word, count in word_counts.items()
        for start in range(len(word))
        for end in range(start + 2, len(word) + (start > 0))
        if count > _MAX_CONTAINED_SHARE * word_counts.get(word[start:end], np.inf)
    }


def _find_shared_affixes(word_counts: dict[str, int]) -> set[str]:
    """Return the words that occur almost only as a prefix, or as a suffix, of longer words.

    李梓 is one if the text has just 李梓涵 and 李梓萌.
    """
    prefix_counts: Counter[str] = Counter()
    suffix_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        for length in range(2, len(word)):
            prefix_counts[word[:length]] += count
            suffix_counts[word[-length:]] += count
    return {
        word
        for word, count in word_counts.items()
        if max(prefix_counts[word], suffix_counts[word]) > _MAX_AFFIX_SHARE * count
    }


def _find_overlapping_fragments(
    text: _SegmentedText,
    lower: _DistinctNgrams,
    higher: _DistinctNgrams,
    is_candidate: NDArray[np.bool_],
    word_counts: dict[str, int],
) -> Iterator[str]:
    """Yield the candidates that usually end or start inside a more frequent word of `word_counts`.

    去栖芦 is one if 镇 usually follows it and 栖芦镇 is more frequent. `is_candidate` is a mask
    over the n-grams of `lower`, and `higher` is the next order.
    """
    for lower_indexes, is_prefix in ((higher.prefix_indexes, True), (higher.suffix_indexes, False)):
        is_usual_extension = higher.counts > _MAX_CONTAINED_SHARE * lower.counts[lower_indexes]
        for part_ids in higher.word_ids[is_usual_extension & is_candidate[lower_indexes]].tolist():
            parts = [text.words[part_id] for part_id in part_ids]
            word = "".join(parts[:-1] if is_prefix else parts[1:])
            overlaps = (
                "".join(parts[-size:] if is_prefix else parts[:size])
                for size in range(2, len(parts))
            )
            if any(word_counts.get(each, 0) > word_counts.get(word, 0) for each in overlaps):
                yield word
