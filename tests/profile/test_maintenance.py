"""The commands that read and change a profile."""

import json

import pytest
from support.typing_helpers import NAME, NAME_KEYS

from ime import ImeError


@pytest.mark.parametrize(
    "command",
    [
        ["profile", "show"],
        ["profile", "backup", "saved.sqlite"],
        ["words", "list"],
        ["words", "export", "mine.txt"],
        ["words", "forget", NAME],
        ["words", "pin", "yx", "me@example.com", "--remove"],
    ],
    ids=" ".join,
)
def test_command_that_adds_nothing_refuses_missing_profile(run_ime, isolated_home, command):
    with pytest.raises(ImeError, match=r"there is no profile in .*wrok"):
        run_ime(*command, "--profile", "@wrok")
    assert not isolated_home.exists()


@pytest.mark.parametrize("command", [["convert", "nihao"], ["profile", "erase", "--yes"]])
def test_command_that_needs_no_profile_creates_none(run_ime, profile_directory, command):
    run_ime(*command)
    assert not profile_directory.exists()


def test_missing_default_profile_reads_as_empty(run_ime, isolated_home, monkeypatch):
    monkeypatch.delenv("IME_PROFILE")
    assert "nothing is saved yet" in run_ime("profile", "show")
    assert not isolated_home.exists()


def test_named_profiles_are_separate(run_ime):
    run_ime("words", "add", NAME, "--profile", "@work")
    assert run_ime("profile", "list") == "@work\n"
    assert run_ime("convert", NAME_KEYS, "--profile", "@work") == f"{NAME}\n"
    assert run_ime("convert", NAME_KEYS, "--profile", "@home") != f"{NAME}\n"


def test_pin_is_listed_at_its_position(run_ime):
    run_ime("words", "pin", "yx", "me@example.com")
    run_ime("words", "pin", "shi", "狮", "--position", "2")
    assert run_ime("convert", "yx") == "me@example.com\n"
    assert run_ime("convert", "shi", "-n", "2") == "是\t狮\n"


def test_removing_pin_keeps_other_pins(run_ime):
    run_ime("words", "pin", "yx", "me@example.com")
    run_ime("words", "pin", "shi", "狮", "--position", "2")
    run_ime("words", "pin", "yx", "me@example.com", "--remove")
    assert run_ime("words", "list") == "狮\tshi\t2\tpinned\n"


@pytest.fixture
def notes_directory(tmp_path):
    directory = tmp_path / "notes"
    (directory / ".git").mkdir(parents=True)
    (directory / "a.md").write_text(
        f"# 周会\n\n- **{NAME}**负责前端\n- 请[{NAME}](http://a.example)确认\n", encoding="utf-8"
    )
    (directory / "b.py").write_text(f"x = 13800138000  # 这段是{NAME}写的\n", encoding="utf-8")
    (directory / ".git/c.md").write_text("章蕴枫说\n问章蕴枫\n章蕴枫好\n", encoding="utf-8")
    return directory


def test_learn_command_finds_recurring_name(run_ime, notes_directory):
    assert f"Found 1 word: {NAME}\n" in run_ime("learn", notes_directory)
    assert run_ime("convert", "gaosulixiaoyi") == f"告诉{NAME}\n"


def test_learn_command_reports_file_in_other_encoding(run_ime, notes_directory):
    (notes_directory / "old.txt").write_bytes("旧的笔记".encode("gb18030"))
    assert "old.txt" in run_ime("learn", notes_directory)


def test_learn_command_is_idempotent(run_ime, notes_directory):
    def learn_and_describe():
        run_ime("learn", notes_directory)
        return run_ime("words", "list"), json.loads(run_ime("profile", "show", "--json"))["grams"]

    assert learn_and_describe() == learn_and_describe()


def test_learn_command_skips_forgotten_word(run_ime, notes_directory):
    run_ime("learn", notes_directory)
    run_ime("words", "forget", NAME)
    assert NAME not in run_ime("learn", notes_directory)


def test_traditional_text_is_learned_and_forgotten_in_simplified_form(run_ime, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("我們請李曉燚開會\n李曉燚說我們的電腦壞了\n我們問李曉燚這個電腦\n", "utf-8")
    assert f"Found 1 word: {NAME}\n" in run_ime("learn", path)
    run_ime("words", "forget", " 李曉燚")
    assert run_ime("words", "list") == ""


def test_learn_command_refuses_text_whose_only_hanzi_are_in_links(run_ime, tmp_path):
    (tmp_path / "notes.md").write_text("[notes](笔记.md)\n", "utf-8")
    with pytest.raises(ImeError, match="no Chinese text"):
        run_ime("learn", tmp_path / "notes.md")
