"""`ime models`: lists the trainers, and installs optional models."""

import click

from ime.cli.common.lazy_group import LazyGroup
from ime.cli.train import TRAINERS, train

_SUBCOMMANDS = {"install": "ime.cli.install:install"}


@click.group(cls=LazyGroup, lazy_commands=_SUBCOMMANDS, invoke_without_command=True)
@click.pass_context
def models(context: click.Context) -> None:
    """List the models that `ime train` can train, one per line with its name first."""
    if context.invoked_subcommand is None:
        name_width = max(map(len, TRAINERS))
        for name in TRAINERS:
            if command := train.get_command(context, name):
                click.echo(f"{name:{name_width}}  {command.get_short_help_str(200)}")
