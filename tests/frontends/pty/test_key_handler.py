"""The bytes that the child receives for keys, and what is learned from them."""

import re

import pytest
from support.terminal_drivers import ESCAPE, PROXY_TOGGLE, KeyHandlerDriver, bracket_paste

from ime import Engine, Session
from ime.composition.pending_update import PendingUpdate
from ime.frontends.desktop_activity import mark_desktop_typing
from ime.frontends.pty.program import ForegroundProgram, identify_program

ENTER_ALTERNATE_SCREEN, LEAVE_ALTERNATE_SCREEN = "\x1b[?1049h", "\x1b[?1049l"


@pytest.fixture
def driver():
    return KeyHandlerDriver()


@pytest.fixture
def learned_contexts(monkeypatch):
    """The left context of each commit that is learned."""
    contexts = []
    monkeypatch.setattr(PendingUpdate, "learn", lambda update: contexts.append(update._context))
    return contexts


@pytest.mark.parametrize("split_offset", range(1, 17))
def test_paste_is_unconverted_wherever_reads_split_it(driver, split_offset):
    paste = bracket_paste("nihao")
    driver.write_output("\x1b[?2004h")
    assert driver.type_keys(paste[:split_offset], paste[split_offset:], "nihao ") == paste + "你好"


def test_paste_markers_are_removed_unless_child_requested_them(driver):
    assert driver.type_keys("women" + bracket_paste("nihao")) == "我们nihao"


def test_escape_cancels_composition(driver):
    assert driver.type_keys("nihao" + ESCAPE, "women ") == "我们"


def test_escape_without_composition_switches_to_english(driver):
    assert driver.type_keys(ESCAPE, f":q{PROXY_TOGGLE}nihao ") == "\x1b:q你好"


def test_unbound_keys_and_reports_pass_through(driver):
    keys = "\x1bb\0\x1e\x03\x1b[A\x1b[<0;3;4M"
    assert driver.type_keys(keys + "ni\x1b[Ihao ") == keys + "\x1b[I你好"


def test_alternate_screen_switches_to_english_until_it_is_left(driver):
    driver.write_output(ENTER_ALTERNATE_SCREEN)
    assert driver.type_keys(f"i{PROXY_TOGGLE}nihao {ESCAPE}:q") == "i你好\x1b:q"
    driver.write_output(LEAVE_ALTERNATE_SCREEN)
    assert driver.type_keys("nihao ") == "你好"


def test_control_characters_in_phrase_are_escaped(driver):
    assert driver.type_keys("zzz ") == "rm ^[[A"


@pytest.mark.parametrize(
    ("keys", "output", "is_learned"),
    [
        ("nihao ", "\x1b[1m你\x1b[2;1H好", True),
        ("1 nihao \r", "1 你好\r\n", True),
        ("nihao ", "**", False),
        ("nihao \r", "\r\nwrong: 你好", False),
    ],
)
def test_commit_is_learned_only_after_echo(driver, learned_contexts, keys, output, is_learned):
    driver.type_keys(keys)
    assert not learned_contexts
    driver.write_output(output)
    assert len(learned_contexts) == is_learned


def test_unechoed_line_is_not_context_for_later_commit(driver, learned_contexts):
    driver.type_with_echo("shuxue ")
    driver.type_keys(f"\r{PROXY_TOGGLE}hunter2\r{PROXY_TOGGLE}")
    driver.type_with_echo("nihao ")
    assert learned_contexts[-1] == "数学\n"


def test_commit_in_sensitive_file_is_neither_learned_nor_later_context(driver, learned_contexts):
    driver.has_sensitive_file = True
    driver.type_with_echo("shuxue ")
    driver.has_sensitive_file = False
    driver.type_keys("\r")
    driver.type_with_echo("nihao ")
    assert learned_contexts == ["\n"]


@pytest.mark.parametrize("command_keys", ["\r", "\x1e", f"{ESCAPE}gf{PROXY_TOGGLE}"])
def test_sensitive_file_is_detected_after_command_key(driver, learned_contexts, command_keys):
    driver.type_with_echo("shuxue ")
    driver.type_keys(*command_keys)
    driver.has_sensitive_file = True
    driver.type_with_echo("nihao ")
    assert learned_contexts == [""]


def test_keys_pass_through_after_engine_raises(driver, monkeypatch):
    monkeypatch.setattr(Session, "press", lambda *_: 1 / 0)
    assert driver.type_keys("nihao \r") == "nihao \r"
    assert "failed: division by zero" in driver.handler.render_status_row()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-zsh"], ("zsh", "shell")),
        (["/bin/bash", "--rcfile", "rc", "-i"], ("bash", "shell")),
        (["python3", "/usr/bin/xonsh"], ("xonsh", "shell")),
        (["bash", "build.sh"], ("build.sh", "other")),
        (["sh", "-c", "cat"], ("cat", "other")),
        (["ssh", "host"], ("ssh", "remote_shell")),
        (["/usr/bin/nvim", "a"], ("nvim", "modal_editor")),
        (["psql"], ("psql", "other")),
    ],
)
def test_program_is_identified_by_its_arguments(arguments, expected):
    assert identify_program(arguments) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('git commit -m "|nihao"\rls -la', 'git commit -m "你好"\rls -la'),
        ("echo '|nihao '", "echo '你好'"),
        ("echo '|xi'an '", "echo '西安'"),
        ('echo |"nihao"', 'echo "你好"'),
        ("echo '|\"nihao\"'", "echo '“你好”'"),
        ('echo "|nihao \rshijie"\rls', 'echo "你好\r世界"\rls'),
        ('echo "|nihao \x03ls', 'echo "你好\x03ls'),
        ('echo \\" |nihao \rls', 'echo \\" 你好\rls'),
    ],
)
def test_shell_quotes_stay_ascii_and_new_command_is_english(driver, keys, expected):
    driver.handler.observe_program(ForegroundProgram("bash", "shell"))
    assert driver.type_keys(keys.replace("|", PROXY_TOGGLE)) == expected


def test_remote_shell_starts_in_english_and_keeps_its_mode(driver):
    driver.handler.observe_program(identify_program(["ssh", "host"]))
    assert driver.type_keys(f"ls\r{PROXY_TOGGLE}nihao \rnihao ") == "ls\r你好\r你好"


@pytest.mark.parametrize(("name", "expected"), [("emacs", "\x1bb你好"), ("vim", "\x1bbnihao ")])
def test_alt_key_on_alternate_screen_is_escape_only_in_modal_editor(driver, name, expected):
    driver.handler.observe_program(identify_program([name]))
    driver.write_output(ENTER_ALTERNATE_SCREEN)
    assert driver.type_keys(PROXY_TOGGLE, "\x1bb", "nihao ") == expected


@pytest.mark.parametrize(
    ("keypad_key", "main_key"),
    [("\x1bOM", "\r"), ("\x1bOr", "2"), ("\x1b[57414u", "\r"), ("\x1b[57401;129u", "2")],
)
def test_keypad_key_acts_as_main_key_in_composition(keypad_key, main_key):
    expected = KeyHandlerDriver().type_keys("shiji" + main_key)
    assert KeyHandlerDriver().type_keys("shiji" + keypad_key) == expected


def test_output_of_desktop_engine_is_not_converted(driver, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setattr("ime.frontends.desktop_activity.MAX_DELIVERY_SECONDS", 600)
    mark_desktop_typing()
    assert driver.type_keys("git, 你好.") == "git, 你好."


def test_paging_shows_every_candidate_of_long_sentence(driver):
    keys, shown_texts = "wojuedetashuodehenyoudaoliyingai", []
    driver.type_keys(keys)
    for _ in range(4):
        shown_texts += re.findall(r" \d ([一-鿿]+)", driver.handler.render_status_row())
        driver.type_keys("=")
    session = Engine().session()
    for key in keys:
        session.press(key)
    assert shown_texts == [each.text for each in session.candidates(len(shown_texts))]


def test_reconvert_key_deletes_last_commit_with_backspaces(driver):
    assert driver.type_keys("nihao \x1b[17~", ESCAPE) == "你好\x7f\x7f你好"


def test_reconvert_key_passes_through_on_new_line(driver):
    driver.type_with_echo("nihao ")
    assert driver.type_keys("\r\x1b[17~") == "\r\x1b[17~"


def test_typed_code_block_stays_english_across_lines(driver):
    keys = "```python\rdef main(x):\r    pass\r```\r"
    assert driver.type_keys(keys + "nihao ") == keys + "你好"
