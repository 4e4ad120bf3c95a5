"""The behaviour that IBus and fcitx5 share, without either of them."""

import os

import pytest

from ime import Config, Engine
from ime.errors import ImeError
from ime.frontends.desktop import service as service_module
from ime.frontends.desktop.engine_reloader import EngineReloader
from ime.frontends.desktop.keysyms import CAPS_LOCK_MASK, CONTROL_MASK, SHIFT_MASK, get_key_name
from ime.frontends.desktop.service import MAX_INPUT_CONTEXTS, DesktopService
from ime.frontends.desktop_activity import is_desktop_typing

SHIFT, CONTROL, DOWN, LEFT = 0xFFE1, 0xFFE3, 0xFF54, 0xFF51


class Application:
    """Sends events to a service. `text` is what its fields receive."""

    def __init__(self, service):
        self.service, self.context, self.field = service, "first", "text"
        self.text, self.panel, self.switches = "", None, []

    def apply_update(self, update):
        self.text += update.get("commit", "")
        self.panel = update.get("panel", self.panel)
        self.switches = [each["symbol"] for each in update.get("switches", [])] or self.switches
        return update.get("handled", False)

    def send_key(self, keysym, **params):
        update = self.service.process_key(self.context, self.field, keysym, **params)
        return self.apply_update(update)

    def type_text(self, text, **params):
        """Return the text that the field receives for these keys."""
        start_index = len(self.text)
        for character in text:
            if not self.send_key(ord(character), **params):
                self.text += character
        return self.text[start_index:]

    def tap_shift(self):
        self.send_key(SHIFT)
        self.send_key(SHIFT, modifiers=SHIFT_MASK, is_release=True)

    def set_focus(self, context, field="text"):
        self.service.end_composition(self.context)
        self.context, self.field = context, field
        self.apply_update(self.service.focus_context(context, field))

    def apply_action(self, action):
        self.apply_update(self.service.apply_action(self.context, action))

    def type_new_word(self):
        """Compose a word that is in no lexicon from two single characters, and return it."""
        self.type_text("zhuanmiu")
        while len(self.panel["candidates"][self.panel["highlighted"]]["text"]) > 1:
            self.send_key(DOWN)
        self.send_key(DOWN)
        return self.type_text(" 2")


@pytest.fixture
def config_path(tmp_path):
    path = tmp_path / "config.toml"
    path.touch()
    return path


@pytest.fixture
def reloader(tmp_path, config_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))

    def create_engine(config):
        return Engine(profile=tmp_path / "profile", config=config)

    reloader = EngineReloader(
        create_engine(Config()), config_path, lambda: Config.load(config_path), create_engine
    )
    yield reloader
    reloader.engine.close()


@pytest.fixture
def application(reloader):
    return Application(DesktopService(reloader))


@pytest.mark.parametrize(
    ("keysym", "modifiers", "expected"),
    [
        (ord("A"), SHIFT_MASK, "A"),
        (ord("w"), CONTROL_MASK, "c-w"),
        (ord("W"), CONTROL_MASK | SHIFT_MASK, None),
        (ord("x"), 1 << 3, None),  # Alt
        (ord("x"), 1 << 4, "x"),  # Num Lock
        (0xFE20, SHIFT_MASK, "s-tab"),
        (0xFF08, SHIFT_MASK, "backspace"),
        (0xFFB1, 0, "1"),
        (0xFF8D, 0, "enter"),
        (0xFF9B, 0, "pagedown"),
        (LEFT, CONTROL_MASK, "c-left"),
        (0xFFC4, 0, "f7"),
        (0x0100_20AC, 0, "€"),
        (0x0100_D800, 0, None),  # a surrogate
        (0xFE51, 0, None),  # a dead key
    ],
)
def test_keysym_has_its_key_name(keysym, modifiers, expected):
    assert get_key_name(keysym, modifiers) == expected


def test_panel_has_the_keys_as_typed_with_their_cursor(application):
    application.type_text("nihao")
    application.send_key(LEFT)
    assert (application.panel["preedit"], application.panel["cursor"]) == ("nihao", 4)
    assert application.panel["auxiliary"].endswith("a|o")


def test_shift_tap_commits_the_keys_as_typed_and_switches_to_english(application):
    application.type_text("nihao")
    application.tap_shift()
    application.type_text("ni")
    assert (application.text, application.switches[0]) == ("nihaoni", "英")


@pytest.mark.parametrize("other_keysym", [LEFT, CONTROL])
def test_shift_with_another_key_keeps_the_mode(application, other_keysym):
    application.send_key(SHIFT)
    application.send_key(other_keysym, modifiers=SHIFT_MASK)
    application.send_key(SHIFT, modifiers=SHIFT_MASK, is_release=True)
    assert application.type_text("nihao ") == "你好"


def test_long_shift_press_keeps_the_mode(application, monkeypatch):
    monkeypatch.setattr(service_module, "MAX_SHIFT_TAP_SECONDS", 0)
    application.tap_shift()
    assert application.type_text("nihao ") == "你好"


def test_toggle_key_is_left_to_the_application(application):
    assert not application.send_key(ord(" "), modifiers=CONTROL_MASK)
    assert application.type_text("nihao ") == "你好"


def test_caps_lock_types_capitals_directly(application):
    assert application.type_text("NI", modifiers=CAPS_LOCK_MASK) == "NI"


def test_mode_belongs_to_one_context(application):
    application.tap_shift()
    application.set_focus("second")
    assert application.type_text("nihao ") == "你好"
    application.set_focus("first")
    assert application.type_text("nihao ") == "nihao "


def test_script_and_punctuation_belong_to_all_contexts(application):
    application.apply_action("toggle_script")
    application.apply_action("toggle_punctuation")
    application.set_focus("second")
    assert application.type_text("xiexie ,") == "謝謝,"


def test_url_field_starts_in_english_again_after_a_text_field(application):
    application.set_focus("first", "latin")
    application.tap_shift()
    assert application.type_text("nihao ") == "你好"
    application.set_focus("first", "text")
    application.type_text(" ")
    application.set_focus("first", "latin")
    assert application.type_text("nihao ") == "nihao "


@pytest.mark.parametrize("field", ["password", "private"])
def test_shift_does_not_start_conversion_in_a_secret_field(application, field):
    application.set_focus("first", field)
    application.tap_shift()
    assert application.type_text("mima ") == "mima "


def test_panel_does_not_start_conversion_in_a_password_field(application):
    application.set_focus("first", "password")
    application.apply_action("toggle_mode")
    assert application.type_text("mima ") == "mima "


@pytest.mark.parametrize(("field", "is_learned"), [("latin", True), ("private", False)])
def test_commit_is_learned_unless_the_field_is_private(application, reloader, field, is_learned):
    application.set_focus("first", field)
    application.apply_action("toggle_mode")
    word = application.type_new_word()
    assert len(word) == 2
    assert (reloader.engine.convert("zhuanmiu")[0].text == word) == is_learned


def test_recent_commits_of_each_field_are_its_context(application):
    application.type_text("shuangfangdacheng ")
    application.set_focus("second")
    application.type_text("zhegeshuxue ")
    application.set_focus("first")
    assert application.type_text("gongshi ") == "共识"
    application.set_focus("second")
    assert application.type_text("gongshi ") == "公式"


@pytest.mark.parametrize(("keys", "expected"), [("shuangfangdacheng", "共识"), ("shuxue", "公式")])
def test_unchanged_surrounding_text_does_not_hide_a_commit(application, keys, expected):
    application.type_text(f"{keys} ", surrounding_text="")
    assert application.type_text("gongshi ", surrounding_text="") == expected


def test_selection_is_relative_to_the_current_page(application):
    application.type_text("shi")
    application.apply_action("next_page")
    assert application.panel["has_previous_page"]
    expected = application.panel["candidates"][1]["text"]
    assert application.service.select_candidate("first", 1)["commit"] == expected


def test_click_after_the_composition_has_ended_does_nothing(application):
    assert application.service.select_candidate("first", 0) == {}


def test_invalid_settings_give_a_notice_and_keep_the_previous_ones(application, config_path):
    config_path.write_text("page_size = 0")
    application.type_text("n")
    assert "page_size cannot be 0" in application.panel["auxiliary"]
    assert application.type_text("ihao ") == "你好"


def test_settings_are_not_reloaded_during_a_composition(application, config_path):
    application.type_text("xie")
    config_path.write_text('script = "traditional"')
    assert application.type_text("xie xiexie ") == "谢谢謝謝"


def test_reload_keeps_the_mode_and_learned_words(application, config_path):
    word = application.type_new_word()
    application.tap_shift()
    config_path.write_text("page_size = 3")
    assert application.type_text("ni") == "ni"
    application.tap_shift()
    assert application.type_text("zhuanmiu ") == word


def test_least_recently_focused_context_is_discarded(application):
    application.tap_shift()
    for index in range(MAX_INPUT_CONTEXTS):
        application.set_focus(str(index))
    application.set_focus("first")
    assert application.switches[0] == "中"


def test_unknown_field_type_is_an_error(application):
    with pytest.raises(ImeError, match="field cannot be 'secret'"):
        application.set_focus("first", "secret")


def test_desktop_counts_as_typing_only_in_chinese_mode(application):
    application.type_text("1")
    assert is_desktop_typing()
    application.tap_shift()
    application.type_text("ni")
    assert not is_desktop_typing()


def test_letters_that_shift_commits_count_as_typing(application):
    application.type_text("ni")
    application.tap_shift()
    assert is_desktop_typing()


def test_typing_marker_expires(application, tmp_path):
    application.type_text("1")
    marker_path = tmp_path / "ime-desktop-typing"
    os.utime(marker_path, (0, marker_path.stat().st_mtime - 2))
    assert not is_desktop_typing()
