"""`ime eval` for word vectors."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ime.errors import ImeError
from ime.evaluation import EvaluationResults, Metrics
from ime.evaluation.accuracy import compute_engine_metrics, create_reranking_engine
from ime.evaluation.conversion_cases import read_conversion_cases
from ime.evaluation.vector_datasets import (
    VectorDataset,
    VectorExample,
    parse_score,
    read_vector_dataset,
)
from ime.files.model_registry import detect_model_kind
from ime.files.vectors import KIND
from ime.models.embeddings.neighbours import solve_analogies
from ime.models.embeddings.storage import load_vectors
from ime.models.embeddings.vectors import Float32Matrix, WordVectors, normalise_rows
from ime.training.extras import require_extra


def evaluate_vectors(
    model_path: Path,
    paths: Sequence[Path],
    encoding: str = "utf-8",
    task: str | None = None,
    ngram_path: Path | None = None,
) -> EvaluationResults:
    """Evaluate on each of `paths`. If `task` is None, it is detected for each file.

    `ngram_path` is the back-off model whose n-best lists the vectors rerank in conversion.
    """
    load_once = cache(load_vectors)

    def evaluate_file(path: Path) -> Metrics:
        dataset = read_vector_dataset(path, task, encoding)
        if dataset.task != "conversion":
            if ngram_path:
                raise ImeError(f"--model is for rows of keys, and {path} holds {dataset.task}")
            return compute_vector_metrics(load_once(model_path), dataset)
        if detect_model_kind(model_path) != KIND:
            raise ImeError(
                f"to rerank with {model_path}, compile it first with `ime vectors convert`"
            )
        engine = create_reranking_engine(model_path, ngram_path)
        return compute_engine_metrics(engine, read_conversion_cases(path, encoding))

    return {str(path): evaluate_file(path) for path in paths}


def compute_vector_metrics(vectors: WordVectors, dataset: VectorDataset) -> Metrics:
    """Return the task's metrics, over the examples in which every word has a vector."""
    examples = dataset.examples
    if dataset.task == "similarity":
        compute_metrics = _compute_similarity_metrics
    elif dataset.task == "analogies":
        compute_metrics = _compute_analogy_metrics
    else:
        require_extra("train", "scikit-learn", "sklearn")
        from ime.evaluation.classification import compute_classification_metrics, filter_examples

        examples, compute_metrics = filter_examples(examples), compute_classification_metrics
    known = [each for each in examples if all(word in vectors.word_ids for word in each.words)]
    return {
        "task": dataset.task,
        "items": len(examples),
        "known_percent": 100 * len(known) / len(examples),
        **(compute_metrics(vectors, known) if known else {}),
    }


def _compute_similarity_metrics(vectors: WordVectors, examples: Sequence[VectorExample]) -> Metrics:
    """Correlate cosines with the scores. Prototypes add AvgSim (Huang et al. 2012)."""
    word_ids = _get_word_ids(vectors, examples)
    scores = [parse_score(example.label) for example in examples]

    def correlate_dot_products(matrix: Float32Matrix) -> float | None:
        first_rows, second_rows = matrix[word_ids.T]
        # Rounded, so that pairs of identical vectors tie despite rounding errors in their norms.
        return compute_spearman((first_rows * second_rows).sum(1).round(6), scores)

    metrics: Metrics = {"spearman": correlate_dot_products(vectors.unit_vectors)}
    if vectors.prototypes:
        # The dot product of two mean unit vectors is the mean cosine over all pairs of prototypes.
        means = vectors.unit_vectors.copy()
        for word, prototypes in vectors.prototypes.items():
            means[vectors.word_ids[word]] = normalise_rows(prototypes).mean(0)
        metrics["spearman_by_prototypes"] = correlate_dot_products(means)
    return metrics


def _compute_analogy_metrics(vectors: WordVectors, examples: Sequence[VectorExample]) -> Metrics:
    """Return the accuracy on the fourth word, overall and for each named section."""
    word_ids = _get_word_ids(vectors, examples)
    sections = np.array([example.label for example in examples])
    is_correct = solve_analogies(vectors, word_ids[:, :3]) == word_ids[:, 3]
    metrics: Metrics = {"right_percent": 100 * float(is_correct.mean())}
    for section in filter(None, dict.fromkeys(sections.tolist())):
        metrics[f"right_percent: {section}"] = 100 * float(is_correct[sections == section].mean())
    return metrics


def _get_word_ids(vectors: WordVectors, examples: Sequence[VectorExample]) -> NDArray[np.int64]:
    return np.array([[vectors.word_ids[word] for word in example.words] for example in examples])


def compute_spearman(first: ArrayLike, second: ArrayLike) -> float | None:
    """Return Spearman's correlation, with mean ranks for ties, or None if a side is constant."""
    ranks = []
    for values in first, second:
        _, value_indices, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            return None
        ranks.append((counts.cumsum() - counts / 2)[value_indices])
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1])
