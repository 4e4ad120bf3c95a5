"""`Engine`: conversion, learning and use from several threads."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.session_helpers import commit_rare_name, offers_rare_name, press_keys

from ime import Candidate, Config, Engine
from ime.profile import maintenance


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.fixture
def frequent_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def test_convert_returns_no_candidates_when_limit_is_zero(engine):
    assert engine.convert("ni", limit=0) == []


@pytest.mark.parametrize("keys", ["xian", "xigua", "womenmingtianjian"])
def test_convert_matches_session_candidates(engine, keys):
    session = engine.session(context="那么")
    press_keys(session, keys)
    assert session.candidates(20) == engine.convert(keys, "那么", 20)


@pytest.mark.parametrize("keys", ["xigua", "rq", "erlinglingliunian", "Beijing"])
def test_inserted_candidates_carry_nbest_of_their_list(engine, keys):
    best, *others = engine.convert(keys)
    inserted = [candidate for candidate in others if not candidate.words]
    assert inserted and best.nbest is not None
    assert all(candidate.nbest is best.nbest for candidate in inserted)


def test_concurrent_conversions_match_sequential_ones(engine):
    jobs = [(keys, context) for keys in ("shi", "gongshi", "wmdsj") for context in ("数学", "我")]
    expected = [engine.convert(*job) for job in jobs]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: engine.convert(*job), jobs * 10)) == expected * 10


def test_concurrent_sessions_lose_no_commit(tmp_path, frequent_thread_switches):
    def commit_ten_times(_):
        session = engine.session()
        commits = [press_keys(session, "jintiantianqihenhao ").commit for _ in range(8)]
        engine.learn(engine.convert("zaijian")[0], keys="zaijian")
        commit_rare_name(engine.session())
        engine.profile.flush()
        return commits

    with Engine(profile=tmp_path) as engine, ThreadPoolExecutor(6) as pool:
        assert list(pool.map(commit_ten_times, range(6))) == [["今天天气很好"] * 8] * 6
        assert offers_rare_name(engine)
        assert engine.notices.take() is None
    with maintenance.open_database(tmp_path, print, "read") as database:
        assert maintenance.get_summary(database).commits == 6 * 10


def test_incognito_engine_learns_nothing(tmp_path):
    with Engine(profile=tmp_path, incognito=True) as engine:
        commit_rare_name(engine.session())
        assert not offers_rare_name(engine)


def test_learn_stores_traditional_candidate_as_simplified(tmp_path):
    with Engine(profile=tmp_path, config=Config(script="traditional")) as engine:
        accepted = next(each for each in engine.convert("shijian", limit=30) if each.text == "實踐")
        for _ in range(5):
            engine.learn(accepted, missed=True)
    with Engine(profile=tmp_path) as engine:
        assert engine.convert("shijian")[0].text == "实践"


def test_profile_directory_may_have_uri_characters(tmp_path):
    directory = tmp_path / "词库 a?b#c%41"
    with Engine(profile=directory) as engine:
        engine.profile.create_learner().pin_candidate("hm", Candidate("号码甲", 2, ""))
    with Engine(profile=directory) as engine:
        assert engine.convert("hm")[0].text == "号码甲"
    assert list(tmp_path.glob("**/profile.sqlite")) == [directory / "profile.sqlite"]
