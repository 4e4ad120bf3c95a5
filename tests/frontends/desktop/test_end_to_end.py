"""Types with xdotool into GTK and Qt fields, through the real ibus-daemon and fcitx5."""

import os
import signal

import pytest
from support.desktop_form import FIELD_NAMES
from support.desktop_session import Form, require_packages

RIGHT_SHIFT_KEYCODE = "62"  # given the name, xdotool also presses the left one


@pytest.fixture(scope="module", params=["gtk", "qt"])
def window(request, desktop):
    require_packages(request.param)
    form = Form(desktop, request.param)
    form.wait_for_engine()
    yield form
    form.close()


@pytest.fixture
def form(window):
    """The window, with empty fields and the focus in the first one."""
    window.session.press_keys("Escape")
    window.wait_for_state(preedit="")
    window.click_field("first")
    for name in FIELD_NAMES:
        window.call("set_text", name, "")
    return window


def test_pinyin_is_shown_inline_and_space_commits_it(desktop, form):
    desktop.type_text("nihao")
    form.wait_for_state(preedit="nihao", first="")
    desktop.type_text(" ,")
    form.wait_for_state(preedit="", first="你好，")


@pytest.mark.parametrize(("context", "expected"), [("双方达成", "共识"), ("这个数学", "公式")])
def test_surrounding_text_is_the_context(desktop, form, context, expected):
    form.call("set_text", "first", context)
    form.click_field("second")
    form.click_field("first")
    desktop.type_text("gongshi ")
    form.wait_for_state(first=context + expected)


@pytest.mark.parametrize("key", ["Shift_L", RIGHT_SHIFT_KEYCODE], ids=["left", "right"])
def test_shift_alone_commits_the_keys_and_toggles_the_mode(desktop, form, key):
    desktop.type_text("wo")
    desktop.press_keys(key)
    desktop.type_text("ni")
    desktop.press_keys(key)
    desktop.type_text("xiexie ")
    form.wait_for_state(first="woni谢谢")


def test_shift_switches_a_url_field_to_chinese_and_back(desktop, form):
    if (desktop.framework, form.toolkit) == ("ibus", "qt"):
        pytest.skip("Qt 5 reports no field type to IBus")
    form.click_field("url")
    desktop.press_keys("Shift_L")
    desktop.type_text("xiexie ")
    desktop.press_keys("Shift_L")
    desktop.type_text("ni")
    form.wait_for_state(url="谢谢ni")


def test_special_fields_receive_keys_unconverted(desktop, form):
    fields = ["password", "pin"]
    if form.toolkit == "gtk":  # GTK 3 has no private hint
        fields += ["url", "email", "number"]
    elif desktop.framework == "fcitx5":  # Qt 5 reports no field type to IBus
        fields += ["private", "url", "email", "number"]
    for field in fields:
        form.click_field(field)
        desktop.type_text("mima1")
        form.wait_for_state(**{field: "mima1"}, preedit="")
    form.click_field("first")
    desktop.type_text("nihao ")
    form.wait_for_state(first="你好")


def test_focus_change_keeps_the_preedit_once_in_its_field(desktop, form):
    desktop.type_text("nihao")
    form.wait_for_state(preedit="nihao")
    form.click_field("second")
    desktop.type_text("xiexie ")
    form.wait_for_state(first="nihao", second="谢谢")
    form.click_field("first")
    desktop.type_text(" ")
    form.wait_for_state(first="nihao ", second="谢谢")


def test_reset_by_a_click_keeps_the_preedit_once(desktop, form):
    desktop.type_text("nihao")
    form.wait_for_state(preedit="nihao")
    form.click_field("first")
    desktop.press_keys("Return", "End", "space")  # Return commits a composition that continues
    form.wait_for_state(preedit="", first="nihao ")


def test_window_focus_loss_keeps_the_preedit_once(desktop, form):
    desktop.type_text("nihao")
    form.wait_for_state(preedit="nihao")
    form.remove_window_focus()
    form.wait_for_state(preedit="", first="nihao")
    form.set_window_focus()
    desktop.type_text(" ")
    form.wait_for_state(first="nihao ")


def test_killed_engine_commits_the_preedit_and_restarts(desktop, form):
    desktop.type_text("nihao")
    form.wait_for_state(preedit="nihao")
    os.kill(desktop.find_process_id("serve --desktop"), signal.SIGKILL)
    form.wait_for_state(preedit="", first="nihao")
    form.wait_for_engine()
    desktop.type_text("xiexie ")
    form.wait_for_state(first="谢谢")


def test_shortcut_commits_the_composition_and_reaches_the_application(desktop, form):
    desktop.type_text("nihao")
    desktop.press_keys("shift+Home", "Home", "Delete")
    form.wait_for_state(preedit="", first="好")


def test_reconversion_replaces_the_text_before_the_cursor(desktop, form):
    desktop.type_text("xiexie ")
    form.wait_for_state(first="谢谢")
    desktop.press_keys("F6")
    form.wait_for_state(first="", preedit="谢谢")
    desktop.press_keys("Escape")
    form.wait_for_state(first="谢谢", preedit="")


def test_click_selects_a_candidate_of_the_second_page(desktop, form):
    first_page = desktop.run_ime("convert", "-n", "5", "shi").split()
    desktop.type_text("shi=")
    form.wait_for_state(preedit="shi")
    window = desktop.wait_until(desktop.find_candidate_window)
    desktop.click(window["x"] + 30, window["y"] + window["height"] * 3 // 4)
    form.wait_for_state(preedit="")
    text = desktop.wait_until(lambda: form.call()["first"])
    assert text not in first_page


def test_word_learned_on_the_desktop_leads_in_ime_convert(desktop, form):
    keys = {"gtk": "lumiu", "qt": "fuzhuai"}[form.toolkit]
    previous_first = desktop.run_ime("convert", keys).strip()
    desktop.type_text(keys + "===1")  # the fourth page has only single characters
    desktop.press_keys("Down", "space")
    word = desktop.wait_until(lambda: form.call()["first"])
    assert len(word) == 2
    assert word != previous_first
    desktop.wait_until(lambda: desktop.run_ime("convert", keys).strip() == word, lambda: word)
