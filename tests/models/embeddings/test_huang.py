"""Sense clustering and the document context of Huang et al.'s model."""

import random

import numpy as np
import torch
from support.vector_samples import MATHS_WORDS, SPORT_WORDS, parse_corpus

from ime.models.embeddings.huang import cluster_occurrences
from ime.models.embeddings.ranking import compute_leave_one_out_means


def test_word_used_in_two_topics_gets_one_sense_for_each():
    rng = random.Random(0)
    topics = [rng.choice([SPORT_WORDS, MATHS_WORDS]) for _ in range(400)]
    lines = ([*rng.choices(words, k=5), "得分", *rng.choices(words, k=5)] for words in topics)
    corpus = parse_corpus("\n".join(map(" ".join, lines)))
    vectors = np.random.default_rng(0).normal(0, 0.2, (corpus.id_count, 2)).astype(np.float32)
    vectors[: len(corpus.words)] += [
        (word in SPORT_WORDS, word in MATHS_WORDS) for word in corpus.words
    ]
    senses = cluster_occurrences(corpus, vectors, max_prototypes=2, seed=0)
    assert np.array_equal(senses.word_ids[senses.sense_ids], corpus.ids)
    sense_ids = senses.sense_ids[corpus.ids == corpus.words.index("得分")].tolist()
    sense_topic_pairs = set(zip(sense_ids, map(tuple, topics), strict=True))
    assert len(sense_topic_pairs) == len(set(sense_ids)) == 2


def test_document_context_is_weighted_mean_of_other_words():
    vectors, weights = torch.tensor([[1.0], [2], [4], [8]]), torch.tensor([[1.0], [3], [1], [5]])
    means = compute_leave_one_out_means(vectors, weights, torch.tensor([0, 0, 0, 1]))
    assert means.flatten().tolist() == [2.5, 2.5, 1.75, 0]
