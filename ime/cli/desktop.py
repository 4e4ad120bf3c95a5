"""`ime desktop`: installs or removes the input method for IBus or fcitx5."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ime.config import Config
    from ime.engine import Engine

_framework_argument = click.argument(
    "framework", required=False, type=click.Choice(["ibus", "fcitx5"], case_sensitive=False)
)


@click.group()
def desktop() -> None:
    """Set up the input method of the Linux desktop."""


@desktop.command()
@_framework_argument
def install(framework: str | None) -> None:
    """Install it for this user, by default for the framework in use."""
    from ime.frontends.desktop.frameworks import FRAMEWORK_SETUPS, choose_framework

    click.echo(FRAMEWORK_SETUPS[framework or choose_framework()].install())


@desktop.command()
@_framework_argument
def uninstall(framework: str | None) -> None:
    """Remove what `install` added, by default for both frameworks."""
    from ime.frontends.desktop.frameworks import FRAMEWORK_SETUPS

    setups = [FRAMEWORK_SETUPS[framework]] if framework else FRAMEWORK_SETUPS.values()
    reports = [setup.uninstall() for setup in setups if setup.list_installed_files()]
    click.echo("\n".join(reports) or "Nothing was installed")


def serve_desktop(engine: Engine) -> None:
    """Run `ime serve --desktop`, starting with the `engine` that its options describe."""
    from ime.cli.common.options import get_default_config_path, reload_config
    from ime.engine import Engine
    from ime.frontends.interpreter import block_openssl_imports
    from ime.frontends.stdio import open_server_streams
    from ime.profile.location import resolve_profile_directory

    with block_openssl_imports():
        from ime.frontends.desktop.engine_reloader import EngineReloader
        from ime.frontends.desktop.service import DesktopService
        from ime.frontends.rpc.server import serve_requests

    options = click.get_current_context().params

    def create_engine(config: Config) -> Engine:
        directory = resolve_profile_directory(options["profile"])
        return Engine(
            options["model"], directory, config, incognito=options["incognito"], interactive=True
        )

    config_path = Path(options["config_file"] or get_default_config_path())
    reloader = EngineReloader(engine, config_path, reload_config, create_engine)
    service = DesktopService(reloader)
    try:
        with open_server_streams() as (input_stream, output_stream):
            methods = service.get_method_table()
            serve_requests(methods, input_stream, output_stream, service.read_ahead)
    finally:
        if reloader.engine is not engine:
            reloader.engine.close()
