"""Stores pruned n-grams as residuals, in two bytes each, for rescoring the n-best list.

The residual of a pruned n-gram is its score in the full model minus the score that the pruned
model gives it by backing off. In model files the residuals are the section `boosts`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ime.models.ngram.model import BackoffModel, to_log_scores
from ime.training.arrays import FloatArray
from ime_ext.core.hashing import hash_words
from ime_ext.core.text import NUMBER_TOKEN, PUNCTUATION_TOKENS, SYMBOL_TOKEN
from ime_ext.ngram.residuals import build_residual_table
from ime_ext.ngram.table import END, RESIDUAL_LAYOUT_SECTION, RESIDUALS_SECTION, UNKNOWN

_MAX_LENGTH = 3  # the decoder looks up the residuals of bigrams and trigrams
_MAX_SLOTS_PER_NGRAM = 4  # at this load hardly any bucket overflows
_UNTYPABLE_WORDS = (END, NUMBER_TOKEN, SYMBOL_TOKEN, *PUNCTUATION_TOKENS)  # never in a hypothesis


class ResidualLayout(NamedTuple):
    """The format of the hash table. A 16-bit entry is a fingerprint above a number of steps.

    A false match does more harm than a coarse value, so most bits go to the fingerprint.
    """

    bucket_size: int = 8  # in entries
    step_bits: int = 3
    step_twelfths: int = 9  # the quantisation step, in twelfths of a nat


_DEFAULT_LAYOUT = ResidualLayout()


def build_residual_sections(
    full: BackoffModel,
    pruned: BackoffModel,
    importances: Sequence[FloatArray],
    word_probabilities: FloatArray,
    max_bytes: int,
    layout: ResidualLayout = _DEFAULT_LAYOUT,
) -> dict[str, bytes]:
    """Return the sections for the most important n-grams that `pruned` lacks and underestimates.

    `importances` (per level) and `word_probabilities` (by word id) are indexed like `full`. The
    decoder scores a word that `pruned` lacks by its probability in the lexicon, not as <unk>, so
    `word_probabilities` is the baseline of such words.
    """
    trie, step = full.trie, layout.step_twelfths / 12
    pruned_ids, unknown_id = pruned.trie.get_ids(full.vocabulary), pruned.trie.ids[UNKNOWN]
    unknown_offsets = np.where(
        pruned_ids < 0, to_log_scores(word_probabilities) - pruned.scores[0][unknown_id], 0
    )
    pruned_ids[pruned_ids < 0] = unknown_id
    # For each n-gram of the level below: its quantised residual, and whether the decoder goes on
    # to look up the longer n-grams that end with it.
    stored_residuals = np.zeros(len(pruned_ids))
    is_extended = ~np.isin(np.arange(len(pruned_ids)), trie.get_ids(_UNTYPABLE_WORDS))
    selected_ngrams, selected_residuals, selected_importances = [], [], []
    for level in range(1, min(trie.order, _MAX_LENGTH)):
        ngrams, suffixes = trie.get_ngrams(level), trie.get_suffixes(level)
        pruned_ngrams = pruned_ids[ngrams]
        residuals = (
            full.scores[level]
            - pruned.score(pruned_ngrams)
            - unknown_offsets[ngrams[:, -1]]
            - stored_residuals[suffixes]
        )
        is_reachable = is_extended[suffixes] & (suffixes >= 0)
        is_listed = pruned.trie.locate(pruned_ngrams) >= 0
        is_selected = is_reachable & ~is_listed & (residuals >= step / 2)
        padding = ((0, 0), (_MAX_LENGTH - 1 - level, 0))
        selected_ngrams.append(np.pad(ngrams[is_selected], padding, constant_values=-1))
        selected_residuals.append(residuals[is_selected])
        selected_importances.append(importances[level][is_selected])
        steps = np.minimum(np.rint(residuals / step), 2**layout.step_bits - 1)
        stored_residuals = is_selected * steps * step
        is_extended = is_reachable & is_listed | is_selected
    ranking = np.argsort(-np.concatenate(selected_importances), kind="stable")
    table = build_residual_table(
        np.array(hash_words(full.vocabulary), np.int64),
        np.concatenate(selected_ngrams)[ranking],
        np.concatenate(selected_residuals)[ranking].astype(np.float32),
        min(max_bytes // 2, _MAX_SLOTS_PER_NGRAM * len(ranking)) // layout.bucket_size,
        layout,
    )
    return {
        RESIDUALS_SECTION: bytes(table),
        RESIDUAL_LAYOUT_SECTION: np.array(layout, "<u4").tobytes(),
    }
