"""Grows a decision tree whose questions about the history best predict the next word's class.

A window here is a row of class ids: the history, and then the class that followed it.
"""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ime.models.corpus import TokenStream, extract_windows
from ime.training.arrays import BoolArray, FloatArray, IdArray

BYTES_PER_LEAF_CLASS = 14  # in the finished model, for each pair of a leaf and a class

_MAX_SAMPLE_WINDOWS = 4_000_000
_BATCH_WORDS = 1 << 18
_MIN_LEAF_WINDOWS = 20
_MAX_PARTITION_ITERATIONS = 6


class _TreeQuestion(NamedTuple):
    """Asks whether the class in `column` of a window is in `answer_set`."""

    gain: float  # in log likelihood; 0 if no valid split was found
    column: int
    answer_set: BoolArray  # indexed by class


class _SplitCandidate(NamedTuple):
    """A heap entry for a leaf. The first two fields order the heap."""

    negative_gain: float
    sequence_number: int
    question: _TreeQuestion
    windows: IdArray
    parent: int  # -1 for the root
    parent_answer: int  # 0 for no, 1 for yes


def sample_class_windows(corpus: TokenStream, order: int, word_classes: IdArray) -> IdArray:
    """Return an even sample of at most about `_MAX_SAMPLE_WINDOWS` windows of `corpus`."""
    stride = 1 + corpus.size // _MAX_SAMPLE_WINDOWS
    starts = range(0, corpus.size, _BATCH_WORDS)
    batches = (extract_windows(corpus, order, [start], _BATCH_WORDS) for start in starts)
    return np.concatenate([word_classes[windows[::stride]] for windows in batches])


def estimate_growth_bytes(token_count: int, order: int, class_count: int, max_leaves: int) -> int:
    """Return an upper bound on the memory that sampling and `grow_tree` use."""
    window_count = min(token_count, _MAX_SAMPLE_WINDOWS)
    leaf_count = min(max_leaves, 1 + window_count // _MIN_LEAF_WINDOWS)
    leaf_bytes = leaf_count * (1000 + BYTES_PER_LEAF_CLASS * class_count)
    return window_count * (12 * order + 16) + leaf_bytes + 32 * class_count**2


def grow_tree(
    windows: IdArray, class_count: int, max_leaves: int
) -> tuple[IdArray, NDArray[np.uint8]]:
    """Repeatedly split the leaf with the highest gain. Every leaf keeps at least one window.

    Returns the nodes, as rows of (column, child for no, child for yes), and their answer sets, with
    shape (nodes, classes). A child is the index of a later node, or `~leaf`.
    """
    nodes: list[list[int]] = []
    answer_sets: list[BoolArray] = []
    candidates: list[_SplitCandidate] = []
    sequence_numbers = count()

    def add_candidate(leaf_windows: IdArray, parent: int, parent_answer: int) -> None:
        columns = range(leaf_windows.shape[1] - 1)
        questions = [_find_best_question(leaf_windows, column, class_count) for column in columns]
        best = max(questions, key=lambda question: question.gain, default=None)
        if best and best.gain > 0:
            candidate = _SplitCandidate(
                -best.gain, next(sequence_numbers), best, leaf_windows, parent, parent_answer
            )
            heapq.heappush(candidates, candidate)

    add_candidate(windows, -1, 0)
    while candidates and len(nodes) + 1 < max_leaves:
        # Rebinding `windows` frees the root's sample once it has been split.
        _, _, question, windows, parent, parent_answer = heapq.heappop(candidates)
        node = len(nodes)
        if parent >= 0:
            nodes[parent][1 + parent_answer] = node
        nodes.append([question.column, -1, -1])
        answer_sets.append(question.answer_set)
        answers = question.answer_set[windows[:, question.column]]
        add_candidate(windows[~answers], node, 0)
        add_candidate(windows[answers], node, 1)
    node_array = np.array(nodes, np.int32).reshape(-1, 3)
    node_array[node_array < 0] = ~np.arange(np.count_nonzero(node_array < 0))
    return node_array, np.array(answer_sets, np.uint8).reshape(-1, class_count)


def _find_best_question(windows: IdArray, column: int, class_count: int) -> _TreeQuestion:
    """Partition the classes in `column` by 2-means over their next-class counts (Chou 1991).

    The initial partition is a split near the median, because similar classes have close ids.
    """
    class_sizes = np.bincount(windows[:, column], minlength=class_count)
    seen_classes = np.flatnonzero(class_sizes)
    answer_set = np.zeros(class_count, bool)
    if len(seen_classes) < 2 or len(windows) < 2 * _MIN_LEAF_WINDOWS:
        return _TreeQuestion(0, column, answer_set)
    cells = (np.cumsum(class_sizes > 0) - 1)[windows[:, column]] * class_count + windows[:, -1]
    joint_counts = np.bincount(cells, minlength=len(seen_classes) * class_count)
    joint = joint_counts.reshape(-1, class_count).astype(float)  # (seen classes, next classes)
    total = joint.sum(axis=0)
    prior = (total + 1e-3) / len(windows)
    seen_sizes = class_sizes[seen_classes]
    is_yes = np.cumsum(seen_sizes) - seen_sizes / 2 > len(windows) / 2
    for _ in range(_MAX_PARTITION_ITERATIONS):
        yes_counts = is_yes @ joint + prior
        no_counts = total + 2 * prior - yes_counts
        log_ratios = np.log(yes_counts * no_counts.sum() / (no_counts * yes_counts.sum()))
        was_yes, is_yes = is_yes, joint @ log_ratios > 0
        if (was_yes == is_yes).all():
            break
    yes_counts = is_yes @ joint
    no_counts = total - yes_counts
    if min(yes_counts.sum(), no_counts.sum()) < _MIN_LEAF_WINDOWS:
        return _TreeQuestion(0, column, answer_set)
    answer_set[:] = yes_counts.sum() > no_counts.sum()  # unseen classes follow the majority
    answer_set[seen_classes] = is_yes
    split_likelihood = _compute_log_likelihood(yes_counts) + _compute_log_likelihood(no_counts)
    return _TreeQuestion(split_likelihood - _compute_log_likelihood(total), column, answer_set)


def _compute_log_likelihood(counts: FloatArray) -> float:
    """Return the log likelihood of `counts` under their own relative frequencies."""
    counts = counts[counts > 0]
    return float(counts @ np.log(counts / counts.sum()))
