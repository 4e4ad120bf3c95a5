"""Builds english.bin and names.bin from tiny inputs."""

import math

import pytest

from ime.decoder import Converter, Models
from ime.decoder.english import open_english_model
from ime.decoder.names import open_name_model
from ime.pinyin.lexicon import iter_lexicon_entries
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.recipe.english_model import build_english_model
from ime.recipe.name_model import build_name_model


def write_lines(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@pytest.mark.parametrize(
    ("keys", "text", "ratio"),
    [("paotest", "跑test", 18.5 / 20 * 2 + 1.5 / 20), ("kantest", "看test", 1.5 / 20)],
)
def test_pair_score_is_discounted_pmi(tmp_path, keys, text, ratio):
    lines = [f"{index}，{phrase}。" for index in range(20) for phrase in ("跑test", "看log")]
    write_lines(tmp_path / "corpus" / "forum.txt", lines)
    build_english_model(tmp_path, tmp_path / "english.bin")
    models = Models(reranker="none")
    models.english = open_english_model(tmp_path / "english.bin")
    nbest = Converter(models, build_syllable_trie()).decode(keys)
    score = nbest.features["latin_context"][[each.text for each in nbest.hypotheses].index(text)]
    assert score == pytest.approx(math.log(ratio), abs=1 / 16)


def test_name_model_has_surname_readings_and_normalised_given_names(tmp_path):
    given_names = [first + last for first in "小志文雨" for last in "明伟桐"]
    names = [surname + given for surname in ("曾", "李", "尉迟") for given in given_names]
    write_lines(tmp_path / "word-lists" / "names--test.txt", ["# a comment", *names])
    build_name_model(tmp_path, tmp_path / "names.bin")
    model = open_name_model(tmp_path / "names.bin")
    readings = {entry.text: entry.reading for entry in iter_lexicon_entries(model.surnames)}
    assert readings == {"曾": ("zeng",), "李": ("li",), "尉迟": ("yu", "chi")}
    entries = iter_lexicon_entries(model.given_names)
    assert sum(math.exp(entry.unigram_log_prob) for entry in entries) == pytest.approx(1, abs=0.01)
