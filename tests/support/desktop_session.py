"""A private desktop: Xvfb, a D-Bus session, a real input method daemon and a window of fields."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from support.cli import IME_COMMAND
from support.requirements import report_missing
from support.waiting import TIMEOUT_SECONDS, wait_until

SYSTEM_PYTHON = "/usr/bin/python3"
DEBIAN_PACKAGES = {
    "common": ["xvfb", "xdotool", "dbus-daemon", "procps", "fonts-wqy-microhei"],
    "ibus": ["ibus", "ibus-gtk3"],
    "fcitx5": [
        *("fcitx5", "fcitx5-modules", "fcitx5-frontend-gtk3", "fcitx5-frontend-qt5"),
        *("g++", "pkgconf", "libfcitx5core-dev", "libjson-c-dev"),
    ],
    "gtk": ["python3-gi", "gir1.2-gtk-3.0"],
    "qt": ["python3-pyqt5"],
}
# No service directories, so that the bus starts no portal or accessibility daemon.
_BUS_CONFIG = """<busconfig><type>session</type><listen>unix:path={path}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
</policy></busconfig>"""
_FCITX5_PROFILE = """[Groups/0]
Name=Default
Default Layout=us
DefaultIM={name}
[Groups/0/Items/0]
Name=keyboard-us
[Groups/0/Items/1]
Name={name}
[GroupOrder]
0=Default
"""


@cache
def list_missing_packages(*groups):
    """Return the packages of these groups of `DEBIAN_PACKAGES` that are not installed."""
    packages = [package for group in ("common", *groups) for package in DEBIAN_PACKAGES[group]]
    if not shutil.which("dpkg-query"):
        return packages
    command = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n", *packages]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return [package for package in packages if f"installed {package}" not in lines]


def require_packages(*groups):
    """Skip the test if a package is missing, or fail it when CI=true."""
    if missing := list_missing_packages(*groups):
        report_missing(f"these Debian packages are not installed: {' '.join(missing)}")


class DesktopSession(ExitStack):
    """Everything lives in a temporary home directory, and ends with the `with` block."""

    def __init__(self, framework):
        super().__init__()
        self.framework = framework
        # Not pytest's directory, whose path is too long for a socket.
        self.home = Path(self.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        self.config_path = self.home / ".config/ime/config.toml"
        self.config_path.parent.mkdir(parents=True)
        self._log = self.enter_context((self.home / "log").open("ab"))
        module, bus_address = framework.removesuffix("5"), f"unix:path={self.home}/bus"
        self.environment = {
            **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
            **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(self.home)),
            **dict.fromkeys(("DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"), bus_address),
            **dict.fromkeys(("GTK_IM_MODULE", "QT_IM_MODULE"), module),
            "LANG": "C.UTF-8",
            "GSETTINGS_BACKEND": "memory",
            "NO_AT_BRIDGE": "1",
        }

    def start_display(self):
        """Start the X server and the session bus."""
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp"]
        display = self.start_process(*command, "-noreset", stdout=subprocess.PIPE).stdout.readline()
        self.environment["DISPLAY"] = f":{int(display)}"
        config_path = self.home / "bus.conf"
        config_path.write_text(_BUS_CONFIG.format(path=self.home / "bus"))
        command = ["dbus-daemon", f"--config-file={config_path}", "--print-address"]
        self.start_process(*command, stdout=subprocess.PIPE).stdout.readline()

    def start_daemon(self, engine_name="ime", has_panel=True):
        """Start the framework. fcitx5 gets `engine_name` as its input method."""
        if self.framework == "ibus":
            options = ["--config=/usr/libexec/ibus-memconf", "--emoji-extension=disable"]
            options += [] if has_panel else ["--panel=disable"]
            self.daemon = self.start_process("ibus-daemon", *options)
            self.wait_until(lambda: "unix:" in self.run("ibus", "address"))
            if has_panel:  # it selects a keyboard layout when it starts
                self.wait_until(lambda: self.run("ibus", "engine", check=False).startswith("xkb"))
            return
        directory = self.home / ".config/fcitx5"
        directory.mkdir(exist_ok=True)
        (directory / "profile").write_text(_FCITX5_PROFILE.format(name=engine_name))
        (directory / "config").write_text("[Behavior]\nActiveByDefault=True\n")
        self.daemon = self.start_process("fcitx5", "--disable=cloudpinyin,wayland,waylandim")
        self.wait_until(lambda: "Loaded addon dbusfrontend" in self.read_log())

    def select_ibus_engine(self, name="ime"):
        def try_selecting():
            self.run("ibus", "engine", name, check=False)  # fails if it cannot set the layout
            return self.run("ibus", "engine", check=False).strip() == name

        self.wait_until(try_selecting)

    def start_process(self, *command, **options):
        """Start a process in its own process group, which is stopped when the session ends."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log}
        process = subprocess.Popen(
            command, env=self.environment, cwd=self.home, process_group=0, **defaults | options
        )
        self.callback(stop_process_group, process)
        return process

    def run(self, *command, check=True):
        """Run a command in the session, and return its standard output."""
        process = subprocess.run(
            list(map(str, command)),
            env=self.environment,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=4 * TIMEOUT_SECONDS,
        )
        assert not check or process.returncode == 0, process.stderr
        return process.stdout

    def run_ime(self, *arguments):
        return self.run(*IME_COMMAND, *arguments)

    def wait_until(self, condition, describe=str):
        return wait_until(condition, describe=lambda: f"{describe()}\n{self.read_log()[-2000:]}")

    def read_log(self):
        return (self.home / "log").read_text(errors="replace")

    def find_process_id(self, pattern):
        """Return the id of the daemon's descendant whose command line has `pattern`, or None."""
        parent_ids = [str(self.daemon.pid)]
        while parent_ids:
            lines = self.run("pgrep", "-a", "-P", ",".join(parent_ids), check=False).splitlines()
            for line in lines:
                if pattern in line:
                    return int(line.split()[0])
            parent_ids = [line.split()[0] for line in lines]
        return None

    def type_text(self, text):
        self.run("xdotool", "type", "--delay", "20", text)

    def press_keys(self, *names):
        self.run("xdotool", "key", "--delay", "20", *names)

    def click(self, x, y, button=1):
        self.run("xdotool", "mousemove", x, y, "click", button)

    def find_candidate_window(self):
        """Return the geometry of the visible candidate window, or None."""
        name = "^ibus-ui-gtk3$" if self.framework == "ibus" else "^Fcitx5 Input Window$"
        command = ["search", "--onlyvisible", "--name", name, "getwindowgeometry", "--shell"]
        output = self.run("xdotool", *command, check=False)
        return {
            key.lower(): int(value) for key, value in re.findall(r"(\w+)=(\d+)", output)
        } or None


class Form:
    """Drives the window of desktop_form.py, which has the keyboard focus."""

    def __init__(self, session, toolkit):
        self.session, self.toolkit = session, toolkit
        script_path = Path(__file__).with_name("desktop_form.py")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = session.start_process(SYSTEM_PYTHON, "-I", script_path, toolkit, **pipes)
        search = ["xdotool", "search", "--onlyvisible", "--name", "^form$"]
        self.window_id = session.wait_until(lambda: session.run(*search, check=False).strip())
        self.set_window_focus()

    def set_window_focus(self):
        self.session.run("xdotool", "windowfocus", self.window_id)
        self.wait_for_state(focus="first")

    def remove_window_focus(self):
        root_id = self.session.run("xdotool", "search", "--maxdepth", "0", "").strip()
        self.session.run("xdotool", "mousemove", "799", "599", "windowfocus", root_id)
        self.wait_for_state(focus=None)

    def call(self, method=None, *arguments):
        """Call a method of the form, and return the form's state."""
        self._process.stdin.write(json.dumps([method, *arguments]).encode() + b"\n")
        self._process.stdin.flush()
        line = self._process.stdout.readline()
        assert line, self.session.read_log()
        return json.loads(line)

    def wait_for_state(self, **expected):
        """Wait until the fields, the preedit and the focus have the `expected` values."""
        self.session.wait_until(lambda: expected.items() <= self.call().items(), self.call)

    def click_field(self, name):
        """Click after the end of the text."""
        self.session.click(*self.call("get_right_edge", name)["result"])
        self.wait_for_state(focus=name)

    def wait_for_engine(self):
        """Type in the first field until a key starts a composition, and then empty the field."""

        def starts_composition():
            before = self.call()["first"]
            self.session.type_text("a")
            self.session.wait_until(
                lambda: (now := self.call())["preedit"] or now["first"] != before
            )
            return self.call()["preedit"]

        self.session.wait_until(starts_composition, self.call)
        self.session.press_keys("Escape")
        self.wait_for_state(preedit="")
        self.call("set_text", "first", "")

    def close(self):
        stop_process_group(self._process)


def stop_process_group(process):
    if process.returncode is not None:
        return
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
    try:
        process.communicate(timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
