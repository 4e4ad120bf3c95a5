"""The streams and signal handling of a server that an editor starts as a child process."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import BinaryIO

from ime.frontends.interpreter import tune_for_key_latency

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


@contextmanager
def open_server_streams() -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Provide standard input and standard output as binary streams, in that order.

    Inside the block, `print` goes to standard error, so it cannot corrupt the protocol. A stop
    signal or a broken pipe ends the block without an error. Stop signals are ignored from then on,
    so that they cannot interrupt saving the profile.
    """
    tune_for_key_latency()
    for signal_number in _STOP_SIGNALS:
        signal.signal(signal_number, _handle_stop_signal)
    with (
        suppress(KeyboardInterrupt, BrokenPipeError),
        # A duplicate, so that `sys.stdout` has nothing to flush into a broken pipe at exit.
        os.fdopen(os.dup(sys.stdout.fileno()), "wb") as output_stream,
        redirect_stdout(sys.stderr),
    ):
        try:
            yield sys.stdin.buffer, output_stream
        finally:
            _ignore_stop_signals()


def _handle_stop_signal(*_: object) -> None:
    _ignore_stop_signals()
    raise KeyboardInterrupt


def _ignore_stop_signals() -> None:
    for signal_number in _STOP_SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)
