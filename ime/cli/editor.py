"""`ime editor`: installs, removes or prints the set-up for an editor."""

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from ime.cli.common.output import print_warning
from ime.errors import ImeError
from ime.frontends.plugins import EDITOR_SETUPS

# An empty file that is newer than this is taken to be the one that a shell redirection created.
_MAX_NEW_FILE_AGE_SECONDS = 30


@click.command()
@click.argument("name", type=click.Choice(list(EDITOR_SETUPS), case_sensitive=False))
@click.option("--install", is_flag=True, help="Add the set-up to the editor's configuration.")
@click.option("--uninstall", is_flag=True, help="Remove what --install added.")
def editor(name: str, install: bool, uninstall: bool) -> None:
    """Install or print the set-up for an editor.

    Without an option, it prints lines to add to a configuration file that you already have.
    """
    if install and uninstall:
        raise ImeError("--install and --uninstall cannot be combined")
    setup = EDITOR_SETUPS[name]
    if install:
        click.echo(setup.install())
    elif uninstall:
        click.echo(setup.uninstall())
    elif startup_file := _find_new_stdout_file(setup.list_shadowing_files()):
        # As in `ime editor vim >> ~/.vimrc` with no ~/.vimrc: the shell has created the file, and
        # its mere existence would stop Vim from loading ~/.vim/vimrc or its own defaults.
        startup_file.unlink()
        print_warning(f"a new {startup_file} could hide other configuration, so it was not kept")
        click.echo(setup.install(), err=True)
    else:
        click.echo(setup.format_snippet(), nl=False)


def _find_new_stdout_file(paths: Iterable[Path]) -> Path | None:
    """Return the one of `paths` that is standard output, if it is empty and was just created."""
    for path in paths:
        with suppress(OSError):  # `path` does not exist, or standard output is not a file
            status = path.lstat()
            is_new = time.time() - status.st_mtime < _MAX_NEW_FILE_AGE_SECONDS
            is_stdout = os.path.samestat(status, os.fstat(sys.stdout.fileno()))
            if is_stdout and is_new and status.st_size == 0:
                return path
    return None
