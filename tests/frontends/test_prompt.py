"""`attach`, driven through prompt_toolkit's pipe input and in a pseudo-terminal."""

import sys

import pytest
from prompt_toolkit import Application, PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import HSplit, Layout
from prompt_toolkit.output import DummyOutput
from prompt_toolkit.widgets import TextArea
from support.terminal import Terminal

from ime import Engine, attach


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.fixture
def key_input():
    with create_pipe_input() as pipe, create_app_session(pipe, DummyOutput()):
        yield pipe


@pytest.mark.parametrize(
    ("keys", "options", "expected"),
    [
        ("nihao,shijie \r", {}, "你好，世界"),
        ("nihao\r\r", {}, "nihao"),
        ("nihao\x07women \r", {}, "我们"),
        ("nihao \x7f\0 ok\r", {}, "你 ok"),
        ("nihao \x01women \r", {}, "我们你好"),
        ("nihao\x1b[200~shijie,\x1b[201~\r", {}, "你好shijie,"),
        ("nihao women \x1f\r", {}, "你好"),
        ("gongshi \r", {"default": "数学"}, "数学公式"),
        ("nihao 1,\r", {"is_password": True}, "nihao 1,"),
        ("nihao \x1b0xawomen \r", {"vi_mode": True}, "好我们"),
    ],
)
def test_prompt_returns_expected_text(engine, key_input, keys, options, expected):
    prompt = PromptSession()
    attach(prompt, engine)
    key_input.send_text(keys)
    assert prompt.prompt(**options) == expected


def test_interrupted_composition_does_not_reach_next_prompt(engine, key_input):
    prompt = PromptSession()
    attach(prompt, engine)
    key_input.send_text("nihao\x03")
    with pytest.raises(KeyboardInterrupt):
        prompt.prompt()
    key_input.send_text("women \r")
    assert prompt.prompt() == "我们"


def test_application_converts_in_text_field_but_not_in_password_field(engine, key_input):
    name, password = TextArea(), TextArea(password=True)
    bindings = KeyBindings()
    bindings.add("tab")(lambda event: event.app.layout.focus_next())
    bindings.add("c-s")(lambda event: event.app.exit())
    application = Application(Layout(HSplit([name, password])), key_bindings=bindings)
    attach(application, engine)
    key_input.send_text("nihao \tnihao \tshijie\x13")
    application.run()
    assert (name.text, password.text) == ("你好世界", "nihao ")


def test_prompt_on_last_row_scrolls_for_bar_and_erases_it_after_commit(tmp_path):
    script = (
        "import ime, prompt_toolkit; print('\\n' * 9)\n"
        "ime.attach(prompt := prompt_toolkit.PromptSession('> ')); prompt.prompt()"
    )
    with Terminal([sys.executable, "-c", script], tmp_path, rows=6) as terminal:
        terminal.wait_for(lambda: terminal.lines[-1].startswith(">"))
        terminal.type_keys("nihao", until="1 你好")
        terminal.wait_for(lambda: terminal.lines[-2] == "> ni hao")
        assert terminal.lines[-1].index("1 你好") == len("> ni hao ")
        terminal.type_keys(" ", until=lambda: terminal.lines[-2:] == ["> 你好", ""])
