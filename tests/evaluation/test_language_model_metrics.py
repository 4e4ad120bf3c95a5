"""`ime eval` on language models."""

import json
import math

import pytest
from support.arpa_samples import train_sam_model, write_unigram_arpa
from support.cli import run_cli
from support.requirements import import_oracle

from ime import ImeError
from ime.files.bundled import get_bundled_path

CONVERSION_ROWS = "\tnihao\t你好\n今天\ttianqi\t天七\n"
UNIGRAMS = {"am": 0.5, "ham": 0.2, "</s>": 0.25, "<unk>": 0.05}
ZERO_UNIGRAMS = {"am": 0, "</s>": 0.9, "<unk>": 0.1}


def evaluate_model(model, path, *options):
    return json.loads(run_cli("eval", model, path, "--json", *options))[str(path)]


@pytest.fixture
def text_path(tmp_path):
    """Twelve words with the line ends, of which the trained model lacks one."""
    (tmp_path / "text.txt").write_text("I am Bob\nSam do not\n\nI like ham\n")
    return tmp_path / "text.txt"


@pytest.fixture
def model_path(tmp_path):
    return train_sam_model(tmp_path)


@pytest.fixture
def kenlm_scores(model_path, text_path):
    """KenLM's (log10 probability, matched n-gram length, is OOV) for each word of the text."""
    model = import_oracle("kenlm").Model(str(model_path))
    lines = filter(None, text_path.read_text().splitlines())
    return [each for line in lines for each in model.full_scores(line)]


def test_perplexities_equal_those_of_kenlm(model_path, text_path, kenlm_scores):
    metrics = evaluate_model(model_path, text_path, "--segmented")
    assert metrics["words"] == len(kenlm_scores) == 12
    assert metrics["oov_percent"] == pytest.approx(100 / 12)
    perplexity = 10 ** -(sum(score for score, _, is_oov in kenlm_scores if not is_oov) / 11)
    assert metrics["perplexity"] == pytest.approx(perplexity, rel=1e-4)
    assert metrics["cross_entropy_bits"] == pytest.approx(math.log2(perplexity), rel=1e-4)
    perplexity_with_oov = 10 ** -(sum(score for score, *_ in kenlm_scores) / 12)
    assert metrics["perplexity_with_oov"] == pytest.approx(perplexity_with_oov, rel=1e-4)


def test_coverage_equals_matched_lengths_of_kenlm(model_path, text_path, kenlm_scores):
    metrics = evaluate_model(model_path, text_path, "--segmented")
    for order, ngram_count in [(1, 12), (2, 12), (3, 9)]:
        covered = sum(length >= order for _, length, is_oov in kenlm_scores if not is_oov)
        assert metrics[f"{order}gram_coverage_percent"] == pytest.approx(
            100 * covered / ngram_count
        )


def test_metrics_are_unchanged_when_document_spans_batches(model_path, text_path, tmp_path):
    (tmp_path / "long.txt").write_text(text_path.read_text().replace("\n\n", "\n") * 400)
    expected = evaluate_model(model_path, text_path, "--segmented") | {"words": 4800}
    metrics = evaluate_model(model_path, tmp_path / "long.txt", "--segmented")
    assert metrics == pytest.approx(expected)


def test_kl_divergence_merges_words_that_only_one_model_has(text_path, tmp_path):
    p = write_unigram_arpa(tmp_path / "p.arpa", UNIGRAMS)
    q = write_unigram_arpa(tmp_path / "q.arpa", {"am": 0.25, "do": 0.1, "</s>": 0.5, "<unk>": 0.15})
    metrics = evaluate_model(p, text_path, "--segmented", "--against", q)
    assert metrics["kl_divergence_bits"] == pytest.approx(0.5 - 0.25 + 0, abs=1e-5)


def test_kl_divergence_of_model_from_itself_is_zero(text_path, tmp_path):
    p = write_unigram_arpa(tmp_path / "p.arpa", UNIGRAMS)
    assert evaluate_model(p, text_path, "--segmented", "--against", p)["kl_divergence_bits"] == 0


def test_perplexity_is_null_when_scores_are_not_probabilities(text_path, tmp_path):
    model = tmp_path / "stupid.bin"
    run_cli("train", "stupid-backoff", text_path, "--segmented", "-o", model)
    assert evaluate_model(model, text_path, "--segmented")["perplexity"] is None


def test_word_of_zero_probability_is_counted(text_path, tmp_path):
    model = write_unigram_arpa(tmp_path / "a.arpa", ZERO_UNIGRAMS)
    assert evaluate_model(model, text_path, "--segmented")["impossible_words"] == 1


def test_word_of_zero_probability_makes_perplexity_infinite(text_path, tmp_path):
    model = write_unigram_arpa(tmp_path / "a.arpa", ZERO_UNIGRAMS)
    lines = run_cli("eval", model, text_path, "--segmented").split("\n")
    assert ["perplexity", "inf"] in map(str.split, lines)


@pytest.mark.parametrize("file_name", ["rows.tsv", "rows.txt"])
def test_rows_of_keys_get_conversion_metrics(file_name, tmp_path):
    (tmp_path / file_name).write_text(CONVERSION_ROWS, encoding="utf-8")
    metrics = evaluate_model("trigram", tmp_path / file_name)
    assert (metrics["character_errors_percent"], metrics["rows_right_percent"]) == (25, 50)


@pytest.mark.parametrize("model", ["trigram", "rnnlm", "vectors"])
def test_eval_creates_no_profile(model, isolated_home, tmp_path, monkeypatch):
    monkeypatch.setenv("IME_PROFILE", str(tmp_path / "profile"))
    (tmp_path / "rows.tsv").write_text(CONVERSION_ROWS, encoding="utf-8")
    files_before = sorted(tmp_path.rglob("*"))
    assert evaluate_model(model, tmp_path / "rows.tsv")["rows"] == 2
    assert sorted(tmp_path.rglob("*")) == files_before


def test_bundled_lstm_has_lower_character_perplexity_on_unshuffled_text(tmp_path):
    (tmp_path / "a.txt").write_text("今天天气很好，我们去公园吧。\n" * 3, encoding="utf-8")
    (tmp_path / "b.txt").write_text("园今好吧天，们很公天去气我。\n", encoding="utf-8")
    natural, shuffled = (evaluate_model("rnnlm", tmp_path / name) for name in ("a.txt", "b.txt"))
    assert natural["words"] == 45
    assert 1 < natural["perplexity"] < shuffled["perplexity"] / 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{model} {empty}", "no text"),
        ("{text} {text}", "not an ime model"),
        ("{missing} {text}", "cannot read"),
        ("{lexicon} {text}", "not a language model"),
        ("{model} {text} --segmented --against rnnlm", "a word model with a character model"),
    ],
)
def test_eval_names_cause_when_input_is_invalid(
    arguments, message, model_path, text_path, tmp_path
):
    (tmp_path / "empty.txt").write_text("\n")
    paths = {
        "model": model_path,
        "text": text_path,
        "empty": tmp_path / "empty.txt",
        "missing": tmp_path / "missing",
        "lexicon": get_bundled_path("words.bin"),
    }
    with pytest.raises(ImeError, match=message):
        run_cli("eval", *(argument.format(**paths) for argument in arguments.split()))
