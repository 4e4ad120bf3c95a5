"""Runs a real program in a pseudo-terminal, sends it keys, and emulates its screen."""

import codecs
import os
import re
import select
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import pyte
from support.waiting import wait_until
from wcwidth import wcwidth

TIMEOUT_SECONDS = 60

# Sequences that pyte would misparse or print: DCS and APC strings, and xterm's private settings.
_UNSUPPORTED_SEQUENCE = re.compile(
    r"\x1b[P_].*?\x1b\\|\x1b\[(?:[<=>][\d;]*.|\?[\d;]*[mnu]|[\d;?]*[$%].)", re.S
)
_INCOMPLETE_SEQUENCE = re.compile(r"\x1b(?:\[[ -?]*|[P_][^\x1b]*\x1b?)?\Z")


def build_environment(home, **overrides):
    """Return a minimal environment whose home directory is `home`, isolated from the user's."""
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "TERM": "xterm-256color",
        "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
        "SHELL": "/bin/sh",
        **{name: str(value) for name, value in overrides.items()},
    }


class XtermScreen(pyte.Screen):
    """Adds xterm behaviour that pyte lacks.

    That is the alternate screen, one saved cursor per screen, scrolling by a row count, and
    wrapping of a double-width character that does not fit.
    """

    saved_main_screen = None  # its rows and saved cursors, while the alternate screen is active

    def set_mode(self, *modes, private=False):
        if private and 1049 in modes and self.saved_main_screen is None:
            self.save_cursor()
            self.saved_main_screen, self.savepoints = (dict(self.buffer), self.savepoints), []
            self.buffer.clear()
        super().set_mode(*modes, private=private)

    def reset_mode(self, *modes, private=False):
        if private and 1049 in modes and self.saved_main_screen is not None:
            (rows, self.savepoints), self.saved_main_screen = self.saved_main_screen, None
            self.buffer.clear()
            self.buffer.update(rows)
            self.restore_cursor()
        super().reset_mode(*modes, private=private)

    def save_cursor(self):
        self.savepoints.clear()
        super().save_cursor()

    def restore_cursor(self):
        saved = self.savepoints[-1].cursor if self.savepoints else None
        position = saved and (saved.x, saved.y)
        super().restore_cursor()
        if position:
            self.cursor.x, self.cursor.y = position
            self.save_cursor()

    def set_margins(self, top=0, bottom=None):
        super().set_margins(top or 1, bottom or self.lines)  # also moves the cursor home

    def scroll_up(self, count=1):
        self._scroll_region(self.delete_lines, count)

    def scroll_down(self, count=1):
        self._scroll_region(self.insert_lines, count)

    def _scroll_region(self, change_lines, count):
        position = self.cursor.x, self.cursor.y
        self.cursor.y = self.margins.top if self.margins else 0
        change_lines(count)
        self.cursor.x, self.cursor.y = position

    def delete_lines(self, count=None):
        for row in range(self.lines):  # create every row: pyte moves only those that exist
            self.buffer[row]
        super().delete_lines(count)

    def draw(self, data):
        for character in data:
            if self.cursor.x == self.columns - 1 and wcwidth(character) == 2:
                self.cursor.x += 1
            super().draw(character)


class XtermStream(pyte.Stream):
    csi: ClassVar = {**pyte.Stream.csi, "S": "scroll_up", "T": "scroll_down"}
    events = pyte.Stream.events | {"scroll_up", "scroll_down"}


class Terminal:
    """A context manager that runs `command` with `home` as its home and working directory.

    `output` holds every byte that the program wrote, and `screen` is the pyte screen. Set
    `whole_frames` for a program that hides the cursor while it draws: a wait then ends only while
    the cursor is visible.
    """

    def __init__(self, command, home, rows=24, columns=80, env=None, whole_frames=False):
        self._whole_frames = whole_frames
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.master, (rows, columns))
        self.initial_attributes = termios.tcgetattr(self.master)
        self.output = b""
        self.screen = XtermScreen(columns, rows)
        self.screen.write_process_input = self.send
        self._stream = XtermStream(self.screen)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._incomplete_text = ""
        self._pending_input = b""
        os.set_blocking(self.master, False)
        self.process = subprocess.Popen(
            list(map(str, command)),
            cwd=home,
            env=build_environment(home, **(env or {})),
            preexec_fn=lambda: os.login_tty(self.slave),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)  # sends SIGHUP
        os.close(self.slave)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def send(self, keys=b""):
        """Write `keys` without blocking. What does not fit is sent during the next wait."""
        self._pending_input += keys.encode() if isinstance(keys, str) else keys
        with suppress(BlockingIOError):
            self._pending_input = self._pending_input[os.write(self.master, self._pending_input) :]

    def resize(self, rows, columns):
        self.screen.margins = None
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.master, (rows, columns))

    @property
    def lines(self):
        rows, columns = range(self.screen.lines), range(self.screen.columns)
        return ["".join(self.screen.buffer[y][x].data for x in columns).rstrip() for y in rows]

    @property
    def text(self):
        return "\n".join(self.lines)

    def wait_for(self, expected):
        """Wait until the screen contains the text `expected`, or that function returns true."""

        def check_screen():
            if self._whole_frames and self.screen.cursor.hidden:
                return False
            return expected() if callable(expected) else expected in self.text

        return wait_until(
            check_screen,
            TIMEOUT_SECONDS,
            describe=lambda: f"expected {expected!r}, but the screen shows:\n{self.text}",
            pause=self.read,
        )

    def wait_until_gone(self, text):
        self.wait_for(lambda: text not in self.text)

    def type_keys(self, keys, until):
        """Send `keys`, and then call `wait_for(until)`."""
        self.send(keys)
        return self.wait_for(until)

    def wait_for_exit(self):
        """Wait for the program to exit, read its remaining output, and return its exit status."""
        self.wait_for(lambda: self.process.poll() is not None)
        while self.read(0):
            pass
        return self.process.returncode

    def read(self, timeout):
        """Wait up to `timeout` seconds for output, emulate it, and return whether there was any."""
        if self._pending_input:
            self.send()
        data = b""
        if select.select([self.master], [], [], timeout)[0]:
            with suppress(OSError):
                data = os.read(self.master, 1 << 16)
        self.output += data
        text = _UNSUPPORTED_SEQUENCE.sub("", self._incomplete_text + self._decoder.decode(data))
        end = match.start() if (match := _INCOMPLETE_SEQUENCE.search(text)) else len(text)
        self._incomplete_text = text[end:]
        self._stream.feed(text[:end])
        return bool(data)
