"""`ime serve`: the JSON-RPC server for editor plug-ins."""

from typing import TYPE_CHECKING

import click

from ime.cli.common.options import pass_engine
from ime.frontends.interpreter import block_openssl_imports
from ime.frontends.stdio import open_server_streams

if TYPE_CHECKING:
    from ime.engine import Engine


@click.command()
@click.option("--desktop", is_flag=True, help="Serve IBus or fcitx5 instead of an editor.")
@pass_engine
def serve(engine: Engine, desktop: bool) -> None:
    """Run the server for editor plug-ins.

    It speaks JSON-RPC 2.0 on standard input and output, one message per line. The method
    `describe` lists the other methods.
    """
    if desktop:
        from ime.cli.desktop import serve_desktop

        serve_desktop(engine)
        return
    with block_openssl_imports():
        from ime.frontends.rpc.methods import RpcMethods
        from ime.frontends.rpc.server import serve_requests

    with open_server_streams() as (input_stream, output_stream):
        methods = RpcMethods(engine)
        serve_requests(methods.get_method_table(), input_stream, output_stream, methods.read_ahead)
