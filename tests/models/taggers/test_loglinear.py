"""The CRF against CRFsuite, and resuming its training."""

import itertools
import math

import numpy as np
import pytest
from support.requirements import import_oracle
from support.tagger_samples import generate_random_sequences

from ime.errors import ImeError
from ime.models.taggers import loglinear
from ime.models.taggers.loglinear import LogLinearConfig, train_loglinear
from ime.models.taggers.tagger import Tagger
from ime.models.taggers.weight_table import BIAS_TEMPLATE

TRAINING_DATA = (*generate_random_sequences([3], [4] * 30, 0), [BIAS_TEMPLATE, "kind@0"])
CRF_CONFIG = LogLinearConfig(False, 3, 0.1, 1)


def test_crf_converges_to_optimum_of_crfsuite(tmp_path):
    pycrfsuite = import_oracle("pycrfsuite")
    sequences, labels = generate_random_sequences([3], [5, 2, 7, 3] * 6, 1)
    templates = [BIAS_TEMPLATE, "kind@0", "kind@-1 kind@0"]
    table = train_loglinear(sequences, labels, templates, LogLinearConfig(False, 600, 1, 1))

    keys = np.stack([sequences.hash_template(template) for template in templates], 1).tolist()
    trainer = pycrfsuite.Trainer(params={"c2": 1, "feature.possible_transitions": 1}, verbose=False)
    sentences = []
    for first, last in itertools.pairwise(sequences.boundaries):
        items = [[f"{i}={key}" for i, key in enumerate(row)] for row in keys[first + 1 : last]]
        items[0].append("first")  # these two emulate our transitions from and to the boundaries
        items[-1].append("last")
        path = sequences.label_indices[first + 1 : last].tolist()
        sentences.append((items, path))
        trainer.append(items, [*map(str, path)])
    trainer.train(str(tmp_path / "reference"))

    reference, chain = pycrfsuite.Tagger(), Tagger("crf", labels, table).build_chain(sequences)
    reference.open(str(tmp_path / "reference"))
    for index, (items, path) in enumerate(sentences):
        reference.set(items)
        expected = math.log(reference.probability([*map(str, path)]))
        assert chain.compute_log_probs(index, [[0, *path, 0]]) == pytest.approx(
            [expected], abs=0.02
        )


@pytest.fixture
def checkpoint_path(tmp_path, monkeypatch):
    """The checkpoint of a run that was interrupted in the first round of its second epoch."""
    monkeypatch.setattr(loglinear, "_SAVE_INTERVAL_SECONDS", 0)

    def interrupt_second_epoch(message):
        if not message.startswith("0%"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_loglinear(*TRAINING_DATA, CRF_CONFIG, tmp_path / "checkpoint", interrupt_second_epoch)
    return tmp_path / "checkpoint"


def test_resumed_training_skips_completed_epoch(checkpoint_path):
    messages = []
    train_loglinear(*TRAINING_DATA, CRF_CONFIG, checkpoint_path, messages.append)
    assert [message[:3] for message in messages] == ["33%", "67%"]


def test_resumed_training_gives_same_weights_as_uninterrupted_training(checkpoint_path):
    resumed = train_loglinear(*TRAINING_DATA, CRF_CONFIG, checkpoint_path)
    assert np.array_equal(resumed.weights, train_loglinear(*TRAINING_DATA, CRF_CONFIG).weights)


def test_checkpoint_of_other_config_is_refused(checkpoint_path):
    with pytest.raises(ImeError, match="other settings or text"):
        train_loglinear(*TRAINING_DATA, LogLinearConfig(True, 3, 0.1, 1), checkpoint_path)
