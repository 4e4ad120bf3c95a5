"""Recovery of unsaved text after the editor is killed, in a pseudo-terminal."""

import os
import signal
import subprocess
import sys
import termios

import pytest
from support.requirements import require_program
from support.terminal import Terminal
from support.terminal_drivers import (
    DELETE,
    DONE,
    QUIT,
    SAVE,
    UNDO,
    read_saved_text,
    start_editor,
)

from ime.frontends.editor.edited_file import EditedFile
from ime.frontends.editor.recovery import (
    RecoveryFile,
    find_abandoned_copies,
    get_autosave_location,
)

OFFER = "Restore unsaved text"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The home directory of both this process and the editor. Its page.txt contains 旧."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    (tmp_path / "page.txt").write_text("旧", "utf-8")
    return tmp_path


def list_copies(home):
    return list(home.rglob("*.unsaved"))


def type_and_wait_for_copy(terminal, home):
    """Type 你好, and return the path of the recovery file once it exists."""
    terminal.type_keys("nihao ", until="你好")
    (path,) = terminal.wait_for(lambda: list_copies(home))
    return path


def kill_editor_with_unsaved_text(home, name):
    with start_editor(home, name=name) as terminal:
        path = type_and_wait_for_copy(terminal, home)
        terminal.process.kill()
    return path


def write_abandoned_copy(path, text, modification_time=None):
    """Create what a killed editor of `path` leaves: a recovery file that nothing locks."""
    recovery_file = RecoveryFile(get_autosave_location(EditedFile(path)))
    recovery_file.path.parent.mkdir(parents=True, exist_ok=True)
    recovery_file.path.write_text(text, "utf-8")
    if modification_time:
        os.utime(recovery_file.path, (modification_time, modification_time))
    return recovery_file.path


@pytest.mark.parametrize("name", ["page.txt", ".env"])
def test_text_is_restored_after_sigkill(home, name):
    (home / name).write_text("旧", "utf-8")
    kill_editor_with_unsaved_text(home, name)
    assert read_saved_text(home, name) == "旧"
    with start_editor(home, name=name) as terminal:
        terminal.wait_for(OFFER)
        terminal.send("y" + DONE)
        assert terminal.wait_for_exit() == 0
    assert read_saved_text(home, name) == "你好旧"
    assert not list_copies(home) and not list(home.glob(".ime-recovery*"))


def test_unnamed_buffer_is_restored_after_sigkill(home):
    kill_editor_with_unsaved_text(home, None)
    with start_editor(home, name=None) as terminal:
        terminal.wait_for(OFFER)
        terminal.type_keys("y", until="你好")


def test_copy_of_sensitive_file_stays_in_its_directory_and_is_ignored_by_git(home):
    directory = home / "pass.x1"
    subprocess.run([require_program("git"), "init", "-q", directory], check=True)
    path = kill_editor_with_unsaved_text(home, "pass.x1/mail.txt")
    assert path.is_relative_to(directory)
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=directory) == b""


@pytest.mark.parametrize("name", ["page.txt", ".env"])
def test_copy_and_its_directory_are_private(home, name):
    recovery_file = RecoveryFile(get_autosave_location(EditedFile(home / name)))
    recovery_file.write_text("你好")
    modes = [
        path.stat().st_mode & 0o777 for path in (recovery_file.path, recovery_file.path.parent)
    ]
    recovery_file.delete()
    assert modes == [0o600, 0o700]


def test_second_editor_leaves_copy_of_running_editor_alone(home):
    with start_editor(home) as first_terminal:
        path = type_and_wait_for_copy(first_terminal, home)
        with start_editor(home) as second_terminal:
            assert OFFER not in second_terminal.text
            second_terminal.send("shijie " + DONE)
            assert second_terminal.wait_for_exit() == 0
        assert path.read_text("utf-8") == "你好旧"


@pytest.mark.parametrize(("keys", "expected"), [(SAVE, "你好旧"), (UNDO, "旧"), (QUIT + "n", "旧")])
def test_copy_is_deleted_when_no_unsaved_text_remains(home, keys, expected):
    with start_editor(home) as terminal:
        type_and_wait_for_copy(terminal, home)
        terminal.type_keys(keys, until=lambda: not list_copies(home))
    assert read_saved_text(home) == expected


@pytest.mark.parametrize(("answer", "is_kept"), [("n", True), (DELETE, False)])
def test_declined_copy_is_kept_unless_deleted(home, answer, is_kept):
    path = write_abandoned_copy(home / "page.txt", "新")
    with start_editor(home) as terminal:
        terminal.wait_for(OFFER)
        terminal.send(answer + DONE)
        assert terminal.wait_for_exit() == 0
    assert (path.exists(), read_saved_text(home)) == (is_kept, "旧")


def test_copies_are_offered_newest_first(home):
    write_abandoned_copy(home / "page.txt", "较早", modification_time=1_000_000_000)
    write_abandoned_copy(home / "page.txt", "较晚", modification_time=1_500_000_000)
    with start_editor(home) as terminal:
        terminal.wait_for("from 2017")
        terminal.type_keys("n", until="from 2001")
        terminal.type_keys("y", until="较早")


def test_offer_warns_when_file_is_newer_than_copy(home):
    write_abandoned_copy(home / "page.txt", "新", modification_time=1_500_000_000)
    with start_editor(home, columns=120) as terminal:
        terminal.wait_for("page.txt has changed since then")


def test_undo_reverts_restored_text(home):
    write_abandoned_copy(home / "page.txt", "新")
    with start_editor(home) as terminal:
        terminal.type_keys("y", until=lambda: terminal.lines[0] == "新")
        terminal.type_keys(UNDO, until=lambda: terminal.lines[0] == "旧")


def test_copy_equal_to_saved_text_is_deleted_without_offer(home):
    path = write_abandoned_copy(home / "page.txt", "旧")
    assert find_abandoned_copies(EditedFile(home / "page.txt")) == []
    assert not path.exists()


def test_copy_is_not_offered_for_same_name_in_other_directory(home):
    (home / "other").mkdir()
    write_abandoned_copy(home / "page.txt", "新")
    assert find_abandoned_copies(EditedFile(home / "other/page.txt")) == []


def test_failed_copy_is_reported_in_status_line(home):
    directory = get_autosave_location(None).directory
    directory.parent.mkdir(parents=True)
    directory.touch()
    with start_editor(home) as terminal:
        terminal.type_keys("nihao ", until="No recovery copy: File exists")


def assert_private_copy_beside_file(home, expected_text):
    (path,) = home.glob("page.txt.*.unsaved")
    assert list_copies(home) == [path]
    assert path.stat().st_mode & 0o077 == 0
    copies = find_abandoned_copies(EditedFile(home / "page.txt"))
    assert ([copy.text for copy in copies], read_saved_text(home)) == ([expected_text], "旧")


def test_sigterm_leaves_copy_beside_file(home):
    with start_editor(home) as terminal:
        terminal.type_keys("nihao ", until="你好旧")
        terminal.process.send_signal(signal.SIGTERM)
        terminal.wait_for("the unsaved text is in")
        assert termios.tcgetattr(terminal.master) == terminal.initial_attributes
    assert_private_copy_beside_file(home, "你好旧")


def test_closing_terminal_leaves_copy_beside_file(home):
    with start_editor(home) as terminal:
        terminal.type_keys("nihao ", until="你好旧")
    assert_private_copy_beside_file(home, "你好旧")


def test_exception_leaves_copy_beside_file(home):
    script = "import ime.cli; ime.Session.flush = lambda _: 1 / 0; ime.cli.main()"
    with Terminal([sys.executable, "-c", script, "page.txt"], home) as terminal:
        terminal.wait_for("page.txt")
        terminal.type_keys("nihao ni" + SAVE, until="stopped (division by zero)")
        assert terminal.wait_for_exit() == 1
    assert_private_copy_beside_file(home, "你好旧")
