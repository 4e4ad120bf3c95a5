"""Forgetting: what it removes, what it keeps and reports, and what it leaves in the files."""

import pytest
from support.profile_files import get_stored_hash, query_profile, read_directory_bytes, read_tables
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
    type_and_select,
)

from ime_ext.core.hashing import hash_words

SENTENCE, SENTENCE_KEYS = "我上个月被确诊为抑郁症", "woshanggeyuebeiquezhenweiyiyuzheng"


@pytest.mark.parametrize("by_key", [True, False])
def test_forgotten_word_leaves_no_bytes(
    start_engine, profile_directory, run_ime, import_words, by_key
):
    engine = start_engine()
    assemble_name(engine)
    type_and_select(engine, "lixiaoyihao", NAME, "号")
    import_words(NAME, OTHER_NAME)
    run_ime("words", "pin", "lxy", NAME)
    engine.profile.flush()
    assert NAME.encode() in read_directory_bytes(profile_directory)
    if by_key:
        forget_first_candidate(engine, NAME_KEYS)
        assert NAME not in get_candidates(engine, NAME_KEYS, limit=5)
        assert f"{NAME}号" in run_ime("words", "list")
        run_ime("words", "forget", f"{NAME}号")
    else:
        run_ime("words", "forget", "--containing", NAME)
    engine.profile.flush()
    assert NAME not in get_candidates(engine, NAME_KEYS) + get_candidates(engine, "lxy")
    assert get_first_candidate(engine, OTHER_NAME_KEYS) == OTHER_NAME
    data = read_directory_bytes(profile_directory)  # while the engine still has it open
    traces = ["燚".encode(), b"li xiao yi", get_stored_hash("燚"), get_stored_hash(NAME)]
    assert [trace for trace in traces if trace in data] == []


@pytest.mark.parametrize("text", ["燚燚", NAME, SENTENCE, SENTENCE * 9])
@pytest.mark.usefixtures("existing_profile")
def test_tombstone_is_one_row_without_hash_of_text_or_parts(run_ime, profile_directory, text):
    run_ime("words", "forget", text)
    (row,) = query_profile(profile_directory, "SELECT * FROM tombstones")
    assert list(map(type, row)) == [int, int, int]
    data = read_directory_bytes(profile_directory)
    parts = {text[start:end] for end in range(len(text) + 1) for start in range(end)}
    assert [part for part in parts if get_stored_hash(part) in data or part.encode() in data] == []


@pytest.mark.usefixtures("existing_profile")
def test_tombstones_of_texts_with_same_parts_share_no_value(run_ime, profile_directory):
    run_ime("words", "forget", SENTENCE, SENTENCE[:-1], SENTENCE[1:])
    rows = query_profile(profile_directory, "SELECT * FROM tombstones")
    assert len({value for row in rows for value in row}) == 3 * 3


def test_forgetting_sentence_removes_its_ngrams(start_engine, run_ime, profile_directory):
    engine = start_engine()
    for _ in range(2):
        type_and_select(engine, SENTENCE_KEYS, SENTENCE)
    engine.close()
    assert get_stored_hash("抑郁症") in read_directory_bytes(profile_directory)
    run_ime("words", "forget", SENTENCE)
    assert get_stored_hash("抑郁症") not in read_directory_bytes(profile_directory)
    line_start = hash_words(["\n"])[0]
    query = f"SELECT * FROM grams WHERE second % 2 != 0 AND second != {line_start}"
    assert query_profile(profile_directory, query) == []


@pytest.mark.parametrize("by_key", [True, False])
def test_unsaved_counts_do_not_restore_forgotten_word(
    start_engine, run_ime, profile_directory, by_key
):
    run_ime("words", "add", NAME)
    engine = start_engine()
    for _ in range(2):
        type_and_select(engine, NAME_KEYS, NAME)
    if by_key:
        forget_first_candidate(engine, NAME_KEYS)
    else:
        run_ime("words", "forget", NAME)
    engine.close()
    data = read_directory_bytes(profile_directory)
    assert get_stored_hash(NAME) not in data and get_stored_hash("燚") not in data


@pytest.fixture
def profile_with_longer_name(start_engine):
    engine = start_engine()
    type_and_select(engine, "lizihan", "李", "梓涵")
    engine.close()


def test_forgetting_keeps_longer_word(profile_with_longer_name, run_ime):
    assert run_ime("words", "forget", "李梓").endswith("; kept 李梓涵\n")
    assert run_ime("words", "list") == "李梓涵\tli zi han\t1\tlearned\n"
    assert run_ime("convert", "lizihan") == "李梓涵\n"


def test_containing_option_removes_and_names_longer_word(profile_with_longer_name, run_ime):
    output = run_ime("words", "forget", "--containing", "李梓")
    assert "Forgot 李梓涵: removed the learned word" in output
    assert run_ime("words", "list") == ""


def test_command_reports_each_removed_entry(start_engine, run_ime, import_words):
    engine = start_engine()
    assemble_name(engine)
    engine.close()
    import_words(NAME)
    run_ime("words", "pin", "lxy", NAME)
    assert run_ime("words", "forget", NAME) == (
        f"Forgot {NAME}: removed the learned word, the imported (list.txt) word, the pin for lxy,"
        f" the counts of {NAME} 李 李晓 晓 晓燚 燚\n"
    )


def test_forget_key_reports_each_removed_entry(start_engine):
    engine = start_engine()
    assemble_name(engine)
    assert forget_first_candidate(engine, NAME_KEYS) == (
        f"Forgot {NAME}: removed the user word, the counts of {NAME} 李 李晓 晓 晓燚 燚"
    )


def test_unknown_word_is_reported_and_removes_nothing(start_engine, run_ime, profile_directory):
    engine = start_engine()
    assemble_name(engine)
    engine.close()
    expected = read_tables(profile_directory) | {"tombstones": None}
    assert run_ime("words", "forget", "燚岫") == "燚岫 is unknown: nothing was removed\n"
    assert read_tables(profile_directory) | {"tombstones": None} == expected


@pytest.mark.usefixtures("existing_profile")
def test_forgetting_builtin_word_demotes_it(run_ime):
    assert run_ime("convert", "xi'an") == "西安\n"
    output = run_ime("words", "forget", "西安")
    assert output == "Forgot 西安: demoted the built-in word until you pick it again\n"
    assert "西安" not in run_ime("convert", "xian", "-n", "5")
    assert run_ime("convert", "xi'an") != "西安\n"


def test_forget_key_demotes_builtin_word_at_once_and_after_restart(start_engine):
    engine = start_engine()
    assert "demoted" in forget_first_candidate(engine, "shijian")
    assert get_first_candidate(engine, "shijian") != "时间"
    engine.close()
    assert get_first_candidate(start_engine(), "shijian") != "时间"


@pytest.mark.usefixtures("existing_profile")
def test_selecting_demoted_word_restores_it_in_every_engine(start_engine, run_ime):
    run_ime("words", "forget", "时间")
    engine, other_engine = start_engine(), start_engine()
    type_and_select(engine, "shijian", "时间")
    engine.profile.flush()
    other_engine.profile.flush()
    for each in (engine, other_engine, start_engine()):
        assert get_first_candidate(each, "shijian") == "时间"


@pytest.mark.usefixtures("existing_profile")
def test_reverted_selection_leaves_word_demoted(start_engine, run_ime):
    run_ime("words", "forget", "时间")
    engine = start_engine()
    type_and_select(engine, "shijian", "时间").press("backspace")
    assert get_first_candidate(engine, "shijian") != "时间"
    engine.close()
    assert get_first_candidate(start_engine(), "shijian") != "时间"


@pytest.mark.usefixtures("existing_profile")
def test_learn_command_skips_forgotten_sentence(run_ime, profile_directory, tmp_path):
    run_ime("words", "forget", SENTENCE)
    (tmp_path / "notes.txt").write_text(f"医生说{SENTENCE}了\n医生说{SENTENCE}。\n", "utf-8")
    run_ime("learn", tmp_path / "notes.txt")
    data = read_directory_bytes(profile_directory)
    assert get_stored_hash("医生") in data and get_stored_hash("抑郁症") not in data


@pytest.mark.parametrize(
    ("method", "damage"), [("command", "header"), ("key", "pages"), ("merge", "shifted")]
)
def test_forgetting_redacts_only_that_word_from_quarantined_file(
    start_engine, profile_directory, run_ime, import_words, tmp_path, method, damage
):
    engine = start_engine()
    assemble_name(engine)
    assemble_other_name(engine)
    engine.close()
    import_words(NAME, "覃岫芦 qin xiu lu")
    run_ime("words", "pin", "lxyyy", NAME)
    run_ime("words", "pin", "yx", "me@example.com" * 9)
    path = profile_directory / "profile.sqlite"
    original_rows, data = read_tables(profile_directory)["grams"], bytearray(path.read_bytes())
    for offset in range(0, len(data) if damage == "pages" else 1, 4096):
        data[offset : offset + 8] = bytes(8 + 3 * (damage == "shifted"))
    path.write_bytes(data)
    assert NAME not in run_ime("words", "list")  # nothing was recovered
    if method == "key":
        run_ime("words", "add", NAME)
        engine = start_engine()
        forget_first_candidate(engine, NAME_KEYS)
        engine.close()
    elif method == "merge":  # which brings only the tombstone
        run_ime("words", "add", NAME, "--profile", tmp_path / "laptop")
        run_ime("words", "forget", NAME, "--profile", tmp_path / "laptop")
        run_ime("profile", "merge", tmp_path / "laptop")
    else:
        run_ime("words", "forget", NAME)
    traces = ["燚".encode(), b"li xiao yi", b"lxyyy", get_stored_hash("燚")]
    assert [trace for trace in traces if trace in read_directory_bytes(profile_directory)] == []
    (quarantined,) = profile_directory.glob("damaged-*")
    assert not quarantined.stat().st_mode & 0o077

    run_ime("words", "forget", "石头")  # a second redaction loses nothing either
    run_ime("profile", "merge", quarantined)
    expected = [OTHER_NAME, "覃岫芦", "me@example.com" * 9]
    assert run_ime("convert", OTHER_NAME_KEYS, "qinxiulu", "yx").split() == expected
    name_rows = {row for row in original_rows if row[2] == hash_words([OTHER_NAME])[0]}
    assert name_rows and name_rows <= set(read_tables(profile_directory)["grams"])


def test_removing_dictionary_redacts_quarantined_file(profile_directory, run_ime, import_words):
    import_words(NAME, name="secret.txt")
    import_words(OTHER_NAME, name="other.txt")
    data = (profile_directory / "profile.sqlite").read_bytes()
    (profile_directory / "damaged-1.sqlite-wal").write_bytes(data)
    (profile_directory / "damaged-1.sqlite").write_bytes(b"junk")
    run_ime("words", "forget", "--dictionary", "secret.txt")
    assert NAME.encode() not in read_directory_bytes(profile_directory)
    assert OTHER_NAME in run_ime("words", "list")
