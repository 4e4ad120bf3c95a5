"""The extension in code-server, driven through a real Chromium.

The file's name keeps it out of the default run. It needs `code-server` and `chromium` on PATH, and
the Python package `playwright`: pytest tests/frontends/plugins/browser_test_vscode.py
"""

import json
import os
import re
import shlex
import subprocess
from itertools import count

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from support.cli import run_cli_process
from support.requirements import require_program
from support.waiting import wait_until

from ime.frontends.plugins.base import build_server_command

TOGGLE = "Control+Shift+Digit6"
TIMEOUT_MS = 90_000
FILE_NUMBERS = count()
EDITOR_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "extensions.autoCheckUpdates": False,
    "files.autoSave": "afterDelay",
    "files.autoSaveDelay": 100,
    "git.enabled": False,
}
SERVER_OPTIONS = [
    *("--auth", "none", "--bind-addr", "127.0.0.1:0"),
    *("--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"),
]
BROWSER_OPTIONS = ["--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=TIMEOUT_MS)


class VsCodeDriver:
    def __init__(self, page, server, home, environment):
        self.page, self.server, self.home, self.environment = page, server, home, environment
        self.status_item = page.locator('[id="ime-local.ime-pinyin.ime.status"]')
        self.path = None

    def open_file(self, text="", name="page.txt"):
        """Open a new file, with the cursor at its end."""
        self.path = self.home / "project" / f"{next(FILE_NUMBERS)}_{name}"
        self.path.write_text(text, "utf-8")
        self.page.keyboard.press("Control+P")
        self.page.locator(".quick-input-box input").fill(str(self.path))
        self.page.locator(
            ".quick-input-list .monaco-list-row", has_text=self.path.name
        ).first.click()
        expect(
            self.page.locator(f'.monaco-editor.focused[data-uri$="{self.path.name}"]')
        ).to_be_visible()
        expect(self.status_item).to_have_text("EN")
        self.page.keyboard.press("Control+End")

    def enable_input(self):
        self.page.keyboard.press(TOGGLE)
        expect(self.status_item).to_have_text("中")

    def type_keys(self, keys, until=None):
        """Type without any delay. A name in angle brackets is one of Playwright's key names."""
        for name, character in re.findall(r"<([A-Z][\w+]+)>|(.)", keys):
            self.page.keyboard.press(name) if name else self.page.keyboard.type(character)
        if until:
            expect(self.status_item).to_contain_text(until)

    def assert_file_text(self, expected):
        try:
            wait_until(lambda: self.path.read_text("utf-8") == expected)
        finally:
            assert self.path.read_text("utf-8") == expected

    def list_decoration_texts(self):
        return self.page.evaluate("""() => [...document.querySelectorAll('.view-line span')]
            .flatMap(span => ['::before', '::after'].map(part => getComputedStyle(span, part)))
            .map(style => style.content)
            .filter(content => content !== 'none').join(' ')""")

    def find_engine_processes(self):
        children = psutil.Process(self.server.pid).children(recursive=True)
        return [
            child
            for child in children
            if child.status() != "zombie" and child.cmdline()[-2:] == ["ime", "serve"]
        ]

    def run_ime(self, *arguments):
        return run_cli_process(*arguments, env=self.environment, check=False).stdout

    def write_settings(self, settings):
        write_settings(self.home, "Machine", settings)


def write_settings(home, scope, settings):
    path = home / ".local/share/code-server" / scope / "settings.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))


def write_server_wrapper(home):
    """Keep extensions in `home`: by default, conda's build shares them between all its users."""
    path, extensions = home / "bin/code-server", home / ".local/share/code-server/extensions"
    command = shlex.join([require_program("code-server"), "--extensions-dir", str(extensions)])
    path.parent.mkdir()
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def shared_editor(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "project").mkdir()
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    environment["PATH"] = f"{write_server_wrapper(home).parent}:{environment['PATH']}"
    environment["EXTENSIONS_GALLERY"] = "{}"  # no marketplace is contacted
    run_cli_process("editor", "vscode", "--install", env=environment)
    write_settings(home, "User", EDITOR_SETTINGS)
    write_settings(home, "Machine", {})
    log_path = home / "server.log"
    with log_path.open("w") as log, sync_playwright() as playwright:
        command = ["code-server", *SERVER_OPTIONS, home / "project"]
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            url_pattern = re.compile(r"listening on (http://127\.0\.0\.1:\d+)")
            wait_until(lambda: url_pattern.search(log_path.read_text()))
            browser = playwright.chromium.launch(
                executable_path=require_program("chromium"), args=BROWSER_OPTIONS
            )
            page = browser.new_page(viewport={"width": 1000, "height": 500})
            page.set_default_timeout(TIMEOUT_MS)
            page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
            page.goto(url_pattern.search(log_path.read_text())[1])
            editor = VsCodeDriver(page, server, home, environment)
            expect(editor.status_item).to_have_text("EN")
            yield editor
        finally:
            processes = [*psutil.Process(server.pid).children(recursive=True), server]
            for process in processes:
                if psutil.pid_exists(process.pid):
                    process.kill()
            server.wait()


@pytest.fixture
def editor(shared_editor, tmp_path):
    """The editor, with the input method on in an empty file. It leaves a screenshot."""
    shared_editor.open_file()
    shared_editor.enable_input()
    yield shared_editor
    shared_editor.page.screenshot(path=tmp_path / "screen.png")


def test_preedit_and_candidates_are_drawn_without_changing_text(editor):
    editor.type_keys("women nihao", until="[1 你好]")
    wait_until(lambda: "ni hao" in editor.list_decoration_texts())
    assert "[1 你好]" in editor.list_decoration_texts()
    editor.assert_file_text("我们")


def test_commits_and_unhandled_keys_keep_their_order(editor):
    editor.type_keys("nihao ,ok<Enter><Enter>shijiex<Backspace> .<Backspace>!")
    editor.assert_file_text("你好，ok\n世界！")


def test_toggle_commits_letters_and_restores_english(editor):
    editor.type_keys("ni", until="1 你")
    editor.type_keys(f"<{TOGGLE}>", until="EN")
    editor.type_keys("hao ")
    editor.assert_file_text("nihao ")


def test_escape_cancels_composition(editor):
    editor.type_keys("nihao", until="1 你好")
    editor.type_keys("<Escape>wo ")
    editor.assert_file_text("我")


def test_down_moves_highlight(editor):
    editor.type_keys("shijie", until="1 世界")
    editor.type_keys("<ArrowDown>", until="[2 ")
    expected = re.search(r"\[2\s([^\s\]]+)", editor.status_item.inner_text())[1]
    editor.type_keys(" ")
    editor.assert_file_text(expected)


def test_text_before_cursor_is_context(editor):
    editor.open_file("😀我们一起去看电")
    editor.enable_input()
    editor.type_keys("ying ")
    editor.assert_file_text("😀我们一起去看电影")


def test_commit_replaces_selection(editor):
    editor.open_file("old")
    editor.enable_input()
    editor.type_keys("<Control+A>nihao ")
    editor.assert_file_text("你好")


def test_commit_goes_to_every_cursor(editor):
    editor.open_file("a\nb")
    editor.enable_input()
    editor.type_keys("<Shift+Alt+ArrowUp>nihao ")
    editor.assert_file_text("a你好\nb你好")


def test_reconversion_reopens_hanzi_before_cursor(editor):
    editor.open_file("说：公式")
    editor.enable_input()
    editor.type_keys("<F6>", until="[1 公式]")
    editor.assert_file_text("说：")
    editor.type_keys("<Escape>")
    editor.assert_file_text("说：公式")


def test_markdown_code_span_stays_english(editor):
    editor.open_file(name="page.md")
    editor.enable_input()
    editor.type_keys("wo `women` women ")
    wait_until(
        lambda: re.fullmatch("我 ?`women` ?我们", editor.path.read_text("utf-8")),
        describe=editor.path.read_text,
    )


def test_switching_file_leaves_letters_where_they_were_typed(editor):
    editor.type_keys("nihao", until="1 你好")
    first_path = editor.path
    editor.open_file()
    editor.path = first_path
    editor.assert_file_text("nihao")


def test_composition_survives_server_restart(editor):
    editor.type_keys("nihao", until="1 你好")
    (process,) = editor.find_engine_processes()
    process.kill()
    editor.type_keys("pengyou ")
    editor.assert_file_text("你好朋友")


def test_only_ordinary_file_is_learned(editor):
    def count_commits():
        return json.loads(editor.run_ime("profile", "show", "--json"))["commits"]

    def stop_engine():
        (process,) = editor.find_engine_processes()
        process.terminate()  # it saves the profile first
        wait_until(lambda: not editor.find_engine_processes())

    editor.type_keys("wo", until="1 我")
    stop_engine()
    initial_count = count_commits()
    for name in "secrets.txt", "notes.txt":
        editor.open_file(name=name)
        editor.enable_input()
        editor.type_keys("zhongguo ")
        editor.assert_file_text("中国")
    editor.type_keys("wo", until="1 我")
    stop_engine()
    assert count_commits() == initial_count + 1


def test_doctor_finds_installed_extension(shared_editor):
    assert "vscode is set up\n" in shared_editor.run_ime("doctor")


def test_server_start_error_is_shown_and_keys_pass_through(editor):
    editor.write_settings({"ime.command": [*build_server_command("serve"), "--no-such-option"]})
    try:
        expect(
            editor.page.locator(".notification-toast", has_text="--no-such-option")
        ).to_be_visible()
        expect(editor.status_item).to_have_text("EN")
        editor.type_keys("nihao ")
        editor.assert_file_text("nihao ")
    finally:
        editor.write_settings({})


def test_uninstall_removes_extension(shared_editor):
    assert "Uninstalled" in shared_editor.run_ime("editor", "vscode", "--uninstall")
    assert "vscode is not set up" in shared_editor.run_ime("doctor")
