"""Runs real editors with the set-up of `ime editor`, and provides clients for the two servers.

Every `home` parameter is the test's home directory. The profile is its subdirectory `profile`.
"""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from itertools import count

from support.cli import IME_COMMAND, run_cli
from support.requirements import require_program
from support.terminal import Terminal, build_environment

from ime import Engine
from ime.frontends.plugins import EDITOR_SETUPS

ESCAPE, BACKSPACE, DOWN, LEFT, F2 = "\x1b", "\x7f", "\x1bOB", "\x1bOD", "\x1bOQ"
VIM_TOGGLE, EMACS_TOGGLE = "\x1e", "\x1c"  # Ctrl-^ and C-\
_VIM_SETTINGS = """
filetype plugin on
syntax on
set backspace=indent,eol,start ttimeout ttimeoutlen=10 laststatus=2 noswapfile showmode
set statusline=file:%t[%{ime#status()}]
let g:ime_timeout = 60000
"""
_EMACS_SETTINGS = """
(setq ime-timeout 60 inhibit-startup-screen t native-comp-deferred-compilation nil)
(add-hook 'window-setup-hook (lambda () (message "ready")))
"""


@contextmanager
def start_vim(program, home, file_name="page.txt", settings="", **terminal_options):
    """Provide a `Terminal` running `program`, "vim" or "nvim", with `settings` in its vimrc."""
    settings = _VIM_SETTINGS + settings + "\n"
    if program == "vim":
        (home / ".vimrc").write_text(EDITOR_SETUPS["vim"].format_snippet() + settings, "utf-8")
    else:
        directory = home / ".config" / "nvim"
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "settings.vim").write_text(settings, "utf-8")
        snippet = EDITOR_SETUPS["neovim"].format_snippet()
        (directory / "init.lua").write_text(snippet + "vim.cmd('runtime settings.vim')\n")
    command = [require_program(program), "-i", "NONE", file_name]
    with _start_editor(command, home, "file:", terminal_options) as editor:
        yield editor


@contextmanager
def start_emacs(home, file_name="page.txt", settings="", **terminal_options):
    """Provide a `Terminal` running Emacs, with `settings` in its init file."""
    snippet = EDITOR_SETUPS["emacs"].format_snippet()
    (home / "init.el").write_text(_EMACS_SETTINGS + snippet + settings, "utf-8")
    command = [require_program("emacs"), "-nw", "-Q", "-l", home / "init.el", file_name]
    # With TERM=xterm, Emacs would query the terminal's version and wait for a reply.
    terminal_options["env"] = {"TERM": "screen-256color", **terminal_options.get("env", {})}
    # C-g raises a signal, at which the kernel discards the unread part of a frame.
    terminal_options["whole_frames"] = True
    with _start_editor(command, home, "ready", terminal_options) as editor:
        yield editor


@contextmanager
def _start_editor(command, home, ready_text, options):
    options["env"] = {"IME_PROFILE": home / "profile", **options.get("env", {})}
    with Terminal(command, home, **options) as terminal:
        terminal.wait_for(ready_text)
        yield terminal


def list_server_pids(terminal):
    """Return the ids of the `ime serve` processes that the editor in `terminal` has started."""
    command = [require_program("ps"), "-A", "-ww", "-o", "pid=,ppid=,args="]
    listing = subprocess.check_output(command, text=True)
    rows = [line.split(None, 2) for line in listing.splitlines()]
    descendants = {terminal.process.pid}
    for _ in range(2):  # two generations: Neovim's interface and its core are separate processes
        descendants |= {int(pid) for pid, parent, _ in rows if int(parent) in descendants}
    return [int(pid) for pid, _, args in rows if int(pid) in descendants and "ime serve" in args]


def kill_server(terminal):
    (pid,) = list_server_pids(terminal)
    os.kill(pid, signal.SIGKILL)


def type_and_read_third_candidate(terminal, keys):
    terminal.type_keys(keys, until=lambda: keys in terminal.text.replace(" ", ""))
    return terminal.wait_for(lambda: re.search(r"  3 (\S+)", terminal.text))[1]


def get_saved_rank(home, keys, text):
    """Return the index of `text` among the candidates of a new engine on the saved profile."""
    with Engine(profile=home / "profile") as engine:
        return [candidate.text for candidate in engine.convert(keys)].index(text)


F6 = "\x1b[17~"


class RpcClient:
    """Starts `ime serve` with `options`. Leaving the `with` block waits for it to exit."""

    subcommand = "serve"

    def __init__(self, home, *options):
        self.process = subprocess.Popen(
            [*IME_COMMAND, self.subcommand, "--profile", home / "profile", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=build_environment(home),
        )
        self._ids = count(1)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.__exit__(*exception)

    def write_message(self, data):
        self.process.stdin.write(data + b"\n")
        self.process.stdin.flush()

    def read_message(self):
        return json.loads(self.process.stdout.readline())

    def send_notification(self, method, **params):
        notification = {"jsonrpc": "2.0", "method": method, "params": params}
        self.write_message(json.dumps(notification).encode())

    def send_request(self, method, **params):
        """Return the whole response, which may be an error."""
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method}
        self.write_message(json.dumps(request | ({"params": params} if params else {})).encode())
        response = self.read_message()
        assert response["id"] == request["id"], response
        return response

    def call(self, method, **params):
        """Return the result, and assert that there is no error."""
        response = self.send_request(method, **params)
        assert "error" not in response, response
        return response["result"]

    def type(self, session, keys, **params):
        """Press each of `keys`, and return the last view."""
        return [self.call("press", session=session, key=key, **params) for key in keys][-1]


class LspClient(RpcClient):
    """Starts and initializes `ime lsp`. It has one document, at `uri`."""

    subcommand = "lsp"
    uri = "file:///page.txt"

    def __init__(self, home, *options, encodings=None, initializes=True):
        super().__init__(home, *options)
        if not initializes:
            return
        capabilities = {"general": {"positionEncodings": encodings}} if encodings else {}
        result = self.call("initialize", capabilities=capabilities)
        self.capabilities = result["capabilities"]
        self.send_notification("initialized")

    def write_message(self, data):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(data), data))
        self.process.stdin.flush()

    def read_message(self):
        header_lines = iter(lambda: self.process.stdout.readline().strip(), b"")
        headers = dict(line.split(b": ") for line in header_lines)
        return json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))

    def open(self, text, language="plaintext"):
        document = {"uri": self.uri, "languageId": language, "version": 0, "text": text}
        self.send_notification("textDocument/didOpen", textDocument=document)

    def replace_range(self, edit_range, text):
        self.send_notification(
            "textDocument/didChange",
            textDocument={"uri": self.uri, "version": next(self._ids)},
            contentChanges=[{"range": edit_range, "text": text}],
        )

    def complete(self, line, column):
        """Return the completion items at the position."""
        position = {"line": line, "character": column}
        result = self.call(
            "textDocument/completion", textDocument={"uri": self.uri}, position=position
        )
        assert result["isIncomplete"]
        return result["items"]


def make_range(line, start, end):
    """Return the LSP range between two columns of one line."""
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def count_code_units(text, encoding):
    """Return the length of `text` in an LSP position encoding, computed without codecs."""
    if encoding == "utf-8":
        return sum(1 + sum(ord(each) >= start for start in (0x80, 0x800, 0x10000)) for each in text)
    return sum(1 + (encoding == "utf-16" and ord(each) > 0xFFFF) for each in text)


def count_saved_commits(home):
    """Return how many commits the saved profile has learned."""
    return json.loads(run_cli("profile", "show", "--json", "--profile", home / "profile"))[
        "commits"
    ]
