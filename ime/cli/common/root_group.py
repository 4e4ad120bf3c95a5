"""The top-level command group."""

import os

import click

from ime.cli.common.lazy_group import LazyGroup
from ime.errors import ImeError

_ROOT_OPTIONS = {"help": "--help", "version": "--version"}  # by the word a user may type instead
_MIN_SIMILARITY = 0.65  # difflib's ratio from which a word counts as a mistyped command


class RootGroup(LazyGroup):
    """Runs `ime edit` when the first argument is not a command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known_arguments = (*self.lazy_commands, "-h", *_ROOT_OPTIONS.values())
        if not ctx.resilient_parsing and not (args and args[0] in known_arguments):
            self._reject_mistyped_command(ctx, args)
            args = ["edit", *args]
        return super().parse_args(ctx, args)

    def _reject_mistyped_command(self, ctx: click.Context, args: list[str]) -> None:
        """Raise `ImeError` if the file argument does not exist and resembles a command's name."""
        edit_command = self.get_command(ctx, "edit")
        assert edit_command
        edit_context = edit_command.make_context("edit", list(args), resilient_parsing=True)
        word = str(edit_context.params.get("file") or "")
        if word not in args or "." in word or "/" in word or os.path.lexists(word):
            return
        if word in self.lazy_commands:
            raise ImeError(f"options go after the command, as in `ime {word} {args[0]} ...`")
        from difflib import get_close_matches

        names = [*self.lazy_commands, *_ROOT_OPTIONS]
        if matches := get_close_matches(word.lower(), names, 1, _MIN_SIMILARITY):
            suggestion = _ROOT_OPTIONS.get(matches[0], matches[0])
            raise ImeError(
                f"there is no command or file {word!r}: try `ime {suggestion}`,"
                f" or `ime ./{word}` for a new file"
            )
