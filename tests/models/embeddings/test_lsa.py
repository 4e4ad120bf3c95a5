"""LSA against numpy's dense SVD and the definition of its weights."""

import math

import numpy as np
import pytest
from support.vector_samples import make_random_lines, parse_corpus

from ime.models.embeddings.lsa import (
    build_document_matrix,
    build_ppmi_matrix,
    compute_truncated_svd,
)
from ime.training.loop import TrainingLoop


@pytest.mark.parametrize("window", [None, 2])
def test_truncated_svd_matches_dense_svd(window):
    corpus, loop = parse_corpus("\n\n".join(map(" ".join, make_random_lines()))), TrainingLoop()
    matrix = build_ppmi_matrix(corpus, loop, window) if window else build_document_matrix(corpus)
    vectors, values = compute_truncated_svd(matrix, loop, rank=5, iterations=40, seed=0)
    expected_vectors, expected_values, _ = np.linalg.svd(matrix.toarray())
    assert values == pytest.approx(expected_values[:5], rel=1e-3)
    assert abs((vectors * expected_vectors[:, :5]).sum(0)) == pytest.approx(1, abs=1e-2)


def test_document_matrix_has_log_entropy_weights():
    matrix = build_document_matrix(parse_corpus("a a a b\n\na a a c\n")).toarray()
    column = np.array([math.log(4) * (1 - math.log(2) / math.log(3)), math.log(2), 0])
    assert matrix[:, 0] == pytest.approx(column / np.linalg.norm(column))
