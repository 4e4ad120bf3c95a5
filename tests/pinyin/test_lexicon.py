import random

import pytest
from pypinyin.contrib.tone_convert import to_normal
from pypinyin.pinyin_dict import pinyin_dict

from ime.files.bundled import get_bundled_path
from ime.pinyin.lexicon import (
    LexiconEntry,
    build_lexicon,
    iter_lexicon_entries,
    open_lexicon,
    write_lexicon,
)
from ime.pinyin.syllables import SYLLABLES, get_symbol_ids


@pytest.fixture(scope="module")
def entries():
    """Their scores are multiples of 1/256, which the file stores exactly."""
    rng = random.Random(0)
    readings = [tuple(rng.choices(SYLLABLES[:6], k=rng.randint(1, 4))) for _ in range(2000)]
    return [
        LexiconEntry(f"词{index}", reading, -index % 3 / -4, -index / 64)
        for index, reading in enumerate(readings)
    ]


@pytest.fixture
def lexicon(entries, tmp_path):
    write_lexicon(tmp_path / "words.bin", entries)
    return open_lexicon(tmp_path / "words.bin")


def test_lexicon_file_round_trips_entries(entries, lexicon):
    assert sorted(iter_lexicon_entries(lexicon)) == sorted(entries)


def test_lookup_returns_homophones_in_descending_probability(entries, lexicon):
    for reading in {entry.reading for entry in entries[:50]}:
        homophones = [entry for entry in entries if entry.reading == reading]
        homophones.sort(key=lambda entry: -entry.pronunciation_log_prob - entry.unigram_log_prob)
        texts = [text for text, _, _ in lexicon.lookup(get_symbol_ids(reading))]
        assert texts == [entry.text for entry in homophones]


def test_lookup_returns_empty_list_for_unknown_reading(lexicon):
    assert lexicon.lookup(get_symbol_ids(["zuo", "a"])) == []


def test_empty_lexicon_has_no_entries():
    assert list(build_lexicon([])) == []


def test_build_lexicon_rejects_word_without_reading():
    with pytest.raises(ValueError, match="syllables"):
        build_lexicon([LexiconEntry("空", (), 0, 0)])


def test_likeliest_entry_has_most_probable_reading():
    expected_entries = [
        LexiconEntry("行", ("xing",), -0.3, -6),
        LexiconEntry("银行", ("yin", "hang"), 0, -8),
        LexiconEntry("银行卡", ("yin", "hang", "ka"), 0, -10),
        LexiconEntry("阿拉伯", ("a", "la", "bo"), 0, -10),
    ]
    lexicon = build_lexicon([LexiconEntry("行", ("hang",), -1.2, -6), *expected_entries])
    indices = lexicon.get_likeliest_entries()
    readings = {text: lexicon.get_reading(index) for text, index in indices.items()}
    assert readings == {entry.text: get_symbol_ids(entry.reading) for entry in expected_entries}


def test_bundled_lexicon_has_every_hanzi_with_a_pypinyin_reading():
    lexicon = open_lexicon(get_bundled_path("words.bin"))
    expected = {
        chr(code_point)
        for code_point, readings in pinyin_dict.items()
        if any(to_normal(reading) in SYLLABLES for reading in readings.split(","))
    }
    assert expected <= {entry.text for entry in iter_lexicon_entries(lexicon)}
