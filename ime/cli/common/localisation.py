"""Shows `--help` and click's own messages in the user's language. English never imports this."""

import gettext
import inspect
from collections.abc import Iterable
from typing import override

import click

from ime.translation import DOMAIN, LOCALE_DIRECTORY, translate


class WideTextHelpFormatter(click.HelpFormatter):
    """Wraps by terminal cells. click counts characters, and a hanzi takes two cells."""

    @override
    def write_text(self, text: str) -> None:
        indent = " " * self.current_indent
        for index, paragraph in enumerate(text.split("\n\n")):
            self.write("\n" * bool(index))
            if paragraph.startswith("\b"):
                lines = paragraph.splitlines()[1:]
            else:
                lines = _wrap_text(paragraph, self.width - len(indent))
            self.write("".join(f"{indent}{line}\n" for line in lines))

    @override
    def write_dl(
        self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2
    ) -> None:
        rows = list(rows)
        term_width = min(max((len(term) for term, _ in rows), default=0), col_max)
        column = self.current_indent + term_width + col_spacing
        for term, description in rows:
            prefix = " " * self.current_indent + term
            if len(term) > term_width or not description:
                self.write(prefix + "\n")
                prefix = ""
            for line in _wrap_text(description, max(self.width - column, 20)):
                self.write(f"{prefix:{column}}{line}\n")
                prefix = ""


def install_translations(root: click.Command) -> None:
    """Translate click's messages and the help of `root` for the rest of the process."""
    gettext.bindtextdomain(DOMAIN, str(LOCALE_DIRECTORY))
    gettext.textdomain(DOMAIN)
    click.Context.formatter_class = WideTextHelpFormatter
    translate_command(root)


def translate_command(command: click.Command) -> None:
    """Translate the help of `command`, its options and its loaded subcommands, in place."""
    if paragraphs := split_paragraphs(command.help or ""):
        command.short_help = translate(command.short_help or paragraphs[0])
        command.help = "\n\n".join(map(translate, paragraphs))
    for option in command.params:
        if isinstance(option, click.Option) and option.help:
            option.help = translate(" ".join(option.help.split()))
    for subcommand in getattr(command, "commands", {}).values():
        translate_command(subcommand)


def split_paragraphs(help_text: str) -> list[str]:
    """Return the paragraphs of `help_text`, each on one line unless it is preformatted."""
    paragraphs = filter(None, inspect.cleandoc(help_text).partition("\f")[0].split("\n\n"))
    return [each if each.startswith("\b") else " ".join(each.split()) for each in paragraphs]


def _wrap_text(text: str, width: int) -> list[str]:
    from wcwidth import wrap

    return wrap(" ".join(text.split()), width)
