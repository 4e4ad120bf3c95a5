"""The program that `ime run` wraps, running on its own pseudo-terminal."""

import fcntl
import os
import signal
import struct
import subprocess
import termios
import tty
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

_CHUNK_BYTES = 1 << 16  # the size of one read or write


class WindowSize(NamedTuple):
    """The fields of `struct winsize`. A pixel size of 0 means unknown."""

    rows: int
    columns: int
    pixel_width: int = 0
    pixel_height: int = 0


class ChildStatus(NamedTuple):
    exit_status: int | None  # None until it exits; 128 plus the number of a fatal signal
    has_stopped: bool  # whether a signal has stopped it since the previous poll


class ChildProcess:
    """Starts `command` in a new session, on a pseudo-terminal with the termios `attributes`.

    A standard stream that is not a terminal, such as a pipe, is inherited unchanged.
    """

    def __init__(self, command: Sequence[str], attributes: list[Any], size: WindowSize) -> None:
        self.master_fd, self._slave_fd = os.openpty()
        termios.tcsetattr(self._slave_fd, termios.TCSANOW, attributes)
        self.resize(size)
        os.set_blocking(self.master_fd, False)
        stdin, stdout, stderr = (self._slave_fd if os.isatty(fd) else None for fd in (0, 1, 2))
        self._process = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            close_fds=False,  # `cat <(ls)` needs them, and Python's own are not inheritable
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(self._slave_fd, termios.TIOCSCTTY, 0),
        )
        self.pending_input = bytearray()  # bytes that the pseudo-terminal has not accepted yet
        self.is_terminal_open = True  # macOS revokes it when the child exits

    def read_output(self) -> bytes:
        """Return the available output without blocking.

        A pseudo-terminal returns a few kilobytes per read, so reads are joined into one chunk.
        """
        chunks, total_bytes = [], 0
        while total_bytes < _CHUNK_BYTES and self.is_terminal_open:
            try:
                chunk = os.read(self.master_fd, _CHUNK_BYTES)
            except BlockingIOError:
                break
            except OSError:
                chunk = b""
            self.is_terminal_open = bool(chunk)
            chunks.append(chunk)
            total_bytes += len(chunk)
        return b"".join(chunks)

    def send_input(self, data: bytes = b"") -> None:
        """Append `data` to `pending_input`, and write as much as the pseudo-terminal accepts.

        Blocking here would deadlock with a child that is itself blocked on writing its output.
        """
        self.pending_input += data
        if self.pending_input:
            with suppress(OSError):
                byte_count = os.write(self.master_fd, self.pending_input[:_CHUNK_BYTES])
                del self.pending_input[:byte_count]

    def resize(self, size: WindowSize) -> None:
        fcntl.ioctl(self.master_fd, termios.TIOCSWINSZ, struct.pack("4H", *size))

    def is_input_hidden(self) -> bool:
        """Return whether the terminal is in canonical mode with echo off, as `getpass` sets it.

        Echo alone is no evidence: line editors and full-screen programs disable both flags.
        """
        try:
            local_flags: int = termios.tcgetattr(self._slave_fd)[tty.LFLAG]
        except termios.error:
            return False
        return local_flags & (termios.ICANON | termios.ECHO) == termios.ICANON

    def get_foreground_group(self) -> int:
        """Return the ID of the process group that receives the keys."""
        try:
            return os.tcgetpgrp(self.master_fd) or self._process.pid
        except OSError:
            return self._process.pid

    def send_signal(self, signal_number: int) -> None:
        """Signal the child's process group, if it still exists."""
        with suppress(OSError):
            os.killpg(self._process.pid, signal_number)

    def poll_status(self) -> ChildStatus:
        """Check the child without blocking. Do not call it again once the child has exited."""
        pid, wait_status = os.waitpid(self._process.pid, os.WNOHANG | os.WUNTRACED)
        if not pid or os.WIFSTOPPED(wait_status):
            return ChildStatus(None, has_stopped=bool(pid))
        self._process.returncode = exit_code = os.waitstatus_to_exitcode(wait_status)
        return ChildStatus(exit_code if exit_code >= 0 else 128 - exit_code, has_stopped=False)

    def hang_up(self) -> None:
        """Close the pseudo-terminal, and send SIGHUP if the child is still running."""
        if self._process.returncode is None:
            self.send_signal(signal.SIGHUP)
        os.close(self._slave_fd)
        os.close(self.master_fd)
