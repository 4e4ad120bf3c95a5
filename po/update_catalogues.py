"""Adds the new messages of the typing commands to zh_CN.po, and compiles the catalogues.

    python po/update_catalogues.py

It prints the messages that lack a translation. Entries with the comment "manual" are kept although
the source does not have them: they come from click or the operating system. The zh_TW catalogue is
converted from zh_CN.
"""

import ast
import re
from collections.abc import Iterator
from importlib import import_module
from itertools import count
from pathlib import Path

import click
import polib
from opencc import OpenCC

from ime.cli import COMMANDS, cli
from ime.cli.common.localisation import split_paragraphs
from ime.translation import DOMAIN, LOCALE_DIRECTORY

PO_PATH = Path(__file__).with_name("zh_CN.po")
PACKAGE_DIRECTORY = LOCALE_DIRECTORY.parent
TYPING_COMMANDS = (
    *("edit", "run", "convert", "learn", "words", "profile", "migrate", "editor", "lsp", "serve"),
    *("ibus", "desktop", "doctor", "settings", "config", "completion"),
)
SOURCE_PATTERNS = (
    *(f"cli/{name}.py" for name in TYPING_COMMANDS),
    "cli/doctor/*.py",
    *("*.py", "cli/common/options.py", "cli/common/root_group.py", "cli/common/line_input.py"),
    *(f"files/{name}.py" for name in ("atomic", "bundled", "output_guard", "text", "toml")),
    *(f"{name}/**/*.py" for name in ("composition", "frontends", "pinyin", "profile", "rewriters")),
)
# The calls whose first argument is displayed, and the variables that hold a message or part of one.
MESSAGE_FUNCTIONS = (
    "(Ime|Profile\\w*|Unsupported\\w*|Usage)Error|print_warning|translate"
    "|post|_?notify|confirm_action|_report_once"
)
MESSAGE_VARIABLES = (
    "(\\w+_)?(notice|hint|reason|warning|limit|MESSAGE|FIX|fix)|self._message|_DESCRIPTION_BY_\\w+"
)
# The files in which every returned string is a notice.
NOTICE_FILES = ("word_actions.py", "learner.py")


def format_templates(node: ast.expr | None) -> Iterator[str]:
    """Yield the strings that `node` can evaluate to, with `{0}`, `{1}` for the formatted values."""
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(values):
            indices = count()
            yield "".join(
                str(each.value) if isinstance(each, ast.Constant) else f"{{{next(indices)}}}"
                for each in values
            )
        case ast.IfExp(_, body, orelse):
            yield from (*format_templates(body), *format_templates(orelse))
        case ast.BoolOp(_, values) | ast.Tuple(values) | ast.Dict(_, values):
            yield from (text for value in values for text in format_templates(value))


def extract_source_messages(path: Path) -> Iterator[str]:
    def has_name(node: ast.expr, pattern: str) -> bool:
        return re.search(rf"\b({pattern})\)?$", ast.unparse(node)) is not None

    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        match node:
            case ast.Call(function, [first, *_]) if has_name(function, MESSAGE_FUNCTIONS):
                yield from format_templates(first)
            case ast.Call(ast.Name("Finding"), [_, *texts]):
                yield from (text for each in texts for text in format_templates(each))
            case ast.Assign([target], value) if has_name(target, MESSAGE_VARIABLES):
                yield from format_templates(value)
            case ast.Return(value) if path.name in NOTICE_FILES:
                yield from format_templates(value)


def extract_help(command: click.Command) -> Iterator[str]:
    yield from split_paragraphs(command.help or "")
    yield command.short_help or ""
    for option in command.params:
        yield " ".join((getattr(option, "help", None) or "").split())
    for subcommand in getattr(command, "commands", {}).values():
        yield from extract_help(subcommand)


def extract_messages() -> list[str]:
    """Return the messages of the typing commands, and the summary of every other command."""
    messages = list(extract_help(cli))
    for name, target in COMMANDS.items():
        module_name, attribute = target.split(":")
        help_texts = list(extract_help(getattr(import_module(module_name), attribute)))
        messages += help_texts if name in TYPING_COMMANDS else help_texts[:1]
    for pattern in SOURCE_PATTERNS:
        for path in sorted(PACKAGE_DIRECTORY.glob(pattern)):
            messages += extract_source_messages(path)
    # Adjacent values cannot be told apart in a formatted message, so they count as one.
    return [
        merge_values(text) for text in dict.fromkeys(messages) if re.search("[A-Za-z]{3}", text)
    ]


def merge_values(template: str) -> str:
    indices = count()
    return re.sub(r"(\{\d+\})+", lambda _: f"{{{next(indices)}}}", template)


def compile_catalogues(catalogue: polib.POFile) -> dict[str, bytes]:
    """Return the contents of the .mo file of each language."""
    to_taiwan = OpenCC("s2twp.json").convert
    converted = polib.POFile()
    converted.metadata = {**catalogue.metadata, "Language": "zh_TW"}
    for entry in catalogue:
        plurals = {index: to_taiwan(text) for index, text in entry.msgstr_plural.items()}
        converted.append(
            polib.POEntry(
                msgid=entry.msgid,
                msgid_plural=entry.msgid_plural,
                msgstr=to_taiwan(entry.msgstr),
                msgstr_plural=plurals,
            )
        )
    return {"zh_CN": catalogue.to_binary(), "zh_TW": converted.to_binary()}


def main() -> None:
    catalogue = polib.pofile(str(PO_PATH), wrapwidth=0)
    old_entries = {entry.msgid: entry for entry in catalogue}
    manual = [entry.msgid for entry in catalogue if entry.tcomment == "manual"]
    messages = dict.fromkeys([*extract_messages(), *manual])
    catalogue[:] = [old_entries.get(text) or polib.POEntry(msgid=text) for text in messages]
    catalogue.save()
    for language, contents in compile_catalogues(catalogue).items():
        path = LOCALE_DIRECTORY / language / "LC_MESSAGES" / f"{DOMAIN}.mo"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
    for entry in catalogue.untranslated_entries():
        print(f"untranslated: {entry.msgid!r}")


if __name__ == "__main__":
    main()
