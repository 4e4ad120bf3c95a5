"""`ime eval` on word vectors."""

import json

import numpy as np
import pytest
from support.cli import run_cli
from support.requirements import import_oracle

from ime import ImeError
from ime.models.embeddings.storage import save_vectors
from ime.models.embeddings.vectors import WordVectors

WORDS = [f"词{index}" for index in range(300)]
MATRIX = np.random.default_rng(0).normal(size=(300, 3)).astype(np.float32)
SIMILARITY_ROWS = "词1\t词2\t1.5\n词3\t词4\t2\n词5\t词6\t0.25\n词7\t词8\t2\n词9\t无\t3\n"
CONVERSION_ROWS = "\tnihao\t你好\n今天\ttianqi\t天启\n"


@pytest.fixture
def model_path(tmp_path):
    save_vectors(WordVectors(WORDS, MATRIX, np.ones(300)), tmp_path / "v.w2v")
    return tmp_path / "v.w2v"


@pytest.fixture
def gensim_vectors(model_path):
    gensim = import_oracle("gensim")
    return gensim.models.KeyedVectors.load_word2vec_format(model_path, binary=True)


def evaluate_on_rows(model_path, rows, *options):
    """Write `rows` to dataset.txt beside the model, and return the metrics on that file."""
    path = model_path.with_name("dataset.txt")
    path.write_bytes(rows.encode())
    return json.loads(run_cli("eval", model_path, path, "--json", *options))[str(path)]


@pytest.mark.parametrize(
    "rows",
    [
        SIMILARITY_ROWS,
        "\ufeff" + SIMILARITY_ROWS.replace("\n", "\r\n\r\n"),
        SIMILARITY_ROWS.replace("\t", "  "),
        "My list\nword,other word,score\n"
        + SIMILARITY_ROWS.replace("\t", ",").replace("词3", '"词3"')
        + ",,\n",
        SIMILARITY_ROWS.replace("\t", "; ").replace(".", ","),
    ],
    ids=["tabs", "bom-and-crlf", "spaces", "csv-with-header", "decimal-commas"],
)
def test_similarity_metrics_equal_those_of_gensim(rows, model_path, gensim_vectors):
    clean_path = model_path.with_name("clean.txt")
    clean_path.write_text(SIMILARITY_ROWS, "utf-8")
    _, spearman, oov_percent = gensim_vectors.evaluate_word_pairs(clean_path)
    metrics = evaluate_on_rows(model_path, rows)
    assert metrics["spearman"] == pytest.approx(spearman.statistic)
    assert (metrics["items"], metrics["known_percent"]) == (5, 100 - oov_percent)


def test_analogy_accuracy_equals_that_of_gensim(model_path, gensim_vectors):
    rng, rows = np.random.default_rng(0), ": first\n"
    for index in range(40):
        a, b, c = rng.choice(WORDS, 3, replace=False)
        rank = 1 if index % 4 == 0 else 0  # every fourth expected answer is only the second best
        answer, _ = gensim_vectors.most_similar([b, c], [a])[rank]
        rows += f"{a} {b} {c} {answer}\n" + ": second\n" * (index == 1)
    metrics = evaluate_on_rows(model_path, rows + "无 词1 词2 词3\n")
    assert metrics["right_percent"] == 75
    assert metrics["right_percent: first"] == 50
    assert gensim_vectors.evaluate_word_analogies(model_path.with_name("dataset.txt"))[0] == 0.75


def test_only_svm_learns_labels_that_are_not_linearly_separable(model_path):
    labels = MATRIX[:, 0] * MATRIX[:, 1] > 0
    rows = "".join(f"{word} {label}\n" for word, label in zip(WORDS, labels, strict=True))
    metrics = evaluate_on_rows(model_path, rows)
    assert metrics["task"] == "terms"
    assert metrics["svm_percent"] > 90 > 65 > metrics["logistic_percent"]


def test_conllu_file_is_classified_into_unambiguous_nouns_and_verbs(model_path):
    tags = ["NOUN" if vector[0] > 0 else "VERB" for vector in MATRIX]
    tokens = [*zip(WORDS, tags, strict=True), ("词0", "NOUN"), ("词0", "VERB"), ("词1", "ADV")]
    rows = "".join(f"1\t{word}\t{word}\t{tag}" + "\t_" * 6 + "\n" for word, tag in tokens)
    metrics = evaluate_on_rows(model_path, "# text = a, b\n" + rows)
    assert metrics["classified"] == 299
    assert metrics["logistic_percent"] > 90


def test_analogy_sections_classify_like_labelled_pairs(model_path):
    sorted_words = [WORDS[index] for index in np.argsort(MATRIX[:, 0])]
    pairs = zip(sorted_words[:40], sorted_words[-40:], strict=True)
    ascending = [f"{low} {high}" for low, high in pairs]
    descending = [" ".join(pair.split()[::-1]) for pair in ascending]
    labelled_rows = " 1\n".join([*ascending, ""]) + " 0\n".join([*descending, ""])
    analogy_rows = "".join(
        f": {section}\n" + "".join(f"{group[0]} {pair}\n" for pair in group)
        for section, group in enumerate([ascending, descending])
    )
    metrics = evaluate_on_rows(model_path, labelled_rows)
    assert metrics == evaluate_on_rows(model_path, analogy_rows, "--task", "pairs")
    assert (metrics["task"], metrics["logistic_percent"]) == ("pairs", 100)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("\n", "no rows"),
        (SIMILARITY_ROWS + "词1\t词5\thigh\n", ":6: expected two words and a score"),
        ("词1 a\n词2 b\n", "8 items each"),
        ("一句话\n", "rows of 1 fields"),
    ],
)
def test_eval_names_cause_when_dataset_is_invalid(rows, message, model_path):
    with pytest.raises(ImeError, match=message):
        evaluate_on_rows(model_path, rows)


def test_rows_of_keys_are_refused_for_word2vec_format(model_path):
    with pytest.raises(ImeError, match="ime vectors convert"):
        evaluate_on_rows(model_path, CONVERSION_ROWS)


def test_rows_of_keys_evaluate_vectors_as_reranker(model_path):
    binary_path = model_path.with_suffix(".bin")
    run_cli("vectors", "convert", model_path, "-o", binary_path)
    assert evaluate_on_rows(binary_path, CONVERSION_ROWS)["rows_right_percent"] == 50
