"""The layout of candidates on one row."""

from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import wcswidth

from ime import Candidate, View
from ime.frontends.candidate_bar import lay_out_bar

TEXTS = ["你好", "拟好", "你们好", "😀", "𠀀"]
PROPERTY_SETTINGS = settings(derandomize=True, deadline=None, database=None)
BAR_WIDTHS = st.integers(3, 60)


def build_view(texts, **fields):
    return View(candidates=tuple(Candidate(text, 1, "") for text in texts), **fields)


def render_bar(view, width):
    return "".join(segment.text for segment in lay_out_bar(view, width))


@st.composite
def generate_views(draw):
    texts = draw(st.lists(st.text("a好😀\x1b", min_size=1, max_size=12), min_size=1, max_size=10))
    return build_view(texts, highlighted=draw(st.integers(0, len(texts) - 1)), has_next_page=True)


def test_narrow_bar_shows_only_whole_candidates():
    assert render_bar(build_view(TEXTS), 20) == " 1 你好  2 拟好 >"


def test_narrow_bar_scrolls_to_highlighted_candidate():
    assert render_bar(build_view(TEXTS, highlighted=3), 20) == " 3 你们好  4 😀 <>"


def test_candidate_wider_than_bar_is_truncated_at_start():
    assert render_bar(build_view(["一二三四五六七八九十"]), 12) == "1 ..七八九十"


def test_control_characters_are_escaped():
    assert render_bar(build_view(["\x1b[2J\x9b\n"], numbered=False), 40) == " ^[[2J<9b>^J "


@PROPERTY_SETTINGS
@given(generate_views(), BAR_WIDTHS)
def test_bar_never_exceeds_width(view, width):
    assert 0 < wcswidth(render_bar(view, width)) <= width


@PROPERTY_SETTINGS
@given(generate_views(), BAR_WIDTHS)
def test_bar_always_contains_highlighted_candidate(view, width):
    (segment,) = [each for each in lay_out_bar(view, width) if each.role == "highlighted"]
    assert segment.text.split()[0] == str((view.highlighted + 1) % 10)
