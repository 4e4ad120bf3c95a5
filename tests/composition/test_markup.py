"""Literal blocks in long documents, for each way in which a host reports its text."""

import random

import pytest
from markdown_it import MarkdownIt

from ime import Engine
from ime.composition.markup import dialects
from ime.composition.surrounding_text import SurroundingText

LONG_BLOCK = "正文\n\n```python\n" + "value = 1\n" * 5000
LINES = ["```", "```py", "````", "~~~", "~~~~ sh", "```a`", "", "正文", "text", "# title", "``"]


@pytest.fixture(scope="module")
def engine():
    with Engine(profile=None) as engine:
        yield engine


def is_in_fence(document):
    """Return whether CommonMark puts a line that is appended to `document` in a fence."""
    return MarkdownIt().parse(document + "probe\n")[-1].type == "fence"


@pytest.mark.parametrize("host", ["keys", "window", "document"])
def test_fence_state_equals_commonmark(host):
    rng, text, document = random.Random(0), SurroundingText(""), ""
    for index in range(400):
        line = rng.choice(LINES) if rng.random() < 0.3 else f"line {index} " + "x" * 90
        document += line + "\n"
        if host == "keys":
            text.extend_context(line + "\n")
        else:
            text.replace_context(document[-1000:] if host == "window" else document)
        is_literal = text.is_literal()
        if index % 5 == 0:
            assert is_literal == is_in_fence(document), index


def test_long_block_stays_literal_with_short_contexts(engine):
    session, document = engine.session(LONG_BLOCK), LONG_BLOCK
    for key in "def main(x):\n":
        assert not session.press(key).handled
        document += key + "    " * (key == "\n")  # the host indents
        session.reset(document[-1000:])
    assert not session.press("n").handled
    session.reset((document + "\n```\n")[-1000:])
    assert session.press("n").preedit == "n"


def test_removing_distant_fence_ends_block(engine):
    session = engine.session(LONG_BLOCK)
    assert not session.press("n").handled
    session.reset(LONG_BLOCK.replace("```python\n", ""))
    assert session.press("n").preedit == "n"


def test_block_ends_when_file_type_has_no_fences(engine):
    session = engine.session(LONG_BLOCK)
    assert not session.press("\n").handled and not session.press("n").handled
    session.set_syntax("python")
    assert session.press("n").preedit == "n"


def test_examined_text_is_bounded_when_host_passes_whole_document():
    text = SurroundingText(LONG_BLOCK)
    assert text.is_literal()
    text.replace_context(LONG_BLOCK + "x")
    assert len(text._blocks.text) < len(LONG_BLOCK) / 5
    assert text.is_literal()


@pytest.mark.parametrize(
    ("syntax", "expected"),
    [
        ("", dialects.UNKNOWN),
        ("markdown.pandoc", dialects.MARKDOWN),
        ("/home/me/notes", dialects.UNKNOWN),
        ("gfm-mode", dialects.MARKDOWN),
        ("/home/me/README.md", dialects.MARKDOWN),
        ("LaTeX-mode", dialects.LATEX),
        ("restructuredtext", dialects.RESTRUCTURED_TEXT),
        ("python-ts-mode", dialects.SOURCE_CODE),
        ("text.py", dialects.SOURCE_CODE),
    ],
)
def test_find_dialect_accepts_host_spelling(syntax, expected):
    assert dialects.find_dialect(syntax) is expected


@pytest.mark.parametrize("syntax", ["", "markdown", "rst", "org", "tex", "gitcommit", "c"])
def test_every_mark_produces_text_after_random_markup(syntax):
    rng, marks = random.Random(syntax), "[](){}<>`~$_\\\"':.!#*-|"
    for _ in range(100):
        context = "".join(rng.choices(marks + "a1 \n你（“\0", k=rng.choice((3, 30, 400))))
        text = SurroundingText(context, syntax)
        assert text.is_literal() or text.convert_mark(rng.choice(marks), {})
