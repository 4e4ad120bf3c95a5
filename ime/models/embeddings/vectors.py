"""Word vectors in memory, and matrix operations that several trainers use."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

type Float32Matrix = NDArray[np.float32]

# The constant a in the smooth inverse frequency weight a / (a + frequency) (Arora et al. 2017).
SIF_SMOOTHING = 1e-4
_K_MEANS_ITERATIONS = 8


@dataclass(frozen=True)
class WordVectors:
    """A vocabulary, most frequent word first, with one row of `matrix` for each word."""

    words: list[str]
    matrix: Float32Matrix
    frequencies: NDArray[np.float64]  # each word's fraction of the corpus's tokens
    bit_strings: list[str] | None = None  # each word's path in a tree of Brown clusters
    # One row for each sense, for the words that have several.
    prototypes: dict[str, Float32Matrix] = field(default_factory=dict)

    @cached_property
    def word_ids(self) -> dict[str, int]:
        """Maps a word to its row in `matrix`."""
        return {word: word_id for word_id, word in enumerate(self.words)}

    @cached_property
    def unit_vectors(self) -> Float32Matrix:
        return normalise_rows(self.matrix)


def compute_topic_weights(frequencies: NDArray[np.float64]) -> NDArray[np.float32]:
    """Return each word's weight in the sum of context vectors that represents the topic."""
    return (SIF_SMOOTHING / (SIF_SMOOTHING + frequencies)).astype(np.float32)


def normalise_rows(matrix: Float32Matrix) -> Float32Matrix:
    """Scale each row to length 1. A row of zeros stays zero."""
    return np.asarray(matrix / np.linalg.norm(matrix, axis=-1, keepdims=True).clip(1e-12))


def embed_bit_strings(bit_strings: Sequence[str], dimension: int = 64) -> Float32Matrix:
    """Return a vector for each path in a binary tree. A longer common prefix gives closer vectors.

    A path is first encoded as the indicator vector of its nodes. The result keeps at most
    `dimension` principal components of those vectors.
    """
    leaves, leaf_indices = np.unique(bit_strings, return_inverse=True)
    node_ids: dict[str, int] = {}
    paths = [
        [node_ids.setdefault(bits[:depth], len(node_ids)) for depth in range(len(bits) + 1)]
        for bits in leaves.tolist()
    ]
    indicators = np.zeros((len(leaves), len(node_ids)), np.float32)
    for leaf_index, path in enumerate(paths):
        indicators[leaf_index, path] = 1
    indicators -= indicators.mean(0)
    eigenvalues, eigenvectors = np.linalg.eigh(indicators @ indicators.T)
    components = (eigenvectors * np.sqrt(eigenvalues.clip(0)))[:, ::-1][:, :dimension]
    return np.asarray(components[leaf_indices], np.float32)


def fit_spherical_k_means(points: Float32Matrix, max_cluster_count: int) -> Float32Matrix:
    """Return unit centroids, largest cluster first. Empty clusters are dropped.

    The first points are the initial centroids, so `points` should be in random order.
    """
    centroids = points[:max_cluster_count]
    for _ in range(_K_MEANS_ITERATIONS):
        membership = (points @ centroids.T).argmax(1) == np.arange(len(centroids))[:, None]
        sizes = membership.sum(1)
        non_empty = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        centroids = normalise_rows(membership[non_empty].astype(np.float32) @ points)
    return centroids
