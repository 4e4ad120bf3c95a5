"""Profiles and backups of schema 1, as earlier releases wrote them. See schema_1/."""

import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.profile_files import (
    get_stored_hash,
    query_profile,
    read_directory_bytes,
    read_tables,
    run_script,
)
from support.typing_helpers import (
    NAME,
    NAME_KEYS,
    OTHER_NAME,
    OTHER_NAME_KEYS,
    get_first_candidate,
    type_and_select,
)

from ime import ImeError

SAMPLES = Path(__file__).with_name("schema_1")
FORGOTTEN_TRACES = ["岫".encode(), *map(get_stored_hash, ["覃岫芦", "岫", "抑郁症", "确诊"])]
EXPECTED_CANDIDATES = {
    NAME_KEYS: NAME,
    OTHER_NAME_KEYS: OTHER_NAME,
    "xiwan": "郗婉",
    "gongshi": "攻势",
    "yx": "me@example.com",
}


def extract_sample(name, directory):
    directory.mkdir(exist_ok=True)
    (directory / name).write_bytes(lzma.decompress((SAMPLES / f"{name}.xz").read_bytes()))
    return directory / name


@pytest.fixture
def old_profile(profile_directory):
    return extract_sample("profile.sqlite", profile_directory)


@pytest.fixture
def old_backup(tmp_path):
    return extract_sample("backup.sqlite", tmp_path)


def get_first_candidates(engine):
    engine.profile.flush()  # waits for the lexicon of imported words
    return {keys: get_first_candidate(engine, keys) for keys in EXPECTED_CANDIDATES}


def read_tables_without_clocks_and_tombstones(path):
    tables = read_tables(path)
    return tables | {"grams": [row[:5] for row in tables["grams"]], "tombstones": None}


def list_forgotten_traces(directory):
    data = read_directory_bytes(directory)
    return [trace for trace in FORGOTTEN_TRACES if trace in data]


def test_migration_keeps_every_row(old_profile, start_engine):
    expected = read_tables_without_clocks_and_tombstones(old_profile)
    start_engine().close()
    assert query_profile(old_profile, "PRAGMA user_version") == [(2,)]
    assert read_tables_without_clocks_and_tombstones(old_profile) == expected


def test_migrated_profile_is_in_force(old_profile, start_engine):
    engine = start_engine()
    assert get_first_candidates(engine) == EXPECTED_CANDIDATES
    assert engine.notices.take() is None


def test_migration_leaves_wal_mode(old_profile, run_ime):
    assert query_profile(old_profile, "PRAGMA journal_mode") == [("wal",)]
    run_ime("words", "list")
    assert query_profile(old_profile, "PRAGMA journal_mode") == [("delete",)]


def test_migration_replaces_readable_tombstones(old_profile, run_ime):
    marks = [mark for (mark,) in query_profile(old_profile, "SELECT mark FROM tombstones")]
    assert len(marks) > 20
    run_ime("profile", "show")
    assert query_profile(old_profile, "SELECT count(*) FROM tombstones") == [(2,)]
    data = read_directory_bytes(old_profile.parent)
    assert [mark for mark in marks if mark.to_bytes(8, signed=True) in data] == []


def test_migrated_deletions_apply_to_older_backup(old_profile, old_backup, run_ime):
    assert all(trace in old_backup.read_bytes() for trace in FORGOTTEN_TRACES)
    run_ime("profile", "merge", old_backup)
    assert list_forgotten_traces(old_profile.parent) == []


def test_migrated_deletions_apply_to_learn_command(old_profile, run_ime, tmp_path):
    (tmp_path / "notes.txt").write_text("请覃岫芦开会\n覃岫芦说好\n我们问覃岫芦\n", "utf-8")
    run_ime("learn", tmp_path / "notes.txt")
    assert list_forgotten_traces(old_profile.parent) == []


def test_old_backup_merges_without_being_changed(old_backup, run_ime, start_engine):
    expected = old_backup.read_bytes()
    run_ime("profile", "merge", old_backup)
    assert get_first_candidates(start_engine()) == EXPECTED_CANDIDATES
    assert old_backup.read_bytes() == expected


def test_merging_old_profile_brings_its_deletions(old_backup, run_ime, profile_directory, tmp_path):
    run_ime("profile", "merge", old_backup)
    run_ime("profile", "merge", extract_sample("profile.sqlite", tmp_path / "laptop"))
    assert list_forgotten_traces(profile_directory) == []


def test_incognito_uses_old_profile_without_migrating_it(old_profile, start_engine):
    expected = old_profile.read_bytes()
    assert get_first_candidates(start_engine(incognito=True)) == EXPECTED_CANDIDATES
    assert old_profile.read_bytes() == expected


def test_old_profile_is_readable_when_writes_fail(old_profile):
    script = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
print(NAME in run_cli("words", "list", "--profile", directory))
"""
    assert run_script(old_profile.parent, script) == "True\n"


def test_migration_waits_for_older_program_to_close(old_profile, start_engine, run_ime):
    with closing(sqlite3.connect(old_profile)) as older_program:
        older_program.execute("SELECT * FROM words").fetchall()
        engine = start_engine()
        assert get_first_candidate(engine, NAME_KEYS) == NAME
        type_and_select(engine, "qinxiulu", *"覃岫芦")
        with pytest.raises(ImeError, match="close the programs"):
            engine.profile.flush()
    engine.profile.flush()
    assert "覃岫芦" in run_ime("words", "list")


def test_recovery_of_old_profile_keeps_its_deletions(old_profile, old_backup, run_ime):
    old_profile.write_bytes(old_profile.read_bytes()[:-4096])
    run_ime("profile", "merge", old_backup)
    assert "覃岫芦" not in run_ime("words", "list")
    assert list(old_profile.parent.glob("damaged-*.sqlite"))


def test_profile_of_version_0_1_0_is_in_force(start_engine, profile_directory, run_ime):
    profile_directory.mkdir()
    with closing(sqlite3.connect(profile_directory / "profile.sqlite")) as database:
        database.executescript((SAMPLES / "version-0.1.0.sql").read_text(encoding="utf-8"))
    engine = start_engine()
    keys_in_sample = EXPECTED_CANDIDATES.keys() - {"xiwan"}
    candidates = get_first_candidates(engine)
    assert all(candidates[keys] == EXPECTED_CANDIDATES[keys] for keys in keys_in_sample)
    assert engine.notices.take() is None
    assert engine.profile.create_learner().cache.get_unigram_log_prob("攻势") > -10
    assert json.loads(run_ime("profile", "show", "--json"))["commits"] == 3
