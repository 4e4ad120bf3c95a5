"""The decision-tree model (Bahl et al. 1989): histories with similar successors share a leaf.

A node asks whether the word at some position of the history is in a set of Brown classes. A leaf
has two components: its word counts, with absolute discounting towards the base model (Xu and
Jelinek 2004), and its class counts times P(word | class).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ime.models.interpolated.base import WindowInterpolatedLm
from ime.models.interpolated.sections import Sections, check_length, get_array
from ime.models.interpolated.training_context import TrainingContext
from ime.models.interpolated.tree_growing import (
    BYTES_PER_LEAF_CLASS,
    estimate_growth_bytes,
    grow_tree,
    sample_class_windows,
)
from ime.models.interpolated.word_classes import BrownClasses
from ime.models.ngram.feature_counts import FeatureKeyArray, count_features
from ime.training.arrays import FloatArray, IdArray
from ime_ext.training.tree_walk import find_leaves

_DISCOUNT = 0.75


class TreeModel(WindowInterpolatedLm):
    """The model file has these sections. There is one more leaf than there are nodes.

    - `nodes`: rows of (history position, child for no, child for yes). A leaf is stored as `~leaf`.
    - `sets`: shape (nodes, classes), 1 for each class that answers yes.
    - `pairs`: the sorted keys `leaf << 32 | word id` that occurred in training.
    - `kept`: the discounted probability of each pair.
    - `freed`: the back-off weight of each leaf.
    - `next_classes`: P(class | leaf), with shape (leaves, classes).
    """

    kind = "decision-tree"

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._classes = BrownClasses(sections, len(self.vocabulary))
        class_count = self._classes.class_count
        self._nodes = get_array(sections, "nodes", np.int32).reshape(-1, 3)
        node_count = len(self._nodes)
        self._answer_sets = get_array(sections, "sets", np.uint8).reshape(node_count, class_count)
        self._pair_keys = get_array(sections, "pairs", np.int64)
        self._discounted_probabilities = get_array(sections, "kept", np.float32)
        self._backoff_weights = get_array(sections, "freed", np.float32)
        class_probabilities = get_array(sections, "next_classes", np.float32)
        self._class_probabilities = class_probabilities.reshape(node_count + 1, class_count)
        check_length("freed", self._backoff_weights, node_count + 1)
        check_length("kept", self._discounted_probabilities, len(self._pair_keys))
        if not len(self._pair_keys):
            raise ValueError("section 'pairs' must not be empty")

    @staticmethod
    def estimate_sections(context: TrainingContext, **options: Any) -> Sections:
        corpus, order, max_leaves = context.training_corpus, context.order, options["leaves"]
        description = f"{max_leaves:,} leaves and the sample that selects their questions"
        growth_bytes = estimate_growth_bytes(corpus.size, order, options["classes"], max_leaves)
        context.memory.check_available(growth_bytes, description)
        classes = BrownClasses.cluster_words(context, options["classes"])
        context.report("Growing the tree")
        nodes, answer_sets = grow_tree(
            sample_class_windows(corpus, order, classes.word_classes),
            classes.class_count,
            max_leaves,
        )
        context.memory.reserve_bytes(BYTES_PER_LEAF_CLASS * answer_sets.size, description)

        def extract_keys(windows: IdArray) -> FeatureKeyArray:
            leaves = find_leaves(nodes, answer_sets, classes.word_classes[windows])
            return _make_pair_keys(leaves, windows[:, -1]).view(np.uint64)

        return {
            **classes.sections,
            "nodes": nodes.ravel(),
            "sets": answer_sets.ravel(),
            **_estimate_leaf_sections(context, extract_keys, len(nodes) + 1, classes),
        }

    def compute_window_probabilities(
        self, windows: IdArray, base_probabilities: FloatArray
    ) -> list[FloatArray]:
        word_ids, class_windows = windows[:, -1], self._classes.word_classes[windows]
        leaves = find_leaves(self._nodes, self._answer_sets, class_windows)
        keys = _make_pair_keys(leaves, word_ids)
        indices = np.minimum(np.searchsorted(self._pair_keys, keys), len(self._pair_keys) - 1)
        is_seen = self._pair_keys[indices] == keys
        discounted = np.where(is_seen, self._discounted_probabilities[indices], 0)
        class_probabilities = self._class_probabilities[leaves, class_windows[:, -1]]
        return [
            discounted + self._backoff_weights[leaves] * base_probabilities,
            class_probabilities * self._classes.emission_probabilities[word_ids],
        ]


def _estimate_leaf_sections(
    context: TrainingContext,
    extract_keys: Callable[[IdArray], FeatureKeyArray],
    leaf_count: int,
    classes: BrownClasses,
) -> Sections:
    """Estimate each leaf's word and class distributions on the whole training corpus.

    `extract_keys` maps windows of word ids to their (leaf, word) keys.
    """
    key_spool, count_spool = context.create_spool(), context.create_spool()
    class_counts = np.zeros((leaf_count, classes.class_count))
    distinct_word_counts = np.zeros(leaf_count, np.int64)
    corpus, runner = context.training_corpus, context.create_runner()
    for keys, counts in count_features(corpus, context.order, extract_keys, runner):
        key_spool.write(keys)
        count_spool.write((counts - _DISCOUNT).astype(np.float32))
        leaves, word_ids = (keys >> np.uint64(32)).astype(np.intp), keys.astype(np.int32)
        np.add.at(class_counts, (leaves, classes.word_classes[word_ids]), counts)
        distinct_word_counts += np.bincount(leaves, minlength=leaf_count)
    context.memory.reserve_bytes(
        key_spool.nbytes + count_spool.nbytes,
        f"{distinct_word_counts.sum():,} pairs of a leaf and a word",
    )
    leaf_totals, discounted = class_counts.sum(axis=1), count_spool.load(np.float32)
    discounted /= np.repeat(leaf_totals.astype(np.float32), distinct_word_counts)
    # Smooth each leaf with one pseudo-count of the corpus distribution, and normalise in place.
    class_counts += class_counts.sum(axis=0) / leaf_totals.sum()
    class_counts /= leaf_totals[:, None] + 1
    return {
        "pairs": key_spool.load(np.int64),
        "kept": discounted,
        "freed": (_DISCOUNT * distinct_word_counts / leaf_totals).astype(np.float32),
        "next_classes": class_counts.astype(np.float32),
    }


def _make_pair_keys(leaves: IdArray, word_ids: IdArray) -> NDArray[np.int64]:
    return leaves.astype(np.int64) << 32 | word_ids
