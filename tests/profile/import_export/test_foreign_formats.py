"""`ime words import` of other input methods' exports, and of rows that their engines accept."""

import gzip
from pathlib import Path

import pytest
from support.cli import run_cli
from support.export_samples import (
    build_gboard_archive,
    build_microsoft_phrases,
    build_microsoft_words,
    build_text_replacements,
)
from support.typing_helpers import get_candidates, get_first_candidate
from support.word_files import import_file, list_words

from ime import ImeError
from ime.profile.import_export import rime

TEAPOT, FAN = ("蓝莓茶壶", "lan mei cha hu"), ("竹叶扇", "zhu ye shan")
GBOARD_ROWS = "lanmeichahu\t蓝莓茶壶\tzh-CN\n\t竹叶扇\tzh-CN\n"
WORD_FILES = {
    "sogou.txt": "'lan'mei'cha'hu 蓝莓茶壶\r\n'zhu'ye'shan 竹叶扇\r\n".encode("gb18030"),
    "baidu_mobile.txt": "蓝莓茶壶(lan|mei|cha|hu) 200\n竹叶扇(zhu|ye|shan) 2\n".encode("utf-16"),
    "baidu.txt": "蓝莓茶壶\tlan'mei'cha'hu'\t1\n竹叶扇\tzhu'ye'shan'\t1\n".encode("utf-16"),
    "big_endian.txt": "\ufeff蓝莓茶壶\n竹叶扇\n".encode("utf-16-be"),
    "qq.txt": "lan'mei'cha'hu 蓝莓茶壶 2, lan'm'cha'h 1\nzhu'ye'shan 竹叶扇 1\n".encode("utf-16"),
    "ziguang.txt": "名称=测试\n作者=某某\n编辑=1\n\n蓝莓茶壶\tlan'mei'cha'hu\t9\n竹叶扇\n",
    "jiajia.txt": "蓝莓茶壶\n竹zhu叶扇shan\n".encode("utf-16"),
    "gboard.txt": f"# Gboard Dictionary version:1\n{GBOARD_ROWS}",
    "gboard.zip": build_gboard_archive(GBOARD_ROWS),
    "a.pyim": ";; -*- coding: utf-8 -*--\nlan-mei-cha-hu 蓝莓茶壶\nzhu-ye-shan 竹叶扇\n",
    "ChsPinyinUDL.dat": build_microsoft_words(["蓝莓茶壶", "竹叶扇"]),
    "staff.csv": "id,姓名,部门,工号\n1,蓝莓茶壶,研发部,1001\n2,竹叶扇,市场部,1002\n",
    "comma.txt": "蓝莓茶壶 lan,mei,cha,hu 12\n竹叶扇 zhu,ye,shan 12\n",
    "libime.txt": "蓝莓茶壶\tlan'mei'cha'hu\t0\n竹叶扇\tzhu'ye'shan\t-1.5\n",
    "libpinyin.txt": "蓝莓茶壶 lan'mei'cha'h 5\n竹叶扇 zhu'ye'shan 3\n",
    "series.txt": "蓝莓茶壶、竹叶扇\n",
    "list.txt.gz": gzip.compress("蓝莓茶壶\n竹叶扇\n".encode()),
}
PHRASE_FILES = {
    "qq.ini": "lmch=1,蓝莓茶壶\n".encode("utf-16"),
    "macos.plist": build_text_replacements({"lmch": "蓝莓茶壶"}),
    "binary.plist": build_text_replacements({"lmch": "蓝莓茶壶"}, is_binary=True),
    "UserDefinedPhrase.dat": build_microsoft_phrases([("lmch", "蓝莓茶壶", 1)]),
    "gboard.txt": "# Gboard Dictionary version:1\nlmch\t蓝莓茶壶\tzh-CN\n",
}
RIME_HEADER = "---\nname: a\n...\n"
TOP_DICTIONARY = 'name: top\nversion: "1"\nimport_tables:\n  - part\n  - absent\n'


@pytest.mark.parametrize("name", WORD_FILES)
def test_export_gives_its_words_and_nothing_else(name):
    import_file(name, WORD_FILES[name])
    assert sorted(list_words()) == [FAN, TEAPOT]


@pytest.mark.parametrize("name", PHRASE_FILES)
def test_phrase_file_gives_a_pin(name):
    import_file(name, PHRASE_FILES[name])
    assert list_words() == [("蓝莓茶壶", "lmch")]


def test_jiajia_syllable_overrides_the_usual_reading():
    import_file("a.txt", "重chong山路\n")
    assert list_words() == [("重山路", "chong shan lu")]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.bdict", "a Baidu category dictionary, an unsupported format"),
        ("a.qpyd", "a QQ Pinyin category dictionary, an unsupported format"),
        ("a.dict", "a binary file, an unsupported format"),
    ],
)
def test_other_binary_format_is_named_as_unsupported(name, message):
    with pytest.raises(ImeError, match=message):
        import_file(name, b"biptbdsw\x01\0\0\0\xff\xfe")


def test_truncated_microsoft_file_is_refused():
    with pytest.raises(ImeError, match="damaged Microsoft Pinyin phrase file"):
        import_file("a.dat", build_microsoft_phrases([("a", "啊", 1)])[:0x42])


@pytest.mark.parametrize("directory", [".", "shared"])
def test_import_tables_are_followed_and_a_missing_one_is_reported(directory, monkeypatch):
    monkeypatch.setattr(rime, "SHARED_DATA_DIRECTORIES", ["shared"])
    Path(directory).mkdir(exist_ok=True)
    Path(directory, "part.dict.yaml").write_text(f"{RIME_HEADER}竹叶扇\n", encoding="utf-8")
    assert "'absent' was not found" in import_file("top.dict.yaml", TOP_DICTIONARY)
    assert list_words() == [FAN]


def test_rime_phrase_after_no_comment_may_start_with_a_hash():
    import_file("custom_phrase.txt", "# a\tb\n# no comment\n#话题\tht\n")
    assert list_words() == [("#话题", "ht")]


def test_english_list_does_not_displace_hanzi(open_profile_engine):
    engine = open_profile_engine()
    words = ["he", "fan", "long", "song"]
    expected = [get_first_candidate(engine, word) for word in words]
    rows = "".join(f"{word}\t{word}\n" for word in [*words, "zxkernel"])
    import_file("en.dict.yaml", RIME_HEADER + rows)
    engine.profile.flush()
    assert [get_first_candidate(engine, word) for word in words] == expected
    assert get_first_candidate(engine, "zxkernel") == "zxkernel"


@pytest.mark.parametrize(
    ("row", "keys"),
    [
        ("Januarius\tJanr", "janr"),
        ("Notes.md\tNotes.md", "notesmd"),
        ("HTTP2\tHTTP", "http"),
        ("▲\tsan'jiao'xing", "sanjiaoxing"),
        ("64位元", "liusiweiyuan"),
    ],
)
def test_alias_symbol_or_word_with_digits_is_offered(open_profile_engine, row, keys):
    import_file("a.dict.yaml", f"{RIME_HEADER}{row}\n")
    assert row.split("\t")[0] in get_candidates(open_profile_engine(), keys, limit=30)


@pytest.mark.parametrize(("word", "reading"), [("K8s", "K ba S"), ("5G网络", "wu G wang luo")])
def test_word_with_digits_survives_export_and_import(word, reading):
    run_cli("words", "add", word)
    exported = run_cli("words", "export")
    run_cli("profile", "erase", input="y\n")
    import_file("a.txt", exported)
    assert list_words() == [(word, reading)]


def test_key_without_a_value_is_not_a_word():
    with pytest.raises(ImeError, match="a key without a value"):
        import_file("a.ini", "lmch=\n")


def test_number_is_not_a_word():
    with pytest.raises(ImeError, match="starts with neither"):
        run_cli("words", "add", "13800138000")


def test_keys_of_a_pin_may_have_digits(open_profile_engine):
    run_cli("words", "pin", "k8s", "Kubernetes集群")
    session = open_profile_engine().session()
    assert "".join(session.press(key).commit for key in "k8s ") == "Kubernetes集群"


def test_traditional_words_of_a_simplified_list_are_converted_but_names_are_not():
    simplified = ["门前", "马上", "鱼类", "这个", "问题", "语言"]
    import_file("a.txt", "\n".join([*simplified, "天氣", "長頸鹿園", "李昇"]))
    assert {text for text, _ in list_words()} == {*simplified, "天气", "长颈鹿园", "李昇"}
