"""The editor's detection of code, comments and strings."""

from pathlib import PurePath

import pytest
from support.terminal_drivers import DONE, EDITOR_TOGGLE, read_saved_text, start_editor

from ime.frontends.editor.source_regions import compile_token_pattern, find_syntax_region


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.py", "x = 1  # it's ", "comment"),
        ("a.py", "# note\nx", "code"),
        ("a.py", 'f("# \\" ', "string"),
        ("a.py", 'f("#", ', "code"),
        ("a.py", '"""Title.\n\n', "string"),
        ("a.py", '"""' + "line\n" * 3000 + '"""\n', "code"),
        ("a.sh", "echo $# ", "code"),
        ("a.c", "/* one\n * ", "comment"),
        ("a.c", "/* one */ c = '\"'; ", "code"),
        ("a.rs", "fn f<'a>(x: ", "code"),
        ("a.ts", "const url = 'http://", "string"),
        ("a.sql", "select 1 -- ", "comment"),
    ],
    ids=lambda value: value[:20],
)
def test_region_at_end_of_text(name, text, expected):
    assert find_syntax_region(compile_token_pattern(PurePath(name)), text, len(text)) == expected


def test_prose_file_has_no_token_pattern():
    assert compile_token_pattern(PurePath("README.md")) is None


def test_editor_converts_code_only_after_switch_to_chinese(tmp_path):
    with start_editor(tmp_path, "", "a.py") as terminal:
        terminal.wait_for(" EN ")
        terminal.send(f'x = f("nihao,%s\\n")  # shijie \r{EDITOR_TOGGLE * 2}nihao  = y{DONE}')
        assert terminal.wait_for_exit() == 0
    assert read_saved_text(tmp_path, "a.py").rstrip() == 'x = f("你好，%s\\n")  # 世界\n你好 = y'
