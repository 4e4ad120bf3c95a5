"""`ime run`: Chinese input inside any terminal program."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any, NoReturn

import click

from ime.cli.common.options import CommandFunction, pass_config, pass_engine
from ime.cli.common.output import print_warning
from ime.config import Config
from ime.engine import Engine
from ime.errors import ImeError
from ime.frontends.interpreter import block_openssl_imports
from ime.frontends.tty import TerminalDescriptors, find_terminal
from ime.key_bindings import KEY_NAME_ALIASES

_PROXY_PID_VARIABLE = "IME_RUN"  # tells the child the process ID of the enclosing `ime run`
_DEFAULT_TOGGLE_KEY = "c-\\"  # Emacs, tmux and Vim already use the usual toggle keys
_EXIT_NOT_EXECUTABLE, _EXIT_NOT_FOUND = 126, 127  # as in a POSIX shell


def _add_direct_fallback(run_proxy: CommandFunction) -> CommandFunction:
    """Execute the command directly if `run_proxy` cannot start: it may be the user's only shell.

    An invalid setting is still an error.
    """

    @wraps(run_proxy)
    def run_command(command: Sequence[str], toggle: str | None, **options: Any) -> NoReturn:
        toggle_keys = pass_config(_resolve_toggle_keys)(toggle=toggle, **options)
        if _is_inside_proxy():
            if not command:
                raise ImeError("this shell is already inside `ime run`")
            _execute_directly(command, "already inside `ime run`")
        command = command or [os.environ.get("SHELL") or "/bin/sh"]
        os.environ[_PROXY_PID_VARIABLE] = str(os.getpid())
        terminal = find_terminal()
        if terminal is None:
            _execute_directly(command, "there is no terminal")
        try:
            sys.exit(
                run_proxy(command=command, toggle_keys=toggle_keys, terminal=terminal, **options)
            )
        except ImeError as error:  # the engine did not open; the proxy handles later errors itself
            _execute_directly(command, str(error))

    return run_command


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--toggle",
    envvar="IME_TOGGLE",
    metavar="KEY",
    help="The key that switches between Chinese and English, such as f2 or c-].",
)
@_add_direct_fallback
@pass_engine
def run(
    engine: Engine,
    command: Sequence[str],
    toggle_keys: Sequence[str],
    terminal: TerminalDescriptors,
) -> int:
    """Run COMMAND, or else your shell, with Chinese input.

    Ctrl+\\ switches between Chinese and English. A shell's command line starts in English, and
    other programs keep their own mode. Escape, a full-screen program or a pager switches to
    English. At a prompt for a password or another secret, keys are not converted.
    """
    with block_openssl_imports():
        from ime.frontends.pty.proxy import PtyProxy

    engine.config = _bind_toggle_keys(engine.config, toggle_keys)
    with _exit_on_spawn_error(command):
        proxy = PtyProxy(engine, command, terminal)
    return proxy.run()


def _resolve_toggle_keys(config: Config, toggle: str | None, **_: Any) -> Sequence[str]:
    """Return the validated keys of `--toggle`, or else of the settings, or else the default."""
    keys = [toggle] if toggle else config.keys.get("toggle_mode", [_DEFAULT_TOGGLE_KEY])
    return _bind_toggle_keys(config, keys).keys["toggle_mode"]


def _bind_toggle_keys(config: Config, keys: Sequence[str]) -> Config:
    canonical_names = [KEY_NAME_ALIASES.get(key, key) for key in keys]
    return replace(config, keys={**config.keys, "toggle_mode": canonical_names})


def _is_inside_proxy() -> bool:
    """Check that the process exists, because a tmux server can keep the variable after it exits."""
    try:
        os.kill(int(os.environ[_PROXY_PID_VARIABLE]), 0)
    except KeyError, ValueError, OverflowError, OSError:
        return False
    return True


def _execute_directly(command: Sequence[str], reason: str) -> NoReturn:
    """Replace this process with `command`."""
    print_warning(f"{reason}: running {command[0]} as it is, without Chinese input")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    with _exit_on_spawn_error(command):
        os.execvp(command[0], list(command))


@contextmanager
def _exit_on_spawn_error(command: Sequence[str]) -> Iterator[None]:
    """Exit with the status that a shell gives if `command` cannot be started."""
    try:
        yield
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "the command name is empty"
        print_warning(f"cannot run {command[0]}: {cause}")
        sys.exit(_EXIT_NOT_FOUND if isinstance(error, FileNotFoundError) else _EXIT_NOT_EXECUTABLE)
