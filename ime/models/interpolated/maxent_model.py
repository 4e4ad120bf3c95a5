"""The maximum-entropy model (Rosenfeld 1996), factored by word class for speed (Goodman 2001).

    P(w | h) = P(class of w | h) P(w | class of w, h)

Each factor is a softmax over sums of feature weights. A feature pairs an outcome with a property of
the history: its last few words, their classes, or one word further back.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ime.models.corpus import extract_windows
from ime.models.interpolated.base import WindowInterpolatedLm
from ime.models.interpolated.chunked_corpus import ChunkedCorpus
from ime.models.interpolated.sections import Sections, get_array
from ime.models.interpolated.training_context import TrainingContext
from ime.models.interpolated.word_classes import BrownClasses
from ime.models.ngram.feature_counts import FeatureKeyArray, count_features
from ime.training.arrays import FloatArray, IdArray
from ime_ext.training.maxent import CLASS, IGNORED, WORD, MaxentParameters, OutcomeIndex

_MIN_FEATURE_COUNT = 2  # the base model covers the n-grams that occur once
_LEARNING_RATE = 0.3
_BYTES_PER_FEATURE = 18  # key, weight, AdaGrad sum, and a share of the search index
_BATCH_WORDS = 1 << 19
_BATCHES_PER_REPORT = 16


class MaxentModel(WindowInterpolatedLm):
    kind = "maxent"

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._parameters = MaxentParameters(
            OutcomeIndex(BrownClasses(sections, len(self.vocabulary)).word_classes),
            _build_templates(self.base_model.order),
            get_array(sections, "features", np.uint64),
            get_array(sections, "lambdas", np.float32),
            get_array(sections, "biases", np.float32),
        )

    @staticmethod
    def estimate_sections(context: TrainingContext, **options: Any) -> Sections:
        classes = BrownClasses.cluster_words(context, options["classes"])
        outcomes, templates = OutcomeIndex(classes.word_classes), _build_templates(context.order)
        features = _select_features(context, outcomes, templates)
        lambdas = np.zeros(len(features), np.float32)
        biases = _compute_unigram_biases(context.training_corpus, classes)
        parameters = MaxentParameters(outcomes, templates, features, lambdas, biases)

        def train_factor(windows: IdArray, is_class_factor: bool) -> None:
            # Group the windows that update the same weights, for CPU cache locality: by the class
            # of the previous word for the class factor, and of the predicted word otherwise.
            column = -min(2 if is_class_factor else 1, context.order)
            groups = classes.word_classes[windows[:, column]].astype(np.int16)
            grouped_windows = windows[np.argsort(groups, kind="stable")]
            parameters.train_factor(grouped_windows, is_class_factor, _LEARNING_RATE)

        with ThreadPoolExecutor(2) as pool:  # the two factors share no weight
            for windows in _iter_shuffled_batches(context, options["epochs"]):
                list(pool.map(partial(train_factor, windows), (True, False)))
        return {**classes.sections, "features": features, "lambdas": lambdas, "biases": biases}

    def compute_window_probabilities(
        self, windows: IdArray, base_probabilities: FloatArray
    ) -> list[FloatArray]:
        return [self._parameters.compute_probabilities(windows)]


def _build_templates(order: int) -> list[list[int]]:
    """Return the feature templates: `WORD`, `CLASS` or `IGNORED` per history word, oldest first."""
    history_length = order - 1
    ngrams = [[unit] * length for unit in (WORD, CLASS) for length in range(1, order)]
    distant_words = [[WORD, *[IGNORED] * gap] for gap in range(1, history_length)]
    mixed = [[CLASS, WORD], [WORD, CLASS]] if history_length >= 2 else []
    return [
        [IGNORED] * (history_length - len(suffix)) + suffix
        for suffix in (*ngrams, *distant_words, *mixed)
    ]


def _select_features(
    context: TrainingContext, outcomes: OutcomeIndex, templates: list[list[int]]
) -> FeatureKeyArray:
    """Return the sorted, distinct features that occur at least `_MIN_FEATURE_COUNT` times."""
    spool, corpus, order = context.create_spool(), context.training_corpus, context.order
    for number, template in enumerate(templates, 1):
        context.report(f"Counting the features of template {number} of {len(templates)}")
        extract_keys = partial(outcomes.extract_features, template)
        for keys, counts in count_features(corpus, order, extract_keys, context.create_runner()):
            spool.write(keys[counts >= _MIN_FEATURE_COUNT])
    feature_count = spool.nbytes // 8
    batch_bytes = _BATCH_WORDS * (24 * order + 32)
    context.memory.reserve_bytes(
        _BYTES_PER_FEATURE * feature_count + batch_bytes, f"{feature_count:,} features"
    )
    features = spool.load(np.uint64)
    features.sort()
    is_distinct = np.ones(feature_count, bool)  # the hashes of two templates may collide
    is_distinct[1:] = features[1:] != features[:-1]
    return features[is_distinct]


def _iter_shuffled_batches(context: TrainingContext, epoch_count: int) -> Iterator[IdArray]:
    """Yield batches of windows. Passages are shuffled per epoch, and windows per batch."""
    rng = np.random.default_rng(0)
    for epoch in range(1, epoch_count + 1):
        passage_order = rng.permutation(len(context.training_corpus))
        corpus = context.training_corpus.select_passages(passage_order)
        for start in range(0, corpus.size, _BATCH_WORDS):
            if start // _BATCH_WORDS % _BATCHES_PER_REPORT == 0:
                context.report(
                    f"Epoch {epoch} of {epoch_count}: {start:,} of {corpus.size:,} words"
                )
            windows = extract_windows(corpus, context.order, [start], _BATCH_WORDS)
            yield windows[rng.permutation(len(windows))]


def _compute_unigram_biases(corpus: ChunkedCorpus, classes: BrownClasses) -> NDArray[np.float32]:
    """Return ln P(class) for each class, and then ln P(word | class) in order of class."""
    class_counts = np.bincount(classes.word_classes, corpus.word_counts) + 1e-6
    emissions = classes.emission_probabilities[np.argsort(classes.word_classes, kind="stable")]
    return np.asarray(np.log([*class_counts / class_counts.sum(), *emissions]), np.float32)
