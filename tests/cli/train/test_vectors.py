"""The word vector trainers, through the command line."""

import random
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from support.cli import run_cli
from support.interruption import interrupt_after_checkpoints
from support.vector_samples import (
    FUNCTION_WORDS,
    MATHS_WORDS,
    SPORT_WORDS,
    are_groups_separated,
    make_topic_text,
)

from ime import Config, Engine, ImeError
from ime.models.embeddings.storage import load_vectors

OPTIONS_BY_TRAINER = {
    "skip-gram": "--sample 0 --threads 1",
    "cbow": "--sample 0 --threads 1 --objective nce",
    "glove": "--threads 1 --epochs 200 --x-max 100",
    "lsa": "",
    "brown": "--classes 4",
    "hmm-lda": "--topics 2 --classes 1",
    "senna": "--epochs 2 --width 16 --hidden 16",
    "huang": "--epochs 2 --width 16 --hidden 16",
}
# Brown clustering sees only adjacent words, so it cannot learn the topics.
TOPIC_TRAINERS = [name for name in OPTIONS_BY_TRAINER if name != "brown"]


def train_vectors(name, corpus_path, output, *extra_arguments):
    options = OPTIONS_BY_TRAINER[name].split()
    run_cli("train", name, corpus_path, "--segmented", "-o", output, *options, *extra_arguments)
    return load_vectors(output)


@pytest.fixture(scope="module")
def get_trained_directory(tmp_path_factory):
    """Return a function from a trainer's name to a directory with corpus.txt and model.bin."""

    @cache
    def train_once(name):
        directory, text = tmp_path_factory.mktemp(name), make_topic_text()
        if name == "glove":  # it learns only from non-zero counts, so the topics must co-occur
            text += "".join(f"{sport} {maths}\n" for sport in SPORT_WORDS for maths in MATHS_WORDS)
        (directory / "corpus.txt").write_text(text, encoding="utf-8")
        train_vectors(name, directory / "corpus.txt", directory / "model.bin")
        return directory

    return train_once


@pytest.mark.parametrize("name", TOPIC_TRAINERS)
def test_vectors_separate_topics(name, get_trained_directory):
    vectors = load_vectors(get_trained_directory(name) / "model.bin")
    assert are_groups_separated(vectors, SPORT_WORDS, MATHS_WORDS)


def test_brown_vectors_separate_content_words_from_function_words(get_trained_directory):
    vectors = load_vectors(get_trained_directory("brown") / "model.bin")
    assert are_groups_separated(vectors, SPORT_WORDS + MATHS_WORDS, FUNCTION_WORDS)


@pytest.mark.parametrize("name", OPTIONS_BY_TRAINER)
def test_vectors_serve_as_reranker(name, get_trained_directory):
    directory = get_trained_directory(name)
    (directory / "model.bin.weights").write_text("trigram 1\nspelling 1\ntopic 100000\n")
    engine = Engine(config=Config(reranker=str(directory / "model.bin")))
    texts = [
        candidate.text for candidate in engine.convert("gongshi", "比赛进球球队" * 9, limit=99)
    ]
    assert {"攻势", "公式"} <= set(texts)
    assert name not in TOPIC_TRAINERS or texts.index("攻势") < texts.index("公式")


@pytest.mark.parametrize("name", OPTIONS_BY_TRAINER)
def test_only_the_same_command_resumes_and_it_gives_the_same_model(
    name, get_trained_directory, tmp_path, monkeypatch
):
    directory, output = get_trained_directory(name), tmp_path / "model.bin"
    monkeypatch.setattr("ime.models.embeddings.word2vec._SPANS_PER_ROUND", 2)
    monkeypatch.setattr("ime.models.embeddings.brown._WORDS_PER_ROUND", 8)
    with interrupt_after_checkpoints(2 if name == "huang" else 1):  # Huang's second stage
        train_vectors(name, directory / "corpus.txt", output)
    with pytest.raises(ImeError, match="other settings or text"):
        train_vectors(name, directory / "corpus.txt", output, "--words", 9)
    train_vectors(name, directory / "corpus.txt", output)
    assert output.read_bytes() == (directory / "model.bin").read_bytes()
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("name", OPTIONS_BY_TRAINER)
@pytest.mark.parametrize("text", ["", "a\nb\n" * 5, "a b\n" * 5])
def test_tiny_corpus_gives_finite_vectors_or_an_error(name, text, tmp_path):
    (tmp_path / "corpus.txt").write_text(text)
    try:
        vectors = train_vectors(name, tmp_path / "corpus.txt", tmp_path / "model.bin")
    except ImeError as error:
        assert any(cause in str(error) for cause in ("two or more", "too small", "no line"))
    else:
        assert vectors.words == ["a", "b"] and np.isfinite(vectors.matrix).all()


@pytest.mark.parametrize("name", ["skip-gram", "cbow"])
def test_vectors_trained_on_raw_text_serve_as_reranker(name, tmp_path):
    corpus_path, output = tmp_path / "corpus.txt", tmp_path / "model.bin"
    corpus_path.write_text(make_topic_text(30).replace(" ", ""), encoding="utf-8")
    assert "words;" in run_cli("train", name, corpus_path, "-o", output)
    (tmp_path / "model.bin.weights").write_text("trigram 1\nspelling 1\ntopic 0.1\n")
    engine = Engine(config=Config(reranker=str(output)))
    assert engine.convert("nihao", "球队的攻势")[0].text == "你好"


@pytest.mark.parametrize("name", ["cbow", "glove"])
def test_trainer_runs_without_pytorch_and_safetensors(name, tmp_path):
    (tmp_path / "corpus.txt").write_text(make_topic_text(30), encoding="utf-8")
    script = (
        "import sys; sys.modules.update(torch=None, safetensors=None);"
        "from ime.cli import main; main()"
    )
    arguments = ["train", name, "corpus.txt", "--segmented", "-o", "model.bin"]
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, check=True)
    assert len(load_vectors(tmp_path / "model.bin").words) == 11


@pytest.mark.parametrize(
    ("heavier_file", "nearer_word", "farther_word"),
    [("sport", "比赛", "方程"), ("maths", "方程", "比赛")],
)
def test_shared_word_is_nearer_to_topic_of_heavier_source(
    heavier_file, nearer_word, farther_word, tmp_path
):
    for name, words in (("sport", SPORT_WORDS), ("maths", MATHS_WORDS)):
        lines = (
            " ".join(["分数", *random.Random(seed).choices(words, k=4)]) for seed in range(1500)
        )
        (tmp_path / f"{name}.txt").write_text("\n".join(lines), "utf-8")
    (sources_path := tmp_path / "sources.toml").write_text(f'"{heavier_file}*" = 10\n')
    extra_arguments = [tmp_path / "sport.txt", "--sources", sources_path]
    vectors = train_vectors(
        "skip-gram", tmp_path / "maths.txt", tmp_path / "v.vec", *extra_arguments
    )
    word_ids = [vectors.word_ids[word] for word in ("分数", nearer_word, farther_word)]
    shared, nearer, farther = vectors.unit_vectors[word_ids]
    assert shared @ nearer > shared @ farther


def test_source_weights_too_small_to_read_any_text_are_rejected(tmp_path):
    (corpus_path := tmp_path / "sport.txt").write_text(" ".join(SPORT_WORDS * 9), "utf-8")
    (sources_path := tmp_path / "sources.toml").write_text('"*" = 1e-9\n')
    with pytest.raises(ImeError, match="no text would be read"):
        train_vectors("cbow", corpus_path, tmp_path / "v.vec", "--sources", sources_path)
    assert not (tmp_path / "v.vec").exists()
