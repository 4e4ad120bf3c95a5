"""The input of every tagger: sentences as parallel arrays with one item per token.

Each token belongs to a group, which determines the labels that it can take. For pinyin, a group is
a syllable and its labels are homophones. For words, all tokens are in group 1, whose labels are the
tags. A template such as `word@-1 word@0` names an attribute: fields at offsets from a token.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64, xxh3_64_intdigest

from ime.training.arrays import concatenate_ranges

type Int32Array = NDArray[np.int32]
type Int64Array = NDArray[np.int64]
type KeyArray = NDArray[np.uint64]
type Float32Array = NDArray[np.float32]

BOUNDARY = 0  # the group, and the value of every field, of the token between two sentences
MAX_SENTENCE_LENGTH = 5000  # tokens
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class LabelSet:
    """The labels of all groups. A label id numbers them consecutively, group after group."""

    names: list[list[str]]  # by group, and then by index in the group
    counts: Int64Array  # in the training data, by label id

    @cached_property
    def group_sizes(self) -> Int32Array:
        return np.array([len(group) for group in self.names], np.int32)

    @cached_property
    def group_offsets(self) -> Int64Array:
        """The id of the first label of each group."""
        return np.cumsum(self.group_sizes, dtype=np.int64) - self.group_sizes

    def get_names(self, groups: Int32Array, label_indices: Int32Array) -> list[str]:
        pairs = zip(groups.tolist(), label_indices.tolist(), strict=True)
        return [self.names[group][index] for group, index in pairs]


@dataclass
class SequenceBatch:
    """Concatenated sentences, with a `BOUNDARY` token first, last and between each two.

    `len()` is the number of sentences.
    """

    fields: dict[str, KeyArray]  # each token's value, by field name
    groups: Int32Array
    label_indices: Int32Array  # of the correct label in the token's group; 0 if unlabelled
    _neighbour_cache: dict[int, Int32Array] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.boundaries) - 1

    @cached_property
    def boundaries(self) -> Int64Array:
        """The indices of the boundary tokens."""
        return np.flatnonzero(self.groups == BOUNDARY)

    @property
    def token_count(self) -> int:
        """Without the boundary tokens."""
        return len(self.groups) - len(self.boundaries)

    def get_neighbour_indices(self, offset: int) -> Int32Array:
        """Return `index + offset` for each token, clamped to the boundaries of its sentence."""
        if offset not in self._neighbour_cache:
            if offset == 0:
                indices = np.arange(len(self.groups), dtype=np.int32)
            else:
                direction = 1 if offset > 0 else -1
                indices = self.get_neighbour_indices(offset - direction)
                indices = indices + (self.groups[indices] != BOUNDARY) * np.int32(direction)
            self._neighbour_cache[offset] = indices
        return self._neighbour_cache[offset]

    def hash_template(self, template: str) -> KeyArray:
        """Return, for each token, a hash of its group and of the values that `template` names.

        Model files store these keys, so the hash function must not change.
        """
        keys = self.groups.astype(np.uint64)
        for name, offset in parse_template(template):
            values = self.fields[name]
            keys *= _HASH_MULTIPLIER
            keys += values[self.get_neighbour_indices(offset)] if offset else values
        return keys

    def compute_digest(self) -> str:
        """Return a hash of the contents, which identifies the training data in a checkpoint."""
        digest = xxh3_64()
        for values in (*self.fields.values(), self.groups, self.label_indices):
            digest.update(np.asarray(values).data)
        return digest.hexdigest()

    def select_sentences(self, sentence_indices: Int64Array) -> SequenceBatch:
        starts = self.boundaries[sentence_indices] + 1
        lengths = self.boundaries[sentence_indices + 1] + 1 - starts  # with the closing boundary
        tokens = np.append(0, concatenate_ranges(starts, lengths))
        fields = {name: values[tokens] for name, values in self.fields.items()}
        return SequenceBatch(fields, self.groups[tokens], self.label_indices[tokens])


@cache
def parse_template(template: str) -> list[tuple[str, int]]:
    """Return the (field name, offset) pairs of `template`."""
    return [(name, int(offset)) for name, offset in (part.split("@") for part in template.split())]


def find_keys(sorted_keys: KeyArray, queries: KeyArray) -> Int64Array:
    """Return the index of each query in `sorted_keys`, or -1 if it is absent."""
    if not len(sorted_keys):
        return np.full(len(queries), -1)
    indices = sorted_keys.searchsorted(queries)
    indices[sorted_keys.take(indices, mode="clip") != queries] = -1
    return indices


def hash_texts(texts: Iterable[str]) -> KeyArray:
    return np.array([xxh3_64_intdigest(text.encode(errors="replace")) for text in texts], np.uint64)


def insert_boundaries(values: NDArray[Any], sentence_lengths: Sequence[int]) -> NDArray[Any]:
    """Return the per-token `values` with a `BOUNDARY` before and after each sentence."""
    return np.insert(values, np.cumsum([0, *sentence_lengths]), BOUNDARY)
