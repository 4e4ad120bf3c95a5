"""Turns a closed or failing standard stream into a one-line error, for every command."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ime.errors import ImeError


@contextmanager
def guard_standard_streams() -> Iterator[None]:
    """Flush standard output after the block, and turn an escaping `OSError` into an `ImeError`."""
    _reserve_closed_descriptors()
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale's encoding may have no hanzi
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            yield
        finally:
            _flush_stdout()
    except BrokenPipeError:
        sys.exit(1)  # the reader has exited, as `head` does; click also exits without a message
    except OSError as error:
        if isinstance(error, io.UnsupportedOperation) and not sys.stdin.readable():
            raise ImeError("cannot read standard input: it is closed") from error
        subject = error.filename or "I/O error"
        raise ImeError(f"{subject}: {error.strerror or error}") from error


def _reserve_closed_descriptors() -> None:
    """Open the null device on each standard descriptor that was closed at start-up.

    Otherwise the next file to be opened would get that number, and receive the command's output.
    Input and output are opened in the opposite direction, so that using them is still an error.
    """
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def _flush_stdout() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # The interpreter flushes again at exit, and would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise ImeError(f"cannot write to standard output: {error.strerror}") from error
