"""The profile learns which traditional form the user selects."""

import pytest

from ime import Config, Engine

TAIWAN = Config(script="taiwan")


@pytest.fixture
def engine(tmp_path):
    with Engine(profile=tmp_path, config=TAIWAN) as engine:
        yield engine


def select_texts(engine, keys, *texts, last_key=None):
    """Type `keys` in a new session, select `texts` in turn, and press `last_key`."""
    session = engine.session()
    for key in keys:
        session.press(key)
    for text in texts:
        session.select([each.text for each in session.candidates(300)].index(text))
    if last_key:
        session.press(last_key)


def get_first_form(engine, keys, forms, context=""):
    return next(each.text for each in engine.convert(keys, context, 50) if each.text in forms)


def test_selected_form_of_a_word_is_used_in_sentences_after_a_restart(tmp_path):
    with Engine(profile=tmp_path, config=TAIWAN) as engine:
        assert "臺灣" in engine.convert("wozaitaiwan")[0].text
        select_texts(engine, "taiwan", "台灣")
    with Engine(profile=tmp_path, config=TAIWAN) as engine:
        assert "台灣" in engine.convert("wozaitaiwan")[0].text


def test_selecting_the_other_form_changes_the_preference_back(engine):
    select_texts(engine, "taiwan", "台灣")
    select_texts(engine, "taiwan", "臺灣")
    assert engine.convert("taiwan")[0].text == "臺灣"


def test_form_of_a_character_changes_after_two_selections_in_a_row(engine):
    for text in ("后", "後", "后"):
        select_texts(engine, "hou", text)
        assert get_first_form(engine, "hou", "後后") == "後"
    select_texts(engine, "hou", "后")
    assert get_first_form(engine, "hou", "後后") == "后"
    assert engine.convert("yihou")[0].text == "以後"


def test_name_assembled_from_characters_keeps_its_forms(engine):
    select_texts(engine, "houyaoxi", "后", "瑤", "曦")
    assert engine.convert("houyaoxi")[0].text == "后瑤曦"


def test_backspace_reverts_the_learned_form(engine):
    select_texts(engine, "taiwan", "台灣", last_key="backspace")
    assert engine.convert("taiwan")[0].text == "臺灣"


def test_forgetting_the_word_deletes_the_learned_form(engine):
    select_texts(engine, "taiwan", "台灣")
    select_texts(engine, "taiwan", last_key="c-k")
    assert get_first_form(engine, "taiwan", ("臺灣", "台灣")) == "臺灣"


def test_pin_keeps_the_highlighted_form(engine):
    session = engine.session()
    for key in "tai":
        session.press(key)
    for _ in range([each.text for each in session.candidates()].index("颱")):
        session.press("down")
    assert session.press("c-t").candidates[0].text == "颱"


def test_incognito_learns_no_form(tmp_path):
    with Engine(profile=tmp_path, config=TAIWAN, incognito=True) as engine:
        select_texts(engine, "taiwan", "台灣")
        assert engine.convert("taiwan")[0].text == "臺灣"
