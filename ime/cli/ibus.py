"""`ime ibus`: the IBus engine."""

import click

from ime.cli.common.options import profile_option
from ime.errors import ImeError


@click.command()
@profile_option
@click.option("--incognito", is_flag=True, help="Use the profile, but learn nothing.")
@click.option("--config", "config_file", metavar="FILE", help="The settings file.")
@click.option("--started-by-daemon", is_flag=True, hidden=True)
def ibus(
    profile: str | None, incognito: bool, config_file: str | None, started_by_daemon: bool
) -> None:
    """Run the IBus engine.

    It registers with the running daemon: select it with `ibus engine ime`. To have the daemon start
    it by itself, run `ime desktop install`.
    """
    import asyncio

    from ime.frontends.desktop.ibus.supervisor import fork_supervised
    from ime.frontends.desktop.setup import MISSING_EXTRA_MESSAGE, build_desktop_server_command

    try:
        from ime.frontends.desktop.ibus.component import run_component
    except ModuleNotFoundError as error:
        raise ImeError(MISSING_EXTRA_MESSAGE) from error

    command = build_desktop_server_command()
    command += ["--profile", profile] if profile else []
    command += ["--config", config_file] if config_file else []
    command += ["--incognito"] if incognito else []
    is_restart = fork_supervised()
    asyncio.run(run_component(command, started_by_daemon, is_restart))
