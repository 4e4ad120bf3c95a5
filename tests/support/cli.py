"""Runs the `ime` command for tests, in this process or in a child process.

Arguments may be paths or numbers: each is converted with `str`.
"""

import subprocess
import sys

from click.testing import CliRunner

from ime.cli import cli

IME_COMMAND = [sys.executable, "-m", "ime"]


def invoke_cli(*arguments, input=None, env=None):
    """Run `ime` in this process and return click's `Result`, whatever the exit code.

    An `ImeError` propagates to the caller. `env` is added to the environment.
    """
    arguments = [str(argument) for argument in arguments]
    return CliRunner().invoke(cli, arguments, input=input, env=env, catch_exceptions=False)


def run_cli(*arguments, input=None, env=None):
    """Like `invoke_cli`, but assert that the exit code is 0 and return standard output."""
    result = invoke_cli(*arguments, input=input, env=env)
    assert result.exit_code == 0, result.output
    return result.stdout


def run_cli_process(*arguments, check=True, **options):
    """Run `ime` in a child process and return the `CompletedProcess`, with its output as text.

    With `check`, assert that the exit code is 0. `options` go to `subprocess.run`, so `env`
    replaces the environment. Standard input is empty unless `input` or `stdin` is given.
    """
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    if options.get("input") is None:
        defaults["stdin"] = subprocess.DEVNULL
    process = subprocess.run([*IME_COMMAND, *map(str, arguments)], **defaults | options)
    assert not check or process.returncode == 0, process.stderr
    return process
