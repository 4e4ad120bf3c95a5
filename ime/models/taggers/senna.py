"""The forward pass of SENNA's two networks (Collobert et al. 2011), for numpy and PyTorch.

    window:    lookup tables → linear → HardTanh → linear
    sentence:  lookup tables → convolution → max over the sentence → linear → HardTanh → linear

The bias of the last layer and the label transitions are in the tagger's `WeightTable`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ime.models.taggers.sequences import Int64Array, KeyArray, LabelSet, SequenceBatch, find_keys
from ime.training.arrays import Array, ArrayBackend, concatenate_ranges
from ime_ext.tagging.max_over_time import find_argmax_tokens


@dataclass
class SennaNetwork:
    """`weights` has `table0`, `table1` and so on, `first`, `first_bias` and `output`.

    A sentence network also has `distances`, `second` and `second_bias`.
    """

    templates: list[str]  # per lookup table, the attribute that indexes it
    keys: list[KeyArray]  # per lookup table, the sorted keys of rows 1 and up; row 0 is for others
    window: int  # tokens; odd
    weights: Mapping[str, Array]

    def score_labels(
        self, sequences: SequenceBatch, labels: LabelSet, backend: ArrayBackend
    ) -> tuple[Array, Int64Array]:
        """Return the scores of all tokens' labels in one flat array, and each token's offset."""
        weights, radius = self.weights, self.window // 2
        embeddings = []
        for index, (template, keys) in enumerate(zip(self.templates, self.keys, strict=True)):
            rows = 1 + find_keys(keys, sequences.hash_template(template))
            embeddings.append(backend.gather_rows(weights[f"table{index}"], rows))
        offsets = range(-radius, radius + 1)
        windows = np.stack([sequences.get_neighbour_indices(offset) for offset in offsets], 1)
        inputs = backend.gather_rows(backend.concatenate(embeddings), windows)
        hidden = inputs.reshape(len(windows), -1) @ weights["first"] + weights["first_bias"]
        if "distances" in weights:
            hidden = _apply_max_pooling(hidden, weights["distances"], sequences.boundaries, backend)
            hidden = hidden @ weights["second"] + weights["second_bias"]
        return _apply_output_layer(
            hidden.clip(-1, 1), weights["output"], sequences, labels, backend
        )

    def check_shapes(self, labels: LabelSet) -> None:
        """Raise `ValueError`, or `KeyError` for a missing array, unless the shapes agree."""
        if self.window % 2 != 1:
            raise ValueError(f"section 'about': window must be odd, got {self.window}")
        weights, expected, embedding_size = self.weights, dict[str, tuple[int, ...]](), 0
        for index, keys in enumerate(self.keys):
            _, dimension = weights[f"table{index}"].shape
            expected[f"table{index}"] = len(keys) + 1, dimension
            embedding_size += dimension
        _, unit_count = weights["first"].shape
        expected |= {
            "first": (self.window * embedding_size, unit_count),
            "first_bias": (unit_count,),
            "output": (len(labels.counts), unit_count),
        }
        if "distances" in weights:
            expected |= {
                "distances": (len(weights["distances"]) | 1, unit_count),  # an odd row count
                "second": (unit_count, unit_count),
                "second_bias": (unit_count,),
            }
        for name, shape in expected.items():
            if weights[name].shape != shape:
                raise ValueError(
                    f"section {name!r}: expected shape {shape}, got {weights[name].shape}"
                )


def _apply_max_pooling(
    token_activations: Array,
    distance_activations: Array,
    boundaries: Int64Array,
    backend: ArrayBackend,
) -> Array:
    """Return, for each token to tag, the maximum of each convolution unit over its sentence.

    The convolution is linear, so it is the sum of a term for the tokens and a term for their
    distance from the token to tag. Only the second depends on which token is tagged.
    """
    token_count, unit_count = token_activations.shape
    argmax_tokens = np.empty((token_count, unit_count), np.int32)
    find_argmax_tokens(
        backend.to_numpy(token_activations),
        backend.to_numpy(distance_activations),
        boundaries,
        argmax_tokens,
    )
    max_distance, units = len(distance_activations) // 2, np.arange(unit_count, dtype=np.int32)
    distances = argmax_tokens - np.arange(token_count, dtype=np.int32)[:, None]
    distance_rows = distances.clip(-max_distance, max_distance) + max_distance
    token_cells = argmax_tokens * unit_count + units
    distance_cells = distance_rows * unit_count + units
    token_terms = backend.gather_rows(token_activations.reshape(-1), token_cells)
    return token_terms + backend.gather_rows(distance_activations.reshape(-1), distance_cells)


def _apply_output_layer(
    hidden: Array,
    output_weights: Array,
    sequences: SequenceBatch,
    labels: LabelSet,
    backend: ArrayBackend,
) -> tuple[Array, Int64Array]:
    """Compute one matrix product per group, so that a syllable costs only its homophones."""
    token_order = np.argsort(sequences.groups, kind="stable")
    groups, token_counts = np.unique(sequences.groups, return_counts=True)
    group_sizes = labels.group_sizes[groups]
    label_ids = concatenate_ranges(labels.group_offsets[groups], group_sizes)
    hidden_blocks = backend.split(backend.gather_rows(hidden, token_order), token_counts)
    weight_blocks = backend.split(backend.gather_rows(output_weights, label_ids), group_sizes)
    scores = [
        (hidden_block @ weight_block.T).reshape(-1)
        for hidden_block, weight_block in zip(hidden_blocks, weight_blocks, strict=True)
    ]
    score_counts = np.repeat(group_sizes, token_counts)
    offsets = np.empty(len(token_order), np.int64)
    offsets[token_order] = np.cumsum(score_counts) - score_counts
    return backend.concatenate(scores), offsets
