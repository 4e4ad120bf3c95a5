import pytest

from ime.decoder import context_segmenter
from ime.decoder.context_segmenter import ContextSegmenter
from ime.files.bundled import get_bundled_path
from ime.files.ngram import open_ngram
from ime_ext.core.text import normalise_text
from ime_ext.ngram.segmenter import segment_text


@pytest.fixture(scope="module")
def ngram():
    return open_ngram(get_bundled_path("trigram.bin"))


@pytest.mark.parametrize(
    "text",
    ["", "\n\n", "，你好", "我们用Python 3.15，好吗？\n\n好的。好的。好的", "今天天气 很好 "],
)
def test_words_equal_segmentation_of_whole_text(ngram, text):
    segmenter, expected = ContextSegmenter(ngram), segment_text(ngram, normalise_text(text))
    segmenter.segment(text).append("the caller may change the result")
    assert segmenter.segment(text) == expected


def test_only_changed_clauses_are_segmented_again(ngram, monkeypatch):
    segmenter, clauses = ContextSegmenter(ngram), []
    segmenter.segment("今天下雨，我们在家。明天")

    def record_clause(table, clause):
        clauses.append(clause)
        return segment_text(table, clause)

    monkeypatch.setattr(context_segmenter, "segment_text", record_clause)
    segmenter.segment("天下雨，我们在家。明天出门")
    assert clauses == ["天下雨，", "明天出门"]
