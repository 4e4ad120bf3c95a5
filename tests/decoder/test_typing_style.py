"""A user's rates of abbreviations, typos and English adapt those costs."""

import math

import pytest
from support.typing_helpers import type_and_select

from ime import Engine
from ime.decoder import DecodedWord, Models
from ime.decoder.beam_config import DEFAULT_BEAM_CONFIG
from ime.decoder.typing_style import CostOffsets, TypingStyle
from ime.pinyin.syllable_trie import build_syllable_trie
from ime_ext.decoder.nbest import extract_nbest
from ime_ext.decoder.search import Decoder

WORDS_BY_TRAIT = {
    "abbreviation": DecodedWord("好", ("hao",), (1,), (False,), 0, is_abbreviated=True),
    "typo": DecodedWord("好", ("hao",), (3,), (True,), 0),
    "english": DecodedWord("ok", ("O", "K"), (1, 2), (False, False), 0),
}


def test_new_user_has_no_offsets():
    assert TypingStyle().compute_cost_offsets() == (0, 0, 0)


def test_commit_without_words_changes_nothing():
    assert TypingStyle(5, 1, 1, 1).add_commit([]) == (5, 1, 1, 1)


def test_offset_is_difference_of_log_odds():
    rate = (20 + 30 * 0.15) / (50 + 30)
    expected = math.log(0.15 / 0.85) - math.log(rate / (1 - rate))
    assert TypingStyle(50, 20).compute_cost_offsets().abbreviation == pytest.approx(expected)


@pytest.mark.parametrize("trait", WORDS_BY_TRAIT)
def test_frequent_trait_gets_cheaper_and_others_dearer_within_limits(trait):
    style = TypingStyle()
    for _ in range(1000):
        style = style.add_commit([WORDS_BY_TRAIT[trait]])
    assert style.compute_cost_offsets() == CostOffsets(1.5, 1.5, 1.5)._replace(**{trait: -2.5})


@pytest.mark.parametrize(
    ("keys", "text", "offsets", "expected_change"),
    [
        ("wsm", "为什么", CostOffsets(abbreviation=-2), 2),
        ("wsm", "为什么", CostOffsets(abbreviation=1), -1),
        ("weishenm", "为什么", CostOffsets(abbreviation=1), 0),  # only unfinished
        ("weishenem", "为什么", CostOffsets(typo=-1), 1),
        ("youtest", "有test", CostOffsets(english=-1), 1),
        ("weishenme", "为什么", CostOffsets(1, 1, 1), 0),
    ],
)
def test_offset_changes_search_score(keys, text, offsets, expected_change):
    models = Models(reranker="none")
    decoder = Decoder(models.ngram, build_syllable_trie(), DEFAULT_BEAM_CONFIG._asdict())
    scores = []
    for cost_offsets in CostOffsets(), offsets:
        decoder.reset([], [models.lexicon], cost_offsets=cost_offsets)
        decoder.set_keys(keys)
        scores += [each.score for each in extract_nbest(decoder, 50, 20) if each.text == text]
    assert scores[1] - scores[0] == pytest.approx(expected_change, abs=1e-3)


def test_style_is_learned_from_commits_and_survives_restart(tmp_path):
    engine = Engine(profile=tmp_path)
    for keys, text in ("wsm", "为什么"), ("youtest", "有test"), ("nihao", "你好"):
        type_and_select(engine, keys, text)
    engine.close()
    engine = Engine(profile=tmp_path)
    assert engine.profile.create_learner().typing_style == pytest.approx((3, 1, 0, 1), abs=0.01)
    engine.close()
