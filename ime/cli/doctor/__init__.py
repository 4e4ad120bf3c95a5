"""`ime doctor`: checks the installation and says how to fix each problem.

Checks import the engine only when they run, so that a broken installation is still reported.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial

import click

from ime.cli.common.options import model_option, profile_option
from ime.cli.common.output import escape_controls, format_json_line
from ime.cli.doctor.engine_checks import check_models, check_profile, check_settings
from ime.cli.doctor.finding import REINSTALL_FIX, Finding
from ime.cli.doctor.host_checks import check_desktop, check_editors, check_terminal
from ime.cli.doctor.install_checks import check_install
from ime.translation import translate

_STATUS_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command()
@profile_option
@model_option
@click.option(
    "--config",
    "config_file",
    envvar="IME_CONFIG",
    metavar="FILE",
    help="The settings file to check.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per finding.")
def doctor(profile: str | None, model: str | None, config_file: str | None, as_json: bool) -> None:
    """Check the installation, and say how to fix what is wrong.

    It checks the install, settings, models, profile, terminal, editors and desktop, and changes
    nothing. The exit status is 1 if there is an error.
    """
    checks: dict[str, Callable[[], Iterable[Finding]]] = {
        "install": check_install,
        "settings": partial(check_settings, config_file),
        "models": partial(check_models, config_file, model),
        "profile": partial(check_profile, profile),
        "terminal": check_terminal,
        "editors": check_editors,
        "desktop": check_desktop,
    }
    has_error = False
    for area, check in checks.items():
        for finding in _run_check(check):
            has_error |= finding.status == "error"
            if as_json:
                click.echo(format_json_line({"area": area, **asdict(finding)}))
            else:
                _print_finding(area, finding)
    if has_error:
        raise SystemExit(1)


def _run_check(check: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """Yield the findings of `check`. An exception becomes an error, so later checks still run."""
    try:
        yield from check()
    except ImportError as error:
        yield Finding("error", f"cannot be checked: {error}", REINSTALL_FIX)
    except Exception as error:
        yield Finding("error", f"cannot be checked: {type(error).__name__}: {error}")


def _print_finding(area: str, finding: Finding) -> None:
    status = click.style(f"{finding.status:8}", fg=_STATUS_COLOURS[finding.status])
    click.echo(f"{status}{area:10}{escape_controls(translate(finding.message))}")
    if finding.fix:
        label = "Optional" if finding.status == "ok" else "Fix"
        click.echo(f"{'':18}{label}: {escape_controls(translate(finding.fix))}")
