"""Text normalisation and word segmentation."""

import random

import pytest
from support.ngram_samples import train_ngram_model

from ime.models.ngram.binary import compile_model
from ime.training.segmentation import build_unigram_segmenter
from ime_ext.core.text import normalise_text
from ime_ext.ngram.segmenter import segment_text

WORDS = ["和", "尚", "未", "和尚", "尚未", "未和尚", "尚尚和未"]


def enumerate_segmentations(text):
    if not text:
        yield []
    for word in WORDS:
        if text.startswith(word):
            yield from ([word, *rest] for rest in enumerate_segmentations(text[len(word) :]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我用 Python 3.11 写了１２行.", "我用A写了0行。"),
        ("好啊 走吧!!! 😀", "好啊，走吧！*"),
        ("等等。。。「真的」?", "等等…“真的”？"),
        ("见 https://example.com/a-b\n\n下", "见A\n\n下"),
        ("", ""),
    ],
)
def test_normalise_text_maps_latin_numbers_and_punctuation_to_tokens(text, expected):
    assert normalise_text(text) == expected


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_segment_text_scores_as_high_as_exhaustive_search(order):
    rng = random.Random(order)
    table = compile_model(train_ngram_model([rng.choices(WORDS, k=6) for _ in range(80)], order))
    for _ in range(60):
        text = "".join(rng.choices(WORDS, k=5))
        best_score = max(table.score(words, end=False) for words in enumerate_segmentations(text))
        assert table.score(segment_text(table, text), end=False) == pytest.approx(best_score)


@pytest.mark.parametrize("text", ["", "\n", "和尚\n\n未", "😀𠀀é和尚x", "\ud800\0和", "<s>和</s>"])
def test_segments_concatenate_to_input(text):
    segmenter = build_unigram_segmenter(dict.fromkeys(WORDS, -2))
    assert "".join(segment_text(segmenter, text)) == text
