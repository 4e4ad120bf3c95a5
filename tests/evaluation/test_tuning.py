import numpy as np
import pytest

from ime import ImeError
from ime.evaluation.tuning import NBestDataset, fit_weights


@pytest.fixture(scope="module")
def sampled_dataset():
    """4,000 lists of 5, whose expected hypothesis is sampled from the softmax of a - 0.5 b."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4000, 5, 3))
    sampled = (features @ [1.0, -0.5, 0] + rng.gumbel(size=(4000, 5))).argmax(1)
    errors = (np.arange(5) != sampled[:, None]).astype(np.int64)
    starts = np.arange(0, 20000, 5)
    return NBestDataset(list("abc"), features.reshape(-1, 3), errors.ravel(), starts, 4000)


def make_dataset(feature_values, errors, starts):
    """Return a dataset with the single feature `a`."""
    features = np.array(feature_values, float)[:, None]
    return NBestDataset(["a"], features, np.array(errors), np.array(starts), len(errors))


def test_fit_weights_recovers_generating_weights(sampled_dataset):
    expected = {"a": 1, "b": -0.5, "c": 0}
    assert fit_weights([sampled_dataset], {}) == pytest.approx(expected, abs=0.06)


def test_fit_weights_keeps_fixed_weight(sampled_dataset):
    assert fit_weights([sampled_dataset], {"b": 0})["b"] == 0


def test_fitted_weights_have_lower_error_rate_than_random_ranking(sampled_dataset):
    fitted = sampled_dataset.compute_metrics(fit_weights([sampled_dataset], {}))
    baseline = sampled_dataset.compute_metrics({"c": 1})
    assert fitted.character_error_rate < baseline.character_error_rate - 20


def test_fit_weights_converges_when_one_feature_separates_every_list():
    is_expected = np.tile(np.arange(24) == 2, 30)
    dataset = make_dataset(50 * is_expected, 1 - is_expected, np.arange(0, 720, 24))
    weight = fit_weights([dataset], {})["a"]
    # At the optimum, the gradient of the log likelihood equals that of the L2 penalty.
    assert 30 * 50 * 23 * np.exp(-50 * weight) == pytest.approx(weight, rel=0.05)


def test_fit_weights_ignores_list_without_expected_text():
    with_extra_list = make_dataset([1, 0, 0, 9], [0, 1, 1, 2], [0, 2])
    expected = fit_weights([make_dataset([1, 0], [0, 1], [0])], {})
    assert fit_weights([with_extra_list], {}) == expected


def test_fit_weights_raises_when_no_list_has_expected_text():
    with pytest.raises(ImeError, match="nothing can be fitted"):
        fit_weights([make_dataset([1, 0, 0, 9], [1, 2, 1, 2], [0, 2])], {})
