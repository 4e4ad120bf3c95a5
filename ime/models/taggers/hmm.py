"""The hidden Markov model (Rabiner 1989), estimated by counting labelled text.

Its distributions use Witten-Bell smoothing (1991). For a condition that occurred `n` times with `k`
distinct outcomes, and a back-off distribution `B`,

    P(x) = (count(x) + k B(x)) / (n + k) = k / (n + k) · B(x) · (1 + count(x) / (k B(x))).

The first two factors go into the bias of a label. The third is 1 for every unseen event, so the
model fits in a sparse `WeightTable`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ime.models.taggers.sequences import Int32Array, Int64Array, LabelSet, SequenceBatch
from ime.models.taggers.weight_table import (
    BIAS_TEMPLATE,
    WeightTable,
    build_weight_table,
    get_transition_targets,
)

type Float64Array = NDArray[np.float64]

_SIGNATURE_TEMPLATE = "shape@0 suffix1@0"  # all that is used to tag an unknown word


class _WittenBellEstimate(NamedTuple):
    log_backoff_weights: Float64Array  # ln(k / (n + k)), per condition
    probabilities: Float64Array  # P(x), per event


def train_hmm(sequences: SequenceBatch, labels: LabelSet) -> WeightTable:
    """Estimate the transitions, and for a word tagger the emissions.

    A pinyin tagger needs no emissions: each label is a hanzi with one reading.
    """
    has_emissions = "word" in sequences.fields
    templates = [BIAS_TEMPLATE]
    if has_emissions:
        templates += [_SIGNATURE_TEMPLATE, f"{_SIGNATURE_TEMPLATE} word@0"]
    table, rows = build_weight_table(sequences, labels, templates)
    label_ids = labels.group_offsets[sequences.groups] + sequences.label_indices
    label_count = len(labels.counts)

    counts = np.bincount(label_ids[1:], minlength=label_count) + 0.5
    prior = counts / counts.sum()
    cells = table.find_cells(rows.transitions, get_transition_targets(sequences, labels))[1:]
    transitions = _fit_witten_bell(table, cells, label_ids[:-1], prior[label_ids[1:]], label_count)
    biases = np.log(prior) + transitions.log_backoff_weights

    if has_emissions:
        _, signature_rows, word_rows = rows.attributes.T
        biases += _fit_emissions(
            table, signature_rows, word_rows, sequences.label_indices, label_ids, label_count
        )
    table.set_biases(labels, biases)
    return table


def _fit_emissions(
    table: WeightTable,
    signature_rows: Int32Array,
    word_rows: Int32Array,
    label_indices: Int32Array,
    label_ids: Int64Array,
    label_count: int,
) -> Float64Array:
    """Store the emission weights in `table`, and return their contribution to each label's bias.

    P(word | tag) backs off to P(signature | tag) P(word | signature), which are estimated from
    distinct words and not from tokens. The array arguments have one item per token.
    """
    cells = table.find_cells(word_rows, label_indices)
    # A pair is a distinct (word, tag). `pair_tokens` has the first token of each.
    _, pair_tokens, token_pairs = np.unique(cells, return_index=True, return_inverse=True)
    word_tokens = np.unique(word_rows, return_index=True)[1]
    pair_signatures = signature_rows[pair_tokens]
    signature_sizes = np.bincount(signature_rows[word_tokens])[pair_signatures]  # distinct words
    signature_prior = signature_sizes / (len(word_tokens) - 1)  # the boundary is not a word
    signature_cells = table.find_cells(pair_signatures, label_indices[pair_tokens])
    signatures = _fit_witten_bell(
        table, signature_cells, label_ids[pair_tokens], signature_prior, label_count
    )
    word_backoff = (signatures.probabilities / signature_sizes)[token_pairs]
    words = _fit_witten_bell(table, cells, label_ids, word_backoff, label_count)
    return signatures.log_backoff_weights + words.log_backoff_weights


def _fit_witten_bell(
    table: WeightTable,
    cells: Int64Array,
    conditions: Int64Array,
    backoff_probabilities: Float64Array,
    condition_count: int,
) -> _WittenBellEstimate:
    """Set each event's cell in `table` to ln(1 + count(x) / (k B(x))).

    The three arrays have one item per observed event: its cell, its condition and its B(x).
    """
    counts = np.bincount(cells)[cells]
    totals = np.bincount(conditions, minlength=condition_count)
    outcome_counts = np.bincount(conditions, 1 / counts, condition_count).clip(1)
    ratios = 1 + counts / (outcome_counts[conditions] * backoff_probabilities)
    table.weights[cells] = np.log(ratios)
    backoff_weights = outcome_counts / (totals + outcome_counts)
    probabilities = backoff_weights[conditions] * backoff_probabilities * ratios
    return _WittenBellEstimate(np.log(backoff_weights), probabilities)
