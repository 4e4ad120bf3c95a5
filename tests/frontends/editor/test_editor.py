"""Typing, navigating and exiting in `ime [FILE]`, in a pseudo-terminal."""

import base64
import random
import re
import subprocess
import termios

import pytest
from support.cli import IME_COMMAND
from support.documents import CODE_LINE, build_open_fence
from support.requirements import require_program
from support.terminal import Terminal, build_environment
from support.terminal_drivers import (
    CORRECTION_KEYS,
    CTRL_END,
    DONE,
    DOWN,
    EDITOR_TOGGLE,
    ESCAPE,
    F1,
    F2,
    F6,
    QUIT,
    REDO,
    SAVE,
    SHIFT_LEFT,
    UNDO,
    UP,
    bracket_paste,
    get_corrected_word,
    is_correction_learned,
    read_saved_text,
    start_editor,
)

FIND, COPY, PASTE, REDRAW, PAGE_DOWN = "\x06", "\x03", "\x16", "\x0c", "\x1b[6~"


def build_distinct_hanzi(count):
    return "".join(map(chr, range(0x4E00, 0x4E00 + count)))


def test_preedit_is_inline_with_candidates_below(tmp_path):
    with start_editor(tmp_path) as terminal:
        terminal.type_keys("nihao,shijie", until="1 世界")
        assert terminal.lines[0] == "你好，shi jie"
        assert terminal.lines[1].index("1 世界") == 7


def test_save_writes_text_after_mode_switches_undo_and_redo(tmp_path):
    with start_editor(tmp_path) as terminal:
        terminal.type_keys(f"nihao,shijie !\r{EDITOR_TOGGLE}ok", until=" EN  page.txt *")
        terminal.type_keys(f"{EDITOR_TOGGLE}women {UNDO}{UNDO}{REDO}{SAVE}", until="Saved")
        assert read_saved_text(tmp_path) == "你好，世界！\nok\n"


def test_escape_closes_help_and_then_cancels_composition(tmp_path):
    with start_editor(tmp_path, "正文") as terminal:
        terminal.type_keys(F1, until="Switch between Chinese and English")
        terminal.type_keys(ESCAPE, until="正文")
        terminal.type_keys("nihao", until="1 你好")
        terminal.send(ESCAPE)
        terminal.wait_until_gone("1 你好")


def test_readline_accept_keys_do_not_clear_text(tmp_path):
    with start_editor(tmp_path, "你好，世界！") as terminal:
        terminal.send("\x0f\x1b#" + DONE)  # operate-and-get-next, insert-comment
        assert terminal.wait_for_exit() == 0
    assert "你好，世界！" in read_saved_text(tmp_path)


def test_text_before_cursor_is_context(tmp_path):
    with start_editor(tmp_path, "数学") as terminal:
        terminal.type_keys(CTRL_END + "gongshi" + SAVE, until="Saved")
    assert read_saved_text(tmp_path) == "数学公式"


def test_arrow_keys_move_by_screen_rows_in_long_paragraph(tmp_path):
    paragraph = build_distinct_hanzi(200)
    with start_editor(tmp_path, paragraph, rows=6, columns=20) as terminal:
        terminal.type_keys(CTRL_END + UP + UP + DOWN + "nihao", until="1 你好")
        terminal.send(" " + DONE)
        assert terminal.wait_for_exit() == 0
    assert read_saved_text(tmp_path) == paragraph[:191] + "你好" + paragraph[191:]


def test_candidate_bar_does_not_shift_wide_text_under_it(tmp_path):
    covered_line = build_distinct_hanzi(36)
    with start_editor(tmp_path, f"a\n{covered_line}\n") as terminal:
        for length, key in enumerate("nihaoma", 1):
            expected = "nihaoma"[:length] + "a"
            terminal.send(key)
            terminal.wait_for(lambda text=expected: terminal.lines[0].replace(" ", "") == text)
            terminal.wait_for(lambda: terminal.screen.buffer[1][70].data == covered_line[-1])
        terminal.type_keys(" ", until=f"你好吗a\n{covered_line}\n")


def test_done_restores_terminal_attributes(tmp_path):
    with start_editor(tmp_path) as terminal:
        terminal.send("nihao " + DONE)
        assert terminal.wait_for_exit() == 0
        assert termios.tcgetattr(terminal.master) == terminal.initial_attributes


def test_quit_asks_before_discarding_unsaved_text(tmp_path):
    with start_editor(tmp_path, "旧") as terminal:
        terminal.type_keys("nihao " + QUIT, until="Save page.txt before leaving?")
        terminal.type_keys(ESCAPE, until="page.txt *")
        terminal.send(QUIT + "n")
        assert terminal.wait_for_exit() == 1
    assert read_saved_text(tmp_path) == "旧"


def test_found_text_can_be_copied_replaced_and_pasted(tmp_path):
    with start_editor(tmp_path, "你好世界。") as terminal:
        terminal.type_keys(f"{FIND}shijie \r{COPY}", until="Copied")
        assert b"\x1b]52;c;" + base64.b64encode("世界".encode()) + b"\a" in terminal.output
        terminal.send(SHIFT_LEFT * 2 + "zhongguo " + CTRL_END + PASTE)
        terminal.type_keys(bracket_paste("ni\rhao") + SAVE, until="Saved")
    assert read_saved_text(tmp_path) == "你好中国。世界ni\nhao"


def test_control_characters_are_escaped_on_screen_but_saved_unchanged(tmp_path):
    text = "a\x1b]0;title\a\x9b2J\u202eb\n"
    with start_editor(tmp_path, text) as terminal:
        assert terminal.lines[0] == "a^[]0;title^G<9b>2J<202e>b"
        terminal.type_keys("nihao " + SAVE, until="Saved")
    assert read_saved_text(tmp_path) == "你好" + text


def test_git_accepts_message_from_stdout_and_from_editor_variable(tmp_path):
    require_program("git")
    script = """git init -q . && git config user.name me && git config user.email me@example.com
        git commit -q --allow-empty -m "$(ime)"; EDITOR=ime git commit -q --allow-empty
        git --no-pager log --format='subject %s'"""
    with Terminal(["sh", "-c", script], tmp_path) as terminal:
        terminal.wait_for("(no file)")
        terminal.type_keys("nihao " + DONE, until="COMMIT_EDITMSG")
        terminal.type_keys("shijie " + DONE, until="subject 世界\nsubject 你好")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["conver", "nihao"], "try `ime convert`"),
        (["help"], "try `ime --help`"),
        (["--incognito", "run"], "options go after the command"),
        (["notes"], "needs a terminal"),
        ([], "needs a terminal"),
    ],
)
def test_invalid_invocation_prints_one_line_error(tmp_path, arguments, message):
    result = subprocess.run(
        [*IME_COMMAND, *arguments],
        cwd=tmp_path,
        env=build_environment(tmp_path),
        input="",
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_incremental_drawing_matches_full_redraw(tmp_path):
    rng = random.Random(0)
    keys = [*"nihao ,\r\t\x7f", "women", UP, DOWN, SHIFT_LEFT, UNDO, PAGE_DOWN]
    text = "一二三 four 五六七八九十e\u0301" * 30
    with start_editor(tmp_path, text, rows=8, columns=40) as terminal:
        for _ in range(60):
            terminal.send(rng.choice(keys))
            terminal.read(0.05)
        terminal.type_keys(bracket_paste("[end]") + SAVE, until="Saved")
        terminal.type_keys(bracket_paste(""), until="F1 Help")
        incremental_lines, output_length = terminal.lines, len(terminal.output)
        terminal.type_keys(REDRAW, until=lambda: b"F1 Help" in terminal.output[output_length:])
        assert terminal.lines == incremental_lines


def test_missing_reranker_is_reported_and_typing_continues(tmp_path):
    with Terminal([*IME_COMMAND, "--reranker", "bert", "page.txt"], tmp_path) as terminal:
        terminal.wait_for(lambda: " 中 " in terminal.lines[-1])
        terminal.type_keys("n", until="not installed")
        terminal.type_keys("ihao", until="1 你好")


@pytest.mark.parametrize(
    ("name", "is_learned"),
    [("page.txt", True), (".env", False), ("secrets.yaml", False), ("S.GPG", False)],
)
def test_editor_learns_only_from_ordinary_files(tmp_path, name, is_learned):
    with start_editor(tmp_path, name=name) as terminal:
        assert ("nothing is learned" in terminal.lines[-1]) != is_learned
        terminal.send(CORRECTION_KEYS + DONE)
        assert terminal.wait_for_exit() == 0
    assert read_saved_text(tmp_path, name) == get_corrected_word() + "\n"
    assert is_correction_learned(tmp_path) == is_learned


def test_editor_stops_learning_after_save_under_sensitive_name(tmp_path):
    with start_editor(tmp_path) as terminal:
        terminal.type_keys(F2 + bracket_paste(".env") + "\r", until="nothing is learned")
        terminal.send(CORRECTION_KEYS + DONE)
        assert terminal.wait_for_exit() == 0
    assert read_saved_text(tmp_path, ".env") == get_corrected_word() + "\n"
    assert not is_correction_learned(tmp_path)


@pytest.mark.parametrize("keys", [SHIFT_LEFT * 2 + F6, F6])
def test_reconversion_replaces_hanzi_by_another_candidate(tmp_path, keys):
    with start_editor(tmp_path, "a 世纪") as terminal:
        terminal.type_keys(CTRL_END + keys, until=" 3 ")
        word = re.search(r" 3 (\w+)", terminal.text)[1]
        terminal.send("3" + DONE)
        assert terminal.wait_for_exit() == 0
    assert read_saved_text(tmp_path).rstrip() == f"a {word}"


def test_vertical_list_pages_by_rows_that_fit(tmp_path):
    with Terminal([*IME_COMMAND, "edit", "--vertical"], tmp_path, rows=6) as terminal:
        terminal.wait_for(lambda: terminal.lines[-1])
        terminal.type_keys("nihao", until="1 你好")
        terminal.wait_for(
            lambda: [row[:3] for row in terminal.lines[1:5]] == [" 1 ", " 2 ", " 3 ", ""]
        )


def test_long_code_block_stays_english_until_it_is_closed(tmp_path):
    text = build_open_fence(2000)
    with start_editor(tmp_path, text, "page.md") as terminal:
        terminal.send(f"{CTRL_END}{CODE_LINE}\r```\rnihao {DONE}")
        assert terminal.wait_for_exit() == 0
    assert read_saved_text(tmp_path, "page.md").rstrip() == f"{text}{CODE_LINE}\n```\n你好"
