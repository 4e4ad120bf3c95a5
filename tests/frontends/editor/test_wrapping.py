"""Wrapping of text into screen rows."""

import random
from itertools import islice

from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import wcswidth

from ime.frontends.editor.wrapping import LineWrapper, format_for_display

PROPERTY_SETTINGS = settings(derandomize=True, deadline=None, database=None, max_examples=300)
TEXTS, WIDTHS = st.text("ab 好，（\n\t\x1b\u0301", max_size=60), st.integers(4, 12)


def get_rows(text, width):
    return list(LineWrapper(width).iter_rows_forward(text, 0))


def wrap_text(text, width):
    return [text[row.start : row.stop] for row in get_rows(text, width)]


def test_ascii_words_are_not_split():
    assert wrap_text("say hello world", 8) == ["say ", "hello ", "world"]


def test_chinese_punctuation_stays_with_its_text():
    assert wrap_text("一二三四，五（六七）", 8) == ["一二三", "四，五", "（六七）"]


@PROPERTY_SETTINGS
@given(TEXTS, WIDTHS)
def test_rows_partition_cursor_positions_in_both_directions(text, width):
    rows = get_rows(text, width)
    assert [index for row in rows for index in row] == list(range(len(text) + 1))
    assert list(LineWrapper(width).iter_rows_backward(text, len(text))) == rows[::-1]


@PROPERTY_SETTINGS
@given(TEXTS, WIDTHS)
def test_rows_never_exceed_width(text, width):
    for line in wrap_text(text, width):
        assert wcswidth(format_for_display(line.rstrip("\n ")).replace("\u0301", "")) <= width


def test_cached_rows_of_long_paragraph_match_fresh_rows_after_edits():
    rng, wrapper = random.Random(1), LineWrapper(30)
    text = "一\n" + "".join(rng.choices("ab 好，", k=3000))
    for _ in range(100):
        start = rng.randrange(len(text) + 1)
        insertion = "".join(rng.choices("ab 好，", k=rng.randrange(4)))
        text = text[:start] + insertion + text[start + rng.randrange(4) :]
        for index in (rng.randrange(1900, 3100), rng.randrange(1900, 3100)):
            expected = [row for row in get_rows(text, 30) if row.start <= index]
            assert list(islice(wrapper.iter_rows_backward(text, index), 40)) == expected[:-41:-1]
