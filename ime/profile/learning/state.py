"""The in-memory state of a profile, which the decoder reads."""

import threading
from collections.abc import Collection, Sequence
from functools import partial
from typing import Literal, NamedTuple

from ime.decoder.typing_style import TypingStyle
from ime.profile.learning.forgetting import expand_deleted_key, is_ngram_deleted
from ime.profile.learning.mixture import MixtureStatistics
from ime.profile.learning.retention import RoutedCommit, WithheldCounts
from ime.profile.learning.user_entries import UserEntries, list_typed_words
from ime.profile.records import (
    TOTAL_KEY,
    NgramKey,
    NgramRow,
    PinnedPhrase,
    ProfileUpdate,
    SelectionHistory,
    UserWord,
)
from ime_ext.adaptation.ngram_counts import NgramCountTable
from ime_ext.core.hashing import hash_words
from ime_ext.decoder.lexicon import Lexicon

type LexiconTier = Literal["snapshot", "recent", "imported"]

TABLE_BITS = 18  # the count table has 2 ** 18 slots, for up to 229,000 n-grams
DEMOTION_PENALTY = 10.0  # nats, for a forgotten built-in word
_SUPPRESSION_PENALTY = 40.0  # nats, for a forgotten user word that is still in a lexicon
_MAX_UNSAVED_COMMITS = 5000  # queued while the profile cannot be saved


class ProfileSnapshot(NamedTuple):
    counts: NgramCountTable
    user_lexicon: Lexicon


class StoredDelta(NamedTuple):
    """Rows that the database has and memory lacks. With a snapshot, they replace all of memory."""

    snapshot: ProfileSnapshot | None
    ngrams: Sequence[NgramRow]
    words: Sequence[UserWord]
    phrases: Sequence[PinnedPhrase]  # oldest first
    selections: Sequence[SelectionHistory]
    demoted_words: frozenset[int]  # the whole set, not only the changes


class ProfileState:
    """The database as last read, plus the `unsaved_updates` and the `withheld_counts`.

    Writers hold `lock`, but never while they wait for the disk. Readers take no lock: stored rows
    are combined with the local changes before either becomes visible.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.version = 0  # increases with every change
        self.deletion_version = 0  # increases when anything is forgotten or erased
        self.counts = NgramCountTable(TABLE_BITS)
        self.has_readers = False  # once true, `counts` is changed in place and never replaced
        self.mixture = MixtureStatistics()
        self.typing_style = TypingStyle()
        self.entries = UserEntries()
        self.lexicons_by_tier: dict[LexiconTier, Lexicon] = {}
        self.lexicons: tuple[Lexicon, ...] = ()  # those that are not empty
        self.masked_texts: frozenset[str] = frozenset()  # forgotten, so ignored in the context
        self.unsaved_updates: list[ProfileUpdate] = []
        self.withheld_counts = WithheldCounts()
        self._suppressed_words: set[int] = set()

    def get_clock(self) -> int:
        """Return the word clock: the number of words that the user has typed."""
        return self.counts.get_values(TOTAL_KEY)[2]

    def has_row(self, key: NgramKey) -> bool:
        return max(self.counts.get_values(key)) > 0

    def apply_request(self, update: ProfileUpdate) -> None:
        """Apply an explicit pin, addition or deletion, and queue all of it for saving."""
        with self.lock:
            self._update_counts(self.counts, update)
            for deletion in update.deletions:
                is_deleted = partial(is_ngram_deleted, deleted_keys=deletion.ngrams)
                self.withheld_counts.discard_matching(is_deleted)
                self.masked_texts |= {deletion.text}
                self.deletion_version += 1
            self.unsaved_updates.append(update)
            self._update_entries(update)

    def apply_commit(
        self,
        update: ProfileUpdate,
        corrected_keys: Collection[NgramKey],
        frequent_keys: Collection[NgramKey],
    ) -> RoutedCommit:
        """Apply a commit's update. `WithheldCounts.apply_commit` routes its counts by the keys."""
        with self.lock:
            routed = self.withheld_counts.apply_commit(
                self.counts, update.ngrams, corrected_keys, frequent_keys
            )
            self._queue_commit(update._replace(ngrams=routed.immediate))
            self._update_entries(update)
            return routed

    def revert_commit(self, routed: RoutedCommit, inverse: ProfileUpdate) -> None:
        """Undo `apply_commit`, given its result and the `inverse` of all but its counts."""
        with self.lock:
            deltas = self.withheld_counts.revert_commit(self.counts, routed)
            self._queue_commit(inverse._replace(ngrams=deltas))
            self._update_entries(inverse)

    def queue_deferred_counts(self) -> None:
        """Move the deferred counts from `withheld_counts` to `unsaved_updates`."""
        with self.lock:
            if deltas := self.withheld_counts.take_deferred():
                self.unsaved_updates.append(ProfileUpdate(deltas, is_deferred_batch=True))

    def discard_uncorrected_counts(self) -> None:
        """Drop the unsaved counts that may contain a text that another process has forgotten.

        A tombstone does not tell which those are. The caller must then load a snapshot.
        """
        with self.lock:
            self.withheld_counts = WithheldCounts()
            updates = self.unsaved_updates
            self.unsaved_updates = [update for update in updates if not update.is_deferred_batch]
            self.deletion_version += 1

    def suppress_word(self, text: str) -> None:
        """Penalise a forgotten word until the lexicons that are slow to rebuild have dropped it."""
        with self.lock:
            self._suppressed_words.update(hash_words([text]))
            self._set_penalties(self.counts, self.entries)
            self.version += 1

    def clear_suppressed_words(self) -> None:
        """End every `suppress_word`, unless a deletion is still unsaved."""
        with self.lock:
            if self._suppressed_words and not any(each.deletions for each in self.unsaved_updates):
                self.counts.set_penalty(self._suppressed_words, 0)
                self._suppressed_words.clear()
                self.version += 1

    def apply_stored_delta(self, delta: StoredDelta) -> None:
        snapshot, keys = delta.snapshot, [row.key for row in delta.ngrams]
        counts = snapshot.counts if snapshot else _create_scratch_table(len(keys))
        counts.set_rows(delta.ngrams)
        with self.lock:
            entries = UserEntries() if snapshot else self.entries.copy()
            entries.demoted_words = delta.demoted_words
            entries.apply_update(
                ProfileUpdate(words=delta.words, phrases=delta.phrases, selections=delta.selections)
            )
            for update in self.unsaved_updates:
                self._update_counts(counts, update)
                entries.apply_update(update)
            self.withheld_counts.add_to_table(counts, None if snapshot else keys)
            self._set_penalties(counts, entries)

            if not snapshot:
                self.counts.set_rows(NgramRow(key, *counts.get_values(key)) for key in keys)
            elif self.has_readers:
                self.counts.copy_from(counts)
            else:
                self.counts = counts
            lexicons: dict[LexiconTier, Lexicon] = {}
            if snapshot:
                lexicons["snapshot"] = snapshot.user_lexicon
            if entries.recent_words != self.entries.recent_words:
                lexicons["recent"] = entries.build_recent_lexicon(self.counts)
            self.entries = entries
            self.replace_lexicons(lexicons)

    def replace_lexicons(self, lexicons: dict[LexiconTier, Lexicon]) -> None:
        with self.lock:
            self.lexicons_by_tier = self.lexicons_by_tier | lexicons
            self.lexicons = tuple(filter(len, self.lexicons_by_tier.values()))
            self.version += 1

    def _queue_commit(self, update: ProfileUpdate) -> None:
        if len(self.unsaved_updates) < _MAX_UNSAVED_COMMITS:
            self.unsaved_updates.append(update)

    def _update_entries(self, update: ProfileUpdate) -> None:
        """Apply all of `update` except its counts, which must have been applied."""
        if self._suppressed_words:
            self._suppressed_words.difference_update(list_typed_words(update))
        previous_words = self.entries.recent_words.copy()
        self.entries.apply_update(update)
        self._set_penalties(self.counts, self.entries)
        if self.entries.recent_words != previous_words:
            self.replace_lexicons({"recent": self.entries.build_recent_lexicon(self.counts)})
        self.version += 1

    def _update_counts(self, counts: NgramCountTable, update: ProfileUpdate) -> None:
        counts.add_deltas(update.ngrams)
        # The table cannot be enumerated, but the decoder looks up a longer n-gram only if its parts
        # have counts. The snapshot that follows a deletion drops the longer ones.
        for deletion in update.deletions:
            for key in deletion.ngrams:
                counts.set_rows(NgramRow(each, 0) for each in expand_deleted_key(key))

    def _set_penalties(self, counts: NgramCountTable, entries: UserEntries) -> None:
        counts.set_penalty(entries.demoted_words, DEMOTION_PENALTY)
        counts.set_penalty(self._suppressed_words, _SUPPRESSION_PENALTY)


def _create_scratch_table(row_count: int) -> NgramCountTable:
    return NgramCountTable(min(max(row_count, 4).bit_length() + 1, TABLE_BITS))
