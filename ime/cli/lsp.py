"""`ime lsp`: the language server."""

from typing import TYPE_CHECKING

import click

from ime.cli.common.options import pass_engine
from ime.frontends.interpreter import block_openssl_imports
from ime.frontends.stdio import open_server_streams

if TYPE_CHECKING:
    from ime.engine import Engine


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some clients add it
@pass_engine
def lsp(engine: Engine) -> None:
    """Run a language server that completes pinyin."""
    with block_openssl_imports():
        from ime.frontends.lsp.server import LanguageServer

    with open_server_streams() as (input_stream, output_stream):
        LanguageServer(engine, output_stream).run(input_stream)
