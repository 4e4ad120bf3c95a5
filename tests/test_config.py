"""Loading and validating the settings file."""

from dataclasses import fields
from pathlib import Path

import pytest
from support.cli import run_cli

from ime import Config, ImeError
from ime.key_bindings import DEFAULT_KEYS

CRLF_SETTINGS = 'fuzzy = "z/zh"\r\n\r\n[phrases]\r\ndz = "北京"\r\n'


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pagesize = 5", "no setting 'pagesize': choose from reranker, "),
        ("page_size = 0", "page_size cannot be 0: choose from 1, 2"),
        ("page_size = true", "page_size cannot be True"),
        ('script = "old"', "choose from simplified, traditional"),
        ('slips = "no"', "choose true or false"),
        ('fuzzy = ["x/y"]', "'x/y': choose from z/zh"),
        ("fuzzy = 3", "fuzzy cannot be 3"),
        ('shuangpin = "flypy"', "choose from none, xiaohe"),
        ("reranker = 1", "give a name or a path"),
        ("keys = 1", r"under the heading \[keys\]"),
        ('keys.jump = "f2"', "no action 'jump': choose from toggle_mode"),
        ('keys.pick = "ctrl+x"', "keys.pick cannot be 'ctrl.x'.*c-t"),
        ('keys.pick = "a"', "keys.pick cannot be 'a'"),
        ('keys = { pin = "f2", add = "f2" }', "bound to both pin and add"),
        ('phrases."y x" = "a"', "must be letters"),
        ("page_size = ", "not valid TOML.*line 1"),
    ],
)
def test_load_error_names_file_and_invalid_setting(tmp_path, line, message):
    (tmp_path / "config.toml").write_text(line + "\n")
    with pytest.raises(ImeError, match=f"config.toml.*{message}"):
        Config.load(tmp_path / "config.toml")


def test_load_accepts_byte_order_mark_and_crlf(tmp_path):
    (tmp_path / "config.toml").write_bytes(CRLF_SETTINGS.encode("utf-8-sig"))
    assert Config.load(tmp_path / "config.toml") == Config(fuzzy=["z/zh"], phrases={"dz": "北京"})


def test_load_rejects_utf16(tmp_path):
    (tmp_path / "config.toml").write_bytes(CRLF_SETTINGS.encode("utf-16"))
    with pytest.raises(ImeError, match="save it as UTF-8"):
        Config.load(tmp_path / "config.toml")


def test_settings_reference_lists_every_setting_and_action():
    page = (Path(__file__).parents[1] / "docs/reference/settings.md").read_text(encoding="utf-8")
    names = [*(setting.name for setting in fields(Config)), *DEFAULT_KEYS]
    assert [name for name in names if f"`{name}`" not in page] == []


@pytest.mark.parametrize("entry", [{"a": "甲"}, {"//": "、"}, {"/": []}, {"/": ["a", "b", "c"]}])
def test_invalid_punctuation_map_is_refused(entry):
    with pytest.raises(ImeError, match="punctuation_map"):
        Config(punctuation_map=entry)


def test_sync_directory_is_relative_to_the_settings_file(tmp_path):
    (tmp_path / "config.toml").write_text('sync_directory = "shared"')
    assert Config.load(tmp_path / "config.toml").sync_directory == str(tmp_path / "shared")


def test_config_command_prints_settings_that_load_again(isolated_home, tmp_path):
    output = run_cli("config", "--map-punctuation", "==＝", "--map-punctuation", '"=「')
    (tmp_path / "printed.toml").write_text(output, encoding="utf-8")
    expected = Config(punctuation_map={"=": "＝", '"': "「"})
    assert Config.load(tmp_path / "printed.toml") == expected
