"""The prefix search of lexicons and of the buffer."""

import pytest

from ime import Engine
from ime.pinyin.lexicon import iter_lexicon_entries
from ime.pinyin.syllables import get_symbol_ids
from ime.rewriters.latin_vocabulary import LatinVocabulary
from ime_ext.decoder.word_prefixes import find_words_by_prefix


@pytest.fixture(scope="module")
def engine():
    return Engine()


def test_prefix_search_matches_exhaustive_search(engine):
    lexicon = engine.models.lexicon
    entries = [each for each in iter_lexicon_entries(lexicon) if each.reading[0] == "C"]
    for prefix in (("C",), ("C", "O", "N"), ("C", "Q", "Q", "Q", "Q")):
        scores = [
            each.pronunciation_log_prob + each.unigram_log_prob
            for each in entries
            if each.reading[: len(prefix)] == prefix
        ]
        found = find_words_by_prefix(lexicon, get_symbol_ids(prefix), 10)
        assert [word[2] for word in found] == pytest.approx(sorted(scores, reverse=True)[:10])


def test_buffer_words_start_at_word_boundaries_nearest_first(engine):
    vocabulary = LatinVocabulary(engine.models.lexicon, engine.profile.create_learner())
    vocabulary.set_buffer_text("rowCount" + "。" * 2000)
    words = vocabulary.list_buffer_words("row", "İ😀row_a arrows 用ROWS")
    assert words == ["ROWS", "row_a", "rowCount"]
