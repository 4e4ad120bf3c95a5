"""The completions for the text before the cursor."""

import pytest

from ime import Config, Engine
from ime.frontends.lsp.completion import compute_completions


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.mark.parametrize(
    ("text", "typed_text", "first_item"),
    [
        ("他说'nihao", "nihao", "你好"),
        ("xi'an", "xi'an", "西安"),
        ("nihao,", "nihao,", "你好，"),
        ("nihao1", "nihao1", "你好"),
        ("你好?", "?", "？"),
        ("3.", ".", None),
        ("你好 ", "", None),
        ("a" * 300, "a" * 300, None),
    ],
)
def test_completions_replace_input_that_ends_at_cursor(engine, text, typed_text, first_item):
    completions = compute_completions(engine, text)
    assert completions.typed_text == typed_text
    assert (completions.items[0].new_text if completions.items else None) == first_item


def test_prefix_candidate_keeps_remaining_keys(engine):
    assert "我们qu" in [item.new_text for item in compute_completions(engine, "womenqu").items]


def test_digit_suffix_keeps_only_that_item(engine):
    second_item = compute_completions(engine, "womenqu").items[1]
    assert compute_completions(engine, "womenqu2").items == [second_item]


def test_semicolon_is_part_of_keys_in_microsoft_layout():
    engine = Engine(config=Config(shuangpin="microsoft"))
    assert compute_completions(engine, "bzj;").items[0].new_text == "北京"
