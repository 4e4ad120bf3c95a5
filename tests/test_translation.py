"""Help, notices and errors follow the locale."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import polib
import pytest
from support.terminal import build_environment
from wcwidth import wcswidth

from ime import Engine
from ime.translation import LOCALE_DIRECTORY, PLACEHOLDER_PATTERN, get_language, translate

PO_DIRECTORY = Path(__file__).parents[1] / "po"


@pytest.fixture
def chinese_locale(monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    monkeypatch.delenv("LANGUAGE")


@pytest.fixture(scope="module")
def catalogue():
    return polib.pofile(str(PO_DIRECTORY / "zh_CN.po"))


@pytest.fixture(scope="module")
def update_script():
    return runpy.run_path(str(PO_DIRECTORY / "update_catalogues.py"))


def run_in_language(language, home, *arguments):
    environment = {**build_environment(home), "LANGUAGE": language, "LC_ALL": "C.UTF-8"}
    command = [sys.executable, "-m", "ime", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, None),
        ({"LANG": "zh_CN.UTF-8"}, "zh_CN"),
        ({"LANG": "zh_HK.UTF-8"}, "zh_TW"),
        ({"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "en_US.UTF-8"}, None),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "zh_TW:en"}, "zh_TW"),
        ({"LANG": "zh_CN.UTF-8", "LANGUAGE": "en:zh_CN"}, None),
        ({"LC_ALL": "C", "LANGUAGE": "zh_CN"}, None),
    ],
)
def test_get_language_follows_locale_variables(monkeypatch, variables, expected):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert get_language() == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("cannot read full: Permission denied", "无法读取 full：权限不足"),
        ("a.toml: mode cannot be 1: choose from x, y", "a.toml: mode 不能是 1：可选值为 x, y"),
        ("Pinned {1} for yx", "已为 yx 置顶 {1}"),
        (
            "Forgot 鲲: removed the user word, the pin for k; kept 鲲鹏",
            "已忘记 鲲：删除了用户词，k 的置顶项，保留了 鲲鹏",
        ),
        ("no such message: at all", "no such message: at all"),
    ],
)
def test_translate_keeps_values_and_translates_nested_messages(chinese_locale, message, expected):
    assert translate(message) == expected


def test_notice_is_translated(chinese_locale):
    assert Engine().session().press("f7").notice == "标点：ASCII"


def test_help_is_translated_and_fits_the_terminal(tmp_path):
    output = run_in_language("zh_CN", tmp_path, "words", "forget", "--help")
    assert "用法：" in output and "显示此帮助并退出。" in output and "内置词语会被降权" in output
    assert max(map(wcswidth, output.splitlines())) <= 80


def test_error_is_translated_to_traditional_characters(tmp_path):
    output = run_in_language("zh_TW", tmp_path, "convert", "--page-size", "0", "ni")
    assert output.startswith("ime: page_size 不能是 0：可選值為 1, 2")


def test_every_extracted_message_has_a_translation(catalogue, update_script):
    translated = {entry.msgid for entry in catalogue.translated_entries()}
    missing = [text for text in update_script["extract_messages"]() if text not in translated]
    assert not missing, "run po/update_catalogues.py, and translate what it prints"


def test_compiled_catalogues_match_the_source(catalogue):
    compiled = polib.mofile(str(LOCALE_DIRECTORY / "zh_CN/LC_MESSAGES/ime.mo"))
    expected = {entry.msgid: entry.msgstr for entry in catalogue.translated_entries()}
    assert {entry.msgid: entry.msgstr for entry in compiled} == expected


def test_translations_use_every_value_of_their_template(catalogue):
    for entry in catalogue.translated_entries():
        expected, actual = (
            {index for index, _ in re.findall(PLACEHOLDER_PATTERN, text)}
            for text in (entry.msgid, entry.msgstr)
        )
        assert actual == expected, entry.msgid
