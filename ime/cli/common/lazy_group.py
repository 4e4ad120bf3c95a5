"""A command group that imports a subcommand only when it runs, to keep start-up fast."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click

from ime.translation import get_language


class LazyGroup(click.Group):
    """A click group. `lazy_commands` maps each subcommand's name to `"module:attribute"`."""

    def __init__(self, *args: Any, lazy_commands: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lazy_commands = lazy_commands

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.lazy_commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.lazy_commands:
            return None
        module_name, attribute = self.lazy_commands[cmd_name].split(":")
        command: click.Command = getattr(import_module(module_name), attribute)
        if get_language():
            from ime.cli.common.localisation import translate_command

            translate_command(command)
        return command
