"""The HMM-LDA sampler against the exact posterior, and the trainer on known topics."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np
from support.vector_samples import (
    FUNCTION_WORDS,
    MATHS_WORDS,
    SPORT_WORDS,
    make_topic_text,
    parse_corpus,
)

from ime.models.embeddings.hmm_lda import train_hmm_lda
from ime.training.loop import TrainingLoop
from ime_ext.training.hmm_lda import HmmLdaSampler

IDS, DOCUMENT_BOUNDS = [0, 1, 0, 2, 1, 2], [0, 4, 6]  # id 2 is the line end
WORD_POSITIONS = [position for position, word_id in enumerate(IDS) if word_id < 2]
TOPIC_COUNT, ASSIGNMENT_COUNT = 2, 4  # two topics, then two classes
BOUNDARY_STATE = 3  # in the Markov chain, where both topics share state 0
PRIORS = {"topic": 0.7, "topic_word": 0.4, "class_word": 0.9, "transition": 0.5}


def compute_log_evidence(samples, outcome_count, prior):
    """Return ln P(samples) under a categorical distribution with a symmetric Dirichlet prior."""
    counts = Counter(samples).values()
    log_numerator = sum(math.lgamma(count + prior) - math.lgamma(prior) for count in counts)
    total_prior = outcome_count * prior
    return log_numerator + math.lgamma(total_prior) - math.lgamma(len(samples) + total_prior)


def compute_joint_probability(word_assignments):
    assignments = dict(zip(WORD_POSITIONS, word_assignments, strict=True))
    states = [
        max(0, assignments[position] - 1) if position in assignments else BOUNDARY_STATE
        for position in range(len(IDS))
    ]
    transitions = [*pairwise([BOUNDARY_STATE, *states, BOUNDARY_STATE])]
    log_probability = 0
    for state in range(4):
        successors = [target for source, target in transitions if source == state]
        log_probability += compute_log_evidence(successors, 4, PRIORS["transition"])
    for assignment in range(ASSIGNMENT_COUNT):
        words = [
            IDS[position] for position in WORD_POSITIONS if assignments[position] == assignment
        ]
        prior = PRIORS["topic_word" if assignment < TOPIC_COUNT else "class_word"]
        log_probability += compute_log_evidence(words, 2, prior)
    for start, end in pairwise(DOCUMENT_BOUNDS):
        topics = [
            assignment
            for position, assignment in assignments.items()
            if start <= position < end and assignment < TOPIC_COUNT
        ]
        log_probability += compute_log_evidence(topics, TOPIC_COUNT, PRIORS["topic"])
    return math.exp(log_probability)


def test_sampler_converges_to_exact_posterior():
    assignments, counts = np.zeros(len(IDS), np.uint16), np.zeros((2, ASSIGNMENT_COUNT), np.int32)
    ids, bounds = np.array(IDS, np.int32), np.array(DOCUMENT_BOUNDS)
    sampler = HmmLdaSampler(ids, bounds, assignments, counts, TOPIC_COUNT, PRIORS)
    frequencies = Counter()
    for seed in np.random.default_rng(0).integers(2**63, size=100_000).tolist():
        sampler.run_sweep(seed)
        frequencies[tuple(assignments[WORD_POSITIONS].tolist())] += 1e-5
    outcomes = [*product(range(ASSIGNMENT_COUNT), repeat=len(WORD_POSITIONS))]
    joint = np.array([*map(compute_joint_probability, outcomes)])
    assert abs([frequencies[outcome] for outcome in outcomes] - joint / joint.sum()).sum() < 0.055


def test_content_words_go_to_topics_and_function_words_to_class():
    corpus = parse_corpus(make_topic_text())
    vectors = train_hmm_lda(corpus, TrainingLoop(), topic_count=2, class_count=1, epochs=60, seed=0)
    largest_components = [
        {vectors.matrix[vectors.word_ids[word]].argmax() for word in words}
        for words in (SPORT_WORDS, MATHS_WORDS, FUNCTION_WORDS)
    ]
    assert largest_components in ([{0}, {1}, {2}], [{1}, {0}, {2}])
