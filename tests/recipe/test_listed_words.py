import pytest
from support.ngram_samples import train_ngram_model

from ime import Engine
from ime.models.ngram.binary import compile_model
from ime.recipe.vocabulary.listed_words import ListedWords, estimate_mixed_word_frequencies
from ime.recipe.vocabulary.word_lists import WordListRow, iter_word_list_rows


def test_rows_lose_their_tones_and_headers_are_skipped(tmp_path):
    text = "# a\tb\nname: a\n...\n女儿\tnǚ ér\t30\n线程 \t 7\nUP主\tUP'zhǔ\n错\txyz\t1\n"
    (tmp_path / "phrases--a.txt").write_text(text, encoding="utf-8")
    assert list(iter_word_list_rows(tmp_path, "phrases")) == [
        WordListRow("女儿", ("nv", "er"), 30),
        WordListRow("线程", (), 7),
        WordListRow("UP主", ("U", "P", "zhu"), 0),
    ]


def test_phrase_that_the_trigram_predicts_is_not_selected(tmp_path):
    text = "甲乙\tjiǎ yǐ\t90000\n丙丁\tbǐng dīng\t90000\n"
    (tmp_path / "phrases--a.txt").write_text(text, encoding="utf-8")
    trigram = compile_model(train_ngram_model([["甲", "乙"]] * 50 + [["丙"], ["丁"]]), 8)
    frequencies = {"甲": 1e-3, "乙": 1e-3, "丙": 1e-5, "丁": 1e-5}
    selected = ListedWords(tmp_path, frequencies).select_words(trigram, frequencies, 10**6)
    assert {"甲乙", "丙丁"} & selected.keys() == {"丙丁"}


def test_mixed_words_are_counted_in_any_case():
    frequencies = estimate_mixed_word_frequencies(
        ["B站", "T恤"], [("上b站看B站和AB站。。。。。。", 1)]
    )
    assert frequencies == pytest.approx({"B站": 2 / 10})  # 16 characters are about 10 words


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("shunsongshangqi", {"顺颂商祺"}),
        ("buyiyuehu", {"不亦说乎", "不亦乐乎"}),
        ("motingchuanlindayesheng", {"莫听穿林打叶声"}),
        ("bzhan", {"B站"}),
        ("aazhi", {"AA制"}),
    ],
)
def test_listed_word_is_first(engine, keys, expected):
    assert engine.convert(keys)[0].text in expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("kongzhizhen", "空指针"),
        ("weizheng", "魏徵"),
        ("gazhiwo", "夹肢窝"),
        ("lu'an", "六安"),
        ("liu'an", "六安"),
        ("yuxian", "蔚县"),
        ("weixian", "蔚县"),
        ("hongtong", "洪洞"),
        ("hongdong", "洪洞"),
    ],
)
def test_listed_word_or_reading_is_offered(engine, keys, expected):
    limit = engine.config.page_size if keys == "kongzhizhen" else 20
    assert expected in [candidate.text for candidate in engine.convert(keys, limit=limit)]


def test_rare_phrase_does_not_displace_common_words(engine):
    assert engine.convert("nihaoshijie")[0].text == "你好世界"  # not 你 and 好时节
