"""`ime migrate`, on files that the real engines' tools and libraries wrote."""

import os
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import pytest
from support.cli import run_cli
from support.requirements import report_missing, require_program
from support.word_files import list_words

from ime import Config, ImeError
from ime.cli.common.options import get_default_config_path

WORD = ("章蕴枫", "zhang yun feng")
RIME_SCHEMA = """
schema: {schema_id: double_pinyin_flypy, version: "1"}
speller:
  algebra:
    - derive/^([zcs])h/$1/
    - derive/^z([^h])/zh$1/
    - derive/in$/ing/
    - derive/ing$/in/
    - derive/^([jqxy])u/$1v/
    - derive/([aeiou])ng$/$1gn/
menu: {page_size: 7}
"""
LIBPINYIN_WRITER = """
import sys
from ctypes import c_void_p
from ime.profile.import_export.migration.libpinyin_exporter import USER_DICTIONARY, open_context

library, context = open_context(sys.argv[1])
library.pinyin_begin_add_phrases.restype = c_void_p
iterator = c_void_p(library.pinyin_begin_add_phrases(context, USER_DICTIONARY))
library.pinyin_iterator_add_phrase(iterator, "章蕴枫".encode(), b"zhang'yun'feng", 5)
library.pinyin_end_add_phrases(iterator)
library.pinyin_save(context)
library.pinyin_fini(context)
"""


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def load_settings():
    config = Config.load(get_default_config_path())
    return config.page_size, config.shuangpin, set(config.fuzzy)


@pytest.fixture(autouse=True)
def home(isolated_home, tmp_path, monkeypatch):
    for name, directory in {"CONFIG": "config", "DATA": "data", "CACHE": "cache"}.items():
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / directory))
    monkeypatch.setenv("GSETTINGS_BACKEND", "keyfile")
    return tmp_path


@pytest.fixture
def rime_directory(home):
    require_program("rime_dict_manager")
    directory = home / "config/ibus/rime"
    write_file(home / "words.txt", "章蘊楓\tzhang yun feng\t3\n")
    write_file(directory / "custom_phrase.txt", "me@example.com\tyx\n")
    write_file(
        directory / "default.yaml",
        "config_version: '1'\nschema_list: [schema: double_pinyin_flypy]\n",
    )
    write_file(directory / "double_pinyin_flypy.schema.yaml", RIME_SCHEMA)
    options = {"cwd": directory, "check": True, "capture_output": True}
    subprocess.run(["rime_dict_manager", "-i", "luna_pinyin", home / "words.txt"], **options)
    subprocess.run(["rime_deployer", "--build", ".", ".", "build"], **options)
    return directory


@pytest.fixture
def fcitx5_directory(home):
    require_program("libime_pinyindict")
    directory = home / "data/fcitx5/pinyin"
    write_file(home / "words.txt", "章蕴枫 zhang'yun'feng 0\n")
    write_file(directory / "customphrase", "yx,1=me@example.com\n")
    subprocess.run(["libime_pinyindict", home / "words.txt", directory / "user.dict"], check=True)
    settings = (
        "# Layout\nShuangpinProfile=MS\nPageSize=9\n\n[Fuzzy]\nV_U=True\nL_N=True\nF_H=False\n"
    )
    write_file(home / "config/fcitx5/conf/pinyin.conf", settings)
    write_file(home / "config/fcitx5/profile", "[Groups/0]\nDefaultIM=shuangpin\n")
    return directory


def test_rime_words_phrases_and_settings_are_imported(rime_directory):
    run_cli("migrate")
    assert set(list_words()) == {WORD, ("me@example.com", "yx")}
    assert load_settings() == (7, "xiaohe", {"z/zh", "c>ch", "s>sh", "in/ing"})


def test_rime_snapshot_is_used_without_rime_tools(rime_directory, monkeypatch):
    subprocess.run(["rime_dict_manager", "-b", "luna_pinyin"], cwd=rime_directory, check=True)
    monkeypatch.setenv("PATH", "")
    run_cli("migrate")
    assert WORD in list_words()


def test_fcitx5_words_phrases_and_settings_are_imported(fcitx5_directory):
    run_cli("migrate")
    assert set(list_words()) == {WORD, ("me@example.com", "yx")}
    assert load_settings() == (9, "microsoft", {"l/n", "u/v"})


def test_libpinyin_words_and_settings_are_imported(home):
    if not find_library("pinyin"):
        report_missing("ibus-libpinyin is not installed")
    require_program("gsettings")
    directory = home / "cache/ibus/libpinyin"
    directory.mkdir(parents=True)
    subprocess.run([sys.executable, "-c", LIBPINYIN_WRITER, directory], check=True)
    schema = "com.github.libpinyin.ibus-libpinyin.libpinyin"
    for setting in ("double-pinyin true", "double-pinyin-schema 5", "lookup-table-page-size 8"):
        subprocess.run(["gsettings", "set", schema, *setting.split()], check=True)
    source_files = read_files(directory)
    run_cli("migrate")
    assert list_words() == [WORD]
    assert load_settings() == (8, "xiaohe", set())
    assert read_files(directory) == source_files


def test_source_is_not_changed(rime_directory):
    source_files = read_files(rime_directory)
    run_cli("migrate")
    assert read_files(rime_directory) == source_files


def test_second_run_changes_nothing(rime_directory, fcitx5_directory):
    run_cli("migrate")
    first_result = run_cli("words", "export"), get_default_config_path().read_bytes()
    run_cli("migrate")
    assert (run_cli("words", "export"), get_default_config_path().read_bytes()) == first_result


def test_existing_settings_are_kept(fcitx5_directory):
    write_file(get_default_config_path(), 'page_size = 3  # mine\n[phrases]\nyx = ["a"]\n')
    run_cli("migrate")
    assert load_settings() == (3, "microsoft", {"l/n", "u/v"})
    assert "# mine" in get_default_config_path().read_text(encoding="utf-8")


def test_dry_run_writes_nothing(fcitx5_directory, home):
    files = read_files(home)
    assert "user.dict: 1 word" in run_cli("migrate", "--dry-run")
    assert read_files(home) == files


def test_missing_tool_is_named_and_the_other_files_are_imported(fcitx5_directory, monkeypatch):
    monkeypatch.setenv("PATH", os.fspath(Path("absent")))
    with pytest.raises(ImeError, match="1 file could not be imported"):
        run_cli("migrate")
    assert list_words() == [("me@example.com", "yx")]


def test_home_without_another_input_method_is_reported():
    with pytest.raises(ImeError, match="found no data"):
        run_cli("migrate")
