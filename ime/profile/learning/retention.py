"""Decides which counts reach the disk and when, so that a profile does not reveal typed text.

Word hashes can be inverted with a lexicon, so whatever is stored must be assumed readable. Each
n-gram or character that a commit changes takes one of three routes:

- Corrected: the user fixed it. It is saved at once.
- First occurrence: it stays in memory only, until it recurs in a later commit.
- Deferred: it has occurred before. Its increment is saved later, in a batch that leaves no record
  of which rows changed. Such a record would list the words of one sentence.

There is one exception, without which most of a short session's words would never be learned. The
first occurrences of frequent words join a batch as bare unigrams with one shared clock, but only if
the batch mixes many of them from a long stretch of typing.

The last-use clocks on disk are coarse. Memory keeps the exact ones.
"""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from ime.profile.records import TOTAL_KEY, NgramDelta, NgramKey
from ime_ext.adaptation.ngram_counts import NgramCountTable

MIN_STORED_OCCURRENCES = 2  # of an n-gram that was not corrected
CLOCK_RESOLUTION = 128  # words
FREQUENT_WORD_LOG_PROB = -10.0  # about 2,600 words of the built-in model have a higher ln P
MIN_POOLED_WORDS = 12  # distinct frequent words that are saved together on their first occurrence
MIN_POOLED_SPAN = 200  # words typed between the first and the last of them
MAX_FIRST_OCCURRENCES = 20_000  # beyond this, the oldest are dropped
_MAX_EXACT_CLOCKS = 2000  # older entries gain little from a resolution below CLOCK_RESOLUTION

type _DeltasByKey = dict[NgramKey, NgramDelta]


def coarsen_clock(last_used: int, word_hash: int) -> int:
    """Round a last-use clock down for storage. `word_hash` is the last element of the row's key.

    Each word has its own interval boundaries. With shared boundaries, an interval that has just
    begun would hold exactly the words of the last sentence. The function is idempotent, and leaves
    0 (never used) and the global word clock (hash 0) unchanged.
    """
    if not (last_used and word_hash):
        return last_used
    return max(last_used - (last_used + (word_hash >> 8)) % CLOCK_RESOLUTION, 1)


class RoutedCommit(NamedTuple):
    """The routes that one commit's deltas took, and the values needed to revert them."""

    deltas: Sequence[NgramDelta]  # as applied to the in-memory table
    immediate: Sequence[NgramDelta]  # to save at once, with any first occurrences included
    deferred: Sequence[NgramDelta]  # to save in the next batch, likewise
    previous_first_occurrences: dict[NgramKey, NgramDelta | None]
    previous_clocks: dict[NgramKey, int]


class WithheldCounts:
    """The part of the in-memory count table that is not on disk and not queued for it.

    The caller serialises access.
    """

    def __init__(self) -> None:
        self.deferred_since: float | None = None  # `time.monotonic()` of the oldest deferred delta
        self._deferred: _DeltasByKey = {}
        self._first_occurrences: _DeltasByKey = {}  # oldest first
        self._frequent_keys: set[NgramKey] = set()  # unigrams that may be first occurrences
        self._exact_clocks: _DeltasByKey = {}  # oldest first; the counts are 0

    def apply_commit(
        self,
        counts: NgramCountTable,
        deltas: Sequence[NgramDelta],
        corrected_keys: Collection[NgramKey],
        frequent_keys: Iterable[NgramKey],
    ) -> RoutedCommit:
        """Add a commit's `deltas` to `counts` and route them. The caller saves `immediate`.

        `frequent_keys` are the commit's unigrams above `FREQUENT_WORD_LOG_PROB`.
        """
        first_occurrences = self._first_occurrences
        # A stored n-gram is found only through the row of its context, so that is stored with it.
        immediate_keys = {TOTAL_KEY, *corrected_keys, *map(_get_context_key, corrected_keys)}
        recurring_keys = [
            delta.key
            for delta in deltas
            if _is_occurrence(delta) and _is_occurrence(first_occurrences.get(delta.key))
        ]
        deferred_keys = {*recurring_keys, *map(_get_context_key, recurring_keys)}
        immediate, deferred, previous_first_occurrences, previous_clocks = [], [], {}, {}
        for delta in deltas:
            key, values = delta.key, counts.get_values(delta.key)
            previous_clocks[key] = values[2]
            earlier = previous_first_occurrences[key] = first_occurrences.pop(key, None)
            total = _sum_deltas(earlier, delta)
            if key in immediate_keys:
                immediate.append(total)
            elif key in deferred_keys or (earlier is None and max(values) > 0):
                deferred.append(total)
            else:
                first_occurrences[key] = total
        counts.add_deltas(deltas)
        self._frequent_keys.update(key for key in frequent_keys if key in first_occurrences)
        self._defer_deltas(deferred)
        self._record_exact_clocks(chain(immediate, deferred))
        while len(first_occurrences) > MAX_FIRST_OCCURRENCES:
            oldest = first_occurrences.pop(next(iter(first_occurrences)))
            counts.add_deltas([_negate_delta(oldest, 0)])
        return RoutedCommit(
            deltas, immediate, deferred, previous_first_occurrences, previous_clocks
        )

    def revert_commit(self, counts: NgramCountTable, commit: RoutedCommit) -> list[NgramDelta]:
        """Undo `apply_commit`. Return the deltas that the caller must save at once."""
        previous_clocks = commit.previous_clocks

        def negate_stored(delta: NgramDelta) -> NgramDelta:
            was_stored = commit.previous_first_occurrences[delta.key] is None
            return _negate_delta(delta, previous_clocks[delta.key] if was_stored else 0)

        counts.add_deltas(_negate_delta(each, previous_clocks[each.key]) for each in commit.deltas)
        for key, earlier in commit.previous_first_occurrences.items():
            self._first_occurrences.pop(key, None)
            if earlier:
                self._first_occurrences[key] = earlier
        immediate = list(map(negate_stored, commit.immediate))
        deferred = list(map(negate_stored, commit.deferred))
        self._defer_deltas(deferred)
        self._record_exact_clocks(chain(immediate, deferred))
        return immediate

    def take_deferred(self) -> list[NgramDelta]:
        """Remove and return the deferred deltas, sorted by key to hide the order of typing."""
        self._defer_frequent_words()
        deltas, self._deferred, self.deferred_since = sorted(self._deferred.values()), {}, None
        return deltas

    def add_to_table(self, counts: NgramCountTable, keys: Collection[NgramKey] | None) -> None:
        """Add the withheld values to `counts`, as read from disk: all, or those of `keys`."""
        for deltas in (self._first_occurrences, self._deferred, self._exact_clocks):
            selected = deltas.values() if keys is None else filter(None, map(deltas.get, keys))
            counts.add_deltas(selected, keep_later_clock=True)

    def discard_matching(self, is_match: Callable[[NgramKey], bool]) -> None:
        for deltas in (self._first_occurrences, self._deferred, self._exact_clocks):
            for key in list(filter(is_match, deltas)):
                del deltas[key]

    def _defer_frequent_words(self) -> None:
        """Defer the first occurrences of frequent words, if there are enough to hide each other."""
        held = filter(None, map(self._first_occurrences.get, self._frequent_keys))
        clocks = {delta.key: delta.last_used for delta in held if delta.last_used}
        newest_clock = max(clocks.values(), default=0)
        # The newest commit may still be reverted.
        clocks = {key: clock for key, clock in clocks.items() if clock < newest_clock}
        if len(clocks) < MIN_POOLED_WORDS or newest_clock - min(clocks.values()) < MIN_POOLED_SPAN:
            return
        shared_clock = sum(clocks.values()) // len(clocks)
        pooled = [self._first_occurrences.pop(key) for key in clocks]
        self._frequent_keys.difference_update(clocks)
        self._defer_deltas([delta._replace(last_used=shared_clock) for delta in pooled])
        self._record_exact_clocks(pooled)

    def _defer_deltas(self, deltas: Sequence[NgramDelta]) -> None:
        for delta in deltas:
            self._deferred[delta.key] = _sum_deltas(self._deferred.get(delta.key), delta)
        if deltas and self.deferred_since is None:
            self.deferred_since = time.monotonic()

    def _record_exact_clocks(self, deltas: Iterable[NgramDelta]) -> None:
        clocks = self._exact_clocks
        for key, _, _, last_used in deltas:
            if last_used is not None:
                clocks.pop(key, None)
                clocks[key] = NgramDelta(key, 0, 0, last_used)
        while len(clocks) > _MAX_EXACT_CLOCKS:
            del clocks[next(iter(clocks))]


def _get_context_key(key: NgramKey) -> NgramKey:
    return 0, key[0], key[1]


def _is_occurrence(delta: NgramDelta | None) -> bool:
    """Return whether the n-gram was typed, and was not only a context or a rejected character."""
    return delta is not None and (delta.count > 0 or delta.last_used is not None)


def _sum_deltas(earlier: NgramDelta | None, later: NgramDelta) -> NgramDelta:
    if earlier is None:
        return later
    return NgramDelta(
        later.key,
        earlier.count + later.count,
        earlier.context_count + later.context_count,
        earlier.last_used if later.last_used is None else later.last_used,
    )


def _negate_delta(delta: NgramDelta, previous_clock: int) -> NgramDelta:
    last_used = None if delta.last_used is None else previous_clock
    return NgramDelta(delta.key, -delta.count, -delta.context_count, last_used)
