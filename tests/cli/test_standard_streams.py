"""A closed or full standard stream gives a one-line error, never a traceback."""

import os
import subprocess
from pathlib import Path

import pytest
from support.cli import IME_COMMAND, run_cli_process

pytestmark = pytest.mark.usefixtures("isolated_home")
SERVE_REQUEST = '{"jsonrpc": "2.0", "id": 1, "method": "open"}\n'


def run_with_redirection(command, redirection):
    """Run `ime COMMAND` under a shell redirection, with one JSON-RPC request as its input."""
    script = f'exec "$@" {command} {redirection}'
    return subprocess.run(
        ["sh", "-c", script, "sh", *IME_COMMAND],
        input=SERVE_REQUEST,
        capture_output=True,
        encoding="utf-8",
    )


@pytest.mark.parametrize("command", ["convert nihao", "settings", "--help", "serve"])
@pytest.mark.parametrize(
    ("redirection", "cause"), [(">/dev/full", "No space left"), (">&-", "Bad file descriptor")]
)
def test_unwritable_stdout_gives_one_line_error(command, redirection, cause):
    if "/dev/full" in redirection and not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    process = run_with_redirection(command, redirection)
    (line,) = process.stderr.splitlines()
    assert process.returncode == 1
    assert line.startswith("ime: ") and cause in line


@pytest.mark.parametrize("command", ["convert", "serve", "lsp", "segment"])
def test_closed_stdin_gives_one_line_error(command):
    process = run_with_redirection(command, "<&-")
    (line,) = process.stderr.splitlines()
    assert process.returncode == 1
    assert line.startswith("ime: ") and "standard input" in line


@pytest.mark.parametrize("redirection", ["<&-", "2>&-"])
def test_closed_stream_is_harmless_when_unused(redirection):
    process = run_with_redirection("convert nihao", redirection)
    assert (process.returncode, process.stdout) == (0, "你好\n")


def test_broken_pipe_exits_without_message():
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as pipe:
        process = run_cli_process("convert", "nihao", stdout=pipe, check=False)
    assert (process.returncode, process.stderr) == (1, "")


def test_hanzi_are_escaped_when_locale_cannot_encode_them():
    environment = os.environ | {"PYTHONIOENCODING": "latin-1"}
    process = run_cli_process("words", "add", "你好", env=environment)
    assert process.stdout == "Added \\u4f60\\u597d (ni hao)\n"
