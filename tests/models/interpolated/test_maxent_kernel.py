import math

import numpy as np
import pytest

from ime_ext.training.maxent import WORD, MaxentParameters, OutcomeIndex


def test_training_is_bit_identical_on_every_instruction_set(monkeypatch):
    rng = np.random.default_rng(0)
    outcomes = OutcomeIndex(np.append(np.arange(40), rng.integers(3, size=200)).astype(np.int32))
    windows = rng.integers([3, 240], size=(2000, 2), dtype=np.int32)
    features = np.unique(outcomes.extract_features([WORD], windows))
    results = set()
    for instruction_set in "plain", "avx2", "fastest":
        monkeypatch.setenv("IME_INSTRUCTIONS", instruction_set)
        lambdas, biases = np.zeros(len(features), np.float32), np.zeros(280, np.float32)
        model = MaxentParameters(outcomes, [[WORD]], features, lambdas, biases)
        for is_class_factor in True, False:
            model.train_factor(windows, is_class_factor, 0.1)
        assert biases[:40].all()  # every class bias was trained
        results.add(model.compute_probabilities(windows).tobytes())
    assert len(results) == 1


def test_first_step_equals_adagrad_on_finite_difference_gradient():
    rng = np.random.default_rng(0)
    outcomes = OutcomeIndex(np.array([0, 1, 1, 0, 1, 2], np.int32))
    outcome_count = 3 + 6
    windows = np.array([[2, word] for word in range(6)], np.int32)
    features = np.unique(outcomes.extract_features([WORD], windows))
    initial = rng.normal(size=len(features) + outcome_count).astype(np.float32)

    def make_model(values):
        lambdas, biases = values[:-outcome_count], values[-outcome_count:]
        return MaxentParameters(outcomes, [[WORD]], features, lambdas, biases)

    def compute_log_prob(values):
        return math.log(make_model(values).compute_probabilities(windows)[4])

    deltas = 0.01 * np.eye(len(initial), dtype=np.float32)
    differences = [compute_log_prob(initial + d) - compute_log_prob(initial - d) for d in deltas]
    gradient = np.array(differences) / 0.02
    trained = initial.copy()
    for is_class_factor in (True, False):
        make_model(trained).train_factor(windows[4:5], is_class_factor, 1)
    assert trained - initial == pytest.approx(gradient / np.sqrt(1 + gradient**2), abs=1e-3)
