"""What a save in the editor preserves, in a pseudo-terminal."""

import os
import shlex
import subprocess
import sys

import pytest
from support.cli import IME_COMMAND
from support.requirements import require_program
from support.terminal import Terminal
from support.terminal_drivers import DONE, EDITOR_TOGGLE, SAVE, read_saved_text, start_editor

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux tools")


@pytest.fixture
def page_path(tmp_path):
    (tmp_path / "page.txt").write_text("旧", "utf-8")
    return tmp_path / "page.txt"


def edit_and_save(home):
    with start_editor(home) as terminal:
        terminal.type_keys("nihao " + SAVE, until="Saved")
    assert read_saved_text(home) == "你好旧"


def run_or_skip(command):
    """Run a set-up command, and skip the test if this system does not support it."""
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        pytest.skip(f"{command[0]} failed: {result.stderr.strip()}")


@requires_linux
def test_save_keeps_acl(tmp_path, page_path):
    page_path.chmod(0o600)
    run_or_skip([require_program("setfacl"), "-m", "user:1234:rw", page_path])
    expected = subprocess.check_output(["getfacl", "-cnp", page_path])
    edit_and_save(tmp_path)
    assert b"group::---" in expected
    assert subprocess.check_output(["getfacl", "-cnp", page_path]) == expected


@requires_linux
def test_save_keeps_extended_attributes(tmp_path, page_path):
    try:
        os.setxattr(page_path, "user.origin", b"test")
    except OSError as error:
        pytest.skip(f"setxattr failed: {error}")
    edit_and_save(tmp_path)
    assert os.getxattr(page_path, "user.origin") == b"test"


def test_save_updates_hard_link(tmp_path, page_path):
    (tmp_path / "link.txt").hardlink_to(page_path)
    edit_and_save(tmp_path)
    assert page_path.samefile(tmp_path / "link.txt")


@requires_linux
def test_save_writes_through_bind_mount(tmp_path, page_path):
    (tmp_path / "mounted.txt").touch()
    in_namespace = [require_program("unshare"), "--map-root-user", "--mount", "sh", "-c"]
    mount_command = shlex.join(["mount", "--bind", str(page_path), str(tmp_path / "mounted.txt")])
    run_or_skip([*in_namespace, mount_command])
    script = f"{mount_command} && exec {shlex.join(IME_COMMAND)} mounted.txt"
    with Terminal([*in_namespace, script], tmp_path) as terminal:
        terminal.wait_for("旧")
        terminal.send("nihao " + DONE)
        assert terminal.wait_for_exit() == 0
    assert read_saved_text(tmp_path) == "你好旧"


def test_save_asks_before_overwriting_external_change(tmp_path, page_path):
    with start_editor(tmp_path) as terminal:
        page_path.write_text("external")
        terminal.type_keys("nihao " + SAVE, until="changed by another program")
        terminal.type_keys(
            f"n{EDITOR_TOGGLE}missing/copy\r", until="there is no directory missing. Save as:"
        )
        terminal.type_keys("copy\r", until="Saved")
    assert read_saved_text(tmp_path) == "external"
    assert read_saved_text(tmp_path, "copy") == "你好旧\n"
