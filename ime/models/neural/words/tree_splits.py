"""The split functions from which `WordTree.build` makes a tree. `points` has one row per word."""

import numpy as np

from ime.models.neural.words.tree import SplitFunction, split_in_half
from ime.training.arrays import NUMPY_BACKEND, FloatArray, IntArray

_MAX_ITERATIONS = 10  # of EM or k-means
_MAX_TF_IDF_TERMS = 512  # the most frequent words
_MAX_SHARED_FRACTION = 0.1  # of a node's words take both branches, which bounds the code count
_MAX_BRANCH_FRACTION = 0.9  # of a node's words take one branch, which bounds the depth


def make_random_split(rng: np.random.Generator) -> SplitFunction:
    return lambda words: split_in_half(rng.permutation(words))


def make_gaussian_split(
    points: FloatArray, margin: float, rng: np.random.Generator
) -> SplitFunction:
    """Use Mnih and Hinton's ADAPTIVE(ε) rule, or their BALANCED rule if that is too uneven.

    A word goes to the more probable of two Gaussians, or to both if their responsibilities for it
    are within `margin` of 1/2.
    """

    def split_words(word_ids: IntArray) -> tuple[IntArray, IntArray]:
        logits = _fit_two_gaussians(points[word_ids], rng)
        most_ambiguous = np.argsort(np.abs(logits))[: int(_MAX_SHARED_FRACTION * len(word_ids))]
        responsibilities = NUMPY_BACKEND.sigmoid(logits[most_ambiguous])
        is_shared = np.zeros(len(word_ids), bool)
        is_shared[most_ambiguous] = np.abs(responsibilities - 0.5) < margin
        left, right = word_ids[is_shared | (logits < 0)], word_ids[is_shared | (logits >= 0)]
        if max(len(left), len(right)) > _MAX_BRANCH_FRACTION * len(word_ids):
            return split_in_half(word_ids[np.argsort(logits)])
        return left, right

    return split_words


def _fit_two_gaussians(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Fit two spherical Gaussians by EM, and return the second one's log odds at each point."""
    point_count, dimension = points.shape
    points = points - points.mean(0)
    squared_norms = np.square(points).sum(1)
    variance_floor = 1e-3 * squared_norms.mean() / dimension + 1e-12
    second_responsibilities = rng.permutation(point_count) % 2.0
    for _ in range(_MAX_ITERATIONS):
        responsibilities = np.array([1 - second_responsibilities, second_responsibilities]) + 1e-9
        sizes = responsibilities.sum(1, keepdims=True)
        means = responsibilities @ points / sizes
        distances = squared_norms - 2 * means @ points.T + np.square(means).sum(1, keepdims=True)
        scatters = (responsibilities * distances).sum(1, keepdims=True)
        variances = scatters / (sizes * dimension) + variance_floor
        log_joints = np.log(sizes) - (dimension * np.log(variances) + distances / variances) / 2
        logits: FloatArray = log_joints[1] - log_joints[0]
        previous, second_responsibilities = second_responsibilities, NUMPY_BACKEND.sigmoid(logits)
        if np.abs(second_responsibilities - previous).max() < 1e-4:
            break
    return logits


def make_two_means_split(
    points: FloatArray, frequencies: FloatArray, rng: np.random.Generator
) -> SplitFunction:
    """Use 2-means constrained to equal total frequency, so that frequent words get short codes."""

    def split_words(word_ids: IntArray) -> tuple[IntArray, IntArray]:
        word_points, order = points[word_ids], rng.permutation(len(word_ids))
        left_size = len(word_ids) // 2
        for _ in range(_MAX_ITERATIONS):
            left, right = word_points[order[:left_size]], word_points[order[left_size:]]
            previous_order, order = order, np.argsort(word_points @ (right.mean(0) - left.mean(0)))
            cumulative = frequencies[word_ids[order]].cumsum()
            left_size = 1 + int(np.abs(cumulative[:-1] - cumulative[-1] / 2).argmin())
            if np.array_equal(order, previous_order):
                break
        return word_ids[order[:left_size]], word_ids[order[left_size:]]

    return split_words


def compute_tf_idf_vectors(ids: IntArray, word_count: int) -> FloatArray:
    """Return a unit vector for each word. Its document is the words that directly precede it."""
    term_count = min(_MAX_TF_IDF_TERMS, word_count)
    is_term = ids[:-1] < term_count
    cells = ids[1:][is_term].astype(np.int64) * term_count + ids[:-1][is_term]
    counts = np.bincount(cells, minlength=word_count * term_count).reshape(word_count, term_count)
    counts = counts.astype(np.float32)
    vectors = np.log1p(counts) * np.log((1 + word_count) / (1 + np.count_nonzero(counts, 0)))
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1)[:, None] + 1e-9), np.float32)
