"""Training the LSTM through the command line, and typing with it."""

import random

import pytest
from support.cli import invoke_cli, run_cli

from ime import Config, Engine, ImeError
from ime.files.bundled import get_bundled_path
from ime.files.rnnlm import open_rnnlm
from ime.rerank.weights import load_weights
from ime_ext.nn.lstm_state_cache import LstmStateCache


@pytest.fixture
def corpus_path(tmp_path):
    rng = random.Random(0)
    lines = ["今天的攻势很好看。", "球队的攻势很猛。", "这个方程需要证明。", "数学里有很多方程。"]
    documents = ("\n".join(rng.choices(lines, k=3)) for _ in range(150))
    (path := tmp_path / "corpus.txt").write_text("\n\n".join(documents), encoding="utf-8")
    return path


def test_trained_and_tuned_lstm_changes_first_candidate(corpus_path, tmp_path):
    model_path, cases_path = tmp_path / "model.bin", tmp_path / "cases.tsv"
    (sources_path := tmp_path / "sources.toml").write_text('"corpus*" = 2')
    options = ["-o", model_path, "--hidden", 32, "--sources", sources_path]
    assert "held-out perplexity" in run_cli("train", "rnnlm", corpus_path, *options)
    cases_path.write_text("今天的\tgongshi\t攻势\n" * 30, encoding="utf-8")
    options = ["--reranker", model_path, "-o", f"{model_path}.weights", "--fix", "words=0"]
    assert "0.00% after" in run_cli("tune", cases_path, *options)
    assert load_weights(str(model_path))["words"] == 0
    assert Engine().convert("gongshi", "今天的")[0].text != "攻势"
    engine = Engine(config=Config(reranker=str(model_path)))
    assert engine.convert("gongshi", "今天的")[0].text == "攻势"


def test_fine_tuning_raises_corpus_score_and_keeps_other_scores(corpus_path, tmp_path):
    def score_sentences(model_path):
        cache = LstmStateCache(open_rnnlm(model_path), "。")
        cache.set_context("。\n")
        return cache.score_texts(["今天的攻势很好看", "我们一起去看电影"])[0]

    run_cli("train", "rnnlm", corpus_path, "-o", tmp_path / "model.bin", "--start-from", "rnnlm")
    corpus_score_before, other_score_before = score_sentences(get_bundled_path("rnnlm.bin"))
    corpus_score, other_score = score_sentences(tmp_path / "model.bin")
    assert corpus_score > corpus_score_before + 3
    assert other_score == pytest.approx(other_score_before, abs=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("corpus.txt", "not an ime model"),
        ("model.bin", "also an input"),
        ("rnnlm --hidden 448", "leave out --hidden"),
    ],
)
def test_invalid_start_from_is_rejected(arguments, message, corpus_path, isolated_home):
    original = get_bundled_path("rnnlm.bin").read_bytes()
    (output := corpus_path.with_name("model.bin")).write_bytes(original)
    with pytest.raises(ImeError, match=message):
        run_cli("train", "rnnlm", corpus_path, "-o", output, "--start-from", *arguments.split())
    assert output.read_bytes() == original


@pytest.mark.parametrize(
    ("name", "message"), [("lstm", "unknown reranker"), ("./corpus.txt", "not an ime model")]
)
def test_invalid_reranker_is_rejected(name, message, corpus_path, isolated_home):
    with pytest.raises(ImeError, match=message):
        Engine(config=Config(reranker=name))


@pytest.mark.parametrize(
    ("arguments", "is_elman"),
    [("--cell elman", True), ("--cell=elman", True), ("", False), ("--cell lstm", False)],
)
def test_help_lists_elman_options_only_for_elman_cell(arguments, is_elman):
    assert ("--bptt" in run_cli("train", "rnnlm", *arguments.split(), "--help")) == is_elman


@pytest.mark.parametrize("option", [["--bptt", "4"], ["--segmented"]])
def test_elman_option_without_elman_cell_is_rejected(option):
    result = invoke_cli("train", "rnnlm", "corpus.txt", "-o", "model.bin", *option)
    assert f"{option[0]} needs --cell elman" in result.output
