"""The trellis kernels against exhaustive enumeration, and gradients against finite differences."""

import itertools
import math

import numpy as np
import pytest
from support.tagger_samples import generate_random_sequences

from ime.models.taggers.weight_table import BIAS_TEMPLATE, build_weight_table

TEMPLATES = [BIAS_TEMPLATE, "kind@0", "kind@-1 kind@1"]
# With one group, consecutive steps share a block of transitions. With several, they do not.
for_each_problem = pytest.mark.parametrize(
    ("group_sizes", "is_local", "seed"),
    [*itertools.product([[5], [1, 2, 3, 3]], [False, True], range(3))],
)


class RandomChainProblem:
    """A `LinearChain` with random weights and network scores, and a slow reference for it."""

    def __init__(self, group_sizes, is_local, seed, lengths=(1, 4, 2, 4, 3), weight_scale=1.5):
        self.sequences, labels = generate_random_sequences(group_sizes, lengths, seed)
        self.table, self.rows = build_weight_table(self.sequences, labels, TEMPLATES)
        rng, self.is_local = np.random.default_rng(seed), is_local
        self.label_counts = labels.group_sizes[self.sequences.groups]
        self.table.weights[:] = rng.normal(0, weight_scale, len(self.table.weights))
        self.scores = rng.normal(0, weight_scale, self.label_counts.sum()).astype(np.float32)
        self.offsets = np.cumsum(self.label_counts) - self.label_counts
        self.chain = self.table.build_chain(
            self.sequences, labels, self.rows, is_local, (self.scores, self.offsets)
        )

    def get_weight(self, row, target):
        table = self.table
        cells = range(*table.row_starts[row : row + 2])
        return sum(float(table.weights[cell]) for cell in cells if table.targets[cell] == target)

    def score_step(self, t, previous_label, label):
        attributes = sum(self.get_weight(row, label) for row in self.rows.attributes[t])
        target = previous_label * self.label_counts[t] + label
        transition = self.get_weight(self.rows.transitions[t], target)
        return attributes + transition + float(self.scores[self.offsets[t] + label])

    def enumerate_log_probs(self, sentence):
        """Return ln P(path) by path, for every path through a sentence."""
        first, last = self.sequences.boundaries[sentence : sentence + 2]
        step_scores = {}
        for t in range(first + 1, last + 1):
            for previous in range(self.label_counts[t - 1]):
                labels = range(self.label_counts[t])
                scores = np.array([self.score_step(t, previous, label) for label in labels])
                step_scores[t, previous] = scores - self.is_local * np.logaddexp.reduce(scores)
        path_scores = {
            path: sum(step_scores[first + i, path[i - 1]][path[i]] for i in range(1, len(path)))
            for path in itertools.product(*map(range, self.label_counts[first : last + 1]))
        }
        log_partition = 0 if self.is_local else np.logaddexp.reduce([*path_scores.values()])
        return {path: score - log_partition for path, score in path_scores.items()}

    def split_into_paths(self, label_indices):
        pairs = itertools.pairwise(self.sequences.boundaries)
        return [tuple(label_indices[first : last + 1]) for first, last in pairs]

    def find_best_paths(self):
        label_indices = np.zeros_like(self.sequences.label_indices)
        self.chain.find_best_labels(label_indices)
        return self.split_into_paths(label_indices)

    def compute_loss(self):
        gradients = np.zeros_like(self.table.weights)
        return self.chain.accumulate_gradients(self.sequences.label_indices, gradients)


@for_each_problem
def test_log_probs_equal_enumeration(group_sizes, is_local, seed):
    problem = RandomChainProblem(group_sizes, is_local, seed)
    for sentence in range(len(problem.sequences)):
        expected = problem.enumerate_log_probs(sentence)
        log_probs = problem.chain.compute_log_probs(sentence, expected)
        assert log_probs == pytest.approx([*expected.values()])


@for_each_problem
def test_viterbi_finds_most_probable_path(group_sizes, is_local, seed):
    problem = RandomChainProblem(group_sizes, is_local, seed)
    for sentence, path in enumerate(problem.find_best_paths()):
        log_probs = problem.enumerate_log_probs(sentence)
        assert path == max(log_probs, key=log_probs.get)


@for_each_problem
def test_loss_is_negative_log_prob_of_correct_paths(group_sizes, is_local, seed):
    problem = RandomChainProblem(group_sizes, is_local, seed)
    paths = enumerate(problem.split_into_paths(problem.sequences.label_indices))
    expected = -sum(problem.enumerate_log_probs(sentence)[path] for sentence, path in paths)
    assert problem.compute_loss() == pytest.approx(expected)


@for_each_problem
def test_gradients_equal_finite_differences(group_sizes, is_local, seed):
    problem = RandomChainProblem(group_sizes, is_local, seed)
    parameters = problem.table.weights, problem.scores
    gradients = [np.zeros_like(values) for values in parameters]
    problem.chain.accumulate_gradients(problem.sequences.label_indices, *gradients)
    for values, gradient in zip(parameters, gradients, strict=True):
        for index, value in enumerate(values.copy()):
            values[index] = low = value - 1e-3
            low_loss = problem.compute_loss()
            values[index] = high = value + 1e-3
            expected = (problem.compute_loss() - low_loss) / (float(high) - float(low))
            values[index] = value
            assert gradient[index] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("is_local", [False, True])
def test_results_are_finite_for_long_sentence_with_huge_weights(is_local):
    problem = RandomChainProblem([4, 6], is_local, 0, lengths=[5000], weight_scale=400)
    assert math.isfinite(problem.compute_loss())
    assert -1e4 < problem.chain.compute_log_probs(0, problem.find_best_paths())[0] < 1e-6


@pytest.mark.parametrize(
    ("path", "message"),
    [([0, 0], "3 labels, got 2"), ([0, 3, 0], "0 to 2, got 3"), ([0, -1, 0], "0 to 2, got -1")],
)
def test_compute_log_probs_rejects_invalid_path(path, message):
    with pytest.raises(ValueError, match=message):
        RandomChainProblem([3], False, 0).chain.compute_log_probs(0, [path])
