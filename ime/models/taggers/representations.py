"""Converts word vectors and Brown clusters to tagger features (Turian et al. 2010)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ime.models.embeddings.vectors import WordVectors, fit_spherical_k_means, normalise_rows
from ime.models.taggers.sequences import Float32Array, Int64Array, hash_texts
from ime.models.taggers.word_encoder import UNKNOWN_CLASS, WordClassTable, normalise_word

_MAX_WORDS = 100_000
_BROWN_PREFIX_LENGTHS = (4, 6, 10, 20)  # bits
_CLUSTER_COUNTS = (64, 256, 1024)
_K_MEANS_SAMPLE_SIZE = 20_000  # the centroids are fitted on this many of the most frequent words


def build_cluster_features(vectors: WordVectors) -> WordClassTable:
    """Return prefixes of each word's Brown path, or else its k-means clusters (Guo et al. 2014)."""
    columns: list[Int64Array] = []
    if vectors.bit_strings:
        for length in _BROWN_PREFIX_LENGTHS:
            prefixes = [path[:length] for path in vectors.bit_strings[:_MAX_WORDS]]
            columns.append(np.unique(prefixes, return_inverse=True)[1])
    else:
        unit_vectors = _centre_and_normalise(vectors.matrix[:_MAX_WORDS])
        columns = [_assign_clusters(unit_vectors, count) for count in _CLUSTER_COUNTS]
    return _build_class_table(vectors.words, np.stack(columns, 1))


def build_embedding_features(vectors: WordVectors) -> tuple[WordClassTable, Float32Array]:
    """Return a table that gives each word its own class, and a vector per class id.

    The vectors are scaled to a variance of 1. Those of the boundary and unknown classes are zero.
    """
    unit_vectors = _centre_and_normalise(vectors.matrix[:_MAX_WORDS])
    word_count, dimension = unit_vectors.shape
    embeddings = np.pad(unit_vectors * dimension**0.5, ((UNKNOWN_CLASS + 1, 0), (0, 0)))
    return _build_class_table(vectors.words, np.arange(word_count)[:, None]), embeddings


def _build_class_table(words: Sequence[str], classes: NDArray[np.integer]) -> WordClassTable:
    """Index `classes` by normalised word. If several words collide, the first one is kept."""
    hashes = hash_texts(map(normalise_word, words[: len(classes)]))
    keys, first_rows = np.unique(hashes, return_index=True)
    return WordClassTable(keys, (classes[first_rows] + UNKNOWN_CLASS + 1).astype(np.uint32))


def _centre_and_normalise(matrix: Float32Array) -> Float32Array:
    return normalise_rows(matrix - matrix.mean(0))


def _assign_clusters(unit_vectors: Float32Array, cluster_count: int) -> Int64Array:
    sample = np.random.default_rng(0).permutation(unit_vectors[:_K_MEANS_SAMPLE_SIZE])
    centroids = fit_spherical_k_means(sample, cluster_count)
    chunks = np.array_split(unit_vectors, 1 + len(unit_vectors) // _K_MEANS_SAMPLE_SIZE)
    return np.concatenate([(chunk @ centroids.T).argmax(1) for chunk in chunks])
