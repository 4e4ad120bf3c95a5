"""The event loop that forwards keys, output and signals between the terminal and the child."""

import fcntl
import os
import select
import signal
import struct
import termios
import time
import tty
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from ime.engine import Engine
from ime.frontends.interpreter import tune_for_key_latency
from ime.frontends.pty.child_process import ChildProcess, WindowSize
from ime.frontends.pty.foreground import uses_sensitive_file
from ime.frontends.pty.key_handler import PtyKeyHandler
from ime.frontends.pty.key_parser import InputKey, KeyParser
from ime.frontends.pty.program import identify_program, read_program
from ime.frontends.pty.shared_screen import SharedScreen
from ime.frontends.tty import TerminalDescriptors

_FORWARDED_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_TERMINATING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_PROXY_SIGNALS = (signal.SIGWINCH, signal.SIGCHLD, signal.SIGTSTP)
_TERMINATION_TIMEOUT_SECONDS = 2.0  # from a terminating signal to hanging up the child's terminal
_REDRAW_INTERVAL_SECONDS = 0.03  # of the status row, while the child writes continuously
_READ_AHEAD_DELAY_SECONDS = 0.002  # lets the child echo a key before idle work starts
_PROGRAM_START_SECONDS = 0.3  # from a key to a last check for a program that writes nothing
_MAX_PENDING_INPUT_BYTES = 1 << 20  # above this, the terminal is not read until the child reads
# Reads after the child exits. That drains the pseudo-terminal's buffer, but does not wait for a
# background process that keeps writing.
_FINAL_READ_COUNT = 16


class PtyProxy:
    """Starts `command` and connects it to `terminal` through the input method.

    It installs signal handlers, so create only one per process, on the main thread.
    """

    def __init__(
        self, engine: Engine, command: Sequence[str], terminal: TerminalDescriptors
    ) -> None:
        self._input_fd, self._output_fd = terminal  # `_input_fd` becomes -1 at end of input
        self._original_attributes = termios.tcgetattr(self._input_fd)
        size = self._get_terminal_size()
        self._screen = screen = SharedScreen(size.rows, size.columns)
        self._key_parser = KeyParser()
        self._key_handler = PtyKeyHandler(
            engine,
            screen,
            lambda: self._child.is_input_hidden(),
            lambda: uses_sensitive_file(self._child.get_foreground_group()),
        )
        self._key_handler.observe_program(identify_program(command))
        self._deadlines: dict[Callable[[], None], float] = {}  # in time.monotonic() seconds
        self._exit_status: int | None = None
        self._signal_fd = _create_signal_pipe(
            (*_FORWARDED_SIGNALS, *_TERMINATING_SIGNALS, *_PROXY_SIGNALS)
        )
        self._child: ChildProcess = ChildProcess(
            command, self._original_attributes, WindowSize(screen.rows, screen.columns)
        )

    def run(self) -> int:
        """Run until the child exits, restore the terminal, and return the child's exit status."""
        tune_for_key_latency()
        try:
            self._enter_raw_mode()
            while self._exit_status is None:
                self._process_events()
            self._drain_output()
        finally:
            self._write_to_terminal(self._screen.reset_child_modes())
            self._restore_terminal()
            self._child.hang_up()
        return self._exit_status

    def _process_events(self) -> None:
        """Wait for input, output, a signal or a deadline, and handle everything that is ready."""
        child = self._child
        read_fds = [self._signal_fd, *([child.master_fd] if child.is_terminal_open else [])]
        if len(child.pending_input) < _MAX_PENDING_INPUT_BYTES and self._input_fd >= 0:
            read_fds.append(self._input_fd)
        write_fds = [child.master_fd] if child.pending_input and child.is_terminal_open else []
        timeout = None
        if self._deadlines:
            timeout = max(min(self._deadlines.values()) - time.monotonic(), 0)
        # poll() does not support terminals on macOS.
        readable_fds, writable_fds, _ = select.select(read_fds, write_fds, [], timeout)
        if child.master_fd in readable_fds:  # before the keys, because it may be a password prompt
            self._forward_output()
        if self._input_fd in readable_fds:
            self._read_keys()
        if writable_fds:
            child.send_input()
        if self._signal_fd in readable_fds:
            for signal_number in os.read(self._signal_fd, 256):
                self._handle_signal(signal_number)
        now = time.monotonic()
        for callback in [each for each, deadline in self._deadlines.items() if deadline <= now]:
            del self._deadlines[callback]
            callback()

    def _schedule_call(self, delay_seconds: float, callback: Callable[[], None]) -> None:
        """Call `callback` after the delay. If it is already scheduled, its deadline is kept."""
        self._deadlines.setdefault(callback, time.monotonic() + delay_seconds)

    # Keys

    def _read_keys(self) -> None:
        try:
            data = os.read(self._input_fd, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._input_fd = -1
            return self._handle_signal(signal.SIGHUP)
        self._deadlines.pop(self._flush_key_parser, None)
        self._forward_keys(self._key_parser.feed(data))
        if (timeout := self._key_parser.timeout) is not None:
            self._schedule_call(timeout, self._flush_key_parser)

    def _flush_key_parser(self) -> None:
        self._forward_keys(self._key_parser.flush())

    def _forward_keys(self, keys: list[InputKey]) -> None:
        self._observe_program()
        self._child.send_input(b"".join(map(self._key_handler.handle_key, keys)))
        self._draw_status_row()
        if any(key.name == "enter" for key in keys):
            self._deadlines[self._check_started_program] = time.monotonic() + _PROGRAM_START_SECONDS
        self._schedule_call(_READ_AHEAD_DELAY_SECONDS, self._key_handler.read_ahead)

    def _observe_program(self) -> None:
        if not self._key_handler.is_composing:
            self._key_handler.observe_program(read_program(self._child.get_foreground_group()))

    def _check_started_program(self) -> None:
        """A callback of its own, so that output does not replace its deadline."""
        self._refresh_status_row()

    # Output

    def _forward_output(self) -> None:
        output = self._child.read_output()
        self._write_to_terminal(self._screen.filter_output(output))
        self._key_handler.observe_output(output)
        delay_seconds = 0 if self._screen.needs_redraw else _REDRAW_INTERVAL_SECONDS
        self._schedule_call(delay_seconds, self._refresh_status_row)

    def _refresh_status_row(self) -> None:
        self._observe_program()
        self._draw_status_row()

    def _draw_status_row(self) -> None:
        self._write_to_terminal(self._screen.draw_status_row(self._key_handler.render_status_row()))
        if self._screen.needs_redraw:
            self._schedule_call(_REDRAW_INTERVAL_SECONDS, self._draw_status_row)

    def _drain_output(self) -> None:
        for _ in range(_FINAL_READ_COUNT):
            self._forward_output()
        # Consume the answers to position queries, or the parent shell would read them as keys.
        while self._screen.is_awaiting_report and self._input_fd >= 0:
            if select.select([self._input_fd], [], [], _REDRAW_INTERVAL_SECONDS)[0]:
                self._read_keys()

    def _write_to_terminal(self, data: bytes) -> None:
        while data:
            try:
                data = data[os.write(self._output_fd, data) :]
            except BlockingIOError:
                select.select([], [self._output_fd], [])
            except OSError:  # the terminal has closed, which the next read detects
                return

    # Signals and terminal state

    def _handle_signal(self, signal_number: int) -> None:
        if signal_number == signal.SIGWINCH:
            self._apply_terminal_size()
        elif signal_number == signal.SIGTSTP:
            self._child.send_signal(signal.SIGSTOP)  # the resulting SIGCHLD suspends this process
        elif signal_number != signal.SIGCHLD:
            self._child.send_signal(signal_number)
            if signal_number in _TERMINATING_SIGNALS:
                self._schedule_call(
                    _TERMINATION_TIMEOUT_SECONDS, lambda: self._stop_loop(128 + signal_number)
                )
        elif self._exit_status is None:
            self._exit_status, has_stopped = self._child.poll_status()
            if has_stopped:
                self._suspend_until_continued()

    def _stop_loop(self, exit_status: int) -> None:
        if self._exit_status is None:
            self._exit_status = exit_status

    def _suspend_until_continued(self) -> None:
        self._restore_terminal()
        os.kill(os.getpid(), signal.SIGSTOP)
        self._enter_raw_mode()
        self._child.send_signal(signal.SIGCONT)

    def _enter_raw_mode(self) -> None:
        tty.setraw(self._input_fd, termios.TCSADRAIN)  # the default, TCSAFLUSH, drops type-ahead
        self._apply_terminal_size()

    def _restore_terminal(self) -> None:
        self._write_to_terminal(self._screen.release_status_row())
        with suppress(termios.error, ValueError):
            termios.tcsetattr(self._input_fd, termios.TCSADRAIN, self._original_attributes)

    def _apply_terminal_size(self) -> None:
        size = self._get_terminal_size()
        self._write_to_terminal(self._screen.reserve_status_row(size.rows, size.columns))
        child_rows = self._screen.rows
        child_pixel_height = size.pixel_height * child_rows // size.rows
        self._child.resize(size._replace(rows=child_rows, pixel_height=child_pixel_height))
        self._draw_status_row()

    def _get_terminal_size(self) -> WindowSize:
        """Return 24 rows of 80 columns for a terminal that has no size, such as a serial line."""
        winsize = bytes(8)
        with suppress(OSError):
            winsize = fcntl.ioctl(self._output_fd, termios.TIOCGWINSZ, winsize)
        size = WindowSize(*struct.unpack("4H", winsize))
        return size._replace(rows=size.rows or 24, columns=size.columns or 80)


def _create_signal_pipe(signal_numbers: Iterable[int]) -> int:
    """Return a file descriptor on which each of these signals arrives as one byte, its number."""
    read_fd, write_fd = os.pipe()
    os.set_blocking(write_fd, False)
    signal.set_wakeup_fd(write_fd)
    for signal_number in signal_numbers:
        signal.signal(signal_number, lambda *_: None)
    return read_fd
