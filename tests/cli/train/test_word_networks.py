"""Training the word networks through the command line, and typing with them."""

import random
import subprocess
import sys

import numpy as np
import pytest
from support.cli import run_cli
from support.interruption import interrupt_after_checkpoints

from ime import Config, Engine, ImeError
from ime.models.language_model import open_language_model

COMMANDS = {
    "nnlm": "nnlm --width 8 --hidden 16 --order 3",
    "direct": "nnlm --width 8 --hidden 4 --order 3 --direct",
    "hierarchical": "hierarchical-nnlm --width 8 --hidden 16 --order 3",
    "rbm": "factored-rbm --width 8 --hidden 16",
    "temporal": "temporal-factored-rbm --width 16 --hidden 64 --order 2",
    "lbl": "lbl --width 8 --order 3",
    "hlbl": "hlbl --width 8 --order 3",
    "elman": "rnnlm --cell elman --hidden 16 --bptt 4",
}
THIRD_WORD_BY_FIRST = {"今天": "攻势", "数学": "方程", "政府": "文件"}


def train_model(command, corpus_path, output, *options):
    return run_cli("train", *command.split(), corpus_path, "-o", output, "--segmented", *options)


def write_corpus(directory):
    """Write lines whose first word determines the third.

    The second word is uninformative in only half of the lines, because a temporal RBM remembers
    only what has helped it to predict.
    """
    rng = random.Random(0)
    pairs = rng.choices(list(THIRD_WORD_BY_FIRST.items()), k=1500)
    lines = (f"{first} {rng.choice(['的', third])} {third} ，\n" for first, third in pairs)
    (path := directory / "corpus.txt").write_text("".join(lines), encoding="utf-8")
    return path


def run_without_pytorch(*arguments):
    script = "import sys; sys.modules['torch'] = None; from ime.cli import main; main()"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def corpus_path(tmp_path):
    return write_corpus(tmp_path)


@pytest.fixture(scope="module", params=COMMANDS)
def model_path(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    output, options = directory / "model.bin", ("--learning-rate", 0.05)
    summary = train_model(COMMANDS[request.param], write_corpus(directory), output, *options)
    assert "held-out perplexity" in summary
    assert sorted(path.name for path in directory.iterdir()) == ["corpus.txt", "model.bin"]
    return output


def test_network_learns_dependency_at_distance_two(model_path):
    model = open_language_model(model_path)
    for first, third in THIRD_WORD_BY_FIRST.items():
        probabilities = np.exp(model.distribution(model.read(model.ids([first, "的"]))))
        assert probabilities[model.get_word_id(third)] > 0.7


def test_network_as_reranker_changes_first_candidate(model_path):
    model_path.with_suffix(".bin.weights").write_text("trigram 1\nspelling 1\nlog_ratio 2\n")
    for reranker in ("none", str(model_path)):
        first = Engine(config=Config(reranker=reranker)).convert("gongshi", "今天的")[0]
        assert (first.text == "攻势") == (reranker != "none")


# The HLBL is interrupted in its draft stage, and again in its final stage.
@pytest.mark.parametrize(("name", "interruptions"), [("temporal", 1), ("elman", 1), ("hlbl", 2)])
def test_resumed_run_writes_same_model(name, interruptions, corpus_path, tmp_path):
    expected, resumed, options = tmp_path / "whole.bin", tmp_path / "resumed.bin", ("--epochs", 1.6)
    train_model(COMMANDS[name], corpus_path, expected, *options)
    for _ in range(interruptions):
        with interrupt_after_checkpoints():
            train_model(COMMANDS[name], corpus_path, resumed, *options)
    train_model(COMMANDS[name], corpus_path, resumed, *options)
    assert resumed.read_bytes() == expected.read_bytes()


def test_checkpoint_of_other_corpus_is_rejected(corpus_path, tmp_path):
    with interrupt_after_checkpoints():
        train_model(COMMANDS["lbl"], corpus_path, tmp_path / "model.bin")
    corpus_path.write_text(corpus_path.read_text("utf-8").replace("今天", "明天"), "utf-8")
    with pytest.raises(ImeError, match="other settings or text"):
        train_model(COMMANDS["lbl"], corpus_path, tmp_path / "model.bin")


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("nnlm", "", "too small"),
        ("hlbl", "你 好\n", "too small"),
        ("lbl", " ".join(map(str, range(200))), "no word occurs 2 times"),
        ("factored-rbm --hidden 6", "你 好\n" * 100, "multiple of 4"),
        ("lbl --learning-rate 1e30 --epochs 1", "你 好\n" * 100, "diverged"),
        ("nnlm --direct --order 32 --width 2048", " ".join([*map(str, range(9000))] * 2), "large"),
    ],
    ids=lambda value: value[:12],
)
def test_untrainable_input_raises_and_writes_no_model(command, text, message, tmp_path):
    (tmp_path / "corpus.txt").write_text(text, encoding="utf-8")
    with pytest.raises(ImeError, match=message):
        train_model(command, tmp_path / "corpus.txt", tmp_path / "model.bin")
    assert not (tmp_path / "model.bin").exists()


def test_trained_network_reranks_without_pytorch(corpus_path, tmp_path):
    train_model(COMMANDS["nnlm"], corpus_path, tmp_path / "model.bin", "--epochs", 0.2)
    process = run_without_pytorch("convert", "nihao", "--reranker", tmp_path / "model.bin")
    assert process.stdout == "你好\n"


def test_training_without_pytorch_names_the_extra_to_install(corpus_path, tmp_path):
    process = run_without_pytorch("train", "nnlm", corpus_path, "-o", tmp_path / "model.bin")
    assert "pip install '.[train]'" in process.stderr
