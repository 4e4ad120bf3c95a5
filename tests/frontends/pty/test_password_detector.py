"""Recognition of prompts for secrets under `ime run`."""

import subprocess
import sys

import pytest
from support.requirements import require_program
from support.terminal_drivers import (
    ESCAPE,
    PROXY_TOGGLE,
    UP,
    KeyHandlerDriver,
    bracket_paste,
    start_proxy,
    start_shell,
)

SECRET_NOTICE = "keys are not converted"
ALTERNATE_SCREEN = "\x1b[?1049h"
# Reads a line in raw mode with echo off, as prompt libraries and ssh do, and stores it in a file.
RAW_READ_SCRIPT = 'stty -icanon -echo; printf %s "$1"; IFS= read -r line; printf %s "$line" > line'


@pytest.fixture
def driver():
    return KeyHandlerDriver()


def is_treated_as_secret(driver):
    """Return whether the status row shows the notice, after checking that the keys agree."""
    has_notice = SECRET_NOTICE in driver.handler.render_status_row()
    if has_notice:
        assert driver.type_keys("nihao ") == "nihao "
    else:
        is_english = " EN " in driver.handler.render_status_row()
        assert driver.type_keys(PROXY_TOGGLE * is_english + "nihao ") == "你好"
    return has_notice


@pytest.mark.parametrize(
    "output",
    [
        "me@host's password: ",
        "\r\n\x1b[1m[sudo] me 的密码：\x1b[m",
        "Enter passphrase for key '/home/me/.ssh/id_ed25519': ",
        "Password for 'https://me@example.com': ",
        "Username/password: ",
        "Wrong password. Try again: ",
        "Password",
        "Password# ",
        "Password for me ",
        "PIN? ",
        "Enter your PIN ",
        "Paste the token that you were sent ",
        "GITHUB_TOKEN=",
        "privateKey → ",
        "Key: ",
        "API key for production ",
        "Client secret (will not be shown) ❯ ",
        "AWS Secret Access Key [None]: ",
        "请输入口令",
        "请输入PIN码 ",
        "密钥 > ",
        "Loading...\r\x1b[2K\x1b[1mToken\x1b[m » ",
        "Password > \r",
        "? Password › \r\n  (at least 8 characters)\x1b[1A\x1b[14G",
        "Enter your password:\r\n",
        "Enter your API key\r\n> ",
        "◆  Enter your password\r\n│  _\r\n└\r\n",
        f"{ALTERNATE_SCREEN}\x1b[3HPassword: \x1b[24H[0] 0:bash* 12:30\x1b[3;11H",
        f"{ALTERNATE_SCREEN}\r\nAPI key> \x1b[24H[0] 0:bash* 12:30\x1b[3;10H",
    ],
)
def test_output_is_secret_prompt(driver, output):
    driver.write_output(output)
    assert is_treated_as_secret(driver)


@pytest.mark.parametrize(
    "output",
    [
        "password: none\r\nyour password:\r\n$ ",
        "The token has expired.\r\n> ",
        "Enter your password\r\n>>> ",
        "me@host:~/secret$ ",
        "[me@host password]$ ",
        "me@host token % ",
        "(api-key) me@host ~/src (fix-token)> ",
        "➜  secret git:(main) ",
        "~/src/api-key> ",
        "I left my key at home",
        "The password was changed.",
        "忘记密码的时候可以联系管理员",
        "Press any key to continue...",
        "Key findings: ",
        "Keyword: ",
        "monkey> ",
        "pinyin> ",
        "1200 tokens> ",
        "密码学> ",
        f"{ALTERNATE_SCREEN}\x1b[Hapi key:\x1b[3;3HWhat is the secret?\x1b[1;1H",
    ],
)
def test_output_is_ordinary(driver, output):
    driver.write_output(output)
    assert not is_treated_as_secret(driver)


@pytest.mark.parametrize("prompt", ["", "ready> ", ALTERNATE_SCREEN])
@pytest.mark.parametrize("keys", ["mima:", bracket_paste("echo API key: ")])
def test_echo_of_secret_word_is_ordinary(driver, prompt, keys):
    driver.write_output(prompt)
    driver.type_with_echo(keys)
    assert not is_treated_as_secret(driver)


@pytest.mark.parametrize(
    "output",
    [
        "git commit -m 'fix token' ",
        "\r\x1b[7Cecho secret ",
        "\r\nsecret token\r\nready> cat secret",
    ],
)
def test_history_or_completion_with_secret_word_is_ordinary(driver, output):
    driver.write_output("ready> ")
    driver.type_keys(UP)
    driver.write_output(output)
    assert not is_treated_as_secret(driver)


def test_repetition_of_previous_line_is_ordinary(driver):
    driver.write_output(driver.type_keys("qingshurumima \r") + "\n请输入密码\r\n")
    assert not is_treated_as_secret(driver)


@pytest.mark.parametrize("output", [" Password: ", "\r\nEnter PIN ", "\r\x1b[KEnter PIN "])
def test_prompt_after_key_other_than_enter_is_secret(driver, output):
    driver.write_output("Continue? ")
    driver.type_keys("1")
    driver.write_output(output)
    assert is_treated_as_secret(driver)


def test_letters_typed_before_prompt_are_sent_unconverted(driver):
    driver.type_keys("woai")
    driver.write_output("Token> ")
    assert driver.type_keys("ni1314\r") == "woaini1314\r"


def test_secret_continues_when_other_output_follows_prompt(driver):
    driver.write_output("Password: ")
    assert driver.type_keys("nihao") == "nihao"
    driver.write_output("*****\x1b[24Hclock")
    assert "nihao" not in driver.handler.render_status_row()
    assert driver.type_keys(" 1,\r") == " 1,\r"


def test_enter_ends_secret(driver):
    driver.write_output("Password: ")
    driver.type_keys("nihao\r")
    driver.write_output("\r\n$ ")
    assert not is_treated_as_secret(driver)


def test_toggle_dismisses_prompt_even_when_it_is_redrawn(driver):
    driver.write_output("Sort key: ")
    driver.type_keys(PROXY_TOGGLE)
    driver.write_output("\r\x1b[KSort key: ")
    assert not is_treated_as_secret(driver)


def test_escape_at_secret_prompt_switches_to_english(driver):
    driver.write_output("Password: ")
    assert driver.type_keys(ESCAPE, "\rnihao ") == "\x1b\rnihao "


@pytest.mark.parametrize(
    "prompt",
    ["API key: ", "Password> ", "? Enter your password › ", "? Password: [input is hidden] "],
)
def test_secret_at_raw_mode_prompt_passes_unseen(tmp_path, prompt):
    with start_proxy(["sh", "-c", RAW_READ_SCRIPT, "sh", prompt], tmp_path) as terminal:
        terminal.wait_for(SECRET_NOTICE)
        output_length = len(terminal.output)
        for key in "woaini1314\r":
            terminal.send(key)
            terminal.read(0.01)
        assert terminal.wait_for_exit() == 0
    assert (tmp_path / "line").read_text() == "woaini1314"
    assert b"wo" not in terminal.output[output_length:]
    assert "我".encode() not in terminal.output


def test_secret_at_prompt_toolkit_prompt_passes_unconverted(tmp_path):
    script = "import prompt_toolkit as p; print([p.prompt('Token> ', is_password=True)])"
    with start_proxy([sys.executable, "-c", script], tmp_path) as terminal:
        terminal.wait_for(SECRET_NOTICE)
        terminal.type_keys("woaini1314\r", until="['woaini1314']")


def test_hidden_canonical_input_passes_whatever_its_prompt(tmp_path):
    with start_proxy(["bash", "-c", "read -sp 'Well? ' x; echo \"[$x]\""], tmp_path) as terminal:
        terminal.wait_for("Well?")
        terminal.type_keys("nihao 1,\r", until="[nihao 1,]")


@pytest.mark.parametrize("prompt", ["Password: ", "API key> "])
def test_secret_prompt_inside_tmux_passes_unconverted(tmp_path, prompt):
    script = f"read -p 'Name: ' name; read -sp '{prompt}' secret; echo \"[$name $secret]\"; read"
    tmux = ["tmux", "-S", "socket", "-f", "/dev/null"]
    with start_proxy([*tmux, "new", require_program("bash"), "-c", script], tmp_path) as terminal:
        try:
            terminal.wait_for("Name:")
            terminal.type_keys(PROXY_TOGGLE + "nihao \r", until=SECRET_NOTICE)
            terminal.type_keys("nihao 1\r", until="[你好 nihao 1]")
        finally:
            subprocess.run([*tmux, "kill-server"], cwd=tmp_path)


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_recalled_command_with_secret_word_accepts_chinese(tmp_path, shell):
    with start_shell(tmp_path, shell) as terminal:
        terminal.type_keys(bracket_paste("echo my password") + "\r", until="my password\nready>")
        terminal.type_keys(UP, until="my password\nready> echo my password")
        terminal.type_keys(f" {PROXY_TOGGLE}nihao ", until="ready> echo my password 你好")
