"""Linear interpolation of back-off models."""

import numpy as np
import pytest
from support.ngram_samples import (
    compute_distribution,
    compute_probability,
    generate_lines,
    list_ngrams,
    make_corpus,
    sample_histories,
    train_ngram_model,
)

from ime.models.ngram.mixing import fit_mixture_weights, fit_weights, mix_models

LINES = generate_lines(1)
OTHER_LINES = [[word.replace("词1", "字1") for word in line[::-1]] for line in generate_lines(2)]


@pytest.fixture(scope="module")
def models():
    return train_ngram_model(LINES, 3), train_ngram_model(OTHER_LINES, 2)


def test_mixture_is_normalised(models):
    mixture = mix_models(models, [0.7, 0.3])
    for history in sample_histories(LINES, 3) + sample_histories(OTHER_LINES, 3):
        assert compute_distribution(mixture, history).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("level", range(3))
def test_mixture_equals_weighted_sum_on_listed_ngrams(models, level):
    mixture = mix_models(models, [0.7, 0.3])
    for ngram in list_ngrams(mixture, level)[::23]:
        first, second = (
            compute_probability(model, *ngram) if ngram[-1] in model.trie.ids else 0
            for model in models
        )
        expected = 0.7 * first + 0.3 * second
        assert compute_probability(mixture, *ngram) == pytest.approx(expected, rel=1e-4)


def test_em_recovers_weights_that_generated_events():
    components = np.array([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]])
    events = np.repeat([0, 1, 2], [250, 200, 550])  # a quarter from the first component
    assert fit_mixture_weights(components[:, events]) == pytest.approx([0.25, 0.75], abs=1e-3)


def test_fit_weights_favours_model_that_matches_held_out_text():
    held_out = make_corpus([*generate_lines(9, 100), ["没见过"]])
    weights = fit_weights([train_ngram_model(LINES), train_ngram_model(OTHER_LINES)], held_out)
    assert weights[0] > 0.8
    assert sum(weights) == pytest.approx(1)
