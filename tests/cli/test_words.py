"""`ime words`, apart from import and export, and which commands create a profile."""

import json
from pathlib import Path

import pytest
from support.cli import invoke_cli, run_cli
from support.word_files import import_file, list_words

from ime import ImeError

pytestmark = pytest.mark.usefixtures("isolated_home")


@pytest.mark.parametrize(
    "command",
    [
        "words list",
        "words export",
        "words export mine.txt",
        "words forget 李梓涵",
        "words forget --dictionary a.txt",
        "words pin yx 邮箱 --remove",
        "profile show",
        "profile backup saved.sqlite",
    ],
)
def test_command_that_adds_no_data_refuses_missing_profile(command):
    with pytest.raises(ImeError, match="no profile"):
        invoke_cli(*command.split(), "--profile", "@wrok")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command", ["convert nihao", "words list", "words export", "settings"])
def test_reading_default_profile_creates_nothing(command):
    run_cli(*command.split())
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command", ["words add 李梓涵", "words pin yx 邮箱"])
def test_command_that_adds_data_creates_profile(command):
    run_cli(*command.split(), "--profile", "@work")
    assert run_cli("profile", "list") == "@work\n"


def test_list_json_has_text_reading_number_and_source():
    run_cli("words", "add", "李梓涵")
    run_cli("words", "pin", "yx", "邮箱", "--position", 2)
    assert list(map(json.loads, run_cli("words", "list", "--json").splitlines())) == [
        {"text": "邮箱", "reading": "yx", "number": 2, "source": "pinned"},
        {"text": "李梓涵", "reading": "li zi han", "number": 1, "source": "added"},
    ]


def test_forget_dictionary_removes_its_words():
    import_file("a.txt", "章蕴枫\n虐略\n")
    assert run_cli("words", "forget", "--dictionary", "a.txt") == "Forgot a.txt: removed 2 words\n"
    assert list_words() == []


def test_forget_keeps_and_names_longer_word():
    run_cli("words", "add", "李梓涵")
    run_cli("words", "add", "李梓")
    assert "李梓涵" in run_cli("words", "forget", "李梓")
    assert list_words() == [("李梓涵", "li zi han")]


def test_forget_containing_removes_and_names_longer_word():
    run_cli("words", "add", "李梓涵")
    assert "李梓涵" in run_cli("words", "forget", "--containing", "李梓")
    assert list_words() == []


@pytest.mark.parametrize("text", ["李梓涵", "張蘊楓"])
def test_forget_reports_unknown_word_once(text):
    run_cli("words", "add", "虐略")
    assert run_cli("words", "forget", text) == f"{text} is unknown: nothing was removed\n"


def test_forget_traditional_form_removes_simplified_word():
    run_cli("words", "add", "章蕴枫")
    (line,) = run_cli("words", "forget", "章蘊楓").splitlines()
    assert line.startswith("Forgot 章蕴枫: removed the added word")
    assert list_words() == []


def test_forget_demotes_built_in_word_before_anything_is_learned():
    assert run_cli("convert", "xi'an") == "西安\n"
    assert "demoted" in run_cli("words", "forget", "西安")
    assert run_cli("convert", "xi'an") != "西安\n"
