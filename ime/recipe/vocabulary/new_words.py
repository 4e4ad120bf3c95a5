"""Finds words that a vocabulary lacks, by mutual information and branching entropy."""

import numpy as np

from ime.models.corpus import Corpus
from ime.models.ngram.count_table import Counts
from ime.models.ngram.counting import count_ngrams
from ime.training.arrays import BoolArray, FloatArray
from ime_ext.core.text import is_all_hanzi

_MAX_PART_COUNT = 3  # known words that a new word consists of
_MAX_WORD_LENGTH = 4  # characters
_MIN_COUNT = 8
_MIN_PMI = 6.0  # nats of pointwise mutual information, at every boundary between parts
_MIN_BRANCHING_ENTROPY = 1.3  # nats, of both the preceding and the following word
# Function words and numerals. A sequence that contains one is a phrase, not a word.
_FUNCTION_WORDS = frozenset(
    "的了是在和与及或也都就又还很把被让给对从向吗呢吧啊着过我你他她它这那不没有个"
    "更最太地得您内本该此其出到为并已将较仅后里条次能想去来要只之所"
    "一二两三四五六七八九十百千几每各第多"
)


def find_new_words(corpus: Corpus) -> dict[tuple[str, ...], float]:
    """Return {the known words that a new word consists of: its relative frequency}.

    At least one of the parts is a single character.
    """
    counts = count_ngrams(corpus, _MAX_PART_COUNT + 1)
    trie, token_count = counts.trie, len(corpus.ids)
    lengths = np.array(  # a word that may not be a part gets a length that rules it out
        [
            len(word) if is_all_hanzi(word) and word not in _FUNCTION_WORDS else _MAX_WORD_LENGTH
            for word in trie.vocabulary
        ]
    )
    new_words = {}
    for level in range(1, _MAX_PART_COUNT):
        mask: BoolArray = counts.counts[level] >= _MIN_COUNT
        mask &= _compute_branching_entropies(counts, level) >= _MIN_BRANCHING_ENTROPY
        ngrams, ngram_counts = trie.get_ngrams(level, mask), counts.counts[level][mask]
        part_lengths = lengths[ngrams]
        is_word = (part_lengths.sum(axis=1) <= _MAX_WORD_LENGTH) & (part_lengths.min(axis=1) == 1)
        for boundary in range(1, level + 1):
            left = counts.counts[boundary - 1][trie.locate(ngrams[:, :boundary])]
            right = counts.counts[level - boundary][trie.locate(ngrams[:, boundary:])]
            is_word &= ngram_counts * float(token_count) >= np.exp(_MIN_PMI) * left * right
        rows = zip(ngrams[is_word].tolist(), ngram_counts[is_word].tolist(), strict=True)
        for word_ids, count in rows:
            new_words[tuple(trie.vocabulary[index] for index in word_ids)] = count / token_count
    return new_words


def _compute_branching_entropies(counts: Counts, level: int) -> FloatArray:
    """Return for each n-gram the lower of the entropies of its preceding and following word."""
    extension_counts, ngram_counts = counts.counts[level + 1], counts.counts[level]
    terms = extension_counts * np.log(extension_counts)
    sides = (counts.trie.get_suffixes(level + 1), counts.trie.parents[level + 1])
    left, right = (np.bincount(side, terms, len(ngram_counts)) for side in sides)
    return np.asarray(np.log(ngram_counts) - np.maximum(left, right) / ngram_counts)
