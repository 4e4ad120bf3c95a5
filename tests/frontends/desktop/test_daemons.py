"""The real daemons, with a D-Bus client as the application and the panel."""

import json
import os
import signal
import subprocess
import sys

import pytest
from support.cli import IME_COMMAND
from support.desktop_client import create_client
from support.desktop_session import DesktopSession, require_packages
from support.waiting import TIMEOUT_SECONDS, wait_until

ESCAPE_KEYSYM = 0xFF1B


def wait_for_client(client, condition):
    wait_until(condition, pause=client.process_signals, describe=lambda: str(vars(client)))


def wait_for_engine(client):
    wait_for_client(client, lambda: client.send_key(ord("a")))
    client.send_key(ESCAPE_KEYSYM)


@pytest.fixture
def client(desktop):
    client = create_client(desktop)
    wait_for_engine(client)
    yield client
    client.close()


def test_panel_shows_and_switches_punctuation_script_and_mode(desktop, client):
    if desktop.framework == "fcitx5":
        client.become_panel()
    initial = {"mode": "中", "punctuation": "，。", "script": "简"}
    wait_for_client(client, lambda: client.switches == initial)

    def click_switch(name):
        previous = client.switches[name]
        client.click_switch(name)
        wait_for_client(client, lambda: client.switches[name] != previous)

    click_switch("punctuation")
    click_switch("script")
    assert client.type_text("xiexie ,") == ","
    click_switch("mode")
    assert client.type_text("ni") == "ni"
    assert client.text == "謝謝"
    assert client.switches == {"mode": "英", "punctuation": ",.", "script": "繁"}
    for name in initial:
        click_switch(name)


def test_private_field_receives_keys_unconverted(client):
    client.set_private()
    assert client.type_text("mima ") == "mima "


def test_changed_settings_apply_to_the_next_composition(desktop, client):
    desktop.config_path.write_text('page_size = 3\n[phrases]\nyx = "me@example.com"')
    client.type_text("yx")
    wait_for_client(client, lambda: len(client.candidates) == 3)
    desktop.config_path.unlink()
    client.type_text(" ")
    wait_for_client(client, lambda: client.text == "me@example.com")


def test_keys_pass_through_while_the_engine_cannot_start(desktop, client):
    desktop.config_path.write_text("page_size = 0")
    os.kill(desktop.find_process_id("serve --desktop"), signal.SIGKILL)
    assert client.type_text("nihao ") == "nihao "
    desktop.config_path.unlink()
    wait_for_engine(client)


def test_hung_engine_is_replaced_and_its_preedit_is_committed(desktop, client):
    client.type_text("ni")
    process_id = desktop.find_process_id("serve --desktop")
    os.kill(process_id, signal.SIGSTOP)
    assert client.type_text("h") == "h"
    wait_for_client(client, lambda: client.text == "ni")
    wait_for_engine(client)
    assert desktop.find_process_id("serve --desktop") != process_id


def test_plug_in_does_not_convert_letters_that_the_desktop_committed(desktop, client):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = desktop.start_process(*IME_COMMAND, "serve", **pipes)

    def call(method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"]

    session_id = call("open")["session"]
    client.type_text("n")
    client.send_key(0xFF0D)  # Enter commits the letter
    assert not call("press", session=session_id, key="n")["handled"]
    client.send_key(0xFFE1)  # Shift switches the desktop to English
    client.send_key(0xFFE1, is_release=True)
    assert client.type_text("n") == "n"
    assert call("press", session=session_id, key="n")["preedit"] == "n"


def test_diagnosis_accepts_the_running_installation(desktop):
    script = "from ime.frontends.desktop.diagnosis import *; print(*check_desktop())"
    output = desktop.run(sys.executable, "-c", script)
    assert f"is_ok=True, message='installed for {desktop.framework}'" in output


@pytest.fixture
def ibus_session():
    """A daemon for which nothing is installed, and `ime ibus` started by hand."""
    require_packages("ibus")
    with DesktopSession("ibus") as session:
        session.start_display()
        session.start_daemon(has_panel=False)
        session.engine_process = session.start_process(*IME_COMMAND, "ibus")
        session.select_ibus_engine()
        yield session


def test_ibus_engine_started_by_hand_is_selected_again_after_it_is_killed(ibus_session):
    client = create_client(ibus_session)
    wait_for_engine(client)
    client.type_text("ni")
    os.kill(int(ibus_session.run("pgrep", "-P", ibus_session.engine_process.pid)), signal.SIGKILL)
    wait_for_client(client, lambda: client.text == "ni")
    wait_for_engine(client)
    client.type_text("xiexie ")
    wait_for_client(client, lambda: client.text == "ni谢谢")


def test_ibus_engine_exits_with_the_daemon(ibus_session):
    ibus_session.daemon.terminate()
    assert ibus_session.engine_process.wait(TIMEOUT_SECONDS) == 0, ibus_session.read_log()
