"""`ime run` around real programs, in a pseudo-terminal."""

import os
import signal
import subprocess
import termios

import pytest
from support.cli import IME_COMMAND
from support.requirements import require_program
from support.terminal import Terminal, build_environment
from support.terminal_drivers import (
    F2,
    PROXY_TOGGLE,
    SHELL_FLAGS,
    bracket_paste,
    start_proxy,
    start_shell,
)


def assert_terminal_restored(terminal):
    assert termios.tcgetattr(terminal.master) == terminal.initial_attributes
    assert terminal.screen.margins in (None, (0, terminal.screen.lines - 1))
    assert terminal.screen.saved_main_screen is None
    assert not terminal.screen.cursor.hidden
    assert not {1000 << 5, 2004 << 5} & terminal.screen.mode  # pyte shifts private modes by 5
    assert terminal.lines[-1] == ""


@pytest.mark.parametrize("name", SHELL_FLAGS)
def test_shell_receives_commits_above_status_row(tmp_path, name):
    with start_shell(tmp_path, name, rows=8) as terminal:
        terminal.type_keys(f"seq 20; echo nihao {PROXY_TOGGLE}nihao", until="ni hao  1 你好")
        terminal.type_keys(" \r", until="19\n20\nnihao 你好\nready>\n EN ")
        terminal.type_keys("\x0c", until="ready>" + "\n" * 7 + " EN ")
        terminal.send("exit 7\r")
        assert terminal.wait_for_exit() == 7
        assert_terminal_restored(terminal)


def test_narrow_status_row_omits_mode_label(tmp_path):
    with start_proxy(["cat"], tmp_path, rows=5, columns=20) as terminal:
        terminal.type_keys("nihao", until="ni hao  1 你好 >")
        assert terminal.lines == ["", "", "", "", "ni hao  1 你好 >"]


def test_vim_receives_commits_and_commands(tmp_path):
    with start_proxy(["vim", "-u", "NONE", "-N", "page.txt"], tmp_path) as terminal:
        terminal.wait_for(lambda: "page.txt" in terminal.text and " EN " in terminal.lines[-1])
        terminal.type_keys("i" + PROXY_TOGGLE + "nihao,shijie", until="1 世界")
        terminal.type_keys(" ", until="你好，世界")
        assert terminal.lines[-2] == "-- INSERT --"
        terminal.type_keys("\x1b", until=" EN ")
        terminal.send("x:wq\r")
        assert terminal.wait_for_exit() == 0
        assert_terminal_restored(terminal)
    assert (tmp_path / "page.txt").read_bytes().decode() == "你好，世\n"


def test_less_takes_commands_and_chinese_searches(tmp_path):
    require_program("less")
    (tmp_path / "page").write_bytes(("".join(f"{n}\n" for n in range(50)) + "世界\n").encode())
    with start_shell(tmp_path, rows=8) as terminal:
        terminal.type_keys(bracket_paste("less page") + "\r", until="5\npage\n EN ")
        terminal.type_keys("j", until="6\n:\n EN ")
        terminal.type_keys(f"/{PROXY_TOGGLE}shijie \r", until="世界\n")
        terminal.type_keys(PROXY_TOGGLE + "q", until="ready> less page\nready>" + "\n" * 6 + " EN ")


@pytest.mark.parametrize("line_count", [3, 50])
def test_pager_on_main_screen_switches_to_english(tmp_path, line_count):
    require_program("less")
    script = f"seq {line_count} | less -X; printf 'done> '; read x"
    with start_proxy(["sh", "-c", script], tmp_path, rows=8) as terminal:
        terminal.wait_for(" EN ")
        terminal.type_keys("q", until=" 中 ")
        terminal.type_keys("nihao ", until="done> 你好")


def test_status_row_inside_tmux_preserves_saved_cursor_and_scrollback(tmp_path):
    script = r"seq 30; stty -echo -icanon; printf 'a\0337bcd'; read x; printf '\0338%s' $x; read x"
    tmux = [require_program("tmux"), "-S", "socket", "-f", "/dev/null"]
    command = [*tmux, "new", *IME_COMMAND, "run", "--", require_program("bash"), "-c", script]
    with Terminal(command, tmp_path, rows=10) as terminal:
        try:
            terminal.wait_for("abcd\n 中 ")
            terminal.type_keys("ni", until="1 你")
            terminal.type_keys(" \r", until="30\na你d\n 中 ")
            scrollback = subprocess.check_output([*tmux, "capture-pane", "-pS-"], cwd=tmp_path)
            assert scrollback.split()[:30] == [b"%d" % n for n in range(1, 31)]
        finally:
            subprocess.run([*tmux, "kill-server"], cwd=tmp_path)


def test_resize_reaches_child_and_moves_status_row(tmp_path):
    with start_shell(tmp_path, rows=8) as terminal:
        terminal.type_keys(bracket_paste("stty size") + "\r", until="7 80\nready>")
        terminal.resize(12, 50)
        terminal.wait_for(lambda: " EN " in terminal.lines[-1])
        terminal.type_keys(bracket_paste("stty size") + "\r", until="11 50\nready>")
        assert terminal.text.count(" EN ") == 1


@pytest.mark.parametrize(
    ("script", "key_or_signal", "expected_status"),
    [
        ("exec cat", "\x03", 130),
        ("trap 'exit 5' TERM; echo trapped; read x", signal.SIGTERM, 5),
        ("trap '' TERM; echo trapped; read x", signal.SIGTERM, 143),
        (r"printf '\033[?1049;1000h\033[?25l'; read x; kill -9 $$", "\r", 137),
    ],
)
def test_exit_status_is_forwarded_and_terminal_restored(
    tmp_path, script, key_or_signal, expected_status
):
    with start_proxy(["bash", "-c", script], tmp_path) as terminal:
        terminal.wait_for("trapped" if "trap" in script else "")
        if isinstance(key_or_signal, str):
            terminal.send(key_or_signal)
        else:
            terminal.process.send_signal(key_or_signal)
        assert terminal.wait_for_exit() == expected_status
        assert_terminal_restored(terminal)


def test_closing_terminal_hangs_up_child(tmp_path):
    with start_proxy(["cat"], tmp_path) as terminal:
        pass
    assert terminal.process.returncode == 128 + signal.SIGHUP


def test_suspension_releases_terminal_until_continued(tmp_path):
    with start_proxy(["cat"], tmp_path) as terminal:
        terminal.process.send_signal(signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(terminal.process.pid, os.WUNTRACED)[1])
        terminal.wait_until_gone(" 中 ")
        assert termios.tcgetattr(terminal.master) == terminal.initial_attributes
        terminal.process.send_signal(signal.SIGCONT)
        terminal.wait_for(" 中 ")
        terminal.type_keys("nihao \r", until="你好\n你好")


def test_large_paste_reaches_redirected_child_intact(tmp_path):
    text = "nihao 你好\n" * 20_000
    script = "stty -echo; exec ime run --toggle f2 -- cat > page"
    with Terminal(["sh", "-c", script], tmp_path) as terminal:
        terminal.wait_for(lambda: terminal.lines[-1])
        terminal.send(bracket_paste(text) + "\x04")
        assert terminal.wait_for_exit() == 0
    assert (tmp_path / "page").read_bytes().decode() == text


def test_toggle_option_changes_toggle_key(tmp_path):
    with start_proxy(["cat"], tmp_path, ["--toggle", "f2"]) as terminal:
        terminal.type_keys(f"{F2}nihao{F2}nihao ", until="nihao你好")
        terminal.wait_for("F2 中/EN")


def test_nested_run_does_not_start_second_proxy(tmp_path):
    with start_proxy(["sh", "-c", "ime run; ime run -- cat"], tmp_path) as terminal:
        terminal.wait_for("this shell is already inside")
        terminal.wait_for("running cat as it is")
        terminal.type_keys("nihao \r", until="你好\n你好")


def test_child_runs_directly_when_model_is_corrupt(tmp_path):
    (tmp_path / "corrupt.bin").write_text("no model")
    with Terminal(
        [*IME_COMMAND, "run", "--model", "corrupt.bin", "cat"], tmp_path, columns=200
    ) as terminal:
        terminal.wait_for("running cat as it is")
        terminal.type_keys("nihao \r", until="nihao\nnihao")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--", "sh", "-c", "exit 3"], 3, "there is no terminal"),
        (["--", "./missing"], 127, "cannot run ./missing"),
        (["--toggle", "shift", "true"], 1, "cannot be 'shift'"),
    ],
)
def test_run_without_terminal_reports_cause_and_status(tmp_path, arguments, status, message):
    command = [*IME_COMMAND, "run", *arguments]
    result = subprocess.run(
        command, env=build_environment(tmp_path), input=b"", capture_output=True
    )
    assert result.returncode == status
    assert message in result.stderr.decode()


@pytest.mark.parametrize("name", ["bash", "zsh", "fish"])
def test_command_line_is_english_and_its_quote_closes_in_ascii(tmp_path, name):
    flags = SHELL_FLAGS.get(name, ["--no-config"])
    with start_proxy([name, *flags], tmp_path) as terminal:
        terminal.wait_for(lambda: terminal.lines[0] and terminal.lines[-1] == " EN  Ctrl+\\ 中/EN")
        terminal.type_keys("ls -la\r", until="total ")
        terminal.wait_for(lambda: terminal.text.count(terminal.lines[0].split()[0]) == 2)
        terminal.type_keys(f'echo "{PROXY_TOGGLE}nihao,shijie"\r', until="\n你好，世界\n")
        terminal.type_keys("echo next\r", until="\nnext\n")


def test_mode_is_remembered_per_foreground_program(tmp_path):
    with start_shell(tmp_path) as terminal:
        (tmp_path / "page").write_text("started\n")
        terminal.type_keys("cat page -\r", until="started")
        terminal.type_keys(f"{PROXY_TOGGLE}nihao \r", until="你好\n你好")
        terminal.type_keys("\x04", until="你好\nready>")
        terminal.wait_for(" EN ")
        terminal.type_keys("cat\r", until=" 中 ")


def test_linux_console_function_key_toggles(tmp_path):
    with start_proxy(["cat"], tmp_path, ["--toggle", "f2"]) as terminal:
        terminal.type_keys("\x1b[[Bnihao\x1b[[Bnihao ", until="nihao你好")


def test_kitty_keyboard_mode_is_restored_after_child_is_killed(tmp_path):
    script = r"printf '\033[=5u\033=ready'; read x; kill -9 $$"  # what fish 4 enables
    with start_proxy(["bash", "-c", script], tmp_path) as terminal:
        terminal.wait_for("ready")
        terminal.send("\r")
        assert terminal.wait_for_exit() == 137
        assert b"\x1b>\x1b[=0u" in terminal.output
