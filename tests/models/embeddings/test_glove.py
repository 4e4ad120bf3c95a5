"""Co-occurrence counting and the GloVe kernel, against their definitions."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from support.vector_samples import compute_numeric_gradient, make_random_lines, parse_corpus

from ime.models.embeddings.cooccurrence import CELL_DTYPE, count_cooccurrences
from ime.training.loop import TrainingLoop
from ime_ext.training import glove


def test_cooccurrences_are_weighted_by_inverse_distance():
    lines = make_random_lines()
    corpus = parse_corpus("\n".join(map(" ".join, lines)), min_count=4)
    expected = Counter()
    for line in lines:
        ids = [corpus.words.index(word) for word in line if word in corpus.words]
        for (position, row), (other_position, column) in product(enumerate(ids), repeat=2):
            if 0 < (distance := abs(position - other_position)) <= 3 and row <= column:
                expected[row, column] += 1 / distance
    cells = count_cooccurrences(corpus, TrainingLoop(thread_count=2), 3).tolist()
    assert len(cells) == len(expected)
    assert {(row, column): count for row, column, count in cells} == pytest.approx(expected)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("shrinkage", [0, 0.5])
def test_update_follows_gradient_of_loss(shrinkage):
    cells, learning_rate = np.array([(0, 1, 3.0), (1, 1, 25.0), (0, 2, 0.5)], CELL_DTYPE), 1e-4
    # The axes are: word; as a word or as a context; 32 vector components and then the bias.
    initial = np.random.default_rng(0).normal(0, 0.3, (3, 2, 33))
    log_marginals = np.array([0.3, -0.2, 0.1], np.float32)

    def compute_loss(parameters):
        def compute_squared_error(word_id, context_id, log_count):
            word, context = parameters[word_id, 0], parameters[context_id, 1]
            return (word[:-1] @ context[:-1] + word[-1] + context[-1] - log_count) ** 2

        loss = 0
        for previous_cell, (row, column, count) in pairwise([None, *cells.tolist()]):
            pairs = {(row, column), (column, row)}
            error = sum(compute_squared_error(*pair, math.log(count)) for pair in pairs)
            # The kernel forms its random pairs from consecutive cells.
            for pair in (
                [[row, previous_cell[1]], [column, previous_cell[0]]] if previous_cell else []
            ):
                error += shrinkage * compute_squared_error(*pair, log_marginals[pair].sum())
            loss += min(1, count / 10) ** 0.75 * error
        return loss

    vectors, biases = np.full((3, 2, 2, 32), 4, np.float32), np.full((3, 2, 2), 4, np.float32)
    vectors[:, :, 0], biases[:, :, 0] = initial[..., :-1], initial[..., -1]
    options = {"learning_rate": learning_rate, "x_max": 10, "shrinkage": shrinkage}
    loss = glove.train_cells(vectors, biases, log_marginals, cells, **options)
    assert loss == pytest.approx(compute_loss(initial), rel=1e-3)
    updated = np.concatenate([vectors[:, :, 0], biases[:, :, :1]], -1)
    # The update is the gradient of half the loss, divided by the root of AdaGrad's accumulator, 4.
    expected = compute_numeric_gradient(compute_loss, initial)
    assert (initial - updated) * 4 / learning_rate == pytest.approx(expected, abs=0.01)
