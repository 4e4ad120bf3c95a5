"""No command destroys a file. The commands are discovered, so a new one is tested too."""

import shutil
from pathlib import Path

import click
import pytest
from support.cli import invoke_cli, run_cli

from ime import ImeError
from ime.cli import cli

pytestmark = pytest.mark.usefixtures("isolated_home")

# Options without which a command stops before it looks at its output.
REQUIRED_OPTIONS = {
    "ngram mix": ["input.txt", "--weights", "1,1"],
    "ngram prune": ["--keep", "1"],
}
DIRECTORY_OUTPUT_COMMAND = "ngram rebuild"


def find_output_commands(command=cli, words=()):
    """Yield the arguments of each command that has `-o`, up to that option."""
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from find_output_commands(command.get_command(context, name), (*words, name))
        return
    name = " ".join(words)
    inputs = ["input.txt" for each in command.params if isinstance(each, click.Argument)]
    if name != DIRECTORY_OUTPUT_COMMAND and any("-o" in each.opts for each in command.params):
        yield pytest.param([*words, *inputs, *REQUIRED_OPTIONS.get(name, []), "-o"], id=name)


COMMANDS_WITH_INPUT = list(find_output_commands())
ALL_COMMANDS = [
    *COMMANDS_WITH_INPUT,
    pytest.param(["words", "export", "--profile", "profile"], id="words export"),
    pytest.param(["profile", "backup", "--profile", "profile"], id="profile backup"),
]


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    run_cli("words", "pin", "yx", "邮箱", "--profile", directory / "profile")
    for name in ("input.txt", "note.txt", "note.bin", "note.arpa", "note.svg", "trigram.bin"):
        (directory / name).write_text("今天\tjintian\t今天\n", encoding="utf-8")
    return directory


@pytest.fixture(autouse=True)
def working_files(template_directory, tmp_path):
    shutil.copytree(template_directory, tmp_path, dirs_exist_ok=True)


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(arguments, message):
    files_before = read_all_files()
    with pytest.raises(ImeError, match=message):
        invoke_cli(*arguments)
    assert read_all_files() == files_before


def test_discovery_finds_trainers_and_other_writers():
    names = {each.id for each in COMMANDS_WITH_INPUT}
    assert names >= {"train katz", "train crf", "tune", "vectors convert", "ngram mix"}


@pytest.mark.parametrize("arguments", ALL_COMMANDS)
def test_output_inside_profile_is_refused(arguments):
    for output in ("profile/profile.sqlite", "profile/new.bin"):
        assert_refused([*arguments, output], "inside the profile")


@pytest.mark.parametrize("arguments", COMMANDS_WITH_INPUT)
def test_output_that_is_an_input_is_refused(arguments):
    assert_refused([*arguments, "./input.txt"], "also an input")


@pytest.mark.parametrize("arguments", ALL_COMMANDS)
def test_existing_file_of_another_kind_is_refused(arguments):
    for output in ("note.txt", "note.bin", "note.arpa", "note.svg"):
        assert_refused([*arguments, output], "it exists")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--map profile/new.svg", "inside the profile"),
        ("--map note.svg --vectors note.svg", "also an input"),
        ("--map note.svg", "it exists"),
    ],
)
def test_word_map_output_is_guarded(arguments, message):
    assert_refused(["similar", "今天", *arguments.split()], message)


def test_first_file_of_shell_glob_after_output_option_is_kept():
    assert_refused(["train", "katz", "-o", "note.txt", "input.txt"], "it exists and is not")


@pytest.mark.parametrize(("output", "message"), [("profile", "the profile"), (".", "it exists")])
def test_output_directory_with_profile_or_foreign_file_is_refused(output, message):
    assert_refused([*DIRECTORY_OUTPUT_COMMAND.split(), "inputs", "-o", output], message)


@pytest.mark.parametrize("output", ["model.bin", "model.arpa"])
def test_model_of_same_kind_is_replaced(output):
    run_cli("train", "katz", "input.txt", "-o", output)
    trigram_model = Path(output).read_bytes()
    run_cli("train", "katz", "input.txt", "--order", "2", "-o", output)
    assert Path(output).read_bytes() != trigram_model
