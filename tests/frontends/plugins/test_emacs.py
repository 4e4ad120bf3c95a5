"""The input method in the real Emacs, in a terminal."""

import re
import subprocess
from itertools import count

import pytest
from support.documents import CODE_LINE, build_open_fence
from support.editor_drivers import (
    BACKSPACE,
    DOWN,
    ESCAPE,
    F2,
    F6,
    LEFT,
    count_saved_commits,
    get_saved_rank,
    kill_server,
    start_emacs,
    type_and_read_third_candidate,
)
from support.editor_drivers import EMACS_TOGGLE as TOGGLE
from support.requirements import require_program

from ime.frontends.plugins.base import PLUGINS_DIRECTORY

FORWARD, LINE_END, SEARCH, KEYBOARD_QUIT = "\x06", "\x05", "\x13", "\x07"  # C-f, C-e, C-s, C-g
FIND_FILE, SAVE, EXIT = "\x18\x06", "\x18\x13", "\x18\x03"  # C-x C-f, C-x C-s, C-x C-c
FILE_NUMBERS = count()  # gives each file of the shared editor a unique name on the screen
SHARED_SETTINGS = """
(setq ime-command (append ime-command '("--incognito")) make-backup-files nil)
(global-set-key [f2] 'ime-convert)
(global-set-key (kbd "C-c p") (lambda () (interactive) (insert (read-passwd "Secret: "))))
"""


@pytest.fixture(scope="module")
def shared_editor(tmp_path_factory):
    """One editor for many tests, because starting it and its server dominates their time."""
    with start_emacs(tmp_path_factory.mktemp("home"), settings=SHARED_SETTINGS) as editor:
        yield editor


@pytest.fixture
def open_file(shared_editor, tmp_path):
    """Return a function that opens a new file in the shared editor, with the input method off."""

    def open_file(text="", name="page.txt"):
        editor = shared_editor
        editor.path = tmp_path / f"{next(FILE_NUMBERS)}_{name}"
        editor.path.write_text(text, "utf-8")
        editor.type_keys(
            f"{FIND_FILE}{editor.path}\r", until=lambda: f" {editor.path.name} " in editor.lines[-2]
        )
        return editor

    return open_file


def assert_file_text(editor, expected):
    """Save the shared editor's file and check its text."""
    editor.send(SAVE)
    editor.wait_for(lambda: editor.path.read_bytes() == expected.encode())


def save_and_quit(editor, path):
    """Return the text of the file at `path` after the editor has saved it and exited."""
    editor.send(SAVE + EXIT)
    assert editor.wait_for_exit() == 0
    return path.read_text("utf-8")


def test_preedit_is_inline_and_candidates_cover_no_text(open_file):
    editor = open_file("hello  there\nbelow\n")
    editor.type_keys(FORWARD * 6 + TOGGLE, until="中")
    editor.type_keys("nihao", until="1 你好")
    assert editor.lines[1].replace("'", " ") == "hello ni hao there"
    assert editor.lines[2][5:].startswith(" 1 你好  2 ")
    assert editor.lines[3] == "below"
    editor.send(" ")
    assert_file_text(editor, "hello 你好 there\nbelow\n")


def test_commits_and_unhandled_keys_keep_their_order(open_file):
    editor = open_file()
    editor.send(TOGGLE + "nihao ,yi1ge\r\r3.14(ok" + TOGGLE + ")")
    assert_file_text(editor, "你好，一ge\n3.14（ok)\n")


def test_emacs_command_commits_letters_and_then_runs(open_file):
    editor = open_file()
    editor.send(TOGGLE + "no\x1b<wo ")  # M-< goes to the start of the buffer
    assert_file_text(editor, "我no\n")


@pytest.mark.parametrize("cancel_key", [ESCAPE, KEYBOARD_QUIT])
def test_key_cancels_composition(open_file, cancel_key):
    editor = open_file()
    editor.type_keys("x" + TOGGLE + "wo", until="1 我")
    editor.type_keys(cancel_key, until=lambda: "1 我" not in editor.text)
    assert_file_text(editor, "x\n")


def test_named_keys_edit_composition_and_move_highlight(open_file):
    editor = open_file()
    editor.type_keys(TOGGLE + "shijiex" + BACKSPACE + LEFT + LINE_END, until="1 世界")
    editor.wait_for(lambda: editor.lines[1] == "shi jie" and "1 世界" in editor.text)
    second_candidate = editor.lines[2].split()[3]
    editor.send(DOWN + " ")
    assert_file_text(editor, second_candidate + "\n")


def test_isearch_is_converted(open_file):
    editor = open_file("一\n你好世界\n")
    editor.type_keys(TOGGLE + SEARCH + "nihao", until="1 你好")
    editor.type_keys(" ", until=lambda: "1 你好" not in editor.text and "你好" in editor.lines[-1])
    editor.send("\r,")
    assert_file_text(editor, "一\n你好，世界\n")


def test_minibuffer_is_converted(open_file):
    editor = open_file("你好世界\n")
    editor.type_keys(TOGGLE + "\x1b%shijie", until="1 世界")  # M-% is query-replace
    editor.type_keys(" \rzhongguo \r", until="Query replacing")
    editor.type_keys("y", until="你好中国")
    assert_file_text(editor, "你好中国\n")


def test_keyboard_macro_replays_committed_text(open_file):
    editor = open_file()
    editor.type_keys(TOGGLE + "\x18(women .\x18)\x18e", until="我们。我们。")
    assert_file_text(editor, "我们。我们。\n")


def test_password_prompt_is_not_converted(open_file):
    editor = open_file()
    editor.type_keys(TOGGLE + "\x03p", until="Secret:")
    editor.type_keys(TOGGLE + "nihao \r", until="nihao")
    assert_file_text(editor, "nihao \n")


def test_prefix_argument_digits_are_not_converted(open_file):
    editor = open_file()
    editor.send(TOGGLE + "\x152@")  # C-u 2 @
    assert_file_text(editor, "@@\n")


def test_code_stays_english_outside_strings_and_comments(open_file):
    editor = open_file(name="a.c")
    editor.type_keys(TOGGLE, until="EN")
    editor.send('f("nihao \\n%s shijie", end); // zhongguo .\rx.y; // no')
    assert_file_text(editor, 'f("你好\\n%s 世界", end); // 中国。\nx.y; // no\n')


def test_convert_starts_composition_from_letters_before_point(open_file):
    editor = open_file(name="a.c")
    editor.type_keys(TOGGLE + "x.women" + F2, until="1 我们")
    editor.send(" ;")
    assert_file_text(editor, "x.我们;\n")


def test_convert_replaces_pinyin_in_region(open_file):
    editor = open_file()
    editor.send("\x00xiexie" + "\x18\x18" * 2 + F2 + "!")  # C-SPC, then C-x C-x, select the text
    assert_file_text(editor, "谢谢!\n")


def test_text_before_point_is_context(open_file):
    editor = open_file("\n" * 20 + "我们一起去看电\n")
    editor.send("\x0e" * 20 + LINE_END + TOGGLE + "ying ")
    assert_file_text(editor, "\n" * 20 + "我们一起去看电影\n")


def test_context_may_contain_raw_bytes(tmp_path):
    (tmp_path / "page.txt").write_bytes(b"\xff " + "数学".encode())
    with start_emacs(tmp_path, settings="(setq coding-system-for-read 'utf-8)") as editor:
        editor.type_keys(LINE_END + TOGGLE + "gongshi", until="1 公式")


def test_composition_survives_server_restart(tmp_path):
    with start_emacs(tmp_path) as editor:
        editor.type_keys(TOGGLE + "nihao", until="1 你好")
        kill_server(editor)
        editor.type_keys("pengyou ", until=lambda: editor.lines[1] == "你好朋友")
        assert save_and_quit(editor, tmp_path / "page.txt") == "你好朋友\n"


def test_letters_are_kept_when_server_cannot_restart(tmp_path):
    (tmp_path / "ime.toml").touch()
    with start_emacs(tmp_path, env={"IME_CONFIG": tmp_path / "ime.toml"}) as editor:
        editor.type_keys(TOGGLE + "nihao", until="1 你好")
        (tmp_path / "ime.toml").unlink()
        kill_server(editor)
        editor.type_keys("ma ok", until="nihaoma ok")
        (tmp_path / "ime.toml").touch()
        editor.send(TOGGLE + "wo ")
        assert save_and_quit(editor, tmp_path / "page.txt") == "nihaoma ok我\n"


def test_server_start_error_is_shown(tmp_path):
    (tmp_path / "bad.toml").write_text("page_sise = 3")
    with start_emacs(tmp_path, columns=400, env={"IME_CONFIG": "bad.toml"}) as editor:
        editor.type_keys(TOGGLE, until="there is no setting 'page_sise'")
        editor.send("nihao ")
        assert save_and_quit(editor, tmp_path / "page.txt") == "nihao \n"


@pytest.fixture
def narrow_editor(tmp_path):
    (tmp_path / "ime.toml").write_text('prediction = true\n[phrases]\nzz = "a\\u0018\\u0003b"')
    with start_emacs(tmp_path, columns=20, env={"IME_CONFIG": "ime.toml"}) as editor:
        yield editor


def test_candidate_row_is_truncated_on_narrow_screen(narrow_editor):
    narrow_editor.type_keys(TOGGLE + "wo \rzhongguoren", until="1 中国人")
    (row,) = [line for line in narrow_editor.lines if "1 中国人" in line]
    assert row.endswith(">")


def test_control_characters_in_phrase_are_inserted_as_text(narrow_editor, tmp_path):
    narrow_editor.type_keys(TOGGLE + "zhongguoren \rzz ", until="a^X^Cb")
    assert save_and_quit(narrow_editor, tmp_path / "page.txt") == "中国人\na\x18\x03b\n"


def test_candidates_are_below_screen_row_of_wrapped_line(tmp_path):
    (tmp_path / "page.txt").write_text("字" * 500, "utf-8")
    with start_emacs(tmp_path, rows=10, columns=40) as editor:
        editor.type_keys(TOGGLE + "nihao", until="1 你好")
        assert editor.lines[2].startswith(" 1 你好")
        assert editor.lines[3].startswith("字" * 19)
        editor.type_keys(" " + FORWARD * 125 + "shijie", until="1 世界")  # on the last window row


def test_selection_is_saved_unless_backspace_follows(tmp_path):
    with start_emacs(tmp_path) as editor:
        texts = {}
        editor.send(TOGGLE)
        for keys, ending in ("gongshi", "3" + BACKSPACE + "\r"), ("shiji", "3\r"):
            texts[keys] = type_and_read_third_candidate(editor, keys)
            editor.type_keys(ending, until=lambda: " 3 " not in editor.text)
        save_and_quit(editor, tmp_path / "page.txt")

        def get_rank_change(keys):
            initial_rank = get_saved_rank(tmp_path / "empty", keys, texts[keys])
            return get_saved_rank(tmp_path, keys, texts[keys]) - initial_rank

        editor.wait_for(lambda: get_rank_change("shiji") < 0)
        assert get_rank_change("gongshi") == 0


def test_nothing_is_learned_from_sensitive_buffers(tmp_path):
    (tmp_path / "pass.Xy12").mkdir()
    (tmp_path / "private.txt").write_text("-*- ime-private: t -*-\n")
    names = ["private.txt", ".env", "S.GPG", "pass.Xy12/bank.txt", "secrets.yaml"]
    with start_emacs(tmp_path, settings="(setq ime-auto-english nil)") as editor:
        for name in names:
            editor.send(f"{FIND_FILE}~/{name}\r{TOGGLE}gongshi3{SAVE}")
        editor.type_keys(
            "\x1b%gongshi3\rgongshi3\r", until="Replaced 0"
        )  # M-% reads the minibuffer
        # Requests are processed in order, so this commit is saved no earlier than the others.
        editor.send(f"{FIND_FILE}~/page.txt\r{TOGGLE}shiji3")
        text = save_and_quit(editor, tmp_path / "page.txt").strip()
        editor.wait_for(lambda: get_saved_rank(tmp_path, "shiji", text) < 2)
    assert count_saved_commits(tmp_path) == 1
    assert not any((tmp_path / name).read_text("utf-8").isascii() for name in names)


def test_byte_compilation_gives_no_warnings(tmp_path):
    settings = f"""(setq byte-compile-error-on-warn t
                         byte-compile-dest-file-function (lambda (_) "{tmp_path}/out.elc"))"""
    emacs = [require_program("emacs"), "-Q", "--batch", "--eval", settings]
    for source in (PLUGINS_DIRECTORY / "emacs").glob("*.el"):
        command = [*emacs, "-f", "batch-byte-compile", source]
        process = subprocess.run(command, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("keys", [FORWARD * 2 + "\0" + FORWARD * 2, FORWARD * 4])
def test_reconversion_replaces_hanzi_by_another_candidate(open_file, keys):
    editor = open_file("a 世纪b\n")
    editor.type_keys(TOGGLE + keys + F6, until=" 3 ")
    word = re.search(r" 3 (\w+)", editor.text)[1]
    editor.send("3!")
    assert_file_text(editor, f"a {word}！b\n")


def test_cancelled_reconversion_restores_region(open_file):
    editor = open_file("世纪\n")
    editor.type_keys(TOGGLE + "\0" + LINE_END + F6, until=" 3 ")
    editor.type_keys(KEYBOARD_QUIT, until=lambda: " 3 " not in editor.text)
    assert_file_text(editor, "世纪\n")
    editor.wait_for("Wrote")


def test_vertical_setting_shows_one_candidate_per_row(tmp_path):
    settings = """(setq ime-command (append ime-command '("--vertical")))"""
    with start_emacs(tmp_path, settings=settings) as editor:
        editor.type_keys(TOGGLE + "nihao", until="1 你好")
        editor.wait_for(lambda: [line[:3] for line in editor.lines[2:4]] == [" 1 ", " 2 "])


@pytest.mark.parametrize("line_count", [500, 8000])
def test_long_code_block_stays_english_until_it_is_closed(open_file, line_count):
    text = build_open_fence(line_count)
    editor = open_file(text, "page.md")
    editor.send(f"\x1b>{TOGGLE}{CODE_LINE}\r```\rnihao \r")  # M-> goes to the end of the buffer
    assert_file_text(editor, f"{text}{CODE_LINE}\n```\n你好\n")


def test_toggling_off_and_on_composes_inside_code_block(open_file):
    editor = open_file("```\n\n", "page.md")
    editor.send(f"\x0e{TOGGLE}x {TOGGLE}{TOGGLE}nihao ")  # C-n goes to the next line
    assert_file_text(editor, "```\nx 你好\n")
