"""The plug-in in the real Vim and Neovim."""

import re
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
    list_server_pids,
    start_vim,
    type_and_read_third_candidate,
)
from support.editor_drivers import VIM_TOGGLE as TOGGLE

NORMAL_MODE = "\x1c\x0e"  # Ctrl-\ Ctrl-N
FILE_NUMBERS = count()  # gives each file of the shared editor a unique name on the screen
SHARED_SETTINGS = """
call add(g:ime_command, '--incognito')
autocmd FileType * setlocal formatoptions=
map <F2> <Plug>(ime-convert)
imap <F2> <Plug>(ime-convert)
"""


@pytest.fixture(scope="module", params=["vim", "nvim"])
def program(request):
    return request.param


@pytest.fixture(scope="module")
def shared_editor(program, tmp_path_factory):
    """One editor for many tests, because starting it and its server dominates their time."""
    home = tmp_path_factory.mktemp("home")
    with start_vim(program, home, settings=SHARED_SETTINGS) as editor:
        yield editor


@pytest.fixture
def open_file(shared_editor, tmp_path):
    """Return a function that opens a new file in the shared editor, with the input method off."""

    def open_file(text="", name="page.txt"):
        editor = shared_editor
        editor.path = tmp_path / f"{next(FILE_NUMBERS)}_{name}"
        editor.path.write_text(text, "utf-8")
        editor.output = b""
        editor.type_keys(
            f"{NORMAL_MODE}:set iminsert=0 | silent edit! {editor.path} | redraw!\r",
            until=f"file:{editor.path.name}[]",
        )
        return editor

    return open_file


def assert_file_text(editor, expected):
    """Save the shared editor's file, and check its text and that Vim reported no error."""
    editor.send(NORMAL_MODE + ":silent write\r")
    editor.wait_for(lambda: editor.path.read_bytes() == expected.encode())
    assert b"Error" not in editor.output


def save_and_quit(editor, path):
    """Return the text of the file at `path` after the editor has saved it and exited."""
    editor.send(NORMAL_MODE + ":wq\r")
    assert editor.wait_for_exit() == 0
    assert b"Error" not in editor.output
    return path.read_text("utf-8")


def leave_insert_mode(editor):
    editor.wait_for("-- INSERT")
    editor.type_keys(ESCAPE, until=lambda: "INSERT" not in editor.text)


def test_popup_is_drawn_below_cursor(open_file):
    editor = open_file()
    editor.type_keys("ihello " + TOGGLE, until="[中]")
    editor.type_keys("nihao", until="1 你好")
    assert editor.lines[0] == "hello"
    assert editor.lines[1][5:].replace("'", " ") == " ni hao"
    assert editor.lines[2][5:].startswith(" 1 你好  2 ")
    editor.type_keys(" ", until=lambda: "1 你好" not in editor.text)
    assert_file_text(editor, "hello 你好\n")


def test_commits_and_unhandled_keys_keep_their_order(open_file):
    editor = open_file()
    editor.type_keys("i" + TOGGLE + "nihao ,yi1ge\r\r3.14(ok", until="3.14（")
    editor.type_keys(TOGGLE + ")", until="[]")
    assert_file_text(editor, "你好，一ge\n3.14（ok)\n")


@pytest.mark.parametrize("cancel_key", [ESCAPE, "\x03"])
def test_key_cancels_composition(open_file, cancel_key):
    editor = open_file()
    editor.type_keys("ix" + TOGGLE + "wo", until="1 我")
    editor.type_keys(cancel_key, until=lambda: "1 我" not in editor.text)
    assert_file_text(editor, "x\n")


def test_named_keys_edit_composition_and_move_highlight(open_file):
    editor = open_file()
    editor.type_keys("i" + TOGGLE + "shijiex" + BACKSPACE + LEFT + "\x05", until="1 世界")
    editor.wait_for(lambda: editor.lines[1].strip() == "shi jie" and "1 世界" in editor.text)
    second_candidate = editor.lines[2].split()[3]
    editor.send(DOWN + " ")
    assert_file_text(editor, second_candidate + "\n")


@pytest.mark.parametrize("options", ["", "--vertical"])
def test_popup_highlights_only_cursor_and_current_candidate(program, tmp_path, options):
    settings = f"""
    let g:ime_command += split('{options}')
    set scrolloff=5
    highlight ImeHighlighted cterm=underline
    highlight ImeCursor cterm=underline
    """
    with start_vim(program, tmp_path, settings=settings) as editor:

        def list_highlighted_texts():
            rows = (
                [row[x] for x in sorted(row)] for _, row in sorted(editor.screen.buffer.items())
            )
            texts = ("".join(cell.data for cell in row if cell.underscore) for row in rows)
            return [text.strip() for text in texts if text]

        editor.send("i" + TOGGLE + "shijie")
        editor.wait_for(lambda: list_highlighted_texts() == ["", "1 世界"])
        second_candidate = re.search(r" (2 \S+)", editor.text)[1]
        editor.send(DOWN)
        editor.wait_for(lambda: list_highlighted_texts() == ["", second_candidate])
        editor.send(LEFT)
        editor.wait_for(lambda: list_highlighted_texts()[:1] in (["e"], ["j"]))
        assert len(list_highlighted_texts()) == 2


def test_composing_keys_trigger_no_cursor_autocommand(program, tmp_path):
    settings = "let g:move_count = 0 | autocmd CursorMovedI * let g:move_count += 1"
    with start_vim(program, tmp_path, settings=settings) as editor:
        editor.type_keys("i" + TOGGLE + "wo", until="1 我")
        for length in range(3, len("womenmingtian") + 1):
            keys = "womenmingtian"[:length]
            editor.type_keys(keys[-1], lambda keys=keys: keys in editor.text.replace(" ", ""))
        editor.send(NORMAL_MODE + ":call setline(1, g:move_count)\r")
        assert int(save_and_quit(editor, tmp_path / "page.txt")) <= 2


def test_normal_mode_keys_are_not_converted_after_ctrl_c(open_file):
    editor = open_file("axb\n")
    editor.type_keys("A" + TOGGLE + "nihao shijie wo", until="1 我")
    editor.type_keys("\x03", until=lambda: "1 我" not in editor.text)
    editor.send("0fxry")
    assert_file_text(editor, "ayb你好世界\n")


def test_dot_repeats_committed_text_as_one_undo_step(open_file):
    editor = open_file("\n\n")
    editor.type_keys("A" + TOGGLE + "women .", until="我们。")
    leave_insert_mode(editor)
    editor.type_keys("j.", until=lambda: editor.lines[1] == "我们。")
    editor.send("u")
    assert_file_text(editor, "我们。\n\n")


def test_macro_replays_committed_text(open_file):
    editor = open_file("\n\n")
    editor.type_keys("A" + TOGGLE, until="[中]")
    leave_insert_mode(editor)
    editor.type_keys("qaAa" + BACKSPACE + "zhongguo /yi ", until="中国/一")
    leave_insert_mode(editor)
    editor.type_keys("q", until=lambda: "recording" not in editor.text)
    editor.type_keys("j@a", until=lambda: editor.lines[1] != "")
    assert_file_text(editor, "中国/一\n中国/一\n")


def test_search_pattern_is_converted(open_file):
    editor = open_file("一\n你好世界\n")
    editor.type_keys("/" + TOGGLE + "shijie", until="1 世界")
    editor.type_keys(" ", until=lambda: editor.lines[-1] == "/世界" and "1 世界" not in editor.text)
    editor.send("\rx")
    assert_file_text(editor, "一\n你好界\n")


def test_toggle_works_on_command_line(open_file):
    editor = open_file("你好界\n")
    editor.type_keys(":s/" + TOGGLE + "nihao", until="1 你好")
    editor.send(" /zhongguo " + TOGGLE + "/g\r")
    assert_file_text(editor, "中国界\n")


def test_secret_prompt_starts_in_english(open_file):
    editor = open_file()
    editor.type_keys("i" + TOGGLE, until="[中]")
    leave_insert_mode(editor)
    editor.type_keys(
        ":call setline(1, inputsecret('Password: '))\r",
        until=lambda: editor.lines[-1] == "Password:",
    )
    editor.type_keys("nihao \r", until=lambda: editor.lines[0] == "nihao")
    assert_file_text(editor, "nihao \n")


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        (
            "a.py",
            'print("nihao \\n%s shijie", end)  # zhongguo .\rx.y',
            'print("你好\\n%s 世界", end)  # 中国。\nx.y',
        ),
        ("a.c", "f(/* nihao */ a, b); // shijie ", "f(/* 你好*/ a, b); // 世界"),
    ],
)
def test_code_stays_english_outside_strings_and_comments(open_file, name, keys, expected):
    editor = open_file(name=name)
    editor.type_keys("i" + TOGGLE, until="[EN]")
    editor.send(keys)
    assert_file_text(editor, expected + "\n")


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("  nihao, shijie.\n\nwo\n", ":1,2ImeConvert\r", "  你好，世界。\n\nwo\n"),
        ("[women] ok\n", "0f]:ImeConvert\r", "[我们] ok\n"),
        ("a zhongguo b\n", "0wve" + F2, "a 中国 b\n"),
    ],
    ids=["range", "word before cursor", "selection"],
)
def test_convert_replaces_pinyin_in_buffer(open_file, text, keys, expected):
    editor = open_file(text)
    editor.send(keys)
    assert_file_text(editor, expected)


def test_convert_in_insert_mode_starts_composition(open_file):
    editor = open_file()
    editor.type_keys("i😀𠀀xiexie" + F2, until="1 谢谢")
    editor.send(" ")
    assert_file_text(editor, "😀𠀀谢谢\n")


def test_other_mappings_and_pastes_are_not_converted(program, tmp_path):
    settings = """
    inoremap <buffer> <CR> <CR>>
    inoremap <buffer> + plus
    inoremap <F2> nihao
    inoremap ok wrong
    """
    with start_vim(program, tmp_path, settings=settings) as editor:
        editor.type_keys("i" + TOGGLE + "o", until=" 1 ")
        editor.type_keys("k\r\r+" + F2, until=">plusnihao")
        editor.type_keys("\x1b[200~women \x1b[201~", until="women")
        assert save_and_quit(editor, tmp_path / "page.txt") == "ok\n>plusnihaowomen \n"


def test_composition_survives_server_restart(program, tmp_path):
    with start_vim(program, tmp_path) as editor:
        editor.type_keys("i" + TOGGLE + "nihao", until="1 你好")
        kill_server(editor)
        editor.type_keys("pengyou ", until=lambda: editor.lines[0] == "你好朋友")
        assert len(list_server_pids(editor)) == 1
        assert save_and_quit(editor, tmp_path / "page.txt") == "你好朋友\n"


def test_letters_are_kept_when_server_cannot_restart(program, tmp_path):
    (tmp_path / "ime.toml").touch()
    with start_vim(program, tmp_path, env={"IME_CONFIG": "ime.toml"}) as editor:
        editor.type_keys("i" + TOGGLE + "nihao", until="1 你好")
        (tmp_path / "ime.toml").unlink()
        kill_server(editor)
        editor.type_keys("ma ok", until="nihaoma ok")
        (tmp_path / "ime.toml").touch()
        editor.send(TOGGLE + "wo ")
        assert save_and_quit(editor, tmp_path / "page.txt") == "nihaoma ok我\n"


def test_server_start_error_is_shown(program, tmp_path):
    (tmp_path / "bad.toml").write_text("page_sise = 3")
    with start_vim(program, tmp_path, columns=400, env={"IME_CONFIG": "bad.toml"}) as editor:
        editor.type_keys("i" + TOGGLE, until="there is no setting 'page_sise'")
        editor.send("nihao ")
        assert save_and_quit(editor, tmp_path / "page.txt") == "nihao \n"


def test_text_before_cursor_is_context(open_file):
    editor = open_file("\n" * 31 + "我们一起去看电\n")
    editor.send("GA" + TOGGLE + "ying ")
    assert_file_text(editor, "\n" * 31 + "我们一起去看电影\n")


@pytest.fixture
def narrow_editor(program, tmp_path):
    (tmp_path / "ime.toml").write_text('prediction = true\n[phrases]\nzz = "a\\u001b:q!\\nb"')
    with start_vim(program, tmp_path, columns=20, env={"IME_CONFIG": "ime.toml"}) as editor:
        yield editor


def test_candidate_row_is_truncated_on_narrow_screen(narrow_editor):
    narrow_editor.type_keys("i" + TOGGLE + "wo zhongguoren", until="1 中国人")
    (row,) = [line for line in narrow_editor.lines if "1 中国人" in line]
    assert row.endswith(">")


def test_control_characters_in_phrase_are_inserted_as_text(narrow_editor, tmp_path):
    narrow_editor.send("i" + TOGGLE + "zhongguoren \rzz ")
    assert save_and_quit(narrow_editor, tmp_path / "page.txt") == "中国人\na\x1b:q!\nb\n"


def test_selection_is_saved_in_profile(program, tmp_path):
    with start_vim(program, tmp_path) as editor:
        editor.type_keys("i" + TOGGLE, until="[中]")
        text = type_and_read_third_candidate(editor, "shiji")
        editor.send("3\r")
        assert save_and_quit(editor, tmp_path / "page.txt") == f"{text}\n\n"
        editor.wait_for(lambda: get_saved_rank(tmp_path, "shiji", text) < 2)


def test_nothing_is_learned_from_sensitive_buffers(program, tmp_path):
    (tmp_path / "pass.Xy12").mkdir()
    names = ["page.asc", ".env", "secrets.yaml", "S.GPG", "pass.Xy12/bank.txt", "private.txt"]
    settings = "let g:ime_auto_english = 0\nautocmd BufEnter private.txt let b:ime_private = 1"
    with start_vim(program, tmp_path, settings=settings) as editor:
        editor.type_keys("i" + TOGGLE, until="[中]")
        for name in names:
            editor.send(f"{NORMAL_MODE}:silent edit! {name} | set iminsert=1\rigongshi3")
            editor.send(NORMAL_MODE + ":silent write\r")
        editor.send(":silent edit! S.GPG | set iminsert=1\rq/igongshi3" + NORMAL_MODE + ":quit\r")
        # Requests are processed in order, so this commit is saved no earlier than the others.
        editor.send(":silent edit! page.txt | set iminsert=1\rishiji3")
        text = save_and_quit(editor, tmp_path / "page.txt").strip()
        editor.wait_for(lambda: get_saved_rank(tmp_path, "shiji", text) < 2)
    assert count_saved_commits(tmp_path) == 1
    assert not any((tmp_path / name).read_text("utf-8").isascii() for name in names)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("rni ", "你bcd"),
        ("2rni l.", "你你你你"),
        ("rx\r", "xbcd"),
        ("r1", "1bcd"),
        (f"rni{BACKSPACE}{BACKSPACE}x", "bcd"),
        (":normal rxl\rx", "xcd"),
    ],
)
def test_replace_command_composes_one_character(open_file, keys, expected):
    editor = open_file("abcd\n")
    editor.send(":set iminsert=1\r" + keys)
    assert_file_text(editor, expected + "\n")


def test_replace_command_shows_candidates(open_file):
    editor = open_file("abcd\n")
    editor.type_keys(":set iminsert=1\rrni", until="1 你")
    editor.type_keys(ESCAPE, until=lambda: "1 你" not in editor.text)
    assert_file_text(editor, "abcd\n")


@pytest.mark.parametrize("keys", ["llvl" + F6, "$i" + TOGGLE + F6])
def test_reconversion_replaces_hanzi_by_another_candidate(open_file, keys):
    editor = open_file("a 世纪b\n")
    editor.type_keys(keys, until=" 3 ")
    word = re.search(r" 3 (\w+)", editor.text)[1]
    editor.send("3")
    assert_file_text(editor, f"a {word}b\n")


@pytest.mark.parametrize("cancel_key", [ESCAPE, "\x03"])
def test_cancelled_reconversion_restores_selection(open_file, cancel_key):
    editor = open_file("a 世纪\n")
    editor.type_keys("llvl" + F6, until=" 3 ")
    editor.type_keys(cancel_key, until=lambda: " 3 " not in editor.text)
    assert_file_text(editor, "a 世纪\n")


def test_vertical_setting_shows_one_candidate_per_row(program, tmp_path):
    with start_vim(program, tmp_path, settings="call add(g:ime_command, '--vertical')") as editor:
        editor.type_keys("i" + TOGGLE + "nihao", until="1 你好")
        editor.wait_for(lambda: [line[:3] for line in editor.lines[2:4]] == [" 1 ", " 2 "])


@pytest.mark.parametrize("line_count", [500, 8000])
def test_long_code_block_stays_english_until_it_is_closed(open_file, line_count):
    text = build_open_fence(line_count)
    editor = open_file(text, "page.md")
    editor.send(f"Gi{TOGGLE}{CODE_LINE}\r```\rnihao ")
    assert_file_text(editor, f"{text[:-1]}{CODE_LINE}\n```\n你好\n")


def test_convert_key_composes_inside_code_block(open_file):
    editor = open_file("```\n\n", "page.md")
    editor.type_keys(f"Gi{TOGGLE}nihao{F2}", until="1 你好")
    editor.send(" ")
    assert_file_text(editor, "```\n你好\n")


def test_toggling_off_and_on_composes_inside_code_block(open_file):
    editor = open_file("```\n\n", "page.md")
    editor.send(f"Gi{TOGGLE}x {TOGGLE}{TOGGLE}nihao ")
    assert_file_text(editor, "```\nx 你好\n")
