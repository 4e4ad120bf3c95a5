"""Conversion with the bundled models."""

import copy
import dataclasses
import pickle
import random
import string
from itertools import islice

import pytest

from ime.decoder import MAX_KEYS, Converter, Models
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.pinyin.syllables import SYLLABLES

LONG_KEYS = "womenmingtianqubeijing" * 30


@pytest.fixture(scope="module", params=["none", "rnnlm"])
def models(request):
    return Models(reranker=request.param)


@pytest.fixture
def converter(models):
    return Converter(models, build_syllable_trie())


def list_texts(converter, keys, limit=5, context=""):
    converter.set_context(context)
    return [candidate.text for candidate in islice(converter.generate_candidates(keys), limit)]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            "jiqifanyijiqiyingyongjiqilerenmenjiqinonghoudexuexixingqu",
            "机器翻译及其应用激起了人们极其浓厚的学习兴趣",
        ),
        ("wojtbuqule", "我今天不去了"),
        ("womaileiPadhexigua", "我买了iPad和西瓜"),
        ("woyongpythonxiedaima", "我用Python写代码"),
        ("woyongZorblaxxiedaima", "我用Zorblax写代码"),
        ("jintiantianqihenhso", "今天天气很好"),
        ("mingtiajnian", "明天见"),
        ("xinqignbuhao", "心情不好"),
    ],
)
def test_first_candidate_is_expected_text_for_long_input(converter, keys, expected):
    assert list_texts(converter, keys, 1) == [expected]


@pytest.mark.parametrize(
    ("keys", "expected"), [("zhrmghg", "中华人民共和国"), ("jvzi", "句子"), ("zhonggu", "中古")]
)
def test_first_three_candidates_include_expected_text_for_short_input(converter, keys, expected):
    assert expected in list_texts(converter, keys, 3)


def test_abbreviated_long_word_is_listed_with_its_first_syllable(converter):
    assert {"中华人民共和国", "中"} <= set(list_texts(converter, "zhrmghg", 12))


@pytest.mark.parametrize(
    ("context", "keys", "expected"),
    [
        ("他是一位律", "shi", "师"),
        ("请写出这个数学", "gongshi", "公式"),
        ("球队发起了猛烈的", "gongshi", "攻势"),
    ],
)
def test_context_selects_homophone(converter, context, keys, expected):
    assert list_texts(converter, keys, 1, context) == [expected]


def test_word_is_not_listed_for_a_reading_that_it_lacks(converter):
    assert "银行" not in list_texts(converter, "yinxing", 1000)


def test_context_does_not_promote_word_with_another_reading(converter):
    assert list_texts(converter, "yinxing", 1, "我去中国工商") != ["银行"]


def test_completion_of_long_word_is_listed_second(converter):
    assert list_texts(converter, "zhonghuarenmin", 2) == ["中华人民", "中华人民共和国"]


def test_uncorrected_conversion_is_listed_when_typo_correction_is_on(models, converter):
    rng = random.Random(0)
    exact_converter = Converter(models, build_syllable_trie(slips=False))
    for _ in range(60):
        keys = "".join(rng.choices(["wo", "ni", "ma", "shi", "xin", "chan", "zhe", "hao"], k=2))
        assert list_texts(exact_converter, keys, 1)[0] in list_texts(converter, keys, 9)


def test_incremental_decoding_with_backspaces_equals_decoding_from_scratch(models, converter):
    rng = random.Random(1)
    for _ in range(15):
        context, keys = rng.choice(["", "今天", "你好，", "我们明天去"]), ""
        for _ in range(12):
            if rng.random() < 0.3:
                keys = keys[: -rng.randint(1, 4)]
            for key in rng.choice([*rng.choices(SYLLABLES, k=5), "'", "x", "Q", "zh"]):
                keys += key
                incremental = list_texts(converter, keys, 12, context)
        new_converter = Converter(models, build_syllable_trie())
        assert incremental == list_texts(new_converter, keys, 12, context)


@pytest.mark.parametrize("keys", ["de", "shi", "e", "shiyong"])
def test_scores_without_context_do_not_depend_on_earlier_names(models, converter, keys):
    expected = Converter(models, build_syllable_trie()).decode(keys).scores
    assert any(each.name_count for each in converter.decode("zhangruihan" + keys).hypotheses)
    assert converter.decode(keys).scores == expected


@pytest.mark.parametrize("keys", ["shi", "xian", "nihaoshijie", "zs"])
def test_candidate_list_has_no_duplicates(converter, keys):
    texts = list_texts(converter, keys, None)
    assert len(set(texts)) == len(texts) > 30


@pytest.mark.parametrize("keys", ["shi", "xian", "nihaoshijie", "zs"])
def test_candidate_order_is_independent_of_limit(converter, keys):
    all_texts = list_texts(converter, keys, None)
    assert list_texts(converter, keys, 20) == all_texts[:20]


def test_first_candidate_consumes_all_keys_for_random_input(converter):
    rng = random.Random(2)
    for _ in range(150):
        keys = "".join(rng.choices(string.ascii_lowercase * 3 + "''';ABZ", k=rng.randint(1, 14)))
        candidates = list(islice(converter.generate_candidates(keys), 30))
        assert bool(candidates) == bool(keys.strip("'"))
        assert all(0 < candidate.consumed <= len(keys) for candidate in candidates)
        assert all(candidate.consumed == len(keys) for candidate in candidates[:1])


def test_convert_sentence_aligns_words_when_keys_exceed_limit(converter):
    assert len(LONG_KEYS) > 2 * MAX_KEYS
    sentence = converter.convert_sentence(LONG_KEYS)
    assert sentence.text == "我们明天去北京" * 30
    assert sentence.consumed == sentence.words[-1].syllable_ends[-1] == len(LONG_KEYS)
    assert sentence.pinyin.replace("'", "") == LONG_KEYS


def test_convert_sentence_skips_windows_of_apostrophes(converter):
    assert converter.convert_sentence("'" * 300 + "hao").text == "好"


def test_rare_characters_are_listed_after_common_ones(converter):
    texts = list_texts(converter, "yi", None)
    assert texts.index("一") < texts.index("翼") < texts.index("㐌")


def test_predict_next_words_continues_context(converter):
    converter.set_context("生日")
    assert "快乐" in converter.predict_next_words(5)


def test_candidates_keep_their_nbest_list_after_keys_change(converter):
    first, *others = islice(converter.generate_candidates("gongshi"), 20)
    converter.decode("nihao")
    assert all(candidate.nbest is first.nbest for candidate in others)
    assert first.nbest.keys == "gongshi"
    assert first.nbest.ranking[0][1].text == first.text


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copy_of_candidate_is_equal_and_has_no_nbest_list(converter, clone):
    candidate = next(converter.generate_candidates("nihao"))
    assert clone(candidate) == candidate
    assert clone(candidate).nbest is None


def test_candidate_converts_to_dict(converter):
    assert dataclasses.asdict(next(converter.generate_candidates("nihao")))["text"] == "你好"
