"""The `Session` behaviour that the keystroke scenarios in composition/ cannot express."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prompt_toolkit.keys import Keys
from support.session_helpers import commit_rare_name, offers_rare_name, press_keys, select_text

from ime import Config, Engine, ImeError
from ime.decoder import MAX_KEYS
from ime.key_bindings import DEFAULT_KEYS
from ime.rerank.lstm import LstmScorer

KEY_NAMES = sorted({key for keys in DEFAULT_KEYS.values() for key in keys})


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.fixture
def session(engine):
    return engine.session()


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.sampled_from([*"nnihhaaovVw'';.,:/@_\"0123好", *KEY_NAMES]), max_size=30))
def test_view_is_consistent_after_any_keys(engine, keys):
    session = engine.session()
    for key in keys:
        view = session.press(key)
        assert 0 <= view.cursor <= len(view.preedit)
        assert bool(view.preedit) == session.composing
        assert view.highlighted < max(1, len(view.candidates))
        candidates = session.candidates(5 * view.page + 6)
        assert tuple(candidates[5 * view.page :][:5]) == view.candidates
        assert view.has_next_page == (len(candidates) == 5 * view.page + 6)
    assert session.composing == bool(session.flush().commit)
    assert not session.composing


def test_key_beyond_max_keys_is_rejected_with_notice(session):
    assert press_keys(session, "h" * MAX_KEYS).notice is None
    assert str(MAX_KEYS) in session.press("h").notice
    assert session.press("enter").commit == "h" * MAX_KEYS


def test_selected_keys_count_towards_max_keys(session):
    press_keys(session, "nihao" * 40)
    select_text(session, "你好")
    assert press_keys(session, "a" * 60).notice
    press_keys(session, ["home", "backspace"])
    assert len(session.press("enter").commit) == MAX_KEYS


@pytest.mark.parametrize(("convert", "expected"), [(True, "你好"), (False, "nihao")])
def test_flush_commits_composition(session, convert, expected):
    press_keys(session, "nihao")
    assert session.flush(convert=convert).commit == expected


@pytest.mark.parametrize("method", ["cancel", "reset"])
def test_method_discards_composition(session, method):
    press_keys(session, "nihao")
    view = getattr(session, method)()
    assert (view.commit, session.view().preedit, session.candidates()) == ("", "", [])


def test_select_rejects_index_outside_list(session):
    with pytest.raises(ImeError, match="no candidate 0"):
        session.select(0)


def test_set_mode_rejects_unknown_mode(session):
    with pytest.raises(ImeError, match="chinese, english"):
        session.set_mode("latin")


def test_bound_keys_follow_settings():
    session = Engine(config=Config(keys={"toggle_mode": "f2", "toggle_script": []})).session()
    assert session.bound_keys(composing=False) == ["f2", "f6", "f7", "f9"]
    assert {"backspace", "enter", "escape"} < set(session.bound_keys(composing=True))


def test_queued_notice_appears_in_one_view(engine, session):
    engine.notices.post("cannot save")
    session.reset()
    assert [session.press(key).notice for key in "ni"] == ["cannot save", None]


@pytest.mark.parametrize("keys", [[*"hunter", "enter"], "v1234 ", "me@example.com ", "rq5", "3.1"])
def test_take_lesson_returns_none_when_commit_is_not_converted_pinyin(engine, keys):
    session = engine.session(defer_learning=True)
    assert press_keys(session, keys).commit
    assert session.take_lesson() is None


def test_take_lesson_returns_update_once(engine):
    session = engine.session(defer_learning=True)
    press_keys(session, "nihao ")
    assert session.take_lesson() is not None
    assert session.take_lesson() is None


def test_deferred_update_takes_effect_when_learned(tmp_path):
    with Engine(profile=tmp_path) as engine:
        session = engine.session(defer_learning=True)
        commit_rare_name(session)
        update = session.take_lesson()
        assert not offers_rare_name(engine)
        update.learn()
        assert offers_rare_name(engine)


def test_deferred_update_has_no_effect_after_backspace(tmp_path):
    with Engine(profile=tmp_path) as engine:
        session = engine.session("他叫", defer_learning=True)
        commit_rare_name(session)
        update = session.take_lesson()
        session.reset("我想他叫李晓燚")
        session.press("backspace")
        update.learn()
        assert not offers_rare_name(engine)


def test_read_ahead_does_not_change_views(engine):
    keys = [*"shuxue gongshi,zhegegongsi lixiaoyi2 ", "backspace", *"de shi ", "tab", *"ta "]
    lazy_session, eager_session = engine.session("我们" * 50), engine.session("我们" * 50)
    for key in keys:
        assert eager_session.press(key) == lazy_session.press(key)
        eager_session.read_ahead()


def test_read_ahead_processes_context_before_next_key(session, monkeypatch):
    contexts = []
    monkeypatch.setattr(LstmScorer, "read", lambda _, words: contexts.append("".join(words)))
    press_keys(session, "nihao ")
    session.read_ahead()
    assert contexts == ["", "你好"]
    press_keys(session, "shijie")
    assert contexts == ["", "你好"]


def test_read_ahead_processes_initial_context(engine, monkeypatch):
    contexts = []
    monkeypatch.setattr(LstmScorer, "read", lambda _, words: contexts.append("".join(words)))
    engine.session("你好").read_ahead()
    assert contexts == ["你好"]


@pytest.mark.parametrize("key", ["Enter", "retrun", "nihao", ""])
def test_press_rejects_unknown_key_name(session, key):
    with pytest.raises(ImeError, match=f"no key {key!r}"):
        session.press(key)


def test_press_accepts_every_prompt_toolkit_key(session):
    for key in Keys:
        assert session.press(key.value).commit == ""


def test_session_settings_leave_other_sessions_unchanged(engine):
    session = engine.session(settings={"page_size": 9, "shuangpin": "xiaohe"})
    view = press_keys(session, "nihc")
    assert (len(view.candidates), view.preedit) == (9, "ni hc")
    assert view.candidates[0].text == "你好"
    assert len(press_keys(engine.session(), "nihao").candidates) == 5


@pytest.mark.parametrize("overrides", [{"page_size": 11}, {"colour": 1}, {"reranker": "none"}])
def test_session_rejects_invalid_setting(engine, overrides):
    with pytest.raises(ImeError, match=next(iter(overrides))):
        engine.session(settings=overrides)


@pytest.mark.parametrize("width", [1, 20, 78])
def test_paging_shows_each_candidate_once_within_width(session, width):
    session.set_page_width(width, measure=lambda candidate: 2 * len(candidate.text) + 4)
    view = press_keys(session, "wojuedetashuodehenyoudaoli")
    shown = []
    for _ in range(8):
        page_width = sum(2 * len(candidate.text) + 4 for candidate in view.candidates)
        assert page_width <= width or len(view.candidates) == 1
        assert view.page_start == len(shown)
        shown += view.candidates
        view = session.press("=")
    assert shown == session.candidates(len(shown))


def test_reconvert_key_is_unhandled_unless_host_can_delete_text(session):
    press_keys(session, "nihao ")
    view = session.press("f6")
    assert (view.handled, view.delete_before, session.composing) == (False, 0, False)


def test_apply_action_turns_page_only_while_composing(session):
    assert not session.apply_action("next_page").handled
    press_keys(session, "shi")
    assert session.apply_action("next_page").page == 1


def test_literal_preedit_equals_unconverted_flush(session):
    press_keys(session, "nihaoshijie")
    select_text(session, "你好")
    session.press("left")
    assert session.get_literal_preedit() == ("你好shijie", 7)
    assert session.flush(convert=False).commit == "你好shijie"


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.lists(
        st.sampled_from(
            [
                *"kc83.-+:_' ,",
                *"python",
                "nihao",
                "node",
                *("left", "c-left", "down", "f6"),
                "backspace",
                "home",
                "enter",
                "escape",
                "c-o",
            ]
        ),
        max_size=25,
    )
)
def test_view_is_consistent_after_tokens_and_corrections(engine, inputs):
    session, text = engine.session(), ""
    session.can_delete_text = True
    for item in inputs:
        for key in item if item in ("nihao", "node") else [item]:
            if not session.composing:
                session.reset(text)
            view = session.press(key)
            assert view.delete_before <= len(text)
            text = text[: len(text) - view.delete_before] + view.commit
            text += key if not view.handled and len(key) == 1 else ""
            assert bool(view.preedit) == session.composing == bool(view.candidates)
    assert session.composing == bool(session.flush().commit)
