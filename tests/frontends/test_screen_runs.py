"""Rows of runs, compared with a model that has one entry per column."""

import random

import pytest
from prompt_toolkit.layout.screen import Char
from wcwidth import wcwidth

from ime.frontends.screen_runs import build_row, overlay_row


def split_into_columns(style, text):
    """Return (style, text) per column. The second column of a wide character has no text."""
    columns = []
    for character in text:
        if wcwidth(character):
            columns += [(style, character), (style, "")][: wcwidth(character)]
        else:
            index = -1 if columns[-1][1] else -2
            columns[index] = (style, columns[index][1] + character)
    return columns


def read_columns(row):
    """Walk `row` as the renderer does."""
    columns = []
    while len(columns) <= max(row, default=-1):
        cell = row[len(columns)]
        cell_columns = split_into_columns(cell.style, cell.char)
        assert len(cell_columns) == cell.width > 0
        columns += cell_columns
    return columns


@pytest.mark.parametrize("has_runs", [True, False])
def test_overlay_replaces_covered_columns_and_blanks_half_covered_characters(has_runs):
    rng = random.Random(0)
    pieces = ["a", " ", "中", "e\u0301", "文\u0301"]
    for _ in range(500):
        left, right, bar = ("".join(rng.choices(pieces, k=rng.randrange(n, 6))) for n in (0, 0, 1))
        columns = split_into_columns("bold", left) + split_into_columns("", right)
        row = {x: Char(text, style) for x, (style, text) in enumerate(columns)}
        if has_runs:
            row = build_row([("bold", left), ("", right)])
        start, bar_columns = rng.randrange(14), split_into_columns("reverse", bar)
        overlay_row(row, [("reverse", bar)], start)

        end = start + len(bar_columns)
        columns += [("", " ")] * (start - len(columns))
        for x in (start, end):
            if x < len(columns) and not columns[x][1]:
                columns[x - 1] = columns[x] = (columns[x][0], " ")
        columns[start:end] = bar_columns
        assert read_columns(row) == columns


def test_accent_at_start_of_fragment_joins_previous_run():
    row = build_row([("", "\u0301e"), ("bold", "\u0301x")])
    assert read_columns(row) == [("", "e\u0301"), ("bold", "x")]


def test_no_break_space_is_highlighted():
    row = build_row([("", "a\xa0b")])
    assert [(text, "nbsp" in style) for style, text in read_columns(row)] == [
        ("a", False),
        (" ", True),
        ("b", False),
    ]
