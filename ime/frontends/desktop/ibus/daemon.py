"""Finds the running IBus daemon."""

import subprocess

from ime.errors import ImeError

COMMAND_TIMEOUT_SECONDS = 20


def run_ibus_command(*arguments: str, environment: dict[str, str] | None = None) -> str:
    """Return the output of IBus's own `ibus` program, or raise `ImeError`."""
    try:
        process = subprocess.run(
            ["ibus", *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=COMMAND_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ImeError(f"cannot run `ibus {arguments[0]}`: {error}. Is IBus installed?") from error
    if process.returncode != 0:
        raise ImeError(f"`ibus {arguments[0]}` failed: {process.stderr.strip()}")
    return process.stdout


def get_daemon_address() -> str:
    """Return the D-Bus address of the daemon of this display, or raise `ImeError`."""
    address = run_ibus_command("address").strip()
    if ":" not in address:
        raise ImeError("ibus-daemon is not running: start it with `ibus-daemon --daemonize`")
    return address
