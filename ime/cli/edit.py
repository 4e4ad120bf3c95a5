"""`ime [FILE]`: the editor."""

import os
import sys
from pathlib import Path

import click

from ime.cli.common.options import encoding_option, pass_engine
from ime.engine import Engine
from ime.errors import ImeError
from ime.frontends.editor.edited_file import EditedFile
from ime.frontends.interpreter import block_openssl_imports
from ime.frontends.tty import find_terminal


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@encoding_option
@pass_engine
def edit(engine: Engine, file: Path | None, encoding: str) -> None:
    """Type Chinese in an editor. `ime` and `ime FILE` do the same.

    Ctrl+D saves and exits, or without FILE prints the text. F1 lists the keys. The exit status
    is 1 if you discard your changes. Text that a killed editor had not saved is offered at the
    next start.
    """
    edited_file = EditedFile(file, encoding) if file else None
    terminal = find_terminal()
    if terminal is None or not (file or os.isatty(0)):
        raise ImeError("the editor needs a terminal: to convert piped pinyin, use `ime convert`")
    with block_openssl_imports():
        from ime.frontends.editor.run import run_editor

    if not run_editor(engine, edited_file, terminal):
        sys.exit(1)
