"""What a typing thread can see while the sync worker applies rows from the database."""

import sys
from pathlib import Path

import pytest

from ime.pinyin.lexicon import build_lexicon
from ime.profile import learning
from ime.profile.learning.count_deltas import make_add_word_update
from ime.profile.learning.state import TABLE_BITS, ProfileSnapshot, ProfileState, StoredDelta
from ime.profile.records import (
    Deletion,
    NgramRow,
    PinnedPhrase,
    ProfileUpdate,
    SelectionHistory,
    UserWord,
)
from ime_ext.adaptation.ngram_counts import NgramCountTable
from ime_ext.core.hashing import hash_words

WORD = UserWord("晓燚", "xiao yi", False)
KEY = (0, 0, *hash_words([WORD.text]))
ADDITION = make_add_word_update(WORD, 0)._replace(
    phrases=[PinnedPhrase("xy", WORD.text, 0)],
    selections=[SelectionHistory("xiaoyi", "李", WORD.text)],
)
DELETION = ProfileUpdate(deletions=[Deletion(WORD.text, {KEY: WORD.text})])


def get_visible_state(state):
    return (
        state.counts.get_values(KEY)[0],
        sum(map(len, state.lexicons)),
        list(state.entries.phrases["xy"]),
        dict(state.entries.selections["xiaoyi"]),
    )


@pytest.mark.parametrize("has_snapshot", [False, True])
@pytest.mark.parametrize("unsaved_updates", [[], [ADDITION], [DELETION], [DELETION, ADDITION]])
def test_readers_see_no_change_while_known_rows_are_applied(unsaved_updates, has_snapshot):
    state = ProfileState()
    state.has_readers = True
    state.apply_request(ADDITION)
    stored_rows = [NgramRow(KEY, *state.counts.get_values(KEY))]
    state.unsaved_updates.clear()
    for update in unsaved_updates:
        state.apply_request(update)
    snapshot = ProfileSnapshot(NgramCountTable(TABLE_BITS), build_lexicon(()))
    delta = StoredDelta(
        snapshot if has_snapshot else None,
        stored_rows,
        [WORD],
        ADDITION.phrases,
        ADDITION.selections,
        frozenset(),
    )
    expected, observed = get_visible_state(state), []
    package_directory = str(Path(learning.__file__).parent)

    def observe_each_line(frame, *_):
        if frame.f_code.co_filename.startswith(package_directory):
            observed.append(get_visible_state(state))
        return observe_each_line

    sys.settrace(observe_each_line)
    try:
        state.apply_stored_delta(delta)
    finally:
        sys.settrace(None)
    assert len(observed) > 10
    assert [each for each in [*observed, get_visible_state(state)] if each != expected] == []
