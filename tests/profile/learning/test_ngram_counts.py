"""The count table and the word hashes behind it."""

import io
import random

import pytest

from ime.profile.records import NgramRow
from ime_ext.adaptation.ngram_counts import NgramCountTable
from ime_ext.core.hashing import find_substrings_by_hash, hash_words

KEYS = [(0, 0, word_hash) for word_hash in hash_words(map(str, range(500)))]


@pytest.fixture
def full_table():
    table = NgramCountTable(6)
    table.set_rows(NgramRow(key, 1, 2, 3) for key in KEYS)
    return table


def test_word_hashes_equal_those_in_stored_profiles():
    assert hash_words(["你好", "\n"]) == [4923862801511736487, 5732582204946777191]


def test_substring_search_equals_brute_force():
    line = "".join(random.Random(1).choices("ab中文é𠀀", k=60))
    substrings = [line[start:end] for start in range(60) for end in range(start + 1, 61)]
    substrings = [text for text in substrings if len(text) <= 9]
    prefixes = {word_hash >> 48 for word_hash in hash_words(substrings[::17])}
    expected = [text for text in substrings if hash_words([text])[0] >> 48 in prefixes]
    assert list(find_substrings_by_hash([line], prefixes, 9)) == expected


def test_full_table_drops_new_ngrams(full_table):
    assert len(full_table) < 64
    assert full_table.get_values(KEYS[0]) == (1, 2, 3)
    assert full_table.get_values(KEYS[-1]) == (0, 0, 0)


def test_deserialize_restores_serialized_table(full_table):
    copy = NgramCountTable(6)
    copy.deserialize(io.BytesIO(b"".join(full_table.serialize())).read, full_table.serialized_size)
    assert len(copy) == len(full_table)
    assert list(map(copy.get_values, KEYS)) == list(map(full_table.get_values, KEYS))


def test_deserialize_rejects_larger_table(full_table):
    data = b"".join(full_table.serialize())
    with pytest.raises(ValueError, match="do not fit a table of 16 slots"):
        NgramCountTable(4).deserialize(io.BytesIO(data).read, len(data))
