"""Starts the editor and `ime run` for tests, and names the keys that the tests press."""

from contextlib import contextmanager
from functools import cache

from support.cli import IME_COMMAND
from support.requirements import require_program
from support.terminal import Terminal

from ime import Config, Engine
from ime.frontends.pty.key_handler import PtyKeyHandler
from ime.frontends.pty.key_parser import KeyParser
from ime.frontends.pty.shared_screen import SharedScreen

UP, DOWN, SHIFT_LEFT, CTRL_END = "\x1b[A", "\x1b[B", "\x1b[1;2D", "\x1b[1;5F"
ESCAPE, DELETE, F1, F2 = "\x1b", "\x1b[3~", "\x1bOP", "\x1bOQ"
F6 = "\x1b[17~"
DONE, SAVE, QUIT, UNDO, REDO = "\x04", "\x13", "\x11", "\x1a", "\x19"
EDITOR_TOGGLE, PROXY_TOGGLE = "\0", "\x1c"
SHELL_FLAGS = {"bash": ["--norc"], "zsh": ["-f"]}
PROFILE_DIRECTORY_NAME = "profile"
# Selects the third candidate. If that is learned, the candidate moves up.
CORRECTION_KEYS = "shiji3"


def bracket_paste(text):
    return f"\x1b[200~{text}\x1b[201~"


@contextmanager
def start_editor(home, text=None, name="page.txt", **terminal_options):
    """Edit `name`, first writing `text` to it if given. A `name` of None is an unnamed buffer."""
    if text is not None:
        (home / name).write_bytes(text.encode())
    command = [*IME_COMMAND, "edit", "--profile", home / PROFILE_DIRECTORY_NAME]
    with Terminal([*command, name] if name else command, home, **terminal_options) as terminal:
        terminal.wait_for(lambda: terminal.lines[-1])
        yield terminal


def read_saved_text(home, name="page.txt"):
    """Return the file's text with its line endings unchanged."""
    return (home / name).read_bytes().decode()


@contextmanager
def start_proxy(command, home, options=(), **terminal_options):
    """Run `command` under `ime run OPTIONS`, and wait for the status row."""
    options = ["--profile", home / PROFILE_DIRECTORY_NAME, *options]
    command = [*IME_COMMAND, "run", *options, "--", require_program(command[0]), *command[1:]]
    with Terminal(command, home, env={"PS1": "ready> "}, **terminal_options) as terminal:
        terminal.wait_for(lambda: terminal.lines[-1])
        yield terminal


@contextmanager
def start_shell(home, name="bash", **terminal_options):
    """Run a shell under `ime run`, and wait for its prompt, which is `ready> `."""
    with start_proxy([name, *SHELL_FLAGS[name]], home, **terminal_options) as terminal:
        terminal.wait_for("ready>")
        yield terminal


@cache
def get_corrected_word():
    """Return the word that `CORRECTION_KEYS` commits without a context or a profile."""
    return Engine().convert("shiji")[2].text


def is_correction_learned(home):
    """Return whether the profile under `home` has moved a word for `shiji` into the top two.

    Which word `CORRECTION_KEYS` selects depends on the context.
    """
    unadapted = {candidate.text for candidate in Engine().convert("shiji", limit=2)}
    with Engine(profile=home / PROFILE_DIRECTORY_NAME, incognito=True) as engine:
        return {candidate.text for candidate in engine.convert("shiji", limit=2)} != unadapted


@cache
def _load_proxy_engine():
    phrases = {"zzz": ["rm\n\x1b[A"]}
    return Engine(config=Config(keys={"toggle_mode": ["c-\\"]}, phrases=phrases))


class KeyHandlerDriver:
    """The key handling of `ime run`, without a terminal or a child process.

    The engine has one phrase, `zzz`, which contains control characters.
    """

    def __init__(self):
        self.has_sensitive_file = False
        self._screen, self._parser = SharedScreen(24, 80), KeyParser()
        self.handler = PtyKeyHandler(
            _load_proxy_engine(), self._screen, lambda: False, lambda: self.has_sensitive_file
        )

    def type_keys(self, *reads):
        """Return what the child receives. The Escape timeout expires after a read ending in ESC."""
        keys = []
        for read in reads:
            keys += self._parser.feed(read.encode())
            keys += self._parser.flush() if read.endswith(ESCAPE) else []
        return b"".join(map(self.handler.handle_key, keys)).decode()

    def write_output(self, output):
        """Simulate output of the child."""
        self._screen.filter_output(output.encode())
        self.handler.observe_output(output.encode())

    def type_with_echo(self, keys):
        self.write_output(self.type_keys(keys))
