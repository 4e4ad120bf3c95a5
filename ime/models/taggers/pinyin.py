"""Pinyin conversion as sequence labelling: the tokens are syllables, and the labels are hanzi.

A token's group is its syllable's symbol id plus 1, since group 0 is the sentence boundary. A clause
is a maximal run of hanzi, and is one sentence for the tagger.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from math import exp
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ime.errors import ImeError
from ime.models.taggers.sequences import (
    BOUNDARY,
    MAX_SENTENCE_LENGTH,
    Int32Array,
    LabelSet,
    SequenceBatch,
)
from ime.models.taggers.weight_table import BIAS_TEMPLATE
from ime.pinyin.full_pinyin import INTERJECTIONS
from ime.pinyin.lexicon import open_lexicon
from ime.pinyin.syllables import SYLLABLE_ALIASES, SYLLABLES, SYMBOLS
from ime.training.arrays import concatenate_ranges
from ime_ext.core.text import is_all_hanzi

if TYPE_CHECKING:
    from ime.models.corpus import Corpus

SYLLABLE_GROUPS = {symbol: group for group, symbol in enumerate(SYMBOLS, 1)}
# Every attribute also includes the token's own syllable, because keys are hashed with the group.
TEMPLATES = [
    BIAS_TEMPLATE,
    *(f"syllable@{offset}" for offset in (-2, -1, 1, 2)),
    "syllable@-2 syllable@-1",
    "syllable@-1 syllable@1",
    "syllable@1 syllable@2",
]
NETWORK_TEMPLATES = [BIAS_TEMPLATE, "syllable@1"]  # the syllable, and the bigram that it starts

_GROUPS_BY_SPELLING = {
    spelling: SYLLABLE_GROUPS[SYLLABLE_ALIASES.get(spelling, spelling)]
    for spelling in (*SYLLABLES, *SYLLABLE_ALIASES)
}
_MAX_SPELLING_LENGTH = max(map(len, _GROUPS_BY_SPELLING))
_MAX_SUBWORD_LENGTH = 4
# Added to the cost of 1 per syllable when letters are split.
_VOWEL_INITIAL_COST = 0.4
_INTERJECTION_COST = 2


class AnnotatedClauses(NamedTuple):
    """Concatenated clauses as parallel arrays, with `BOUNDARY` in both around each clause."""

    groups: Int32Array
    code_points: Int32Array


class _WeightedReading(NamedTuple):
    log_prob: float
    symbol_ids: tuple[int, ...]


def annotate_corpus(corpus: Corpus, lexicon_path: Path) -> AnnotatedClauses:
    """Return the clauses of `corpus`, with the syllable of each hanzi.

    Each occurrence of a word with several readings gets one of the two most probable, sampled with
    a fixed seed.
    """
    readings: dict[str, list[_WeightedReading]] = defaultdict(list)
    for text, symbol_ids, log_prob, _ in open_lexicon(lexicon_path):
        if len(text) == len(symbol_ids):
            readings[text].append(_WeightedReading(log_prob, symbol_ids))

    def annotate_word(word: str, rank: int) -> list[tuple[int, int]]:
        """Return (group, code point) pairs for reading `rank`. Non-hanzi become boundaries."""
        if word in readings and is_all_hanzi(word):
            reading = sorted(readings[word], reverse=True)[rank % len(readings[word])]
            pairs = zip(reading.symbol_ids, word, strict=True)
            return [(symbol_id + 1, ord(hanzi)) for symbol_id, hanzi in pairs]
        if len(word) == 1 or word.isascii():
            return [(BOUNDARY, BOUNDARY)]
        return [pair for part in _split_word(word, readings) for pair in annotate_word(part, 0)]

    def get_second_probability(word: str) -> float:
        """Return the probability of the second reading, normalised over the first two."""
        log_probs = sorted((reading.log_prob for reading in readings.get(word, [])), reverse=True)
        return 1 / (1 + exp(log_probs[0] - log_probs[1])) if log_probs[1:] else 0

    annotations = [annotate_word(word, rank) for word in corpus.vocabulary for rank in (0, 1)]
    second_probabilities = np.array([*map(get_second_probability, corpus.vocabulary)])[corpus.ids]
    ranks = np.random.default_rng(0).random(len(corpus.ids)) < second_probabilities
    selected = 2 * corpus.ids + ranks
    lengths = np.array([*map(len, annotations)])
    tokens = np.array([pair for annotation in annotations for pair in annotation], np.int32)
    tokens = tokens[concatenate_ranges((np.cumsum(lengths) - lengths)[selected], lengths[selected])]
    return _delimit_clauses(tokens)


def _delimit_clauses(tokens: Int32Array) -> AnnotatedClauses:
    """Leave one boundary around each clause, and split clauses that exceed the length limit.

    `tokens` has rows of (group, code point), and ends with a boundary.
    """
    is_kept = tokens[:, 0] != BOUNDARY
    if not is_kept.any():
        raise ImeError("the text has no hanzi; if it is a CoNLL-style file, pass --format conll")
    is_kept[1:] |= is_kept[:-1]  # the first boundary after each clause
    tokens = tokens[is_kept]
    boundaries = [-1, *np.flatnonzero(tokens[:, 0] == BOUNDARY).tolist()]
    limit = MAX_SENTENCE_LENGTH
    splits = [
        position
        for clause in np.flatnonzero(np.diff(boundaries) > limit + 1).tolist()
        for position in range(boundaries[clause] + 1 + limit, boundaries[clause + 1], limit)
    ]
    tokens = np.insert(tokens, [0, *splits], BOUNDARY, axis=0)
    return AnnotatedClauses(tokens[:, 0].copy(), tokens[:, 1].copy())


def _split_word(word: str, known_words: Container[str]) -> Iterator[str]:
    """Split `word` into shorter known words by greedy longest match, or else into characters."""
    start = 0
    while start < len(word):
        lengths = range(min(len(word) - 1, _MAX_SUBWORD_LENGTH), 1, -1)
        candidates = (word[start : start + length] for length in lengths)
        subword = next((each for each in candidates if each in known_words), word[start])
        yield subword
        start += len(subword)


def label_clauses(clauses: AnnotatedClauses, lexicon_path: Path) -> tuple[SequenceBatch, LabelSet]:
    """Return `clauses` as training sequences, and their labels.

    A syllable's labels are its hanzi in the text, most frequent first, and then one label for all
    other hanzi. That one is named after the lexicon's most frequent homophone that the text lacks.
    """
    pairs, token_pairs, pair_counts = np.unique(
        clauses.groups.astype(np.int64) << 32 | clauses.code_points,
        return_inverse=True,
        return_counts=True,
    )
    names: list[list[str]] = [[] for _ in range(len(SYMBOLS) + 1)]
    counts: list[list[int]] = [[] for _ in names]
    label_indices = np.zeros(len(pairs), np.int32)
    for index in np.argsort(-pair_counts, kind="stable").tolist():
        group, code_point = divmod(int(pairs[index]), 1 << 32)
        label_indices[index] = len(names[group])
        names[group].append(chr(code_point) if group else "")
        counts[group].append(int(pair_counts[index]))
    lexicon = open_lexicon(lexicon_path)
    for symbol, group in SYLLABLE_GROUPS.items():
        homophones = [word for word, _, _ in lexicon.lookup([group - 1]) if len(word) == 1]
        unseen_homophones = [hanzi for hanzi in homophones if hanzi not in names[group]]
        names[group].append([*unseen_homophones, *homophones, symbol][0])
        counts[group].append(0)
    sequences = encode_groups(clauses.groups, label_indices[token_pairs])
    return sequences, LabelSet(names, np.concatenate(counts))


def encode_groups(groups: Int32Array, label_indices: Int32Array | None = None) -> SequenceBatch:
    """Return a batch from each token's group. `groups` includes the boundaries."""
    label_indices = np.zeros_like(groups) if label_indices is None else label_indices
    return SequenceBatch({"syllable": groups.astype(np.uint64)}, groups, label_indices)


def encode_clauses(clauses: Sequence[Sequence[int]]) -> SequenceBatch:
    """Return an unlabelled batch from the groups of each clause."""
    groups = [BOUNDARY, *(group for clause in clauses for group in (*clause, BOUNDARY))]
    return encode_groups(np.array(groups, np.int32))


def split_syllables(keys: str) -> list[int] | None:
    """Return the groups of the fewest whole syllables that spell `keys`, or None if none do.

    Ties favour syllables that start with a consonant: `fangan` is fan, gan.
    """
    best_splits: dict[int, tuple[float, int]] = {0: (0, 0)}  # by end: (cost, last syllable's start)
    for end in range(1, len(keys) + 1):
        candidates = [
            (
                best_splits[start][0]
                + 1
                + _VOWEL_INITIAL_COST * (keys[start] in "aeo")
                + _INTERJECTION_COST * (keys[start:end] in INTERJECTIONS),
                start,
            )
            for start in range(max(0, end - _MAX_SPELLING_LENGTH), end)
            if start in best_splits and keys[start:end] in _GROUPS_BY_SPELLING
        ]
        if candidates:
            best_splits[end] = min(candidates)
    if (end := len(keys)) not in best_splits:
        return None
    groups = []
    while end:
        _, start = best_splits[end]
        groups.append(_GROUPS_BY_SPELLING[keys[start:end]])
        end = start
    return groups[::-1]
