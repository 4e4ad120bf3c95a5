"""`ime score` and `ime segment`."""

import json
from pathlib import Path

import pytest
from support.arpa_samples import train_sam_model, write_unigram_arpa
from support.cli import run_cli

from ime.files.bundled import get_bundled_path
from ime.training.segmentation import load_lexicon_segmenter, segment_raw_text

RAW_LINES = ["研究生研究生命的起源", "花了3.14元买iPad Pro……", "\x1b[2J好"]
SEGMENTED_LINES = [
    "研究生 研究 生命 的 起源",
    "花 了 3.14 元 买 iPad Pro ……",
    "\ufffd [ 2J 好",
]


def test_score_is_higher_for_meaningful_sentence():
    lines = run_cli("score", "机器翻译及其应用", "机器翻译机器应用").splitlines()
    meaningful, garbled = (float(line.split("\t")[0]) for line in lines)
    assert garbled < meaningful < 0


def test_score_prints_json_for_each_input_line(tmp_path):
    options = ["--model", train_sam_model(tmp_path), "--segmented", "--json"]
    output = run_cli("score", *options, input="I am Bob\r\n\r\n")
    sentence, blank_line = map(json.loads, output.splitlines())
    assert (sentence["unknown"], blank_line["words"]) == (["Bob"], ["</s>"])
    assert sentence["score"] == pytest.approx(sum(sentence["scores"]), abs=1e-3)


def test_score_is_negative_infinity_for_word_of_zero_probability(tmp_path):
    model = write_unigram_arpa(tmp_path / "a.arpa", {"am": 0, "</s>": 0.9, "<unk>": 0.1})
    assert run_cli("score", "--model", model, "--segmented", "am").startswith("-inf\t0\tam")


def test_segment_inserts_spaces_into_arguments():
    assert run_cli("segment", *RAW_LINES).splitlines() == SEGMENTED_LINES


def test_segment_inserts_spaces_into_standard_input():
    assert run_cli("segment", input="\n".join(RAW_LINES)).splitlines() == SEGMENTED_LINES


def test_segmenter_restricted_to_one_text_is_smaller_and_gives_same_words():
    text = (Path(__file__).parents[2] / "demo/diary.txt").read_text("utf-8") + "𠀀é"
    complete = load_lexicon_segmenter(get_bundled_path("words.bin"))
    restricted = load_lexicon_segmenter(get_bundled_path("words.bin"), text)
    assert segment_raw_text(restricted, text) == segment_raw_text(complete, text)
    assert "".join(segment_raw_text(restricted, text)) == "".join(text.split())
    assert len(restricted) < len(complete) / 2
