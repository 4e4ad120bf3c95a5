"""Latent semantic analysis (Deerwester et al. 1990): a truncated SVD of a word-context matrix."""

import numpy as np
from scipy import linalg, sparse

from ime.errors import ImeError
from ime.models.embeddings.cooccurrence import count_cooccurrences
from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.models.embeddings.vectors import Float32Matrix, WordVectors
from ime.training.loop import TrainingLoop

_MAX_DOCUMENT_LENGTH = 500  # tokens; longer documents are split
_OVERSAMPLING = 16  # extra singular vectors, which make the last requested ones converge faster


def train_lsa(
    corpus: EmbeddingCorpus,
    loop: TrainingLoop,
    *,
    dimension: int,
    window: int | None,
    iterations: int,
    seed: int,
) -> WordVectors:
    """Return LSA vectors. The contexts are documents or, given a `window`, neighbouring words."""
    matrix = build_ppmi_matrix(corpus, loop, window) if window else build_document_matrix(corpus)
    if not matrix.count_nonzero():
        raise ImeError("every word has the same contexts: add more, or more varied, text")
    left_vectors, singular_values = compute_truncated_svd(matrix, loop, dimension, iterations, seed)
    # Square roots give better similarities than the singular values (Levy et al. 2015).
    return WordVectors(corpus.words, left_vectors * np.sqrt(singular_values), corpus.frequencies)


def build_document_matrix(corpus: EmbeddingCorpus) -> sparse.csr_array:
    """Return the word-document matrix, with log-entropy weights (Dumais 1991) and unit columns."""
    bounds, word_count = corpus.split_documents(_MAX_DOCUMENT_LENGTH), len(corpus.words)
    document_count = len(bounds) - 1
    if document_count < 2:
        raise ImeError("LSA needs two or more documents, separated by blank lines, or --window")
    ones, shape = np.ones(len(corpus.ids), np.float32), (corpus.id_count, document_count)
    matrix = sparse.csc_array((ones, corpus.ids, bounds), shape).tocsr()[:word_count]
    matrix.sum_duplicates()
    word_ids = np.repeat(np.arange(word_count), np.diff(matrix.indptr))  # for each stored cell
    probabilities = matrix.data / corpus.counts[word_ids]
    negative_entropies = np.bincount(word_ids, probabilities * np.log(probabilities))
    word_weights = 1 + negative_entropies / np.log(document_count + 1)
    values = np.log1p(matrix.data) * word_weights[word_ids]
    matrix.data[:] = values / np.sqrt(np.bincount(matrix.indices, values**2))[matrix.indices]
    return matrix


def build_ppmi_matrix(corpus: EmbeddingCorpus, loop: TrainingLoop, window: int) -> sparse.csr_array:
    """Return positive pointwise mutual information, with context counts raised to the power 3/4."""
    cells, shape = count_cooccurrences(corpus, loop, window), (len(corpus.words),) * 2
    upper_triangle = sparse.csr_array((cells["count"], (cells["row"], cells["column"])), shape)
    matrix = (upper_triangle + sparse.triu(upper_triangle, 1).T).tocoo()
    row_sums = matrix.sum(1)
    context_probabilities = row_sums**0.75 / np.sum(row_sums**0.75)
    expected_counts = row_sums[matrix.row] * context_probabilities[matrix.col]
    matrix.data = np.log(matrix.data / expected_counts).clip(0)
    matrix.eliminate_zeros()
    return matrix.tocsr()


def compute_truncated_svd(
    matrix: sparse.csr_array, loop: TrainingLoop, rank: int, iterations: int, seed: int
) -> tuple[Float32Matrix, Float32Matrix]:
    """Return at most `rank` left singular vectors, as columns, and their singular values.

    The method is randomised subspace iteration (Halko et al. 2011).
    """
    shape = matrix.shape[0], min(rank + _OVERSAMPLING, *matrix.shape)
    basis = np.random.default_rng(seed).standard_normal(shape, np.float32)

    def refine_basis(iteration: int) -> None:
        basis[:] = linalg.qr(matrix @ (matrix.T @ basis), mode="economic", check_finite=False)[0]

    loop.run_rounds(iterations, {"basis": basis}, refine_basis)
    projected = (matrix.T @ basis).astype(np.float64)
    eigenvalues, eigenvectors = np.linalg.eigh(projected.T @ projected)
    singular_values = np.sqrt(eigenvalues.clip(0))[::-1][:rank].astype(np.float32)
    return basis @ eigenvectors[:, ::-1][:, :rank].astype(np.float32), singular_values
