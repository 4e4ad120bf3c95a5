"""The binary format, and the lookups of `NgramTable`."""

import math
import random

import numpy as np
import pytest
from support.ngram_samples import (
    compute_distribution,
    generate_lines,
    sample_histories,
    train_ngram_model,
)
from support.requirements import import_oracle

from ime import ImeError
from ime.files.model_file import write_model
from ime.files.ngram import KIND, VERSION, open_ngram
from ime.models.ngram.arpa import read_arpa, write_arpa
from ime.models.ngram.binary import UNQUANTISED_BITS, compile_model, read_binary, write_binary
from ime.models.ngram.katz import Katz
from ime.models.ngram.pruning import prune_to_size
from ime_ext.core.vocabulary import index_words
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import NgramTable

LINES = generate_lines(1)
QUERIES = [*LINES[:30], *generate_lines(5, 60, 70), []]
MODEL_CASES = [(kind, order) for kind in ("kneser-ney", "katz", "pruned") for order in (2, 3, 4, 5)]


@pytest.fixture(scope="module", params=MODEL_CASES, ids=str)
def model_directory(request, tmp_path_factory):
    """Has one model as model.arpa, and converted from that as model.bin."""
    kind, order = request.param
    directory = tmp_path_factory.mktemp("model")
    model = (
        train_ngram_model(LINES, order, Katz())
        if kind == "katz"
        else train_ngram_model(LINES, order)
    )
    if kind == "pruned":
        model = prune_to_size(model, sum(model.sizes) // 2)
    write_arpa(model, directory / "model.arpa")
    write_binary(read_arpa(directory / "model.arpa"), directory / "model.bin")
    assert open_ngram(directory / "model.bin").order == order
    return directory


@pytest.fixture
def table(model_directory):
    return open_ngram(model_directory / "model.bin")


@pytest.fixture(scope="module")
def kenlm_scores(model_directory):
    """For each of `QUERIES`, KenLM's ln P of each word and of </s>."""
    oracle = import_oracle("kenlm").Model(str(model_directory / "model.arpa"))
    return [
        [score * math.log(10) for score, _, _ in oracle.full_scores(" ".join(line))]
        for line in QUERIES
    ]


def test_word_scores_equal_kenlm(table, kenlm_scores):
    for line, expected in zip(QUERIES, kenlm_scores, strict=True):
        assert table.scores([*line, "</s>"], ["<s>"]) == pytest.approx(expected, abs=1e-4)


def test_sentence_score_equals_kenlm(table, kenlm_scores):
    assert [*map(table.score, QUERIES)] == pytest.approx([*map(sum, kenlm_scores)], abs=1e-3)


def test_score_line_in_trie_equals_kenlm(table, kenlm_scores):
    # A new table for each line, because a table builds its hash index after a few lines.
    scores = [NgramTable(table.sections).score_line(" ".join(line)) for line in QUERIES]
    assert scores == pytest.approx([*map(sum, kenlm_scores)], abs=1e-3)


def test_score_line_in_hash_index_equals_kenlm(table, kenlm_scores):
    assert table.hash_ngrams()
    scores = [table.score_line(" ".join(line)) for line in QUERIES]
    assert scores == pytest.approx([*map(sum, kenlm_scores)], abs=1e-3)


def test_score_lines_ignores_extra_whitespace(table):
    texts = [f" {'  '.join(line)}\u3000" for line in QUERIES]
    assert table.score_lines(texts) == pytest.approx(list(map(table.score, QUERIES)))


def test_score_lines_does_not_depend_on_thread_count(table):
    assert table.hash_ngrams()
    texts = [" ".join(line) for line in QUERIES]
    assert table.score_lines(texts * 40, threads=3) == table.score_lines(texts) * 40


def test_score_line_treats_lone_surrogate_as_unknown_word(table):
    assert table.score_line("\ud800") == pytest.approx(table.score(["<unk>"]))


@pytest.mark.parametrize(("order", "bits"), [(1, UNQUANTISED_BITS), (3, UNQUANTISED_BITS), (4, 4)])
def test_hash_index_equals_trie_when_keys_are_longer_than_fingerprints(order, bits):
    rng = random.Random(0)
    words = [f"w{i}" for i in range(70_000)]
    lines = [rng.choices(words[: rng.choice([20, 70_000])], k=30) for _ in range(3000)]
    table = compile_model(train_ngram_model([words, *lines[:2000]], order), bits)
    assert table.hash_ngrams()
    scores = table.score_lines(map(" ".join, lines))
    assert scores == pytest.approx(list(map(table.score, lines)), abs=1e-3)


@pytest.mark.parametrize(("bits", "max_mean_error"), [(2, 0.6), (8, 0.01), (16, 1e-6)])
def test_quantisation_shrinks_entries_with_bounded_error(bits, max_mean_error):
    model = train_ngram_model(LINES)
    exact, quantised = compile_model(model), compile_model(model, bits)
    errors = [np.subtract(exact.scores(line), quantised.scores(line)) for line in QUERIES]
    assert np.abs(np.concatenate(errors)).mean() < max_mean_error
    assert len(quantised.sections["entries"]) < len(exact.sections["entries"])


@pytest.mark.parametrize("bits", [4, UNQUANTISED_BITS])
@pytest.mark.parametrize("order", [1, 3, 5])
@pytest.mark.parametrize("lines", [LINES, [["好"]]])
def test_read_binary_gives_same_ids_and_scores_as_table(tmp_path, order, bits, lines):
    write_binary(train_ngram_model(lines, order), tmp_path / "model.bin", bits)
    table, model = open_ngram(tmp_path / "model.bin"), read_binary(tmp_path / "model.bin")
    assert [table.word_id(word) for word in model.vocabulary] == list(range(len(table)))
    for history in sample_histories(lines[:3], order):
        scores = [table.scores([word], history)[0] for word in model.vocabulary]
        assert np.exp(scores) == pytest.approx(compute_distribution(model, history), rel=1e-4)


@pytest.mark.parametrize("limit", [0, 1, 7, 1000])
def test_followers_returns_highest_scoring_words(limit):
    table = compile_model(prune_to_size(train_ngram_model(LINES, 4), 900))
    words = {word for line in LINES for word in line}
    for history in sample_histories(LINES[:4], 4):
        scores = {word: table.scores([word], history)[0] for word in words}
        followers = table.followers(history, limit)
        best_scores = sorted(scores.values(), reverse=True)[:limit]
        assert [score for _, score in followers] == pytest.approx(best_scores)
        assert dict(followers) == pytest.approx({word: scores[word] for word, _ in followers})


def pack_integers(*values):
    return np.array(values, "<u4").tobytes()


# The valid model has 4 unigrams, 2 bigrams, 2 word bits and 32 code bits.
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shape": pack_integers(2, 2)}, "'shape': expected at least 4 fields, got 2"),
        ({"shape": pack_integers(9, 2, 32, 4, 2)}, "'shape': order must be 1 to 5, got 9"),
        ({"shape": pack_integers(3, 2, 32, 4, 2)}, "'shape': expected 3 n-gram counts, got 2"),
        ({"shape": pack_integers(2, 25, 32, 4, 2)}, "'shape': word bits must be 1 to 24, got 25"),
        ({"shape": pack_integers(2, 2, 17, 4, 2)}, "'shape': code bits must be .* got 17"),
        ({"shape": pack_integers(2, 2, 32, 4, 2**31)}, "'shape': n-gram count must be at most"),
        ({"shape": pack_integers(2, 2, 32, 5, 2)}, "'word_offsets': expected 5 words, got 4"),
        ({"unigrams": bytes(8)}, "'unigrams': expected 4 scores, got 2"),
        ({"unigrams": bytes(7)}, "'unigrams': size must be a multiple of 4 bytes, got 7"),
        ({"codebook": bytes(4)}, "'codebook': expected 0 scores, got 1"),
        ({"entries": bytes(9)}, "'entries': expected 18 bytes, got 9"),
        ({"contexts": bytes(8)}, "'contexts': expected at least 2 records, got 1"),
        ({"word_slots": b""}, "'word_slots': item count must be 1 to .* got 0"),
        ({"ranks": None}, "'ranks' is missing"),
        (index_words(["<s>", "</s>", "a", "b"]), "'word_text': the required word <unk> is missing"),
    ],
)
def test_open_names_section_value_and_limit_when_model_is_corrupt(tmp_path, changes, message):
    sections = {**compile_model(train_ngram_model([["好"]], 2)).sections, **changes}
    sections = {name: data for name, data in sections.items() if data is not None}
    write_model(tmp_path / "model.bin", KIND, VERSION, sections)
    with pytest.raises(ImeError, match=f"model.bin .*section {message}"):
        open_ngram(tmp_path / "model.bin")


def test_corrupt_section_with_valid_checksum_is_rejected_or_scores_finitely(tmp_path):
    rng = random.Random(0)
    sections = compile_model(train_ngram_model(LINES, 4), 8).sections
    opened_count = 0
    for _ in range(300):
        name = rng.choice(list(sections))
        corrupt = bytearray(sections[name][: rng.choice([None, None, None, -1, -8, 0])])
        for offset in rng.sample(range(len(corrupt)), len(corrupt) // rng.choice([2, 20])):
            corrupt[offset] = rng.choice([0, 255, rng.randrange(256)])
        write_model(tmp_path / "model.bin", KIND, VERSION, {**sections, name: corrupt})
        try:
            table = open_ngram(tmp_path / "model.bin")
        except ImeError:
            continue
        opened_count += 1
        if opened_count % 2:
            table.hash_ngrams()
        for line in QUERIES[:20]:
            assert all(map(math.isfinite, table.scores(line)))
            assert math.isfinite(table.score_line(" ".join(line)))
            assert len(table.followers(line, 3)) <= 3
            assert "".join(segment_text(table, "".join(line))) == "".join(line)
    assert 50 < opened_count < 300
