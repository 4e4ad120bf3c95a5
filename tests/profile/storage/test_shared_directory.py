"""`sync_directory`: two profiles of the same name stand for two machines."""

import shutil

import pytest
from support.cli import run_cli
from support.profile_files import get_stored_hash, query_profile, read_directory_bytes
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

from ime import Config
from ime.profile.storage import sync_worker


@pytest.fixture
def laptop(tmp_path):
    return tmp_path / "laptop/profile"


@pytest.fixture
def shared(tmp_path):
    """The subdirectory of the sync directory in which the two profiles meet."""
    return tmp_path / "cloud/profile"


@pytest.fixture
def start_synced(start_engine, shared):
    config = Config(sync_directory=str(shared.parent))
    return lambda *directory, **options: start_engine(*directory, config=config, **options)


@pytest.fixture
def exchange_all(start_synced, profile_directory, laptop):
    """A function that runs an engine on each machine in turn, until both have all changes."""

    def run_engines():
        for directory in (laptop, profile_directory, laptop, profile_directory):
            start_synced(directory).close()

    return run_engines


def list_texts(directory):
    lines = run_cli("words", "list", "--profile", directory).splitlines()
    return sorted(line.split("\t")[0] for line in lines)


def read_file_times(shared):
    return {path.name: path.stat().st_mtime_ns for path in shared.iterdir()}


def test_machines_merge_through_one_private_file_each(
    start_synced, exchange_all, profile_directory, laptop, shared
):
    for engine, assemble in (
        (start_synced(), assemble_name),
        (start_synced(laptop), assemble_other_name),
    ):
        assemble(engine)
        engine.close()
    exchange_all()
    assert list_texts(profile_directory) == list_texts(laptop) == sorted([NAME, OTHER_NAME])
    assert [path.stat().st_mode & 0o777 for path in shared.iterdir()] == [0o600, 0o600]


def test_running_engines_merge_by_themselves(start_synced, laptop, monkeypatch):
    monkeypatch.setattr(sync_worker, "EXCHANGE_INTERVAL_SECONDS", 0.1)
    laptop_engine = start_synced(laptop)
    assemble_name(start_synced())
    assert wait_until(lambda: get_first_candidate(laptop_engine, NAME_KEYS) == NAME)


def test_unchanged_profiles_rewrite_no_file(run_ime, exchange_all, shared):
    run_ime("words", "add", NAME)
    exchange_all()
    expected = read_file_times(shared)
    exchange_all()
    assert read_file_times(shared) == expected


def test_counts_are_published_only_after_many_words(start_synced, run_ime, shared):
    run_ime("words", "add", NAME)
    engine = start_synced()
    engine.profile.flush()
    first_times = read_file_times(shared)
    type_and_select(engine, NAME_KEYS, NAME)
    engine.profile.flush()
    assert read_file_times(shared) == first_times
    for _ in range(200):
        type_and_select(engine, "jintiantianqihenhao", "今天天气很好")
    engine.profile.flush()
    assert read_file_times(shared) != first_times


def test_published_file_has_no_snapshot_or_revisions(start_synced, shared):
    engine = start_synced()
    learn_random_commits(engine, 20)
    engine.profile.flush()
    assemble_name(engine)
    engine.close()
    (path,) = shared.iterdir()
    assert query_profile(path, "SELECT DISTINCT revision FROM grams") == [(0,)]
    assert query_profile(path, "SELECT * FROM snapshot") == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["forget", NAME], ["me@example.com", OTHER_NAME]),
        (["pin", "yx", "me@example.com", "--remove"], [NAME, OTHER_NAME]),
        (["forget", "--dictionary", "list.txt"], ["me@example.com", NAME]),
    ],
)
@pytest.mark.usefixtures("existing_profile")
def test_deletion_reaches_every_machine(
    run_ime, import_words, exchange_all, profile_directory, laptop, command, expected
):
    run_ime("words", "add", NAME)
    import_words(OTHER_NAME)
    exchange_all()
    run_ime("words", *command)
    exchange_all()
    assert list_texts(profile_directory) == list_texts(laptop) == sorted(expected)


@pytest.mark.usefixtures("existing_profile")
def test_pin_added_again_after_removal_is_kept(run_ime, exchange_all, laptop):
    for options in (["--remove"], []):
        exchange_all()
        run_ime("words", "pin", "yx", "me@example.com", *options)
    exchange_all()
    assert list_texts(laptop) == ["me@example.com"]


def test_forgotten_word_leaves_every_shared_file(run_ime, exchange_all, shared):
    run_ime("words", "add", NAME)
    exchange_all()
    run_ime("words", "forget", NAME)
    assert len(list(shared.iterdir())) == 1  # this machine's file is gone at once
    exchange_all()
    data = read_directory_bytes(shared)
    assert NAME.encode() not in data and get_stored_hash(NAME) not in data


def test_erased_data_does_not_return(
    run_ime, exchange_all, start_synced, profile_directory, shared
):
    run_ime("words", "add", NAME)
    exchange_all()
    run_ime("profile", "erase", "--yes")
    assert len(list(shared.iterdir())) == 1
    engine = start_synced()
    engine.close()
    assert "erased" in engine.notices.take()
    assert list_texts(profile_directory) == []


def test_copied_profile_merges_with_original(
    run_ime, exchange_all, start_synced, profile_directory, laptop
):
    run_ime("words", "add", NAME)
    start_synced().close()
    shutil.copytree(profile_directory, laptop)
    run_ime("words", "add", OTHER_NAME, "--profile", laptop)
    exchange_all()
    assert list_texts(profile_directory) == sorted([NAME, OTHER_NAME])


def test_profiles_with_different_names_do_not_merge(run_ime, start_synced, tmp_path):
    run_ime("words", "add", NAME)
    start_synced().close()
    start_synced(tmp_path / "work").close()
    assert not (tmp_path / "work").exists()


def test_partial_file_is_reported_and_merged_once_complete(run_ime, start_synced, laptop, shared):
    run_ime("words", "add", NAME)
    start_synced().close()
    (path,) = shared.iterdir()
    data = path.read_bytes()
    path.write_bytes(data[:5000])
    engine = start_synced(laptop)
    engine.profile.flush()
    assert engine.notices.take().startswith(f"cannot merge {path}")
    path.write_bytes(data)
    engine.profile.flush()
    assert get_first_candidate(engine, NAME_KEYS) == NAME


def test_unreachable_directory_is_reported_and_learning_continues(
    start_engine, profile_directory, tmp_path
):
    engine = start_engine(config=Config(sync_directory=str(tmp_path / "unmounted/cloud")))
    assemble_name(engine)
    engine.close()
    assert engine.notices.take().startswith("cannot use sync_directory")
    assert list_texts(profile_directory) == [NAME]


def test_incognito_exchanges_nothing(run_ime, start_synced, shared):
    run_ime("words", "add", NAME)
    start_synced(incognito=True).close()
    assert not shared.parent.exists()
