"""English inside pinyin: frequent words, unknown words, and the Latin words of the buffer."""

import math
import random

import numpy as np
import pytest
from support.typing_helpers import get_candidates, get_first_candidate

from ime import Config, Engine, ImeError
from ime.decoder import Converter, Models
from ime.decoder.english import KIND, VERSION, find_latin_words, open_english_model
from ime.files.bundled import get_bundled_path
from ime.files.model_file import read_model, write_model
from ime.pinyin.costs import DEFAULT_COSTS
from ime.pinyin.splitting import count_syllables
from ime.pinyin.syllable_trie import build_syllable_trie
from ime_ext.decoder.english import EnglishModel, compile_pair_table


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.fixture(scope="module")
def sections():
    return read_model(get_bundled_path("english.bin"), KIND, VERSION, dict)


def get_feature(models, keys, text, name, context=""):
    converter = Converter(models, build_syllable_trie())
    converter.set_context(context)
    nbest = converter.decode(keys)
    return nbest.features[name][[each.text for each in nbest.hypotheses].index(text)]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("youbug", "有bug"),
        ("kanlog", "看log"),
        ("yongaixie", "用AI写"),
        ("paoyixiatest", "跑一下test"),
        ("woemole", "我emo了"),
        ("shiyongesbuildbianyi", "使用esbuild编译"),
    ],
)
def test_english_word_in_full_pinyin_is_kept(engine, keys, expected):
    assert get_first_candidate(engine, keys) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("yyds", "yyds"), ("dhcp", "DHCP"), ("grpc", "gRPC"), ("hhhh", "哈哈哈哈"), ("bzd", "不知道")],
)
def test_known_acronym_precedes_initials_of_all_but_common_phrases(engine, keys, expected):
    assert get_first_candidate(engine, keys) == expected


def test_acronym_in_context_does_not_precede_exact_shuangpin_word():
    engine = Engine(config=Config(shuangpin="xiaohe"))
    assert engine.convert("yyds", "这个真是yyds，我每天都")[0].text == "运动"


@pytest.mark.parametrize(
    ("context", "keys", "expected"),
    [
        ("先装好esbuild。", "shiyongesbuildbianyi", "使用esbuild编译"),
        ("调用了qzWidget，", "shanchuqzwidget", "删除qzWidget"),
        ("max_len = 3  # ", "xiugaimaxlen", "修改max_len"),
    ],
)
def test_buffer_identifier_is_offered_with_its_case(engine, context, keys, expected):
    assert get_first_candidate(engine, keys, context) == expected


def test_buffer_identifier_is_dropped_when_context_changes(engine):
    assert "qzWidget" in get_candidates(engine, "qzwidget", "调用了qzWidget，")
    assert "qzWidget" not in get_candidates(engine, "qzwidget", "调用了useState，")


@pytest.mark.parametrize(("keys", "expected"), [("nihao", "你好"), ("zhongguoren", "中国人")])
def test_pinyin_in_buffer_does_not_displace_hanzi(engine, keys, expected):
    assert get_first_candidate(engine, keys, f"输入{keys}就会得到：") == expected
    assert get_first_candidate(engine, keys, f"ls; echo {keys} ") == expected


def test_unfinished_last_syllable_is_not_read_as_english(engine):
    text = get_first_candidate(engine, "womenmingtianxiawuyiqiqutushug")
    assert text == "我们明天下午一起去图书馆"


def test_find_latin_words_returns_runs_and_snake_case_identifiers():
    assert find_latin_words("a 用useState和max_len") == ["useState", "max", "len", "max_len"]
    assert find_latin_words(f"{'a' * 33} {'b' * 32} c") == ["b" * 32]


def test_is_exact_spelling_agrees_with_count_syllables():
    rng, syllable_trie = random.Random(0), build_syllable_trie()
    for _ in range(500):
        letters = "".join(rng.choices("aaeiinngzhux", k=rng.randint(1, 6)))
        assert syllable_trie.is_exact_spelling(letters) == bool(count_syllables(letters)), letters


@pytest.mark.parametrize("word", ["Q", "Qz", "Qzx", "Qzxw", "Flombering"])
def test_unknown_word_score_is_sum_of_letter_costs(sections, word):
    costs = np.frombuffer(sections["letters"], np.uint8).reshape((27,) * 4) / 16
    indices = [0, 0, 0, *(ord(letter) - ord("a") + 1 for letter in word.lower()), 0]
    letter_cost = sum(costs[tuple(indices[i : i + 4])] for i in range(len(word) + 1))
    expected = -letter_cost - DEFAULT_COSTS.literal - DEFAULT_COSTS.literal_letter * len(word)
    models = Models(reranker="none")
    models.lexicon = models.names.surnames  # a lexicon without Latin words
    assert get_feature(models, word, word, "latin_spelling") == pytest.approx(expected, abs=1e-3)


def test_letter_probabilities_sum_to_one(sections):
    costs = np.frombuffer(sections["letters"], np.uint8).reshape(-1, 27) / 16
    assert np.abs(np.log(np.exp(-costs).sum(axis=1))).max() < math.log(1.05)


@pytest.mark.parametrize(
    ("context", "keys", "text", "expected"),
    [
        ("", "youtest", "有test", 2),
        ("没有", "test", "test", 2),
        ("", "paotest", "跑test", -0.5),
        ("", "youtestle", "有test了", 2 + 1.25),
    ],
)
def test_latin_context_sums_pair_scores(sections, context, keys, text, expected):
    pairs = compile_pair_table({("有", "TEST"): 2, ("", "test"): -0.5, ("test", "了"): 1.25})
    models = Models(reranker="none")
    models.english = EnglishModel({"letters": sections["letters"], "pairs": pairs})
    assert get_feature(models, keys, text, "latin_context", context) == expected


def test_open_english_model_rejects_short_letter_table(tmp_path):
    write_model(tmp_path / "english.bin", KIND, VERSION, {"letters": b"abc", "pairs": bytes(4)})
    with pytest.raises(ImeError, match="'letters' must have 531441 bytes, got 3"):
        open_english_model(tmp_path / "english.bin")
