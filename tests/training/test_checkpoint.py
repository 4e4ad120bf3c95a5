"""The checkpoint format, and the migration of the first release's formats.

The first release wrote the files in first_release_checkpoints/, when it was interrupted while
running the commands of the tests below on `make_topic_text(150)`.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.cli import invoke_cli, run_cli
from support.vector_samples import make_topic_text

from ime import ImeError
from ime.files.model_file import write_model
from ime.models.embeddings.storage import load_vectors
from ime.models.neural.character_corpus import build_character_corpus
from ime.models.neural.lstm.network import LstmShape
from ime.models.neural.words.task import WordNetworkTask
from ime.training.checkpoint import CheckpointFile
from ime.training.state import TrainingState

FIRST_RELEASE_DIRECTORY = Path(__file__).with_name("first_release_checkpoints")
STATE = TrainingState(7, 1.5, 0.25, 3.0, np.inf, 2)
ARRAYS = {
    "a name that is longer than a section's name": np.arange(6, dtype=np.float32).reshape(2, 3),
    "transposed": np.arange(6, dtype=np.uint16).reshape(2, 3).T,
    "scalar": np.array(5),
    "empty": np.zeros((0, 4)),
}


@pytest.fixture
def checkpoint_file(tmp_path):
    return CheckpointFile(tmp_path / "model.bin.checkpoint", "hash")


@pytest.fixture
def corpus_path(tmp_path):
    (path := tmp_path / "corpus.txt").write_text(make_topic_text(150), encoding="utf-8")
    return path


def test_load_returns_saved_state_and_arrays(checkpoint_file):
    checkpoint_file.save(STATE, ARRAYS)
    loaded = checkpoint_file.load()
    assert loaded.state == STATE
    assert loaded.arrays.keys() == ARRAYS.keys()
    for name, expected in ARRAYS.items():
        np.testing.assert_array_equal(loaded.arrays[name], expected, strict=True)


def test_load_returns_none_when_file_is_missing(checkpoint_file):
    assert checkpoint_file.load() is None


def test_load_rejects_other_config_hash(checkpoint_file):
    checkpoint_file.save(STATE, ARRAYS)
    with pytest.raises(ImeError, match="other settings or text"):
        CheckpointFile(checkpoint_file.path, "other hash").load()


@pytest.mark.parametrize("source", ["current", "skip-gram", "lbl"])
def test_load_rejects_truncated_file(source, checkpoint_file):
    checkpoint_file.save(STATE, ARRAYS)
    is_current = source == "current"
    path = checkpoint_file.path if is_current else FIRST_RELEASE_DIRECTORY / f"{source}.checkpoint"
    content = path.read_bytes()
    for length in (0, 7, 30, 100, len(content) - 1):
        checkpoint_file.path.write_bytes(content[:length])
        with pytest.raises(ImeError, match=r"cannot resume.*(damaged|truncated)"):
            checkpoint_file.load()


def test_load_migrates_tagger_state(checkpoint_file):
    sections = {"run": b"hash", "weights": np.float32([1, 2]), "steps": (9).to_bytes(8, "little")}
    write_model(checkpoint_file.path, "tagger-state", 1, sections)
    loaded, weights = checkpoint_file.load(), np.zeros(2, np.float32)
    loaded.copy_arrays_to({"weights": weights})
    assert (loaded.state.step, weights.tolist()) == (9, [1, 2])


def test_load_migrates_teacher_weights_that_have_no_state(checkpoint_file):
    save_file({"ends.head": np.float32([[1, 2]])}, checkpoint_file.path, {"identity": "hash"})
    assert checkpoint_file.load().arrays["ends.head"].tolist() == [[1, 2]]


def test_skip_gram_resumes_first_release_checkpoint(corpus_path, tmp_path):
    (sources_path := tmp_path / "sources.toml").write_text('"*" = 1.5')
    command = ["train", "skip-gram", corpus_path, "--segmented", "--threads", 1, "--sample", 0.01]
    command += ["--sources", sources_path]
    run_cli(*command, "-o", tmp_path / "fresh.txt")
    shutil.copy(FIRST_RELEASE_DIRECTORY / "skip-gram.checkpoint", tmp_path / "old.txt.checkpoint")
    assert "Resuming from" in invoke_cli(*command, "-o", tmp_path / "old.txt").stderr
    fresh, resumed = (load_vectors(tmp_path / name).matrix for name in ("fresh.txt", "old.txt"))
    assert resumed == pytest.approx(fresh, abs=0.01)  # instruction sets round differently


def test_pytorch_trainer_resumes_first_release_checkpoint(corpus_path, tmp_path, monkeypatch):
    compute_loss, steps = WordNetworkTask.compute_loss, []

    def record_step(task, step):
        steps.append(step)
        return compute_loss(task, step)

    monkeypatch.setattr(WordNetworkTask, "compute_loss", record_step)
    shutil.copy(FIRST_RELEASE_DIRECTORY / "lbl.checkpoint", tmp_path / "model.bin.checkpoint")
    options = ["--segmented", "--width", 4, "--order", 2, "--epochs", 1.6]
    summary = run_cli("train", "lbl", corpus_path, "-o", tmp_path / "model.bin", *options)
    assert steps == list(range(100, 160))
    assert float(summary.split()[-1]) == pytest.approx(5.4, abs=0.15)  # the first release's result


def test_lstm_config_hash_equals_that_of_first_release():
    corpus = build_character_corpus([(["你好。"], 1.0)], 64)
    assert corpus.compute_config_hash(LstmShape().format_for_hash(), 0, None) == "fa79546962924f19"
