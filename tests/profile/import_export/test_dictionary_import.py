"""`ime words import` of other engines' dictionaries."""

import subprocess
from pathlib import Path

import pytest
from support.cli import run_cli
from support.requirements import require_program
from support.sogou_samples import build_scel_dictionary
from support.typing_helpers import get_candidates, get_first_candidate
from support.word_files import import_file, list_words

from ime import ImeError

EXPECTED_WORDS = [("章蕴枫", "zhang yun feng"), ("虐略", "nve lve")]
FILES = {
    "a.dict.yaml": "---\nname: a\n...\n# a\n章蕴枫\tzhang yun feng\t9\n虐略\tnue lue\n",
    "c.dict.yaml": "name: c\ncolumns:\n  - weight # 1\n  - text\n...\n9\t章蕴枫\n1\t虐略\n",
    "flow.txt": "---\nname: f\ncolumns: [code, text]\n...\nzhang yun feng\t章蕴枫\nnve lve\t虐略\n",
    "a.userdb.txt": "zhang yun feng \t章蕴枫\tc=9 d=1 t=2\nnue lue \t虐略\tc=1 d=0 t=0\n",
    "libime.txt": "章蕴枫 zhang'yun'feng 0\n\"虐略\" nve'lve -1.5\n",
    "bare.txt": "\ufeff章蕴枫\r\n\r\n  虐略  \r\n",
    "tones.txt": "章蕴枫 Zhāng Yún fēng\n虐略 nüè lu:e4\n",
    "joined.txt": "章蕴枫\tzhangyunfeng\t1,200\n虐略\tnuelue\t3\n",
    "reversed.txt": "'zhang'yun'feng 章蕴枫\n'nve'lve 虐略\n",
    "pyim.txt": "章蕴枫 9 zhang-yun-feng\n虐略 2\n",
    "sheet.csv": '我的词库\n词,拼音,次数\n"章蕴枫","zhang yun feng",9\n,,\n虐略,nve lve,2\n',
    "notes.csv": "章蕴枫,zhang yun feng,１２,同事\n虐略,nve lve,3,old\n词,拼音\nTotal,,15\n",
    "cells.csv": '章蕴枫,zhang yun feng,9,"同事\n三楼\n朋友"\n虐略,nve lve,2,"old\n',
    "semicolons.csv": "word;pinyin\n章蕴枫;zhang yun feng\n虐略;nve lve\n",
}


SCEL = build_scel_dictionary(
    ["zhang", "yun", "feng", "nue", "lue"], [("章蕴枫", [0, 1, 2]), ("坏", [999]), ("虐略", [3, 4])]
)
FCITX_PHRASES = (
    '; mine\nyx,1=me@example.com\ndz,2=\n一行\n二行\nq,1="a\\nb"\nno,-1=x\nsj,2=#$year\n'
)
TRADITIONAL_WORDS = "章蘊楓\n電腦語言學\n這個問題啊\n"


@pytest.mark.parametrize("name", FILES)
def test_every_text_format_gives_same_words(name):
    assert "imported 2 words" in import_file(name, FILES[name])
    assert list_words() == EXPECTED_WORDS


@pytest.mark.parametrize(
    "count", ["1200", "1,200", "1.200", "1 200", "１２００", "1.2e3", "1.200E+03", "1200.0"]
)
def test_count_is_parsed_in_spreadsheet_number_formats(count):
    import_file("a.txt", f"章蕴枫\tzhang yun feng\t{count}\n")
    assert run_cli("words", "export") == "章蕴枫\tzhang yun feng\t1200\n"


def test_running_engine_offers_imported_words(open_profile_engine):
    engine = open_profile_engine()
    import_file("a.dict.yaml", FILES["a.dict.yaml"])
    engine.profile.flush()
    assert get_first_candidate(engine, "wohezhangyunfengqu") == "我和章蕴枫去"
    assert "虐略" in get_candidates(engine, "nuelue", limit=5)


def test_scel_entry_with_unknown_syllable_is_skipped():
    assert "not in the file's table (entry 2)" in import_file("a.scel", SCEL)
    assert list_words() == EXPECTED_WORDS


def test_scel_without_syllable_table_uses_built_in_table():
    import_file("b.qcel", build_scel_dictionary([], [("阿作T", [0, 412, 413 + 19])]))
    assert list_words() == [("阿作T", "a zuo T")]


@pytest.mark.parametrize(
    ("content", "message"),
    [(SCEL[:-20], "truncated"), ("章蕴枫\n", "not a Sogou")],
    ids=["cut", "text"],
)
def test_invalid_scel_is_refused(content, message):
    with pytest.raises(ImeError, match=message):
        import_file("a.scel", content)


def test_fcitx_phrases_become_pins(open_profile_engine):
    assert "imported 3 phrases" in import_file("customphrase", FCITX_PHRASES)
    engine = open_profile_engine()
    assert get_first_candidate(engine, "yx") == "me@example.com"
    assert get_first_candidate(engine, "q") == "a\nb"
    assert get_candidates(engine, "dz")[1] == "一行\n二行"


def test_disabled_and_template_fcitx_phrases_are_reported():
    summary = import_file("customphrase", FCITX_PHRASES)
    assert "turned off" in summary and "template" in summary


def test_rime_phrases_are_ordered_by_weight(open_profile_engine):
    import_file("custom_phrase.txt", "# Rime table\n次要\tzzz\t1\n主要\tzzz\t5\n")
    assert get_candidates(open_profile_engine(), "zzz", limit=2) == ["主要", "次要"]


def test_skipped_rows_are_counted_by_reason():
    lines = ["章蕴枫\tzhang yun feng"] * 2
    lines += ["你好\tnh", "13800\t", "坏\x1b\thuai", "删除\tshan chu\t-2"]
    assert import_file("a.txt", "\n".join(lines)).splitlines() == [
        "a.txt (list): imported 1 word, skipped 5 rows",
        "  1 skipped: it repeats an earlier row (line 2)",
        "  1 skipped: the reading is not the word's full pinyin (line 3)",
        "  1 skipped: the word starts with neither a hanzi nor a letter (line 4)",
        "  1 skipped: the word has control characters (line 5)",
        "  1 skipped: a negative count marks it as deleted (line 6)",
    ]


def test_ambiguous_or_missing_reading_is_resolved_from_word():
    import_file("a.txt", "方案\tfangan\n反感\tfangan\n西安\txian\n银行行长\t\nT恤\t\n")
    expected = ["fang an", "fan gan", "xi an", "yin hang hang zhang", "T xu"]
    assert [reading for _, reading in list_words()] == expected


@pytest.mark.parametrize("header", ["", "# Rime user dictionary export\n", "---\nname: a\n...\n"])
def test_large_weight_does_not_override_language_model(open_profile_engine, header):
    lines = ["麒麟\tqi lin\t67470", "石\tshi\t99999999"]
    lines += ["银行\tyin xing\t99999", "十件\tshi jian\t9999999"]
    import_file("a.txt", header + "\n".join(lines))
    engine = open_profile_engine()
    assert get_first_candidate(engine, "qilin") == "麒麟"
    assert get_first_candidate(engine, "tianqilingrenshufu") == "天气令人舒服"
    assert get_first_candidate(engine, "linjushi") == "邻居是"
    assert get_first_candidate(engine, "shijian") == "时间"
    assert get_first_candidate(engine, "yinxing") != "银行"


@pytest.mark.parametrize(
    ("name", "import_tables"),
    [
        ("a", "import_tables:\n  - a  # base\n  # - b"),
        ("a", "import_tables:\n  - a\t# after a tab"),
        ("8105", "import_tables: [8105]"),
        ("my #1 table", '"import_tables": ["my #1 table"]'),
    ],
)
def test_rime_import_tables_are_followed(name, import_tables):
    Path(f"{name}.dict.yaml").write_text(FILES["a.dict.yaml"], encoding="utf-8")
    import_file("all.dict.yaml", f"---\nname: all\n{import_tables}\n...\n")
    assert list_words() == EXPECTED_WORDS


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("import_tables: [../a]", "outside its directory"),
        ("import_tables: {a: b}", "must be a list of names"),
        ("columns: [code]", "no `text` among its columns"),
        ("columns: [text", "not valid YAML.* line 2"),
        pytest.param("a: " + "[" * 1000, "not valid YAML", id="nested"),
        ("only a title", "not a YAML mapping"),
    ],
)
def test_invalid_rime_header_is_refused(header, message):
    with pytest.raises(ImeError, match=message):
        import_file("a.dict.yaml", f"---\n{header}\n...\n章蕴枫\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("章蕴枫\n".encode("gb18030"), "name its encoding"),
        ("", "no words to import"),
        (b"\x00\x0f\xc6\x13\0\0", "libime_pinyindict -d"),
        ("".join(f"{chr(0x4E00 + n)}\tggll\n" for n in range(20)) + "工\ta\n", "not full pinyin"),
    ],
    ids=["gb18030", "empty", "libime-binary", "wubi"],
)
def test_unusable_file_is_refused_without_creating_profile(profile_path, content, message):
    with pytest.raises(ImeError, match=message):
        import_file("a.txt", content)
    assert not profile_path.exists()


def test_encoding_and_traditional_options_are_applied():
    import_file("a.txt", "章蘊楓\n".encode("utf-16"), "--encoding", "utf-16", "--traditional")
    assert list_words() == EXPECTED_WORDS[:1]


def test_second_import_of_same_name_adds_words():
    import_file("a.txt", "章蕴枫\n")
    import_file("a.txt", "虐略\n")
    assert list_words() == EXPECTED_WORDS


def test_traditional_dictionary_is_converted():
    assert "traditional" in import_file("a.txt", TRADITIONAL_WORDS)
    assert EXPECTED_WORDS[0] in list_words()


def test_no_traditional_option_keeps_characters():
    assert "traditional" not in import_file("a.txt", TRADITIONAL_WORDS, "--no-traditional")
    assert "章蘊楓" in dict(list_words())


def test_simplified_names_with_variant_characters_are_not_converted():
    assert "traditional" not in import_file("a.txt", "於梨华\n萧乾\n瞭望\n张国荣\n刘德华\n")
    assert "於梨华" in dict(list_words())


@pytest.mark.parametrize("rime_output", ["exported.txt", "sync/*/luna.userdb.txt"])
def test_words_round_trip_through_rime_dict_manager(rime_output):
    require_program("rime_dict_manager")
    for text, _ in EXPECTED_WORDS:
        run_cli("words", "add", text, "--profile", "@other")
    run_cli("words", "pin", "yx", "邮箱", "--profile", "@other")  # Rime must ignore its line
    run_cli("words", "export", "ours.txt", "--profile", "@other")
    for arguments in (["-i", "luna", "ours.txt"], ["-e", "luna", "exported.txt"], ["-b", "luna"]):
        subprocess.run(["rime_dict_manager", *arguments], check=True)
    assert "skipped 0 rows" in run_cli("words", "import", *Path().glob(rime_output))
    assert sorted(list_words()) == sorted(EXPECTED_WORDS)


def test_output_of_libime_pinyindict_is_imported():
    require_program("libime_pinyindict")
    Path("in").write_text("章蕴枫 zhang'yun'feng 0.3\n虐略 nve'lve -1\n", encoding="utf-8")
    for arguments in (["in", "binary"], ["-d", "binary", "out"]):
        subprocess.run(["libime_pinyindict", *arguments], check=True)
    assert "(libime)" in run_cli("words", "import", "out")
    assert sorted(list_words()) == sorted(EXPECTED_WORDS)
