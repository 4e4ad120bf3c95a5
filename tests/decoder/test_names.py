"""Personal names: a class in the lattice, and the reading of a word added without one."""

import pytest
from support.typing_helpers import get_candidates

from ime import Engine
from ime.decoder import Converter, Models
from ime.decoder.names import get_name_reading
from ime.files.bundled import get_bundled_path
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.profile.import_export.readings import ReadingResolver


@pytest.fixture(scope="module")
def engine():
    return Engine()


def test_name_has_common_surname_and_given_name(engine):
    text = get_candidates(engine, "lizihan", "我是浙江大学的")[0]
    assert text in {"李子涵", "李梓涵", "李紫涵", "李子晗", "李子寒"}


@pytest.mark.parametrize(("keys", "surname"), [("zengzixuan", "曾"), ("ouyangzihan", "欧阳")])
def test_surname_is_typed_with_its_own_reading(engine, keys, surname):
    assert get_candidates(engine, keys, "我的名字叫")[0].startswith(surname)


def test_hypothesis_never_ends_in_surname(engine):
    converter = Converter(engine.models, build_syllable_trie())
    keys, name_count = "jizhelizihanbaodao", 0
    for key_count in range(1, len(keys) + 1):
        nbest = converter.decode(keys[:key_count])
        for hypothesis, count in zip(nbest.hypotheses, nbest.features["names"], strict=True):
            name_count += count
            assert hypothesis.word_count >= 2 * count
            assert not count or key_count > len("jizheli")
    assert name_count


def test_another_lexicon_disables_names():
    models = Models(reranker="none", lexicon_path=get_bundled_path("words.bin"))
    converter = Converter(models, build_syllable_trie())
    candidate = next(converter.generate_candidates("lizihan"))
    assert not any(candidate.nbest.features["names"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [("曾梓轩", "zeng zi xuan"), ("单雨桐", "shan yu tong"), ("解晓峰", "xie xiao feng")],
)
def test_added_name_gets_surname_reading(engine, text, expected):
    assert ReadingResolver(engine.models).resolve_reading(text) == expected


@pytest.mark.parametrize("text", ["解方程", "曾经是", "单线程", "查水表", "曾", ""])
def test_get_name_reading_returns_none_for_ordinary_text(engine, text):
    assert get_name_reading(text, engine.models) is None
