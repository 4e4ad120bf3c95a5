"""`ime profile merge` and `ime profile backup`."""

import pytest
from support.profile_files import get_stored_hash, read_directory_bytes, read_tables
from support.typing_helpers import (
    NAME,
    NAME_KEYS,
    OTHER_NAME,
    OTHER_NAME_KEYS,
    assemble_name,
    assemble_other_name,
    get_candidates,
    type_and_select,
)

from ime import ImeError
from ime.profile.storage import store


@pytest.fixture
def laptop(tmp_path):
    """The directory of a second profile."""
    return tmp_path / "laptop"


def test_merge_is_idempotent_and_symmetric(start_engine, profile_directory, run_ime, laptop):
    local_engine, laptop_engine = start_engine(), start_engine(laptop)
    assemble_name(local_engine)
    assemble_other_name(laptop_engine)
    for engine in (local_engine, laptop_engine):
        for _ in range(2):
            type_and_select(engine, "nihao", "你好")
        engine.close()
    run_ime("words", "pin", "yx", "me@example.com", "--profile", laptop)
    run_ime("profile", "merge", laptop)
    expected = read_tables(profile_directory)
    run_ime("profile", "merge", laptop)
    run_ime("profile", "merge", profile_directory)
    run_ime("profile", "merge", profile_directory, "--profile", laptop)
    assert read_tables(profile_directory) == read_tables(laptop) == expected
    output = run_ime("convert", NAME_KEYS, OTHER_NAME_KEYS, "yx")
    assert output == f"{NAME}\n{OTHER_NAME}\nme@example.com\n"


@pytest.fixture
def name_forgotten_here_but_not_on_laptop(
    start_engine, profile_directory, run_ime, import_words, laptop
):
    engine = start_engine()
    assemble_name(engine)
    engine.close()
    import_words(NAME)
    run_ime("profile", "merge", profile_directory, "--profile", laptop)
    run_ime("words", "forget", NAME)


def test_merge_does_not_restore_forgotten_word(
    name_forgotten_here_but_not_on_laptop, start_engine, profile_directory, run_ime, laptop
):
    run_ime("profile", "merge", laptop)
    data = read_directory_bytes(profile_directory)
    assert NAME.encode() not in data and get_stored_hash("燚") not in data
    assert NAME not in get_candidates(start_engine(), NAME_KEYS)


def test_merge_carries_deletion_to_other_profile(
    name_forgotten_here_but_not_on_laptop, profile_directory, run_ime, laptop
):
    run_ime("profile", "merge", profile_directory, "--profile", laptop)
    data = read_directory_bytes(laptop)
    assert NAME.encode() not in data and get_stored_hash("燚") not in data


def test_merge_keeps_word_added_after_deletion_arrived(
    name_forgotten_here_but_not_on_laptop, profile_directory, run_ime, laptop
):
    run_ime("profile", "merge", profile_directory, "--profile", laptop)
    run_ime("words", "add", NAME, "--profile", laptop)
    run_ime("profile", "merge", laptop)
    assert run_ime("convert", NAME_KEYS) == f"{NAME}\n"


def test_merge_does_not_restore_forgotten_sentence(
    start_engine, profile_directory, run_ime, tmp_path
):
    sentence, engine = "我上个月被确诊为抑郁症", start_engine()
    for _ in range(2):
        type_and_select(engine, "woshanggeyuebeiquezhenweiyiyuzheng", sentence)
    engine.close()
    run_ime("profile", "backup", tmp_path / "backup")
    run_ime("words", "forget", sentence)
    expected = [row[:3] for row in read_tables(profile_directory)["grams"]]
    run_ime("profile", "merge", tmp_path / "backup")
    ngrams = [row[:3] for row in read_tables(profile_directory)["grams"] if row[1] or row[3]]
    assert set(ngrams) <= set(expected)
    assert get_stored_hash("抑郁症") not in read_directory_bytes(profile_directory)


@pytest.mark.usefixtures("existing_profile")
def test_merge_carries_demotion(profile_directory, run_ime, laptop):
    run_ime("words", "forget", "时间")
    run_ime("profile", "merge", profile_directory, "--profile", laptop)
    assert run_ime("convert", "shijian", "--profile", laptop) != "时间\n"


@pytest.mark.usefixtures("existing_profile")
def test_merge_does_not_demote_word_selected_since(start_engine, run_ime, tmp_path):
    run_ime("words", "forget", "时间")
    run_ime("profile", "backup", tmp_path / "backup")
    engine = start_engine()
    type_and_select(engine, "shijian", "时间")
    engine.close()
    run_ime("profile", "merge", tmp_path / "backup")
    assert run_ime("convert", "shijian") == "时间\n"


def test_merge_enforces_pin_limit(run_ime, monkeypatch):
    monkeypatch.setattr(store, "MAX_PHRASES", 1)
    run_ime("words", "pin", "dz", "北京")
    run_ime("words", "pin", "yx", "me@example.com", "--profile", "@other")
    with pytest.raises(ImeError, match="at most 1 pins"):
        run_ime("profile", "merge", "@other")
    assert run_ime("words", "list") == "北京\tdz\t1\tpinned\n"


@pytest.mark.parametrize(
    ("content", "message"), [("some notes\n" * 99, "not a profile"), (None, "no profile there")]
)
def test_merge_of_invalid_source_creates_no_profile(
    run_ime, profile_directory, tmp_path, content, message
):
    if content:
        (tmp_path / "source").write_text(content)
    with pytest.raises(ImeError, match=message):
        run_ime("profile", "merge", tmp_path / "source")
    assert not profile_directory.exists()


def test_backup_does_not_overwrite_file(run_ime, tmp_path):
    run_ime("words", "add", NAME)
    (tmp_path / "notes").write_text("some notes")
    with pytest.raises(ImeError, match="exists"):
        run_ime("profile", "backup", tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "some notes"


def test_export_does_not_overwrite_backup(run_ime, tmp_path):
    run_ime("words", "add", NAME)
    run_ime("profile", "backup", tmp_path / "backup")
    expected = (tmp_path / "backup").read_bytes()
    with pytest.raises(ImeError, match="cannot write"):
        run_ime("words", "export", tmp_path / "backup")
    assert (tmp_path / "backup").read_bytes() == expected
