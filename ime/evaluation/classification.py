"""Term and pair classification (Chen et al. 2013), with word vectors as the only features."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ime.errors import ImeError
from ime.evaluation import Metrics
from ime.evaluation.vector_datasets import VectorExample
from ime.models.embeddings.vectors import WordVectors

_FOLD_COUNT = 4
_MIN_EXAMPLES_PER_LABEL = 2 * _FOLD_COUNT
_MAX_EXAMPLES = 5000  # a larger dataset is sampled, because SVM training is quadratic


def filter_examples(examples: Sequence[VectorExample]) -> list[VectorExample]:
    """Drop duplicates, words with conflicting labels, and labels with too few examples.

    Raises `ImeError` unless two labels remain.
    """
    distinct = dict.fromkeys(examples)
    label_counts = Counter(example.words for example in distinct)
    kept = _drop_rare_labels([example for example in distinct if label_counts[example.words] == 1])
    if not kept:
        raise ImeError(
            f"classification needs two or more labels with {_MIN_EXAMPLES_PER_LABEL} items each"
        )
    return kept


def compute_classification_metrics(
    vectors: WordVectors, examples: Sequence[VectorExample]
) -> Metrics:
    """Return cross-validated accuracies. Every word of `examples` must have a vector.

    The features of a term are its unit vector, and those of a pair the difference of two.
    """
    sample = np.random.default_rng(0).permutation(len(examples))[:_MAX_EXAMPLES].tolist()
    examples = _drop_rare_labels([examples[index] for index in sample])
    if not examples:
        return {"note": "too few items have vectors"}
    word_ids = [[vectors.word_ids[word] for word in example.words] for example in examples]
    rows = vectors.unit_vectors[word_ids]  # shape (examples, 1 or 2 words, dimension)
    features = rows[:, 0] if rows.shape[1] == 1 else rows[:, 1] - rows[:, 0]
    labels = np.array([example.label for example in examples])

    def compute_accuracy(classifier: Any, parameter_grid: dict[str, list[float]]) -> float:
        """Return a percentage. A third of each fold's training set selects the regularisation."""
        validation_split = StratifiedShuffleSplit(1, test_size=1 / 3, random_state=0)
        search = GridSearchCV(classifier, parameter_grid, cv=validation_split)
        pipeline, folds = make_pipeline(StandardScaler(), search), StratifiedKFold(_FOLD_COUNT)
        return 100 * float(cross_val_score(pipeline, features, labels, cv=folds).mean())

    logistic_regression = LogisticRegression(max_iter=1000)
    return {
        "classified": len(examples),
        "commonest_label_percent": 100 * max(Counter(labels).values()) / len(labels),
        "logistic_percent": compute_accuracy(logistic_regression, {"alpha": [1, 10, 100]}),
        "svm_percent": compute_accuracy(SVC(kernel="rbf"), {"C": [1, 10]}),
    }


def _drop_rare_labels(examples: list[VectorExample]) -> list[VectorExample]:
    """Return the examples of the frequent labels, or none if fewer than two labels are frequent."""
    counts = Counter(example.label for example in examples)
    labels = {label for label, count in counts.items() if count >= _MIN_EXAMPLES_PER_LABEL}
    return [example for example in examples if example.label in labels] if len(labels) > 1 else []
