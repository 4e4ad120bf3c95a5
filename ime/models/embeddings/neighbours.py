"""Nearest-neighbour and analogy queries on word vectors."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ime.errors import ImeError
from ime.models.embeddings.vectors import Float32Matrix, WordVectors, normalise_rows

_MAX_SCORES_PER_CHUNK = 1 << 24  # bounds the memory of `solve_analogies`


def get_word_ids(vectors: WordVectors, words: Sequence[str]) -> list[int]:
    """Return each word's row. Raises `ImeError` if a word has no vector."""
    if missing := [word for word in words if word not in vectors.word_ids]:
        raise ImeError(f"there is no vector for {', '.join(map(repr, missing[:10]))}")
    return [vectors.word_ids[word] for word in words]


def find_nearest_words(
    vectors: WordVectors, query: Float32Matrix, count: int, excluded_ids: Iterable[int]
) -> dict[str, float]:
    """Return the `count` words nearest to the vector `query`, with their cosines, highest first."""
    cosines, excluded = vectors.unit_vectors @ normalise_rows(query), set(excluded_ids)
    ranked_ids = np.argsort(-cosines, kind="stable")[: count + len(excluded)].tolist()
    nearest_ids = [word_id for word_id in ranked_ids if word_id not in excluded][:count]
    return {vectors.words[word_id]: float(cosines[word_id]) for word_id in nearest_ids}


def build_analogy_queries(vectors: WordVectors, questions: NDArray[np.int64]) -> Float32Matrix:
    """For each row of word ids (a, b, c), return b - a + c over unit vectors (Mikolov 2013)."""
    a, b, c = vectors.unit_vectors[questions.T]
    return np.asarray(b - a + c)


def solve_analogies(vectors: WordVectors, questions: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each row of word ids (a, b, c), return the id of the other word nearest to b - a + c."""
    answers = np.zeros(len(questions), np.int64)
    chunk_size = 1 + _MAX_SCORES_PER_CHUNK // len(vectors.words)
    for start in range(0, len(questions), chunk_size):
        chunk = questions[start : start + chunk_size]
        scores = build_analogy_queries(vectors, chunk) @ vectors.unit_vectors.T
        np.put_along_axis(scores, chunk, -np.inf, 1)
        answers[start : start + chunk_size] = scores.argmax(1)
    return answers
