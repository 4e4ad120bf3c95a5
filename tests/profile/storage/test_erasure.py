"""`ime profile erase`."""

import pytest
from support.profile_files import get_stored_hash, query_profile, read_directory_bytes, read_tables
from support.typing_helpers import (
    NAME,
    NAME_KEYS,
    OTHER_NAME,
    OTHER_NAME_KEYS,
    assemble_name,
    get_candidates,
    get_first_candidate,
    type_and_select,
)

from ime import ImeError


@pytest.fixture
def running_engine(start_engine, import_words):
    """An engine whose profile has the learned `NAME` and the imported `OTHER_NAME`."""
    engine = start_engine()
    assemble_name(engine)
    import_words(OTHER_NAME)
    engine.profile.flush()
    return engine


def test_erase_leaves_no_bytes(running_engine, profile_directory, run_ime):
    (profile_directory / "damaged-1.sqlite").write_text(NAME, encoding="utf-8")
    run_ime("profile", "erase", "--yes")
    running_engine.profile.flush()
    traces = [NAME.encode(), OTHER_NAME.encode(), get_stored_hash("燚")]
    assert [trace for trace in traces if trace in read_directory_bytes(profile_directory)] == []


def test_erase_reaches_running_engine(running_engine, run_ime):
    run_ime("profile", "erase", "--yes")
    running_engine.profile.flush()
    assert NAME not in get_candidates(running_engine, NAME_KEYS)
    assert get_first_candidate(running_engine, OTHER_NAME_KEYS) != OTHER_NAME
    assert running_engine.notices.take() is None


def test_erase_drops_deferred_counts_of_running_engine(running_engine, profile_directory, run_ime):
    for _ in range(2):
        type_and_select(running_engine, NAME_KEYS, NAME)
    run_ime("profile", "erase", "--yes")
    running_engine.close()
    assert query_profile(profile_directory, "SELECT * FROM grams WHERE third != 0") == []


def test_running_engine_learns_after_erase(running_engine, run_ime):
    run_ime("profile", "erase", "--yes")
    running_engine.profile.flush()
    assemble_name(running_engine)
    running_engine.close()
    assert run_ime("words", "list") == f"{NAME}\tli xiao yi\t1\tlearned\n"


def test_merge_refuses_erased_data_unless_asked(running_engine, run_ime, tmp_path):
    run_ime("profile", "backup", tmp_path / "backup")
    run_ime("profile", "erase", "--yes")
    with pytest.raises(ImeError, match="erased"):
        run_ime("profile", "merge", tmp_path / "backup")
    assert run_ime("words", "list") == ""
    run_ime("profile", "merge", tmp_path / "backup", "--restore-erased")
    assert run_ime("convert", NAME_KEYS, OTHER_NAME_KEYS) == f"{NAME}\n{OTHER_NAME}\n"


@pytest.mark.parametrize("size", [0, 1, 50, 100, 511, 4096, 10_000, -1])
def test_erase_works_on_truncated_profile(profile_directory, run_ime, size):
    run_ime("words", "add", NAME)
    path = profile_directory / "profile.sqlite"
    path.write_bytes(path.read_bytes()[:size])
    run_ime("profile", "erase", "--yes")
    assert not any(read_tables(profile_directory).values())
    assert NAME.encode() not in read_directory_bytes(profile_directory)


def test_erase_works_on_newer_schema(profile_directory, run_ime):
    run_ime("words", "add", NAME)
    query_profile(profile_directory, "PRAGMA user_version = 99")
    run_ime("profile", "erase", "--yes")
    assert run_ime("words", "list") == ""


def test_erase_follows_symbolic_link(profile_directory, run_ime, tmp_path):
    run_ime("words", "add", NAME)
    path, target = profile_directory / "profile.sqlite", tmp_path / "elsewhere.sqlite"
    path.symlink_to(path.rename(target))
    run_ime("profile", "erase", "--yes")
    assert path.is_symlink() and NAME.encode() not in target.read_bytes()


def test_erase_refuses_database_of_another_program(profile_directory, run_ime):
    profile_directory.mkdir()
    query_profile(profile_directory, "CREATE TABLE customers AS SELECT 'someone'")
    with pytest.raises(ImeError, match="not an ime profile"):
        run_ime("profile", "erase", "--yes")
    assert query_profile(profile_directory, "SELECT * FROM customers") == [("someone",)]
