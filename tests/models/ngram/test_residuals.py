"""The residuals of pruned n-grams, and their use in the n-best list."""

import random
from itertools import pairwise

import numpy as np
import pytest
from support.ngram_samples import generate_lines, list_ngrams, train_ngram_model

from ime.decoder import Converter, Models
from ime.errors import ImeError
from ime.files.model_file import write_model
from ime.files.ngram import KIND, VERSION, open_ngram
from ime.models.ngram.binary import compile_model
from ime.models.ngram.files import save_model
from ime.models.ngram.pruning import compute_entropy_losses, prune_to_size
from ime.models.ngram.residuals import ResidualLayout, build_residual_sections
from ime.pinyin.syllable_trie import build_syllable_trie
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import RESIDUAL_LAYOUT_SECTION, RESIDUALS_SECTION, NgramTable

LINES = generate_lines(0)
FULL = train_ngram_model(LINES)
PRUNED = prune_to_size(FULL, 150)
DEFAULT_LAYOUT = ResidualLayout()


def build_table(max_bytes, layout=DEFAULT_LAYOUT):
    """Return the pruned model with at most `max_bytes` of residuals."""
    sections = build_residual_sections(
        FULL, PRUNED, compute_entropy_losses(FULL), np.exp(FULL.scores[0]), max_bytes, layout
    )
    assert len(sections[RESIDUALS_SECTION]) <= max_bytes
    return NgramTable({**compile_model(PRUNED).sections, **sections})


def score_lines_with_residuals(table):
    return [table.score_with_residuals(line) for line in LINES]


@pytest.mark.parametrize(
    ("layout", "tolerance"), [(ResidualLayout(16, 4, 4), 0.17), (DEFAULT_LAYOUT, 0.38)]
)
def test_residual_restores_score_of_pruned_ngram(layout, tolerance):
    full_table, table = compile_model(FULL), build_table(1 << 20, layout)
    listed = {ngram for level in range(3) for ngram in list_ngrams(PRUNED, level)}
    is_correct, stacked_count = [], 0  # stacked: both the bigram and the trigram have a residual
    for *history, word in list_ngrams(FULL, 1) + list_ngrams(FULL, 2):
        pruned_score = table.scores([word], history)[0]
        full_score = full_table.scores([word], history)[0]
        score = table.score_with_residuals([word], history)[0]
        suffix_residual = table.score_with_residuals([word], history[1:])[0]
        suffix_residual -= table.scores([word], history[1:])[0]
        if (*history, word) in listed or word == "</s>":  # </s> is never in a hypothesis
            is_correct.append(score == pruned_score)
        elif (*history[1:], word) in listed or suffix_residual:
            baseline = pruned_score + suffix_residual
            is_correct.append(abs(score - np.clip(full_score, baseline, baseline + 5)) < tolerance)
            stacked_count += score > baseline > pruned_score
    assert len(is_correct) > 1000
    assert np.mean(is_correct) > 0.99
    assert stacked_count > 100


def test_false_positive_rate_of_full_table_is_about_one_in_1024():
    table = build_table(400)
    assert all(np.frombuffer(table.sections[RESIDUALS_SECTION], "<u2"))
    scores = [table.score_with_residuals([f"w{i}"], ["x"]) for i in range(40_000)]
    assert 20 < len(scores) - scores.count(table.scores(["w"], ["x"])) < 60


def test_missing_layout_section_means_layout_16_4_4():
    table = build_table(4000, ResidualLayout(16, 4, 4))
    sections = dict(table.sections)
    del sections[RESIDUAL_LAYOUT_SECTION]
    scores = score_lines_with_residuals(NgramTable(sections))
    assert scores == score_lines_with_residuals(table)
    assert scores != [*map(table.scores, LINES)]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ((0, 3, 9), "bucket size must be 1 to 16, got 0"),
        ((20, 3, 9), "bucket size must be 1 to 16, got 20"),
        ((8, 40, 9), "step bits must be 1 to 8, got 40"),
        ((8, 3), "expected 3 fields, got 2"),
        ((8, 3, 9, 1), "expected at most 3 fields, got 4"),
    ],
)
def test_open_rejects_invalid_layout(tmp_path, layout, message):
    sections = {**build_table(4000).sections, RESIDUAL_LAYOUT_SECTION: np.array(layout, "<u4")}
    write_model(tmp_path / "model.bin", KIND, VERSION, sections)
    with pytest.raises(ImeError, match=f"model.bin .*section 'boost_shape': {message}"):
        open_ngram(tmp_path / "model.bin")


def test_open_rejects_partial_bucket(tmp_path):
    sections = {**build_table(4000).sections, RESIDUALS_SECTION: bytes(31)}
    write_model(tmp_path / "model.bin", KIND, VERSION, sections)
    with pytest.raises(ImeError, match="'boosts': size must be a multiple of 16 bytes, got 31"):
        open_ngram(tmp_path / "model.bin")


def test_empty_residual_table_changes_no_score():
    table = build_table(0)
    assert score_lines_with_residuals(table) == [*map(table.scores, LINES)]


def test_larger_residual_table_restores_more_probability():
    totals = [sum(map(sum, score_lines_with_residuals(build_table(n)))) for n in (0, 400, 4000)]
    assert totals[0] < totals[1] < totals[2]


def test_open_model_keeps_its_residuals_when_file_is_replaced(tmp_path):
    table, path = build_table(4000), tmp_path / "model.bin"
    write_model(path, KIND, VERSION, table.sections)
    opened = open_ngram(path)
    write_model(path, KIND, VERSION, {**table.sections, RESIDUALS_SECTION: bytes(31)})
    assert score_lines_with_residuals(opened) == score_lines_with_residuals(table)


def test_hypothesis_ngram_score_includes_residuals():
    models, rng = Models(reranker="none"), random.Random(0)
    converter, count_with_residual = Converter(models, build_syllable_trie(english=False)), 0
    converter.set_context("今天天气")
    history = ["<s>", *segment_text(models.ngram, "今天天气")]
    for _ in range(60):
        keys = "henhaowomenqugysanbuba"[: rng.randint(6, 22)]
        for hypothesis in converter.decode(keys).hypotheses:
            words = hypothesis.get_word_texts()
            if all(word in models.ngram for word in words):
                expected = sum(models.ngram.score_with_residuals(words, history))
                assert hypothesis.ngram_score == pytest.approx(expected, abs=1e-3)
                count_with_residual += expected > sum(models.ngram.scores(words, history))
    assert count_with_residual > 100


def test_unseen_bigram_mask_marks_bigrams_that_model_lacks(tmp_path):
    lines = ["我们 去 公园", "他们 去 学校", "公园 很 大"]
    save_model(train_ngram_model([line.split() for line in lines]), tmp_path / "model.bin")
    bigrams = {bigram for line in lines for bigram in pairwise(["<s>", *line.split()])}
    converter = Converter(Models(tmp_path / "model.bin", "none"), build_syllable_trie())
    masks = set()
    cases = [("", "womenqugongyuanhenda"), ("他们", "quxuexiaohenda"), ("去", "gy"), ("很", "gy")]
    for context, keys in cases:
        converter.set_context(context)
        for hypothesis in converter.decode(keys).hypotheses:
            words = [context or "<s>", *hypothesis.get_word_texts()]
            mask = "".join("01"[bigram not in bigrams] for bigram in pairwise(words))
            assert hypothesis.unseen_bigram_mask == int(mask, 2)
            masks.add(mask)
    assert {"00000", "0010", "0", "1"} <= masks
