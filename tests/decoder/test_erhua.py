"""A bare r after a syllable stands for the suffix 儿."""

import pytest
from support.typing_helpers import get_candidates, get_first_candidate

from ime import Engine
from ime.pinyin.splitting import count_syllables


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("niqunar", "你去哪儿"),
        ("youdianr", "有点儿"),
        ("chuquwanr", "出去玩儿"),
        ("dengyihuirzaishuo", "等一会儿再说"),
        ("nǎr", "哪儿"),
        ("yīhuìr", "一会儿"),
    ],
)
def test_bare_r_gives_erhua(engine, keys, expected):
    assert get_first_candidate(engine, keys) == expected


def test_erhua_is_not_an_abbreviation(engine):
    words = engine.convert("chuquwanr")[0].words
    assert not any(word.is_abbreviated or any(word.is_corrected) for word in words)


def test_bare_r_for_another_er_is_a_typo(engine):
    matches = [each for each in engine.convert("zhour", limit=200) if each.text == "周二"]
    assert all(any(each.words[-1].is_corrected) for each in matches)
    assert "周日" in get_candidates(engine, "zhour", limit=3)


def test_count_syllables_accepts_erhua_only_on_request():
    assert count_syllables("yihuir") is None
    assert count_syllables("yihuir", allow_erhua=True) == 2
