"""Tries to reconstruct typed text from a profile that the test made, with the built-in lexicon."""

import random
import struct
from functools import cache

import pytest
from support.profile_files import get_stored_hash, query_profile, read_directory_bytes
from support.typing_helpers import learn_random_commits, press_keys, type_and_select
from support.waiting import wait_until

from ime import Engine
from ime.decoder import Candidate
from ime.profile.learning import retention
from ime.profile.storage import sync_worker
from ime_ext.core.hashing import hash_words

SENTENCES = [
    {"woshanggeyue": "我上个月", "beiquezhenweiyiyuzheng": "被确诊为抑郁症"},
    {"gongsijuedingxiazhoucaiyuan": "公司决定下周裁员"},
    {"yaoshifangzai": "钥匙放在", "menkoudehuapenxiamian": "门口的花盆下面"},
    {"lvshijianyiwomenxianfenju": "律师建议我们先分居"},
    {"mingtianxiawu": "明天下午", "quyiyuanzuoshoushu": "去医院做手术"},
    {"daikuanyijingyuqisangeyue": "贷款已经逾期三个月"},
    {"qingbuyaogaosubieren": "请不要告诉别人", "zhejianshiqing": "这件事情"},
    {"mianshijieguohenbulixiang": "面试结果很不理想"},
    {"haizifangxueyihou": "孩子放学以后", "duzihuijia": "独自回家"},
    {"hetongjinechaoguoyusuan": "合同金额超过预算"},
]
CLAUSES = [clause for sentence in SENTENCES for clause in sentence.values()]
CHARACTER_CLASS = 2  # `second` in the row of a character


@cache
def invert_hashes():
    """Return the text of every word and character hash, as anyone with the model can."""
    model = Engine().models.ngram
    words = [*map(model.word, range(len(model))), *map(chr, range(0x4E00, 0xA000))]
    return dict(zip(hash_words(words), words, strict=True))


def type_sentences(engine):
    """Type each clause, and correct it if the first candidate is wrong."""
    for sentence in SENTENCES:
        context = ""
        for keys, clause in sentence.items():
            session, remaining = press_keys(engine, keys, context)[0], clause
            while remaining:
                texts = [candidate.text for candidate in session.candidates(limit=1000)]
                selected = max((text for text in texts if remaining.startswith(text)), key=len)
                session.select(texts.index(selected))
                remaining = remaining.removeprefix(selected)
            context += clause + "，"


def reconstruct_by_chaining(directory):
    """Return the clauses that some path through the stored bigrams spells."""
    texts = invert_hashes()
    rows = query_profile(directory, "SELECT first, second, third FROM grams")
    pairs = {pair for row in rows for pair in (row[:2], row[1:]) if set(pair) <= texts.keys()}
    bigrams = {(texts[first], texts[second]) for first, second in pairs}
    paths = {(first + second, second) for first, second in bigrams}
    found = set()
    while paths := {path for path in paths if any(path[0] in clause for clause in CLAUSES)}:
        found |= {text for text, _ in paths}
        paths = {(text + b, b) for text, last in paths for a, b in bigrams if a == last}
    return [clause for clause in CLAUSES if clause in found]


def reconstruct_by_reordering(word_hashes):
    """Return the clauses whose every character is in one of the words.

    This bounds what any language model could put in order.
    """
    characters = set("".join(invert_hashes().get(word_hash, "") for word_hash in word_hashes))
    return [clause for clause in CLAUSES if characters.issuperset(clause)]


def read_row_hashes(directory):
    rows = query_profile(directory, "SELECT first, second, third FROM grams")
    return {word_hash for row in rows for word_hash in row}


def read_snapshot_entries(directory):
    """Return `(fingerprint, count, followed, seen)` of each entry in the snapshot's count table."""
    ((data,),) = query_profile(directory, "SELECT data FROM snapshot WHERE name = 'counts'")
    entries = data[: -(2**17)]  # the bigram filter follows
    return [entry[1:] for entry in struct.iter_unpack("=IIffI", entries)]


def read_snapshot_hashes(directory):
    fingerprints = {entry[0] for entry in read_snapshot_entries(directory)}
    return {word_hash for word_hash in invert_hashes() if word_hash % 2**32 in fingerprints}


def read_counts(directory):
    """Return every row but the total."""
    return query_profile(directory, "SELECT * FROM grams WHERE third != 0")


def wait_for_commits(directory, commit_count):
    query = "SELECT count FROM tallies WHERE name = 'commits'"
    wait_until(lambda: query_profile(directory, query) == [(commit_count,)])


def test_attack_reconstructs_sentences_typed_twice(start_engine, profile_directory):
    engine = start_engine()
    type_sentences(engine)
    type_sentences(engine)
    engine.close()
    assert reconstruct_by_chaining(profile_directory) == CLAUSES
    assert reconstruct_by_reordering(read_row_hashes(profile_directory)) == CLAUSES
    assert reconstruct_by_reordering(read_snapshot_hashes(profile_directory)) == CLAUSES


def test_attack_reconstructs_no_clause_typed_once(start_engine, profile_directory):
    engine = start_engine()
    type_sentences(engine)
    engine.close()
    assert reconstruct_by_chaining(profile_directory) == []
    hashes = read_row_hashes(profile_directory) | read_snapshot_hashes(profile_directory)
    assert reconstruct_by_reordering(hashes) == []


@pytest.mark.parametrize(("repetitions", "expected"), [(1, []), (2, CLAUSES)])
def test_attack_reconstructs_learned_file_only_if_it_repeats(
    run_ime, profile_directory, tmp_path, repetitions, expected
):
    lines = [
        "，".join(sentence.values()) + ending
        for ending in "。！"[:repetitions]
        for sentence in SENTENCES
    ]
    (tmp_path / "diary.txt").write_text("\n".join(lines), encoding="utf-8")
    run_ime("learn", tmp_path / "diary.txt")
    assert reconstruct_by_chaining(profile_directory) == expected
    hashes = read_row_hashes(profile_directory) | read_snapshot_hashes(profile_directory)
    assert reconstruct_by_reordering(hashes) == expected


def test_correct_commit_stores_no_word_or_character(start_engine, profile_directory):
    engine = start_engine()
    type_and_select(engine, "jintiantianqihenhao", "今天天气很好", context="他说")
    engine.close()
    assert read_counts(profile_directory) == []


def test_correction_stores_no_other_word_than_the_one_before(start_engine, profile_directory):
    engine = start_engine()
    type_and_select(engine, "zuotianlixiaoyilaile", "昨天", *"李晓燚", "来了", context="听说")
    engine.close()
    stored_text = "".join(
        invert_hashes().get(each, "") for each in read_row_hashes(profile_directory)
    )
    assert "燚" in stored_text
    assert set(stored_text).isdisjoint("听说来了")


def test_use_as_context_is_not_a_recurrence(start_engine, profile_directory):
    engine = start_engine()
    type_and_select(engine, "mingtian", "明天")
    type_and_select(engine, "xiawu", "下午", context="明天")
    type_and_select(engine, "kaihui", "开会", context="明天下午")
    engine.close()
    assert read_counts(profile_directory) == []


@pytest.mark.parametrize("is_saved", [False, True])
def test_reverted_repetition_is_not_stored(start_engine, profile_directory, is_saved):
    engine = start_engine()
    type_and_select(engine, "mingtian", "明天")
    session = type_and_select(engine, "mingtian", "明天")
    if is_saved:
        engine.profile.flush()
    session.press("backspace")
    engine.close()
    assert read_counts(profile_directory) == []


def test_recurrence_stores_both_occurrences(start_engine, profile_directory):
    engine = start_engine()
    type_and_select(engine, "mingtian", "明天")
    engine.profile.flush()
    type_and_select(engine, "mingtian", "明天")
    engine.close()
    query = f"SELECT count FROM grams WHERE second = 0 AND third = {hash_words(['明天'])[0]}"
    assert query_profile(profile_directory, query) == [(2,)]


def test_first_occurrence_counts_in_memory_after_snapshot_reload(start_engine):
    engine = start_engine()
    type_and_select(engine, "mingtian", "明天")
    learn_random_commits(engine, 20)
    engine.profile.flush()
    assert engine.profile.state.counts.get_values((0, 0, *hash_words(["明天"])))[0] == 1


def test_oldest_first_occurrence_is_dropped_at_limit(start_engine, monkeypatch):
    monkeypatch.setattr(retention, "MAX_FIRST_OCCURRENCES", 20)
    engine = start_engine()
    type_and_select(engine, "mingtian", "明天")
    type_sentences(engine)
    assert not engine.profile.state.has_row((0, 0, *hash_words(["明天"])))


def learn_frequent_words(engine, word_count):
    """Commit `word_count` distinct frequent words, one at a time. Return their unigram keys."""
    model, learner = engine.models.ngram, engine.profile.create_learner()
    words = [word for word in map(model.word, range(300, 1500)) if len(word) == 2][:word_count]
    for word in words:
        learner.learn_commit("", [Candidate(word, 0, "")], missed=False)
    return {(0, 0, word_hash) for word_hash in hash_words(words)}


@pytest.mark.parametrize(("frequent_count", "other_commit_count"), [(150, 0), (8, 100)])
def test_frequent_words_typed_once_are_not_stored_without_enough_others(
    start_engine, profile_directory, frequent_count, other_commit_count
):
    engine = start_engine()
    keys = learn_frequent_words(engine, frequent_count)
    learn_random_commits(engine, other_commit_count)
    type_and_select(engine, "mingtian", "明天")
    engine.close()
    assert keys.isdisjoint(row[:3] for row in read_counts(profile_directory))


def test_long_session_stores_frequent_words_typed_once_without_order(
    start_engine, profile_directory, monkeypatch
):
    monkeypatch.setattr(retention, "CLOCK_RESOLUTION", 1)
    engine = start_engine()
    keys = learn_frequent_words(engine, 250)
    engine.close()
    clocks = [row[5] for row in read_counts(profile_directory) if row[:3] in keys]
    assert len(clocks) > 200 and len(set(clocks)) == 1


def test_long_session_stores_no_chain_or_rare_word_typed_once(start_engine, profile_directory):
    engine = start_engine()
    learn_frequent_words(engine, 250)
    type_sentences(engine)
    engine.close()
    assert reconstruct_by_chaining(profile_directory) == []
    assert read_row_hashes(profile_directory).isdisjoint(hash_words(["抑郁症", "花盆", "裁员"]))


@pytest.fixture
def engine_that_knows_every_word(start_engine):
    """An engine whose profile stores all of `SENTENCES`, and has typed some of them lately."""
    engine = start_engine()
    for _ in range(2):
        type_sentences(engine)
    learn_random_commits(engine, 200)
    type_sentences(engine)
    engine.profile.flush()
    return engine


def test_running_engine_writes_no_row_for_known_words(
    engine_that_knows_every_word, profile_directory
):
    expected = read_counts(profile_directory)
    type_and_select(engine_that_knows_every_word, "quyiyuanzuoshoushu", "去医院做手术")
    wait_for_commits(profile_directory, 3 * len(CLAUSES) + 200 + 1)
    assert read_counts(profile_directory) == expected


def test_saved_counts_leave_no_revision_or_difference_from_snapshot(
    engine_that_knows_every_word, profile_directory
):
    previous_counts = read_counts(profile_directory)
    type_and_select(engine_that_knows_every_word, "quyiyuanzuoshoushu", "去医院做手术")
    engine_that_knows_every_word.close()
    assert read_counts(profile_directory) != previous_counts
    assert query_profile(profile_directory, "SELECT * FROM grams WHERE revision > 0") == []
    rows = query_profile(profile_directory, "SELECT count, followed, seen FROM grams")
    assert sorted(entry[1:] for entry in read_snapshot_entries(profile_directory)) == sorted(rows)


def test_stored_clocks_do_not_single_out_last_clause(
    engine_that_knows_every_word, profile_directory
):
    clause = "去医院做手术"
    type_and_select(engine_that_knows_every_word, "quyiyuanzuoshoushu", clause)
    engine_that_knows_every_word.close()
    query = f"SELECT third FROM grams WHERE second = {CHARACTER_CLASS} ORDER BY seen DESC"
    newest_first = [word_hash for (word_hash,) in query_profile(profile_directory, query)]
    assert clause in reconstruct_by_reordering(newest_first)
    assert reconstruct_by_reordering(newest_first[: 5 * len(clause)]) == []


def test_deferred_counts_are_saved_without_closing(start_engine, profile_directory, monkeypatch):
    monkeypatch.setattr(sync_worker, "MAX_DEFERRAL_SECONDS", 0.1)
    engine = start_engine()
    type_and_select(engine, "mingtian", "明天")
    engine.profile.flush()
    type_and_select(engine, "mingtian", "明天")
    assert wait_until(lambda: read_counts(profile_directory))


def test_coarse_clock_is_idempotent_and_within_resolution():
    rng = random.Random(1)
    for word_hash in hash_words(map(str, range(500))):
        clock = rng.randint(1, 2000)
        coarse = retention.coarsen_clock(clock, word_hash)
        assert max(clock - retention.CLOCK_RESOLUTION, 0) < coarse <= clock
        assert retention.coarsen_clock(coarse, word_hash) == coarse


def test_raw_letters_digits_and_sentences_are_not_stored_even_if_repeated(
    start_engine, profile_directory
):
    engine = start_engine()
    for _ in range(2):
        for keys in ([*"hunterzq", "enter"], "13800138000", "shijian ", "wodeXqzvkShenme "):
            press_keys(engine, keys)
        context = "密码是hunterzq 13800138000"
        type_and_select(engine, "jintiantianqihenhao", "今天天气很好", context=context)
    engine.close()
    data = read_directory_bytes(profile_directory)
    assert get_stored_hash("时间") in data
    for secret in ("hunterzq", "13800138000", "Xqzvk", "XqzvkShenme", "今天天气很好"):
        assert secret.encode() not in data and get_stored_hash(secret) not in data
    assert "天气".encode() not in data
