import itertools

import numpy as np
import pytest
import torch
from support.tagger_samples import generate_entity_sentences, generate_random_sequences

from ime.models.taggers.conll import ConllColumns, Sentence
from ime.models.taggers.datasets import TaggerDataset, build_word_dataset
from ime.models.taggers.senna_training import SennaArchitecture, SennaTaggerTask
from ime.models.taggers.storage import open_tagger
from ime.training.torch_trainer import TrainingConfig, train_network
from ime_ext.tagging.max_over_time import find_argmax_tokens


def test_find_argmax_tokens_equals_exhaustive_search():
    rng, max_distance = np.random.default_rng(0), 3
    boundaries = np.array([0, 2, 5, 9, 14, 40])
    token_activations = rng.normal(size=(41, 19)).astype(np.float32)
    distance_activations = rng.normal(size=(2 * max_distance + 1, 19)).astype(np.float32)
    argmax_tokens = np.empty(token_activations.shape, np.int32)
    find_argmax_tokens(token_activations, distance_activations, boundaries, argmax_tokens)
    for first, last in itertools.pairwise(boundaries):
        tokens = np.arange(first + 1, last)
        for t in tokens:
            distance_rows = (tokens - t).clip(-max_distance, max_distance) + max_distance
            values = token_activations[tokens] + distance_activations[distance_rows]
            assert np.array_equal(argmax_tokens[t], tokens[values.argmax(0)])


def make_random_task(is_sentence_network, has_transitions):
    """Return a task with random weights, and the sequences that it was built from."""
    sequences, labels = generate_random_sequences([2, 3, 4], [1, 9, 3, 4], 0)
    sequences.fields["syllable"] = sequences.groups.astype(np.uint64)
    architecture = SennaArchitecture(is_sentence_network, 3, 4, 6, has_transitions)
    task = SennaTaggerTask(TaggerDataset(sequences, labels), architecture, 0)
    with torch.no_grad():
        for weights in task.model.parameters():
            weights += 0.3 * torch.randn_like(weights)
    return task, sequences


@pytest.mark.parametrize("is_sentence_network", [False, True])
@pytest.mark.parametrize("has_transitions", [False, True])
def test_gradients_equal_finite_differences(is_sentence_network, has_transitions):
    task, batch = make_random_task(is_sentence_network, has_transitions)
    task.compute_total_loss(batch).backward()
    for name, weights in task.model.named_parameters():
        direction, losses = torch.randn_like(weights), []
        with torch.no_grad():
            for step in (5e-4, -1e-3, 5e-4):  # the last one restores the weights
                weights += step * direction
                losses.append(task.compute_total_loss(batch).item())
        derivative, expected = (
            (weights.grad * direction).sum().item(),
            (losses[0] - losses[1]) / 1e-3,
        )
        assert derivative == pytest.approx(expected, rel=0.02, abs=0.02), name


@pytest.mark.parametrize("is_sentence_network", [False, True])
def test_numpy_loss_equals_pytorch_loss(is_sentence_network):
    task, batch = make_random_task(is_sentence_network, has_transitions=True)
    tagger = task.build_tagger()
    gradients = np.zeros_like(tagger.table.weights)
    loss = tagger.build_chain(batch).accumulate_gradients(batch.label_indices, gradients)
    assert loss == pytest.approx(task.compute_total_loss(batch).item(), rel=1e-5)


def test_labels_are_independent_under_word_level_likelihood():
    task, batch = make_random_task(False, has_transitions=False)
    paths = [[0, first, second, 0, 0] for first in (0, 1) for second in (0, 1)]
    p00, p01, p10, p11 = task.build_tagger().build_chain(batch).compute_log_probs(2, paths)
    assert p00 + p11 == pytest.approx(p10 + p01)


def test_training_resumes_from_last_validation_and_gives_same_weights(tmp_path):
    sentences = [Sentence(*zip(*rows, strict=True)) for rows in generate_entity_sentences(100, 0)]
    dataset, steps = build_word_dataset(sentences, ConllColumns()), []

    def train_tagger(file_name, interrupt_step=None):
        def on_step(state):
            steps.append(state.step)
            if state.step == interrupt_step:
                raise KeyboardInterrupt

        task = SennaTaggerTask(dataset, SennaArchitecture(True, 3, 8, 8), 0)
        config = TrainingConfig(epochs=4, validation_interval=4)
        train_network(task, tmp_path / file_name, config, 0, on_step)
        return open_tagger(tmp_path / file_name)

    expected = train_tagger("uninterrupted")
    with pytest.raises(KeyboardInterrupt):
        train_tagger("resumed", interrupt_step=10)
    steps.clear()
    resumed = train_tagger("resumed")
    assert steps[0] == 9
    assert resumed.table.weights == pytest.approx(expected.table.weights, abs=1e-5)
    expected_layer = expected.network.weights["first"]
    assert resumed.network.weights["first"] == pytest.approx(expected_layer, abs=1e-5)
