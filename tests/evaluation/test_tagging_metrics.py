import pytest

from ime.evaluation.spans import extract_spans, is_span_scheme
from ime.evaluation.taggers import compute_tagging_metrics

for_each_scheme = pytest.mark.parametrize(
    "tags",
    [
        "B-X I-X B-X O B-Y",
        "I-X I-X B-X O I-Y",
        "B-X E-X S-X O S-Y",
        "B-X L-X U-X O U-Y",
        "I-X E-X I-X O I-Y",
    ],
)


@for_each_scheme
def test_is_span_scheme_accepts_each_scheme(tags):
    assert is_span_scheme(tags.split())


@for_each_scheme
def test_extract_spans_returns_same_spans_in_each_scheme(tags):
    assert extract_spans(tags.split()) == {(0, 2, "X"), (2, 3, "X"), (4, 5, "Y")}


def test_span_is_correct_only_when_both_ends_and_label_match():
    expected = [["B-X", "I-X", "O", "B-Y"], ["B-X", "O"]]
    metrics = compute_tagging_metrics([["B-X", "I-Y", "O", "B-Y"], ["B-X", "O"]], expected)
    assert metrics["accuracy_percent"] == pytest.approx(500 / 6)
    assert metrics["span_precision_percent"] == 50
    assert metrics["span_recall_percent"] == pytest.approx(200 / 3)
    assert metrics["span_f1_percent"] == pytest.approx(400 / 7)


def test_part_of_speech_tags_get_no_span_metrics():
    assert "spans" not in compute_tagging_metrics([["IN", "SYM"]], [["IN", "SYM"]])
