"""The word vector features against a NumPy implementation of their definitions."""

import random

import numpy as np
import pytest

from ime.files.vectors import open_vectors
from ime.models.embeddings.storage import load_vectors, save_vectors
from ime.models.embeddings.vectors import WordVectors
from ime_ext.nn.embedding_features import EmbeddingFeatureExtractor

WORDS = [f"词{index}" for index in range(1500)]  # more than the extractor's cache holds
WORD_PROBABILITIES = 0.1 / np.arange(1, len(WORDS) + 1)
SIMILARITY_FEATURES = ("topic", "neighbour")


def write_random_vectors(path, dimension, is_int4):
    matrix = np.random.default_rng(0).normal(size=(len(WORDS), dimension)).astype(np.float32)
    save_vectors(WordVectors(WORDS, matrix, WORD_PROBABILITIES), path, is_int4)
    return path


def compute_reference_features(vectors, context, words):
    """Return the values of `SIMILARITY_FEATURES`."""
    topic, previous = np.zeros((2, vectors.matrix.shape[1]))
    totals = np.zeros(2)
    for index, word in enumerate(context + words):
        word_id = vectors.word_ids.get(word)
        vector = np.zeros_like(topic) if word_id is None else vectors.matrix[word_id]
        probability = 1 if word_id is None else WORD_PROBABILITIES[word_id]
        if index >= len(context) and word_id is not None:
            similarity = vector @ topic / (0.3 + np.linalg.norm(topic)) - 0.15
            weight = 5e-4 / (5e-4 + probability)
            totals += [weight * similarity, vector @ previous]
        topic = 0.94 * topic + 1e-4 / (1e-4 + probability) * vector
        previous = vector
    return totals


@pytest.mark.parametrize(("dimension", "is_int4"), [(21, False), (22, True), (64, True)])
def test_similarity_features_equal_reference(dimension, is_int4, tmp_path):
    path = write_random_vectors(tmp_path / "vectors.bin", dimension, is_int4)
    vectors, extractor = load_vectors(path), EmbeddingFeatureExtractor(open_vectors(path))
    rng, word_pool = random.Random(0), [*WORDS, *["别的"] * 300]
    for _ in range(40):
        context, *word_lists = (rng.choices(word_pool, k=rng.randrange(9)) for _ in range(9))
        extractor.set_context(context)
        columns = extractor.compute_features(word_lists)
        actual = np.transpose([columns[name] for name in SIMILARITY_FEATURES])
        expected = [compute_reference_features(vectors, context, words) for words in word_lists]
        assert actual == pytest.approx(np.array(expected), abs=1e-4)


def test_predictor_features_are_zero_without_predictor(tmp_path):
    vectors = open_vectors(write_random_vectors(tmp_path / "vectors.bin", 22, True))
    columns = EmbeddingFeatureExtractor(vectors, WORDS[:5]).compute_features([WORDS[5:9], ["别的"]])
    others = [column for name, column in columns.items() if name not in SIMILARITY_FEATURES]
    assert others == [[0, 0]] * 4
