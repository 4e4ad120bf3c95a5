"""Sharing a profile among threads and processes, and its size limits."""

import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.profile_files import query_profile, run_script
from support.typing_helpers import (
    NAME,
    NAME_KEYS,
    OTHER_NAME,
    assemble_name,
    assemble_other_name,
    get_first_candidate,
    learn_random_commits,
    type_and_select,
)
from support.waiting import wait_until

from ime import ImeError
from ime.profile.learning import retention
from ime.profile.storage import store, sync_worker


def test_two_processes_see_each_others_words(start_engine, profile_directory):
    engine = start_engine()
    assemble_other_name(engine)
    script = """
engine = Engine(profile=directory)
assemble_name(engine)
print(wait_until(lambda: get_first_candidate(engine, OTHER_NAME_KEYS) == OTHER_NAME))
"""
    assert run_script(profile_directory, script) == "True\n"  # it saves at exit, without `close`
    wait_until(lambda: get_first_candidate(engine, NAME_KEYS) == NAME)


def test_memory_equals_database_across_writers_and_snapshots(
    start_engine, profile_directory, monkeypatch
):
    monkeypatch.setattr(retention, "MAX_FIRST_OCCURRENCES", 0)  # these are in memory only
    monkeypatch.setattr(retention, "CLOCK_RESOLUTION", 1)
    monkeypatch.setattr(retention, "_MAX_EXACT_CLOCKS", 0)
    engines = [start_engine(), start_engine()]
    for turn in range(12):
        learn_random_commits(engines[turn % 2], 60, seed=turn)
        if turn % 3:
            engines[turn % 2].profile.flush()
    for engine in engines * 2:
        engine.profile.flush()
    commit_counts = query_profile(
        profile_directory, "SELECT count FROM tallies WHERE name = 'commits'"
    )
    assert commit_counts == [(720,)]
    assert query_profile(profile_directory, "SELECT 1 FROM snapshot")
    rows = query_profile(
        profile_directory, "SELECT first, second, third, count, followed, seen FROM grams"
    )
    words = {text for (text,) in query_profile(profile_directory, "SELECT text FROM words")}
    for state in (engine.profile.state for engine in [*engines, start_engine()]):
        assert [state.counts.get_values(row[:3]) for row in rows] == [row[3:] for row in rows]
        assert {entry[0] for lexicon in state.lexicons for entry in lexicon} == words


def test_reloading_snapshot_keeps_counts_in_memory_unchanged(start_engine, profile_directory):
    engine = start_engine()
    learn_random_commits(engine, 100)
    engine.profile.flush()
    keys = query_profile(profile_directory, "SELECT first, second, third FROM grams")
    learn_random_commits(engine, 100, seed=1)
    expected = list(map(engine.profile.state.counts.get_values, keys))
    engine.profile.flush()
    assert list(map(engine.profile.state.counts.get_values, keys)) == expected


def test_threads_convert_while_another_learns(start_engine):
    engine, results = start_engine(), []

    def convert_repeatedly():
        results.extend([get_first_candidate(engine, "nihao", "。" * (i % 2)) for i in range(100)])

    threads = [threading.Thread(target=convert_repeatedly) for _ in range(3)]
    for thread in threads:
        thread.start()
    for seed in range(4):
        learn_random_commits(engine, 150, seed)
        engine.profile.flush()
    for thread in threads:
        thread.join()
    assert results == ["你好"] * 300


def test_killed_writers_lose_nothing_acknowledged():
    script = Path(__file__).parents[3] / "benchmarks/durability.py"
    output = subprocess.check_output([sys.executable, script, "--kills", "20"], text=True)
    assert "acknowledged, 0 lost" in output


def test_typing_continues_while_another_connection_holds_lock(
    start_engine, profile_directory, run_ime
):
    run_ime("words", "add", OTHER_NAME)
    engine = start_engine()
    with closing(sqlite3.connect(profile_directory / "profile.sqlite")) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assemble_name(engine)
        time.sleep(1.5 * sync_worker.SYNC_INTERVAL_SECONDS)  # the worker is now blocked
        type_and_select(engine, NAME_KEYS, NAME)
    engine.close()
    assert engine.notices.take() is None
    assert NAME in run_ime("words", "list")


FORK_SCRIPTS = {
    "exit": """
if os.fork() == 0:
    assemble_name(engine)
    sys.exit()
os.wait()
""",
    "close": """
if os.fork() == 0:
    assemble_name(engine)
    engine.close()
    os._exit(0)
os.wait()
""",
    "multiprocessing": """
import multiprocessing
child = multiprocessing.get_context("fork").Process(target=assemble_name, args=[engine])
child.start()
child.join()
""",
}


@pytest.mark.parametrize("ending", FORK_SCRIPTS)
def test_parent_and_forked_child_each_save_their_commits_once(profile_directory, run_ime, ending):
    run_ime("words", "pin", "yx", "me@example.com")
    prelude = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)  # about forking a process with threads
engine = Engine(profile=directory)
assemble_other_name(engine)
"""
    run_script(profile_directory, prelude + FORK_SCRIPTS[ending])
    assert run_ime("words", "list").splitlines()[1:] == [
        f"{NAME}\tli xiao yi\t1\tlearned",
        f"{OTHER_NAME}\tzhang yun feng\t1\tlearned",
    ]


def test_database_uses_no_shared_memory_file(start_engine, profile_directory):
    """WAL mode needs one, and is therefore unsafe when two hosts share a directory."""
    engine = start_engine()
    assemble_name(engine)
    engine.profile.flush()
    assert query_profile(profile_directory, "PRAGMA journal_mode") == [("delete",)]
    assert [path.name for path in profile_directory.glob("*.sqlite*")] == ["profile.sqlite"]


def test_only_owner_can_read_files(
    start_engine, profile_directory, run_ime, import_words, tmp_path
):
    previous_umask = os.umask(0)
    try:
        engine = start_engine()
        assemble_name(engine)
        engine.profile.flush()
        import_words(OTHER_NAME)
        run_ime("profile", "backup", tmp_path / "backup")
        run_ime("words", "export", tmp_path / "export")
    finally:
        os.umask(previous_umask)
    paths = [
        profile_directory,
        *profile_directory.iterdir(),
        tmp_path / "backup",
        tmp_path / "export",
    ]
    assert len(paths) >= 7
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_size_limits_evict_rare_entries_first(start_engine, profile_directory, monkeypatch):
    for name, limit in {
        "MAX_NGRAMS": 1500,
        "RETAINED_NGRAMS": 1000,
        "MAX_LEARNED_WORDS": 50,
    }.items():
        monkeypatch.setattr(store, name, limit)
    engine = start_engine()
    assemble_name(engine)
    for seed in range(8):
        type_and_select(engine, NAME_KEYS, NAME)
        engine.profile.flush()  # eviction sees only saved counts
        learn_random_commits(engine, 400, seed)
        engine.profile.flush()
    assert 1000 <= query_profile(profile_directory, "SELECT count(*) FROM grams")[0][0] <= 1500
    assert query_profile(profile_directory, "SELECT count(*) FROM words") == [(50,)]
    assert get_first_candidate(start_engine(), NAME_KEYS) == NAME


def test_file_is_refused_as_profile_directory(start_engine, profile_directory):
    profile_directory.write_text("")
    with pytest.raises(ImeError, match="not a directory"):
        start_engine()
