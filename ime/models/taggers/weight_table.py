"""A tagger's sparse weights: a row per attribute value, with the labels that it occurred with.

A token's group is the set of labels that it can take: the hanzi of its syllable, or all word tags.
A template names fields of a token and of its neighbours, whose values together form an attribute.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ime.models.taggers.sequences import (
    Float32Array,
    Int32Array,
    Int64Array,
    KeyArray,
    LabelSet,
    SequenceBatch,
    find_keys,
)
from ime.training.arrays import concatenate_ranges
from ime_ext.tagging.chain import LinearChain

BIAS_TEMPLATE = ""  # names no field, so it has one row per group


class TokenRows(NamedTuple):
    """The table rows that apply to each token of a batch. -1 means no row."""

    attributes: Int32Array  # shape (tokens, templates)
    transitions: Int32Array  # the row of the transitions from the previous token


@dataclass
class WeightTable:
    """A compressed sparse row matrix: row `r` has the cells `row_starts[r]` to `row_starts[r + 1]`.

    Each cell has a target and a weight. In an attribute row, the target is a label's index in its
    group. In a transition row, it is `previous label index * group size + label index`.
    """

    templates: list[str]
    keys: list[KeyArray]  # of the rows in order: sorted per template, and then for the transitions
    row_starts: NDArray[np.uint32]
    targets: NDArray[np.uint32]
    weights: Float32Array

    def find_rows(self, sequences: SequenceBatch) -> TokenRows:
        rows = np.empty((len(sequences.groups), len(self.keys)), np.int32)
        first_row = 0
        for column, (keys, template) in enumerate(
            zip(self.keys, [*self.templates, None], strict=True)
        ):
            indices = find_keys(keys, _compute_row_keys(sequences, template))
            rows[:, column] = np.where(indices < 0, -1, indices + first_row)
            first_row += len(keys)
        return TokenRows(rows[:, :-1].copy(), rows[:, -1].copy())

    def build_chain(
        self,
        sequences: SequenceBatch,
        labels: LabelSet,
        rows: TokenRows,
        is_locally_normalised: bool = False,
        network_output: tuple[Float32Array, Int64Array] | None = None,
    ) -> LinearChain:
        """Bind `sequences` to this table. The chain shares `weights`, and can train them."""
        return LinearChain(
            self.row_starts,
            self.targets,
            self.weights,
            sequences.boundaries,
            labels.group_sizes[sequences.groups],
            rows.attributes,
            rows.transitions,
            is_locally_normalised,
            network_output,
        )

    def find_cells(self, rows: Int32Array, targets: Int32Array) -> Int64Array:
        """Return the index in `weights` of each (row, target) pair. Every pair must exist."""
        cell_rows = np.repeat(np.arange(len(self.row_starts) - 1), np.diff(self.row_starts))
        return _pack_cells(cell_rows, self.targets).searchsorted(_pack_cells(rows, targets))

    def set_biases(self, labels: LabelSet, biases: NDArray[np.float64]) -> None:
        """Store `biases`, indexed by label id. The first template must be `BIAS_TEMPLATE`."""
        groups = self.keys[0].astype(np.int64)
        label_ids = concatenate_ranges(labels.group_offsets[groups], labels.group_sizes[groups])
        self.weights[: len(label_ids)] = biases[label_ids]

    def check_sizes(self) -> None:
        """Raise `ValueError` unless the arrays are safe to pass to a `LinearChain`."""
        expected_length = sum(map(len, self.keys)) + 1
        if len(self.row_starts) != expected_length:
            raise ValueError(
                f"section 'starts': expected {expected_length} items, got {len(self.row_starts)}"
            )
        if not self.row_starts.max() <= len(self.targets) == len(self.weights):
            raise ValueError(
                f"sections 'targets' and 'weights' must have one length of at least"
                f" {self.row_starts.max()}, got {len(self.targets)} and {len(self.weights)}"
            )


def build_weight_table(
    sequences: SequenceBatch,
    labels: LabelSet,
    templates: Sequence[str],
    min_count: int = 1,
    has_transitions: bool = True,
) -> tuple[WeightTable, TokenRows]:
    """Return a table of zero weights for the labelled `sequences`, and their rows in it.

    Attribute values that occur fewer than `min_count` times get no row. Every label gets a bias.
    Word tags get all transitions, and hanzi only those that occur.
    """
    group_sizes = labels.group_sizes[sequences.groups]
    is_word_tagger = (
        len(labels.names) == 2
    )  # its only groups are the sentence boundary and the tags
    token_rows = np.full((len(group_sizes), len(templates) + 1), -1, np.int32)
    row_keys, cell_blocks, row_count = [], [], 0
    for column, template in enumerate([*templates, None] if has_transitions else templates):
        keys, key_indices, counts = np.unique(
            _compute_row_keys(sequences, template), return_inverse=True, return_counts=True
        )
        is_kept = counts >= (min_count if template else 1)
        rows = np.where(is_kept, row_count + np.cumsum(is_kept) - 1, -1)[key_indices]
        token_rows[:, column] = rows
        if template == BIAS_TEMPLATE or (template is None and is_word_tagger):  # dense rows
            row_sizes = np.empty(len(keys), np.int64)
            previous_sizes = np.roll(group_sizes, 1) if template is None else 1
            row_sizes[key_indices] = group_sizes * previous_sizes
            first_cells = (row_count + np.arange(len(keys))) << 32
            cell_blocks.append(concatenate_ranges(first_cells, row_sizes))
        else:
            targets = (
                sequences.label_indices if template else get_transition_targets(sequences, labels)
            )
            cells, _ = np.unique(_pack_cells(rows, targets)[rows >= 0], return_counts=True)
            cell_blocks.append(cells)
        row_keys.append(keys[is_kept])
        row_count += len(row_keys[-1])
    if not has_transitions:
        row_keys.append(np.empty(0, np.uint64))
    cells = np.concatenate(cell_blocks)
    row_starts = (cells >> 32).searchsorted(np.arange(row_count + 1)).astype(np.uint32)
    weights = np.zeros(len(cells), np.float32)
    table = WeightTable(list(templates), row_keys, row_starts, cells.astype(np.uint32), weights)
    return table, TokenRows(token_rows[:, :-1].copy(), token_rows[:, -1].copy())


def get_transition_targets(sequences: SequenceBatch, labels: LabelSet) -> Int32Array:
    """Return, for each token, the target of the transition between the correct labels."""
    indices = sequences.label_indices
    return np.roll(indices, 1) * labels.group_sizes[sequences.groups] + indices


def _compute_row_keys(sequences: SequenceBatch, template: str | None) -> KeyArray:
    """Return each token's key for `template`, or for None its (previous group, group) key."""
    if template is not None:
        return sequences.hash_template(template)
    keys = sequences.groups.astype(np.uint64)
    keys[1:] += keys[:-1] << np.uint64(32)
    return keys


def _pack_cells(rows: NDArray[np.integer], targets: NDArray[np.integer]) -> Int64Array:
    return np.asarray(rows.astype(np.int64) << 32 | targets)
