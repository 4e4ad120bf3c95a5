"""Corrupt, truncated and unsupported profile files."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from support.cli import invoke_cli
from support.profile_files import query_profile
from support.typing_helpers import (
    NAME,
    NAME_KEYS,
    OTHER_NAME,
    OTHER_NAME_KEYS,
    assemble_name,
    assemble_other_name,
    get_candidates,
    get_first_candidate,
    learn_random_commits,
    type_and_select,
)

from ime import ImeError
from ime.profile.storage import opening
from ime.profile.storage.database import SCHEMA_VERSION


@pytest.fixture
def database_path(start_engine, profile_directory):
    """The database of a closed profile that has `NAME` and many counts."""
    engine = start_engine()
    assemble_name(engine)
    learn_random_commits(engine, 300)
    engine.close()
    return profile_directory / "profile.sqlite"


def read_quarantined_files(directory):
    return [path.read_bytes() for path in directory.glob("damaged-*.sqlite")]


@pytest.mark.parametrize("size", [0, 1, 16, 50, 99, 100, 512, 4095, 4096, 20_000, -4096, -1, None])
def test_damaged_file_is_quarantined_with_one_notice(start_engine, database_path, size):
    damaged = b"junk" * 5000 if size is None else database_path.read_bytes()[:size]
    database_path.write_bytes(damaged)
    engine = start_engine()
    assert "damaged" in engine.notices.take()
    assemble_other_name(engine)
    engine.close()
    assert engine.notices.take() is None
    assert read_quarantined_files(database_path.parent) == [damaged]
    assert get_first_candidate(start_engine(), OTHER_NAME_KEYS) == OTHER_NAME


@pytest.mark.parametrize("size", [0, 50, -1])
def test_command_quarantines_truncated_file_with_warning(run_ime, database_path, size):
    damaged = database_path.read_bytes()[:size]
    database_path.write_bytes(damaged)
    result = invoke_cli("words", "list")
    assert result.exit_code == 0 and "damaged" in result.stderr
    assert read_quarantined_files(database_path.parent) == [damaged]


@pytest.mark.parametrize("size", [0, 50, -1])
def test_running_engine_quarantines_truncated_file(start_engine, database_path, size):
    engine = start_engine()
    with database_path.open("r+b") as stream:
        stream.truncate(size % database_path.stat().st_size)
    engine.profile.flush()
    assert "damaged" in engine.notices.take()
    assert len(read_quarantined_files(database_path.parent)) == 1


def test_file_that_grows_while_it_is_opened_is_not_quarantined(database_path, monkeypatch):
    get_size, attempts = opening._get_size, []

    def get_size_then_grow_file(path):
        size = get_size(path)
        attempts.append(path)
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect(path, timeout=0)) as writer,
            writer,
        ):
            writer.execute("INSERT INTO snapshot VALUES (hex(randomblob(8)), zeroblob(999999))")
        return size

    monkeypatch.setattr(opening, "_get_size", get_size_then_grow_file)
    opening.connect_validated(database_path).close()
    assert attempts == [database_path]


def test_recovery_keeps_readable_rows(start_engine, database_path):
    data = database_path.read_bytes()
    database_path.write_bytes(data[: len(data) * 3 // 4])
    assert NAME in get_candidates(start_engine(), NAME_KEYS)


def test_learning_works_after_random_damage(start_engine, database_path, tmp_path):
    original, rng = database_path.read_bytes(), random.Random(1)
    for trial in range(12):
        data = bytearray(original)
        for _ in range(rng.choice([5, 50, 500])):
            data[rng.randrange(100, len(data))] = rng.randrange(256)
        directory = tmp_path / str(trial)
        directory.mkdir()
        (directory / "profile.sqlite").write_bytes(data)
        engine = start_engine(directory)
        assemble_other_name(engine)
        engine.close()
        assert OTHER_NAME in get_candidates(start_engine(directory), OTHER_NAME_KEYS)


def test_running_engine_drops_profile_whose_directory_was_deleted(start_engine, database_path):
    engine = start_engine()
    shutil.rmtree(database_path.parent)
    engine.profile.flush()
    assert NAME not in get_candidates(engine, NAME_KEYS)
    assert not database_path.parent.exists()


def test_invalid_snapshot_is_replaced_by_rows(start_engine, database_path):
    query_profile(database_path, "UPDATE snapshot SET data = zeroblob(40)")
    assert get_first_candidate(start_engine(), NAME_KEYS) == NAME


def test_invalid_imported_lexicon_is_compiled_again(start_engine, profile_directory, import_words):
    import_words(OTHER_NAME)
    next(profile_directory.glob("imported-*")).write_bytes(b"junk")
    engine = start_engine()
    engine.profile.flush()
    assert get_first_candidate(engine, OTHER_NAME_KEYS) == OTHER_NAME


def test_newer_schema_is_reported_and_not_changed(start_engine, database_path, run_ime):
    query_profile(database_path, f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    expected = database_path.read_bytes()
    engine = start_engine()
    assert "upgrade ime" in engine.notices.take()
    type_and_select(engine, "nihao", "你好")
    engine.close()
    with pytest.raises(ImeError, match="upgrade ime"):
        run_ime("words", "list")
    assert database_path.read_bytes() == expected
