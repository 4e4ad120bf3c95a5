"""Insertion of texts at fixed positions of a candidate list."""

from itertools import count, islice

from ime import Candidate
from ime.rewriters.insertion import Insertion, insert_at_positions

KEY_COUNT = 2
DECODED = [Candidate(text, KEY_COUNT, "decoded") for text in "abcd"]


def insert(candidates, *pairs, **options):
    insertions = [Insertion(*pair) for pair in pairs]
    return insert_at_positions(candidates, insertions, KEY_COUNT, DECODED[0], **options)


def join_texts(candidates):
    return "".join(candidate.text for candidate in candidates)


def test_later_call_does_not_shift_earlier_insertion():
    assert join_texts(insert(insert(DECODED, (2, "X")), (0, "Y"))) == "YaXbcd"


def test_earlier_call_wins_contested_position():
    assert join_texts(insert(insert(DECODED, (1, "X")), (1, "Y"))) == "aXYbcd"


def test_position_past_end_appends():
    assert join_texts(insert(DECODED, (9, "X"))) == "abcdX"


def test_reuse_decoded_moves_existing_candidate():
    expected = [DECODED[index] for index in (2, 0, 1, 3)]
    assert list(insert(DECODED, (0, "c"), reuse_decoded=True)) == expected


def test_source_is_consumed_lazily():
    endless = (Candidate(str(number), KEY_COUNT, "") for number in count())
    assert join_texts(islice(insert(endless, (1, "X")), 3)) == "0X1"
