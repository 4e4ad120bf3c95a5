"""The server's copy of a document, compared with a plain string."""

import random
import re

import pytest
from support.editor_drivers import count_code_units

from ime.frontends.lsp.document import Position, TextDocument

# The last two contain the bytes of CR and LF when encoded as UTF-16.
ALPHABET = ["a", "汉", "😀", "\n", "\r", "\r\n", "\u2028", "\u0a0d", "\u0d0a"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_document_matches_string_after_random_edits(encoding):
    rng = random.Random(1)

    def get_position(text, offset):
        lines = re.split("\r\n|\r|\n", text[:offset])
        return Position(len(lines) - 1, count_code_units(lines[-1], encoding))

    text, document = "", TextDocument("", encoding)
    for _ in range(1500):
        offsets = [each for each in range(len(text) + 1) if text[each - 1 : each + 1] != "\r\n"]
        start, end = sorted(rng.choices(offsets, k=2))
        cursor = rng.choice(offsets)
        assert document.get_text_before(get_position(text, cursor), 4) == text[:cursor][-4:]
        new_text = "".join(rng.choices(ALPHABET, k=rng.randrange(5)))
        document.replace_range(get_position(text, start), get_position(text, end), new_text)
        text = text[:start] + new_text + text[end:]
        assert document.get_text_before(Position(1000, 0), 1000) == text
