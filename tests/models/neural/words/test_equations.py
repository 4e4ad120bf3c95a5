"""The word networks with random weights, against direct implementations of their definitions."""

from itertools import product

import numpy as np
import pytest
import torch
from support.network_samples import (
    FREQUENCIES,
    NETWORK_CLASSES,
    VOCABULARY,
    WORD_COUNT,
    make_random_network,
)

from ime.models.neural.words import objectives, tree_splits
from ime.models.neural.words.corpus import extract_contexts, shuffle_lines
from ime.models.neural.words.hlbl import Hlbl
from ime.models.neural.words.language_model import WordNetworkLanguageModel, open_network_model
from ime.models.neural.words.lbl import Lbl
from ime.models.neural.words.nnlm import Nnlm
from ime.models.neural.words.rbm import FactoredRbm, TemporalFactoredRbm
from ime.models.neural.words.storage import save_network
from ime.models.neural.words.tree import WordTree
from ime.training.torch_backend import TorchBackend

TORCH_BACKEND = TorchBackend(torch.device("cpu"))


def convert_to_torch(network):
    weights = {
        name: torch.tensor(array, requires_grad=True) for name, array in network.weights.items()
    }
    return network.replace_weights(weights, TORCH_BACKEND)


def make_random_ids(length):
    """Return word ids, about 8% of which are line ends."""
    rng = np.random.default_rng(1)
    return rng.integers(1, WORD_COUNT, length) * (rng.random(length) > 0.08)


def compute_log_softmax(scores):
    return scores - np.logaddexp.reduce(scores)


def compute_prefix_distributions(model, ids):
    """Return the distribution of the next word at each position of `ids`."""
    return np.array([model.distribution(model.read(ids[:length])) for length in range(len(ids))])


@pytest.fixture(params=NETWORK_CLASSES, ids=lambda network_class: network_class.name)
def network(request):
    return make_random_network(request.param)


@pytest.fixture
def saved_model(network, tmp_path):
    save_network(tmp_path / "model.bin", network, VOCABULARY)
    return open_network_model(tmp_path / "model.bin")


def test_distributions_sum_to_one(saved_model):
    distributions = compute_prefix_distributions(saved_model, make_random_ids(150).tolist())
    assert np.exp(distributions).sum(1) == pytest.approx(1, abs=1e-5)


def test_batched_log_probabilities_match_distributions(network, saved_model):
    ids = make_random_ids(150)
    expected = compute_prefix_distributions(saved_model, ids.tolist())[range(len(ids)), ids]
    assert network.compute_log_probabilities(ids) == pytest.approx(expected, abs=1e-4)


def test_cached_scores_match_distributions(saved_model):
    ids = make_random_ids(150).tolist()
    distributions = compute_prefix_distributions(saved_model, ids)
    expected, state = distributions[range(len(ids)), ids], saved_model.read(ids[:7])
    for end in (9, 30, 20, 150):  # the input grows and shrinks, beside a competing hypothesis
        scores = saved_model.scores(state, [[*ids[7:8], 3, 4], ids[7:end]])
        assert scores[3:] == pytest.approx(expected[7:end], abs=1e-4)
    single_words = [[word_id] for word_id in range(len(saved_model.vocabulary))]
    assert saved_model.scores(state, single_words) == pytest.approx(distributions[7], abs=1e-4)


def test_previous_line_does_not_affect_distribution(network):
    model = WordNetworkLanguageModel(network, VOCABULARY)
    expected = model.distribution(model.read([7]))
    assert model.distribution(model.read([5, 6, model.end_id, 7])) == pytest.approx(
        expected, abs=1e-5
    )


def test_pytorch_backend_matches_numpy_backend(network):
    ids, positions = make_random_ids(60), np.arange(60).reshape(3, 20).T
    contexts, targets = extract_contexts(ids, positions, network.order - 1), ids[positions].ravel()
    previous_states = np.ones((3, network.state_size), np.float32)
    states = network.compute_states(contexts, previous_states)
    expected = network.score_words(states.reshape(60, -1), targets)
    torch_network = convert_to_torch(network)
    torch_states = torch_network.compute_states(contexts, torch.tensor(previous_states))
    scores = torch_network.score_words(torch_states.flatten(0, 1), targets)
    assert scores.tolist() == pytest.approx(expected, abs=1e-4)


def test_nnlm_matches_bengios_formula():
    model = WordNetworkLanguageModel(make_random_network(Nnlm), VOCABULARY)
    weights = model.network.weights
    inputs = weights["features"][[5, 9]].ravel()
    hidden = np.tanh(weights["hidden_bias"] + inputs @ weights["hidden"])
    scores = (
        weights["bias"] + weights["outputs"][:, 8:] @ inputs + weights["outputs"][:, :8] @ hidden
    )
    distribution = model.distribution(model.read([3, 5, 9]))[:-1]
    assert distribution == pytest.approx(compute_log_softmax(scores), abs=1e-4)


@pytest.mark.parametrize("network_class", [FactoredRbm, TemporalFactoredRbm])
def test_rbm_matches_sum_over_all_hidden_configurations(network_class):
    network = make_random_network(network_class)
    weights, model = network.weights, WordNetworkLanguageModel(network, VOCABULARY)
    embeddings, configurations = weights["features"], np.array(list(product([0, 1], repeat=8)))
    line, temporal_inputs = [0, 0, 5, 9, 2], 0
    for position in range(2, len(line)):
        context_inputs = embeddings[line[position - 2 : position]].ravel() @ weights["context"]
        inputs = context_inputs + weights["hidden_bias"] + temporal_inputs
        inputs = inputs + embeddings @ weights["predicted"]
        energies = (
            -configurations @ inputs.T - embeddings @ network.embedding_bias - weights["bias"]
        )
        expected = compute_log_softmax(np.logaddexp.reduce(-energies))
        assert model.distribution(model.read(line[2:position]))[:-1] == pytest.approx(
            expected, abs=1e-4
        )
        if "temporal" in weights:
            hidden_means = 1 / (1 + np.exp(-inputs[line[position]]))
            temporal_inputs = (hidden_means - 0.5) @ weights["temporal"]


def test_dot_row_pairs_gradient_matches_finite_differences():
    torch.manual_seed(0)
    tables = [torch.randn(rows, 3, dtype=torch.double, requires_grad=True) for rows in (4, 6)]
    left_rows, right_rows = np.array([2, 0, 2, 2, 1]), np.array([5, 1, 5, 0, 1])  # some are unused
    assert torch.autograd.gradcheck(
        lambda left, right: TORCH_BACKEND.dot_row_pairs(left, left_rows, right, right_rows), tables
    )


def test_cached_logsumexp_has_correct_value_and_gradient():
    scores = torch.randn(6, 3, dtype=torch.double, generator=torch.manual_seed(0)).requires_grad_()
    assert torch.allclose(objectives._CachedLogSumExp.apply(scores), scores.logsumexp(-1))
    assert torch.autograd.gradcheck(objectives._CachedLogSumExp.apply, (scores,))


def compute_flat_gradient(loss, network):
    gradients = torch.autograd.grad(loss, list(network.weights.values()))
    return torch.cat([gradient.flatten() for gradient in gradients])


def compute_exact_loss(network, contexts, targets):
    states = network.compute_states(contexts, None)[0]
    scores = [
        network.score_words(states, np.full(len(targets), word)) for word in range(WORD_COUNT)
    ]
    return torch.nn.functional.cross_entropy(torch.stack(scores, 1), torch.tensor(targets))


@pytest.mark.parametrize(
    ("network_class", "make_loss", "loss_arguments", "batch_count", "tolerance"),
    [
        (Lbl, objectives.make_sampled_softmax_loss, (FREQUENCIES, WORD_COUNT), 1, 1e-5),
        (Lbl, objectives.make_sampled_softmax_loss, (FREQUENCIES, 24), 100, 0.06),
        (FactoredRbm, objectives.make_contrastive_divergence_loss, (20,), 1, 0.06),
    ],
    ids=["all words", "sampled", "long chain"],
)
def test_estimated_gradient_approximates_exact_gradient(
    network_class, make_loss, loss_arguments, batch_count, tolerance
):
    torch.manual_seed(0)
    network, ids = (
        convert_to_torch(make_random_network(network_class, noise=0.2)),
        make_random_ids(8),
    )
    contexts = extract_contexts(ids, np.arange(8)[None], 2)
    exact = compute_flat_gradient(compute_exact_loss(network, contexts, ids), network)
    copy_count, compute_loss = 500 // batch_count, make_loss(network, *loss_arguments)
    states = network.compute_states(contexts, None)[0].repeat(copy_count, 1)
    losses = (compute_loss(states, np.tile(ids, copy_count)) for _ in range(batch_count))
    estimate = compute_flat_gradient(sum(losses) / batch_count, network)
    assert (estimate - exact).norm() < tolerance * exact.norm()


def test_sampled_words_follow_softmax():
    torch.manual_seed(0)
    embeddings, bias, query = torch.randn(300, 2), torch.randn(300), torch.tensor([1.0, -1.0])
    samples = objectives.sample_words(query.repeat(20_000, 1), embeddings, bias)
    frequencies = torch.bincount(samples, minlength=300) / len(samples)
    assert (frequencies - (embeddings @ query + bias).softmax(0)).abs().max() < 0.01


def test_initial_tree_network_predicts_unigram_frequencies():
    network = make_random_network(Hlbl, noise=0)
    assert np.diff(network.tree.first_codes).max() > 3  # a word has two codes in one of the 3 trees
    distribution = network.compute_distribution(np.ones((1, 5)))
    assert np.exp(distribution) == pytest.approx(FREQUENCIES, rel=1e-4)


def make_clustered_points(rng):
    """Return two clusters of 20 points, and then one point midway between them."""
    cluster = rng.normal(0, 1, (20, 4)) + 3
    return np.concatenate([cluster, -cluster, np.zeros((1, 4))])


def test_gaussian_split_finds_clusters_and_shares_midpoint():
    rng = np.random.default_rng(0)
    parts = tree_splits.make_gaussian_split(make_clustered_points(rng), 0.4999, rng)(np.arange(41))
    assert sorted(map(sorted, parts)) == [[*range(20), 40], [*range(20, 41)]]


def test_two_means_split_finds_clusters():
    rng = np.random.default_rng(0)
    split_words = tree_splits.make_two_means_split(make_clustered_points(rng), np.ones(41), rng)
    assert sorted(map(sorted, split_words(np.arange(40)))) == [[*range(20)], [*range(20, 40)]]


def test_identical_points_give_shallow_tree():
    rng, points = np.random.default_rng(0), np.zeros((200, 3))
    for split_words in (
        tree_splits.make_gaussian_split(points, 0.5, rng),
        tree_splits.make_two_means_split(points, np.ones(200), rng),
    ):
        assert np.diff(WordTree.build(200, split_words).first_steps).max() <= 12


def test_shuffle_lines_keeps_short_lines_whole():
    def sort_lines(ids):
        return sorted(bytes(ids.tolist()).split(b"\0"))

    ids = np.append(make_random_ids(500), 0)
    assert sort_lines(shuffle_lines(ids, np.random.default_rng(0))) == sort_lines(ids)


def test_shuffle_lines_permutes_pieces_of_very_long_line():
    line = np.arange(1, 10_001)
    shuffled = shuffle_lines(line, np.random.default_rng(0))
    assert sorted(shuffled) == list(line) and list(shuffled) != list(line)
