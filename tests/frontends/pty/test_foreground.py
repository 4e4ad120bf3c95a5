"""`ime run` learns nothing while the foreground job has a sensitive file."""

import subprocess

import pytest
from support.requirements import require_program
from support.terminal_drivers import (
    CORRECTION_KEYS,
    ESCAPE,
    PROXY_TOGGLE,
    UP,
    bracket_paste,
    get_corrected_word,
    is_correction_learned,
    start_proxy,
    start_shell,
)

VIM = ["vim", "-u", "NONE", "-N", "-i", "NONE"]
PASS_FILE = "pass.Xa81k/Zq3-mail.txt"  # as `pass edit mail` names it under /dev/shm
FIRST_LINE = "first line"


@pytest.fixture
def home(tmp_path):
    require_program("vim")
    (tmp_path / PASS_FILE).parent.mkdir()
    for name in (PASS_FILE, "notes.txt"):
        (tmp_path / name).write_text(f"\n{FIRST_LINE}\n")
    return tmp_path


def type_correction_and_quit_vim(terminal):
    terminal.wait_for(lambda: FIRST_LINE in terminal.text and " EN " in terminal.lines[-1])
    terminal.type_keys("i", until="-- INSERT --")
    terminal.send(UP + PROXY_TOGGLE + CORRECTION_KEYS)  # Up removes the `i` from the context
    terminal.wait_for(lambda: terminal.lines[0] == get_corrected_word())
    terminal.type_keys(ESCAPE, until=" EN ")
    terminal.send(":qa!\r")


@pytest.mark.parametrize(("name", "is_learned"), [("notes.txt", True), (PASS_FILE, False)])
def test_vim_as_command_learns_only_from_ordinary_file(home, name, is_learned):
    with start_proxy([*VIM, "-n", name], home) as terminal:  # -n: no swap file
        type_correction_and_quit_vim(terminal)
        assert terminal.wait_for_exit() == 0
    assert is_correction_learned(home) == is_learned


@pytest.mark.parametrize(
    ("command", "is_learned"),
    [
        ("{vim} notes.txt", True),
        (f"{{vim}} {PASS_FILE}", False),
        ("cd pass.*; {vim} *.txt", False),
        ("sh -c '{vim} pass.*/*.txt; true'", False),  # as `pass` does, in the script's job
    ],
)
def test_vim_started_from_shell_learns_only_from_ordinary_file(home, command, is_learned):
    with start_shell(home) as terminal:
        terminal.send(bracket_paste(command.format(vim=" ".join([*VIM, "-n"])) + "; exit") + "\r")
        type_correction_and_quit_vim(terminal)
        assert terminal.wait_for_exit() == 0
    assert is_correction_learned(home) == is_learned


@pytest.mark.parametrize("editor", ["vim", "nvim"])
def test_file_opened_inside_editor_is_not_learned_from(home, editor):
    (home / "deploy.pem").write_text(f"\n{FIRST_LINE}\n")
    with start_proxy([editor, *VIM[1:]], home) as terminal:
        terminal.wait_for(lambda: "~" in terminal.text and " EN " in terminal.lines[-1])
        terminal.send(":edit deploy.pem\r")
        type_correction_and_quit_vim(terminal)
        assert terminal.wait_for_exit() == 0
    assert not is_correction_learned(home)


def test_vim_inside_tmux_is_not_learned_from(home):
    script = " ".join([*VIM, "-n", "pass.*/*.txt"])  # the tmux client's arguments name no such file
    (home / "edit.sh").write_text(script)
    tmux = ["tmux", "-S", "socket", "-f", "/dev/null"]
    with start_proxy([*tmux, "new", "sh", "edit.sh"], home) as terminal:
        try:
            type_correction_and_quit_vim(terminal)
            assert terminal.wait_for_exit() == 0
        finally:
            subprocess.run([*tmux, "kill-server"], cwd=home, capture_output=True)
    assert not is_correction_learned(home)


def test_shell_learns_while_vim_with_sensitive_file_is_suspended(home):
    with start_shell(home) as terminal:
        terminal.type_keys(bracket_paste(" ".join([*VIM, PASS_FILE])) + "\r", until=FIRST_LINE)
        terminal.type_keys("\x1a", until=lambda: "Stopped" in terminal.text)
        terminal.wait_for(lambda: "ready>" in terminal.lines and " EN " in terminal.lines[-1])
        terminal.send(PROXY_TOGGLE + CORRECTION_KEYS)
        terminal.wait_for(lambda: "ready>" not in terminal.lines)
        terminal.send(f"\x15{PROXY_TOGGLE}kill -9 %1; exec true\r")
        assert terminal.wait_for_exit() == 0
    assert is_correction_learned(home)
