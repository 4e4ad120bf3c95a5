"""What a user sees of learning, through the public interface."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.profile_files import query_profile
from support.typing_helpers import (
    NAME,
    NAME_KEYS,
    OTHER_NAME,
    OTHER_NAME_KEYS,
    assemble_name,
    assemble_other_name,
    forget_first_candidate,
    get_candidates,
    get_first_candidate,
    learn_random_commits,
    type_and_select,
)

from ime import Engine


def list_learned_words(directory):
    return [text for (text,) in query_profile(directory, "SELECT text FROM words")]


def list_whole_candidates(engine, keys):
    candidates = engine.convert(keys, limit=200)
    return [each.text for each in candidates if each.consumed == len(keys) and each.words]


@pytest.mark.parametrize("restart", [False, True])
def test_assembled_name_is_offered_in_any_context(start_engine, restart):
    engine = start_engine()
    assert get_first_candidate(engine, NAME_KEYS) != NAME
    assemble_name(engine)
    if restart:
        engine.close()
        engine = start_engine()
    assert get_first_candidate(engine, NAME_KEYS) == NAME
    assert get_first_candidate(engine, NAME_KEYS, "我们都很喜欢") == NAME
    assert get_first_candidate(engine, "wohelixiaoyiyiqichifan") == f"我和{NAME}一起吃饭"
    assert NAME in get_candidates(engine, "lxy", limit=2)


def test_name_assembled_inside_sentence_becomes_word(start_engine, run_ime):
    engine = start_engine()
    type_and_select(engine, "zuotianlixiaoyilaile", "昨天", *NAME, "来了")
    engine.close()
    assert f"{NAME}\tli xiao yi\t1\tlearned" in run_ime("words", "list").splitlines()


@pytest.mark.parametrize(
    ("keys", "selections", "expected"),
    [
        ("lizihan", ["李", "梓涵"], "李梓涵"),
        ("lizihan", ["李", "梓", "涵"], "李梓涵"),
        ("lizihande", ["李", "梓", "涵", "的"], "李梓涵"),
        ("lizihanlaile", ["李", "梓", "涵", "来了"], "李梓涵"),
        ("liziyi", ["李", "梓", "一"], "李梓一"),
    ],
)
def test_name_is_learned_without_its_fragments(
    start_engine, profile_directory, keys, selections, expected
):
    engine = start_engine()
    type_and_select(engine, keys, *selections)
    engine.close()
    assert list_learned_words(profile_directory) == [expected]


def test_one_selection_does_not_change_other_sentences(start_engine):
    engine = start_engine()
    type_and_select(engine, "shi", "石")
    assert get_first_candidate(engine, "linjushi") == "邻居是"
    assert get_first_candidate(engine, "woshixuesheng") == "我是学生"


@pytest.mark.parametrize("rank", [1, 4, 12])
def test_candidate_selected_twice_is_listed_first(start_engine, rank):
    engine = start_engine()
    text = list_whole_candidates(engine, "wsm")[rank]
    for _ in range(2):
        type_and_select(engine, "wsm", text)
    assert get_first_candidate(engine, "wsm") == text


@pytest.mark.parametrize("rank", [1, 4, 12])
def test_forget_key_removes_promoted_selection(start_engine, rank):
    engine = start_engine()
    original = list_whole_candidates(engine, "wsm")
    for _ in range(2):
        type_and_select(engine, "wsm", original[rank])
    forget_first_candidate(engine, "wsm")
    assert get_first_candidate(engine, "wsm") == original[0]
    engine.close()
    assert get_first_candidate(start_engine(), "wsm") == original[0]


def test_promoted_selection_survives_one_stray_selection(start_engine):
    engine = start_engine()
    for _ in range(4):
        type_and_select(engine, "gongshi", "弓矢")
    type_and_select(engine, "gongshi", "攻势")
    assert get_first_candidate(engine, "gongshi") == "弓矢"


def test_learning_depends_on_context(start_engine):
    engine = start_engine()
    for _ in range(2):
        type_and_select(engine, "gongshi", "公示", context="先看蓝色")
        type_and_select(engine, "gongshi", "攻势", context="再看南边")
    assert get_first_candidate(engine, "gongshi", "至于蓝色") == "公示"
    assert get_first_candidate(engine, "gongshi", "至于南边") == "攻势"


def test_text_before_cursor_counts_without_profile():
    engine, document = Engine(), "章蕴枫今天来了。章蕴枫很高兴。他说，"
    assert get_first_candidate(engine, OTHER_NAME_KEYS, "他说，") != OTHER_NAME
    assert get_first_candidate(engine, OTHER_NAME_KEYS, document) == OTHER_NAME
    sentence = get_first_candidate(engine, f"woxihuan{OTHER_NAME_KEYS}", document)
    assert sentence == f"我喜欢{OTHER_NAME}"


@pytest.mark.parametrize("is_saved", [False, True])
def test_backspace_reverts_last_commit(start_engine, run_ime, profile_directory, is_saved):
    engine = start_engine()
    expected = get_candidates(engine, NAME_KEYS)
    session = assemble_name(engine)
    if is_saved:
        engine.profile.flush()
    session.press("backspace")
    assert get_candidates(engine, NAME_KEYS) == expected
    engine.close()
    assert get_candidates(start_engine(), NAME_KEYS) == expected
    summary = json.loads(run_ime("profile", "show", "--json"))
    assert summary["grams"] == summary["learned_words"] == summary["commits"] == 0
    assert query_profile(profile_directory, "SELECT * FROM grams") == []


def test_forgotten_word_can_be_learned_again(start_engine):
    engine = start_engine()
    assemble_name(engine)
    assemble_other_name(engine)
    forget_first_candidate(engine, NAME_KEYS)
    assert get_first_candidate(engine, NAME_KEYS) != NAME
    assemble_name(engine)
    engine.profile.flush()
    assert get_first_candidate(engine, NAME_KEYS) == NAME


def test_incognito_creates_no_profile(start_engine, profile_directory):
    engine = start_engine(incognito=True)
    assemble_other_name(engine)
    engine.close()
    assert not profile_directory.exists()


def test_incognito_uses_profile_without_changing_it(start_engine, run_ime):
    run_ime("words", "add", NAME)
    expected = run_ime("profile", "show", "--json")
    engine = start_engine(incognito=True)
    assemble_other_name(engine)
    assert get_first_candidate(engine, NAME_KEYS) == NAME
    assert get_first_candidate(engine, OTHER_NAME_KEYS) != OTHER_NAME
    engine.close()
    assert run_ime("profile", "show", "--json") == expected


def test_forget_key_reports_no_change_when_incognito(start_engine):
    notice = forget_first_candidate(start_engine(incognito=True), "xian")
    assert notice == "Nothing was changed: incognito is on"


def test_statistics_count_corrections_that_learning_saved(start_engine, run_ime):
    engine = start_engine()
    assemble_name(engine)
    type_and_select(engine, NAME_KEYS, NAME)
    type_and_select(engine, "nihao", "你好")
    engine.close()
    summary = json.loads(run_ime("profile", "show", "--json"))
    assert [summary[name] for name in ("commits", "missed", "saved", "spoiled")] == [3, 1, 1, 0]
    assert "saved 1 correction and caused 0" in run_ime("profile")


def test_character_preference_carries_over_to_new_words(start_engine):
    engine = start_engine()
    assert get_first_candidate(engine, "tapaobu") == "他跑步"
    for keys, rest in [("tashuo", "说"), ("taxiang", "想"), ("takan", "看"), ("taye", "也")] * 2:
        type_and_select(engine, keys, "她", rest, context="后来")
    assert get_first_candidate(engine, "tapaobu") == "她跑步"


@pytest.mark.parametrize("is_saved", [False, True])
def test_character_bias_is_fully_relevant_only_after_text_just_typed(start_engine, is_saved):
    engine = start_engine()
    learn_random_commits(engine, 150)  # advances the clock past its stored resolution
    for _ in range(2):
        type_and_select(engine, "jintiantianqihenhao", "今天天气很好")
    if is_saved:
        engine.profile.flush()
    relevance = engine.profile.character_bias.compute_relevance
    assert relevance("校长今年五十岁") < relevance("") < relevance("天气很好") == 1


def test_demo_shows_fewer_misses_with_learning(tmp_path):
    script, plot = Path(__file__).parents[3] / "demo/learning_curve.py", tmp_path / "plot.png"
    output = subprocess.check_output([sys.executable, script, "-o", plot], text=True)
    with_learning, without = (float(line.split("%")[0]) for line in output.splitlines()[:2])
    assert with_learning < without
    assert plot.read_bytes().startswith(b"\x89PNG")
