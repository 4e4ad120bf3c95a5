"""The commands, options and links in the manual exist. README.md here has the conventions."""

import re
import tomllib
from functools import cache
from urllib.parse import unquote, urlsplit

import click
import pytest
from support.manual_pages import PAGES, ROOT, extract_anchors, extract_examples, extract_links

from ime.cli import cli

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@parametrize_pages
def test_commands_and_options_exist(page):
    errors = []
    for example in extract_examples(page):
        if example.language == "option" and example.text not in collect_all_options():
            errors.append(example.text)
        elif example.language == "sh":
            for words in split_simple_commands(example.text):
                errors += [f"{word} in: {example.text}" for word in find_unknown_words(words)]
    assert not errors


@parametrize_pages
def test_relative_links_resolve(page):
    broken_links = []
    for link in extract_links(page):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if not url.scheme and (
            not target.exists()
            or (url.fragment and unquote(url.fragment) not in extract_anchors(target))
        ):
            broken_links.append(link)
    assert not broken_links


def split_simple_commands(line):
    """Yield the words of each command in a line of shell, including those inside `$(...)`."""
    for command in re.split(r"\s(?:&&|\|\|?)\s|;\s|[$<]\(|\)", re.sub(r"\s#.*", "", line)):
        words = re.sub(r"\s\d?[<>]+\s*\S+", "", command).split()
        while words and (words[0] == "exec" or "=" in words[0]):
            del words[0]
        if words:
            yield [word.strip("[]\"'") for word in words]


def find_unknown_words(words):
    """Return the subcommands, options, make targets, extras or scripts that do not exist."""
    program, *arguments = words
    if program == "ime":
        return find_unknown_ime_arguments(arguments)
    if program == "make":
        return [word for word in arguments if f"\n{word}:" not in (ROOT / "Makefile").read_text()]
    if program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        extras = re.findall(r"(?<=[\[,])\w+", " ".join(arguments))
        return set(extras) - set(project["optional-dependencies"])
    if program == "python" and re.match(r"(benchmarks|demo|docs|tests|lexicon)/", arguments[0]):
        script = ROOT / arguments[0]
        if not script.exists():
            return [script]
        return extract_options(arguments) - collect_script_options(script)
    return []


def find_unknown_ime_arguments(arguments):
    command, context = cli, click.Context(cli)
    while isinstance(command, click.Group) and arguments and arguments[0][:1] != "-":
        names = arguments[0].split("|")
        subcommands = [command.get_command(context, name) for name in names]
        if all(subcommands):
            command, arguments = subcommands[0], arguments[1:]
        elif not re.fullmatch(r"[a-z][a-z\d|-]*", arguments[0]):  # a file or a placeholder
            break
        else:
            return names
    if command is cli and not {"--help", "--version"} & {*arguments}:
        command = cli.get_command(context, "edit")
    return extract_options(arguments) - collect_command_options(command)


def extract_options(arguments):
    """Return the option names among `arguments`, up to a `--`."""
    own_arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return {word.partition("=")[0] for word in own_arguments if re.match("--?[a-z]", word)}


def collect_command_options(command):
    """Return the option names of a click command and of its subcommands."""
    options = {"--help"}.union(*(each.opts + each.secondary_opts for each in command.params))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            options |= collect_command_options(command.get_command(context, name))
    return options


def collect_script_options(script):
    return set(re.findall(r"""(?<=["'/])--?[a-z][\w-]*""", script.read_text(encoding="utf-8")))


@cache
def collect_all_options():
    scripts = [*ROOT.glob("benchmarks/*.py"), ROOT / "tests/fuzzing/run.py"]
    return collect_command_options(cli).union(*map(collect_script_options, scripts))
