"""The HMM against a direct evaluation of its formulas."""

import itertools
from collections import Counter

import numpy as np
import pytest

from ime.models.taggers.conll import ConllColumns, Sentence
from ime.models.taggers.datasets import build_word_dataset
from ime.models.taggers.hmm import train_hmm
from ime.models.taggers.tagger import Tagger

LINES = ["as/D bs/N cx/V", "bs/N bs/V", "as/D dx/N cx/V as/D es/N", "cx/N"]
TAGGED_LINES = [[token.split("/") for token in line.split()] for line in LINES]


def compute_witten_bell(events, condition, outcome, backoff_probability):
    """Return P(outcome | condition), from `events` that are (condition, outcome) pairs."""
    counts = Counter(each for each_condition, each in events if each_condition == condition)
    return (counts[outcome] + len(counts) * backoff_probability) / (counts.total() + len(counts))


def compute_joint_probability(words, tags):
    """All words here have one shape, so a word's signature is its last letter."""
    transitions = [
        pair
        for line in TAGGED_LINES
        for pair in itertools.pairwise(["", *(t for _, t in line), ""])
    ]
    emissions = [(tag, word) for line in TAGGED_LINES for word, tag in line]
    signature_emissions = [(tag, word[-1]) for tag, word in set(emissions)]
    signature_sizes = Counter(word[-1] for word in {word for _, word in emissions})
    probability = 1
    for previous_tag, tag in itertools.pairwise(["", *tags, ""]):
        prior = (sum(target == tag for _, target in transitions) + 0.5) / (len(transitions) + 2)
        probability *= compute_witten_bell(transitions, previous_tag, tag, prior)
    for word, tag in zip(words, tags, strict=True):
        size = signature_sizes[word[-1]]
        signature_probability = compute_witten_bell(
            signature_emissions, tag, word[-1], size / signature_sizes.total()
        )
        probability *= compute_witten_bell(emissions, tag, word, signature_probability / size)
    return probability


def test_path_probabilities_equal_witten_bell_formulas():
    sentences = [Sentence(*zip(*line, strict=True)) for line in TAGGED_LINES]
    dataset = build_word_dataset(sentences, ConllColumns())
    table = train_hmm(dataset.sequences, dataset.labels)
    tagger = Tagger("hmm", dataset.labels, table, dataset.word_encoder)
    words, tag_names = ["as", "zx", "bs"], dataset.labels.names[1]
    paths = list(itertools.product(range(3), repeat=3))
    joint = np.array([compute_joint_probability(words, [tag_names[i] for i in p]) for p in paths])
    chain = tagger.build_chain(dataset.word_encoder.encode_sentences([Sentence(words)]))
    log_probs = chain.compute_log_probs(0, [[0, *path, 0] for path in paths])
    assert np.exp(log_probs) == pytest.approx(joint / joint.sum(), rel=1e-4)
