"""Greedy merging of word classes by the mutual information of adjacent words (Brown et al. 1992).

With f(n) = n ln n, the mutual information is, up to a constant,

    Σ f(bigram_counts[a][b]) - Σ degrees[a] ln unigram_counts[a]

where `degrees[a]` counts the bigrams that have class `a` on either side. Merging two classes
changes one term for each third class that is adjacent to both. The sum of those terms is stored
for every pair of classes and updated incrementally, so adding a word costs its distinct adjacent
classes times the number of classes.

A class occupies a slot, which is its row and column in the matrices.
"""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libcpp.vector cimport vector

cdef enum:
    LOOKUP_TABLE_SIZE = 1 << 14

cdef double[LOOKUP_TABLE_SIZE] N_LOG_N
for _n in range(1, LOOKUP_TABLE_SIZE):
    N_LOG_N[_n] = _n * log(_n)


cdef struct ClassStatistics:
    int slot_count
    # One item per slot. A slot whose unigram count is 0 is free.
    vector[int64_t] unigram_counts, degrees
    vector[char] is_stale  # whether the slot's merge losses must be recomputed
    # Row-major square matrices.
    vector[int64_t] bigram_counts, transposed_counts
    vector[double] third_class_terms  # [a][b] + [b][a] is their contribution to merging a and b
    vector[double] merge_losses  # [a][b] for b < a


cdef inline double get_n_log_n(int64_t n) noexcept nogil:
    return N_LOG_N[n] if n < LOOKUP_TABLE_SIZE else n * log(<double>n)


cdef void update_third_class_terms(
    ClassStatistics* stats, int slot, int third_slot, const int64_t* counts, int64_t old_count,
    int64_t new_count,
) noexcept nogil:
    """Account for a change in the count of the bigram of `slot` and `third_slot`.

    `counts` has each slot's count of the bigram with `third_slot` on the same side.
    """
    cdef double* terms = &stats.third_class_terms[slot * stats.slot_count]
    cdef double own_change = get_n_log_n(new_count) - get_n_log_n(old_count)
    cdef int other
    for other in range(stats.slot_count):
        if counts[other] and other != slot and other != third_slot:
            terms[other] += (
                get_n_log_n(new_count + counts[other]) - get_n_log_n(old_count + counts[other])
                - own_change
            )


cdef void add_bigram_count(
    ClassStatistics* stats, int left, int right, int64_t count
) noexcept nogil:
    """Add `count`, which may be negative, to the bigram of slots `left` and `right`."""
    cdef int n = stats.slot_count
    cdef int64_t old_count = stats.bigram_counts[left * n + right], new_count = old_count + count
    if count == 0:
        return
    if left != right:
        update_third_class_terms(
            stats, left, right, &stats.transposed_counts[right * n], old_count, new_count
        )
        update_third_class_terms(
            stats, right, left, &stats.bigram_counts[left * n], old_count, new_count
        )
    stats.bigram_counts[left * n + right] = stats.transposed_counts[right * n + left] = new_count
    stats.degrees[left] += count
    stats.degrees[right] += count
    stats.is_stale[left] = stats.is_stale[right] = True


cdef void refresh_merge_losses(ClassStatistics* stats) noexcept nogil:
    """Recompute the loss of mutual information for each pair that has a stale slot."""
    cdef int a, b, n = stats.slot_count
    cdef int64_t aa, ab, ba, bb
    cdef double loss
    cdef vector[double] own_terms = vector[double](n)  # the terms that involve only one class
    for a in range(n):
        if stats.unigram_counts[a]:
            own_terms[a] = (
                get_n_log_n(stats.bigram_counts[a * n + a])
                - stats.degrees[a] * log(stats.unigram_counts[a])
            )
    for a in range(n):
        for b in range(n if stats.is_stale[a] else 0):
            if b == a or (b < a and stats.is_stale[b]):
                continue
            loss = INFINITY
            if stats.unigram_counts[a] and stats.unigram_counts[b]:
                aa, ab = stats.bigram_counts[a * n + a], stats.bigram_counts[a * n + b]
                bb, ba = stats.bigram_counts[b * n + b], stats.transposed_counts[a * n + b]
                loss = (
                    own_terms[a] + own_terms[b] + get_n_log_n(ab) + get_n_log_n(ba)
                    - get_n_log_n(aa + ab + ba + bb)
                    + (stats.degrees[a] + stats.degrees[b])
                    * log(stats.unigram_counts[a] + stats.unigram_counts[b])
                    - stats.third_class_terms[a * n + b] - stats.third_class_terms[b * n + a]
                )
            stats.merge_losses[max(a, b) * n + min(a, b)] = loss
    stats.is_stale.assign(n, False)


cdef (int, int) merge_best_slots(ClassStatistics* stats) noexcept nogil:
    """Merge the pair with the lowest loss, and return (kept slot, freed slot).

    At least two slots must be in use.
    """
    cdef int a, b, kept = 0, freed = 0, n = stats.slot_count
    cdef double min_loss = INFINITY
    cdef int64_t count
    refresh_merge_losses(stats)
    for a in range(n):
        for b in range(a):
            if stats.merge_losses[a * n + b] < min_loss:
                min_loss, kept, freed = stats.merge_losses[a * n + b], b, a
    if stats.unigram_counts[kept] < stats.unigram_counts[freed]:
        kept, freed = freed, kept
    for a in range(n):
        b = kept if a == freed else a
        count = stats.bigram_counts[freed * n + a]
        add_bigram_count(stats, freed, a, -count)
        add_bigram_count(stats, kept, b, count)
        count = stats.bigram_counts[a * n + freed]
        add_bigram_count(stats, a, freed, -count)
        add_bigram_count(stats, b, kept, count)
    for a in range(n):  # these are 0 by now, apart from rounding errors
        stats.third_class_terms[freed * n + a] = stats.third_class_terms[a * n + freed] = 0
    stats.unigram_counts[kept] += stats.unigram_counts[freed]
    stats.unigram_counts[freed] = 0
    stats.is_stale[kept] = stats.is_stale[freed] = True
    return kept, freed


cdef class BrownMerger:
    """Adds words in order of id, and keeps them in at most `class_count` classes.

    `word_counts` must be at least 1. `word_slots` is an output: the slot of each added word.
    """

    cdef ClassStatistics stats
    cdef vector[vector[int32_t]] slot_words
    cdef const int64_t[::1] word_counts
    cdef int32_t[::1] word_slots
    cdef int used_slot_count
    cdef readonly int added_word_count

    def __init__(self, int class_count, word_counts, word_slots):
        cdef ClassStatistics* stats = &self.stats
        cdef int n = class_count + 1  # the extra slot takes a new word until the next merge
        self.word_counts, self.word_slots = word_counts, word_slots
        stats.slot_count = n
        stats.bigram_counts.resize(n * n)
        stats.transposed_counts.resize(n * n)
        stats.third_class_terms.resize(n * n)
        stats.merge_losses.assign(n * n, INFINITY)
        stats.unigram_counts.resize(n)
        stats.degrees.resize(n)
        stats.is_stale.resize(n)
        self.slot_words.resize(n)

    cdef void assign_next_word(self, int slot) noexcept nogil:
        cdef int word_id = self.added_word_count
        self.word_slots[word_id] = slot
        self.slot_words[slot].push_back(word_id)
        self.used_slot_count += self.stats.unigram_counts[slot] == 0
        self.stats.unigram_counts[slot] += self.word_counts[word_id]
        self.stats.is_stale[slot] = True
        self.added_word_count += 1

    def add_word(
        self, const uint64_t[::1] bigram_keys, const int64_t[::1] bigram_counts, int slot=-1
    ):
        """Put the next word in a new class, and merge two classes if there are then too many.

        The bigrams are those of this word with itself and with earlier words. The low 32 bits of a
        key are `other word << 1`, plus 1 if the other word is on the left. A non-negative `slot`
        puts the word in that slot instead, which restores a checkpoint.
        """
        cdef Py_ssize_t i
        cdef int other_word, other_slot, n = self.stats.slot_count
        cdef vector[int64_t] right_counts = vector[int64_t](n), left_counts = vector[int64_t](n)
        if self.added_word_count == self.word_counts.shape[0]:
            raise IndexError(f"all {self.added_word_count} words have been added")
        if slot >= n:
            raise IndexError(f"slot must be below {n}, got {slot}")
        if slot < 0:
            slot = 0
            while self.stats.unigram_counts[slot]:
                slot += 1
        self.assign_next_word(slot)
        for i in range(min(bigram_keys.shape[0], bigram_counts.shape[0])):
            other_word = min(<int>(<uint32_t>bigram_keys[i] >> 1), self.added_word_count - 1)
            other_slot = self.word_slots[other_word]
            if bigram_keys[i] & 1:
                left_counts[other_slot] += bigram_counts[i]
            else:
                right_counts[other_slot] += bigram_counts[i]
        for other_slot in range(n):
            add_bigram_count(&self.stats, slot, other_slot, right_counts[other_slot])
            add_bigram_count(&self.stats, other_slot, slot, left_counts[other_slot])
        if self.used_slot_count == n:
            self.merge_best_pair()

    def merge_best_pair(self) -> tuple:
        """Merge the two classes that lose the least information. Return (kept slot, freed slot)."""
        cdef int kept, freed, word
        if self.used_slot_count < 2:
            raise IndexError(f"a merge needs 2 classes, got {self.used_slot_count}")
        with nogil:
            kept, freed = merge_best_slots(&self.stats)
        for word in self.slot_words[freed]:
            self.word_slots[word] = kept
            self.slot_words[kept].push_back(word)
        self.slot_words[freed].clear()
        self.used_slot_count -= 1
        return kept, freed
