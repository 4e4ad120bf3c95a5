"""Splitting of terminal input into keys."""

import random

import pytest
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES

from ime.frontends.pty.key_parser import KeyParser


def parse_key_names(data):
    parser = KeyParser()
    return [key.name for key in parser.feed(data) + parser.flush()]


def test_key_names_match_prompt_toolkit():
    prefixes = ("[", "O", "[1;2", "[1;5")
    sequences = [f"\x1b{prefix}{final}" for prefix in prefixes for final in "ABCDHF"]
    sequences += [f"\x1b[{code}~" for code in (1, 2, 3, 4, 5, 6, 11, 15, 18, 19, 24, "3;5")]
    for sequence in [*sequences, "\x1b[Z", "\x1bOP", "\x01", "\x1c", "\x1e"]:
        assert parse_key_names(sequence.encode()) == [ANSI_SEQUENCES[sequence].value]


def test_modify_other_keys_sequences_are_named():
    assert parse_key_names(b"\x1b[27;5;92~\x1b[27;2;65~") == ["c-\\", "A"]


@pytest.mark.parametrize(
    ("sequence", "expected"),
    [
        (b"\x1b[92;133u", "c-\\"),
        (b"\x1b[27u", "escape"),
        (b"\x1b[97;1:3u", "report"),
        (b"\x1b[97;3u", "other"),
    ],
)
def test_kitty_sequences_are_named(sequence, expected):
    assert parse_key_names(sequence) == [expected]


def test_keys_do_not_depend_on_read_boundaries():
    data = "a好\x1b[1;5D\x1b[<0;3;4M\x1b[M ab\x1b]11;rgb:ff/ff/ff\x1b\\\x1bP1+r61\x1b\\\x1bOA\x1bb"
    expected = ["a", "好", "c-left", "report", "report", "report", "report", "up", "alt"]
    parser = KeyParser()
    assert parse_key_names(data.encode()) == expected
    assert [key.name for byte in data.encode() for key in parser.feed(bytes([byte]))] == expected


def test_key_data_concatenates_to_input():
    rng = random.Random(0)
    tokens = [bytes([byte]) for byte in b"\x1b[]OPM;:1u~R$\a\\a\xe4\xbd\xff"]
    tokens += [b"\x1b[200~", b"\x1b[201~"]
    for _ in range(2000):
        chunks = [b"".join(rng.choices(tokens, k=3)) for _ in range(4)] + [b"\x1b[201~" * 3]
        parser = KeyParser()
        keys = [key for chunk in chunks for key in parser.feed(chunk)] + parser.flush()
        assert b"".join(key.data for key in keys) == b"".join(chunks)
