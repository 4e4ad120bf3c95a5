"""Pruning by relative entropy."""

import numpy as np
import pytest
from support.ngram_samples import (
    compute_distribution,
    compute_probability,
    generate_lines,
    list_ngrams,
    sample_histories,
    train_ngram_model,
)

from ime.models.ngram.pruning import compute_entropy_losses, prune_by_threshold, prune_to_size

LINES = generate_lines(1)
REVERSED_LINES = [[word.replace("词1", "字1") for word in line[::-1]] for line in generate_lines(2)]
LIMITS = [0, 1, 300, 10**6]


@pytest.fixture(scope="module")
def four_gram():
    return train_ngram_model(LINES, 4)


def test_entropy_loss_equals_relative_entropy_of_model_without_ngram():
    model = train_ngram_model(LINES)
    trigrams, losses = list_ngrams(model, 2), compute_entropy_losses(model)[2]
    for index in range(0, len(trigrams), 97):
        history = trigrams[index][:2]
        masks = [np.ones(size, bool) for size in model.sizes]
        masks[2][index] = False
        before = compute_distribution(model, history)
        after = compute_distribution(model.select_ngrams(masks), history)
        is_possible = before > 1e-30
        history_probability = compute_probability(model, history[0].replace("<s>", "</s>"))
        history_probability *= compute_probability(model, *history)
        divergence = (before[is_possible] * np.log(before[is_possible] / after[is_possible])).sum()
        assert losses[index] == pytest.approx(history_probability * divergence, rel=0.01, abs=1e-8)


@pytest.mark.parametrize("limit", LIMITS)
def test_prune_to_size_keeps_all_words_and_about_limit_ngrams(four_gram, limit):
    pruned = prune_to_size(four_gram, limit)
    expected_size = min(limit, sum(four_gram.sizes[1:]))
    assert expected_size - 10 <= sum(pruned.sizes[1:]) <= expected_size
    assert pruned.vocabulary == four_gram.vocabulary


@pytest.mark.parametrize("limit", LIMITS)
def test_pruned_model_is_normalised(four_gram, limit):
    pruned = prune_to_size(four_gram, limit)
    for history in sample_histories(LINES, 4) + sample_histories(REVERSED_LINES, 4):
        assert compute_distribution(pruned, history).sum() == pytest.approx(1, abs=1e-4)


def test_higher_threshold_keeps_fewer_ngrams():
    model = train_ngram_model(LINES)
    sizes = [sum(prune_by_threshold(model, threshold).sizes) for threshold in (1e-4, 3e-4, 1e-3)]
    assert sum(model.sizes) > sizes[0] > sizes[1] > sizes[2] > model.sizes[0]
