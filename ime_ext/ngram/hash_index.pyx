"""Hash tables of a model's n-grams: one cache miss per lookup, where the trie takes about four.

The *slot id* of an n-gram is the index of its slot in its table; that of a unigram is its word id.
A key is a bijective mix of the history's slot id and the last word. Its high bits select the home
bucket, and its low 31 bits are stored as a fingerprint. Keys with equal fingerprints have home
buckets further apart than any probe sequence reaches, so lookups are exact.
"""

from ime_ext.core.prefetch cimport prefetch
from ime_ext.core.vocabulary cimport NOT_FOUND
from ime_ext.ngram.table cimport (
    NgramTable, find_context, get_entry_score, get_entry_word, get_successors_end
)

import mmap
from contextlib import suppress

cdef extern from *:
    """
    // Returns a bit for each of the first `slot_count` (at most 8) cells that equals `fingerprint`.
    static inline unsigned match_slots(const void *cells, int slot_count, int fingerprint) {
        typedef int Int4 __attribute__((vector_size(16), may_alias));
        const Int4 *row = (const Int4 *)cells, bits = {1, 2, 4, 8};
        Int4 found = ((row[0] == fingerprint) & bits) | ((row[1] == fingerprint) & (bits << 4));
        found |= Int4{found[2], found[3], found[0], found[1]};
        return (found[0] | found[1]) & ((1 << slot_count) - 1);
    }
    """
    uint32_t match_slots(const Cell* cells, int slot_count, int fingerprint) noexcept nogil
    int count_trailing_zeros "__builtin_ctz"(uint32_t) noexcept nogil

cdef enum:
    BUCKET_CELLS = 16
    HIGHEST_ORDER_SLOTS = 8  # per bucket, of two cells each
    LOWER_ORDER_SLOTS = 5  # per bucket, of three cells each
    FINGERPRINT_BITS = 31
    LOAD_PERCENT = 70
    MAX_DISPLACEMENT = 128  # buckets; only the duplicate n-grams of a corrupt file reach it
    INSERT_BATCH_SIZE = 32  # n-grams whose buckets are prefetched before any is inserted

MAX_BYTES_PER_NGRAM = 19  # an n-gram of the highest order takes 12


cdef inline Cell* get_cells(const HashLevel* level, uint32_t bucket) noexcept nogil:
    return level.cells + <size_t>bucket * BUCKET_CELLS


cdef inline float* locate_score(const HashLevel* level, HashProbe hit) noexcept nogil:
    return &get_cells(level, hit.bucket)[level.slots_per_bucket + hit.fingerprint_or_slot].value


cdef inline float* locate_backoff(const HashLevel* level, HashProbe hit) noexcept nogil:
    return locate_score(level, hit) + LOWER_ORDER_SLOTS


cdef inline uint32_t get_slot_id(HashProbe hit) noexcept nogil:
    return hit.bucket * LOWER_ORDER_SLOTS + hit.fingerprint_or_slot


cdef inline HashProbe start_probe(
    const HashLevel* level, uint32_t position, uint32_t history_slot_id, uint32_t word_id
) noexcept nogil:
    """Hash an n-gram and prefetch its home bucket."""
    cdef int unused_bits = 64 - level.key_bits
    cdef uint64_t key = (history_slot_id * level.vocabulary_size + word_id) * 0x9E3779B97F4A7C15ULL
    key = key << unused_bits >> unused_bits
    key = (key ^ key >> (level.key_bits >> 1)) * 0xD6E8FEB86659FD93ULL
    cdef uint32_t bucket = (key << unused_bits >> 32) * level.bucket_count >> 32
    prefetch(get_cells(level, bucket))
    return HashProbe(position, bucket, <uint32_t>(key << unused_bits >> unused_bits) << 1 | 1)


cdef inline bint claim_slot(HashLevel* level, HashProbe* probe) noexcept nogil:
    """Store the fingerprint in the first free slot, and make `probe` point to that slot.

    Returns False if there is none within `MAX_DISPLACEMENT` buckets.
    """
    cdef uint32_t displacement, free_mask, slot
    for displacement in range(<uint32_t>MAX_DISPLACEMENT):
        free_mask = match_slots(get_cells(level, probe.bucket), level.slots_per_bucket, 0)
        if free_mask:
            slot = count_trailing_zeros(free_mask)
            get_cells(level, probe.bucket)[slot].fingerprint = probe.fingerprint_or_slot
            probe.fingerprint_or_slot = slot
            level.max_displacement = max(level.max_displacement, displacement)
            return True
        probe.bucket += 1
    return False


cdef inline size_t resolve_probes(
    const HashLevel* level, HashProbe* probes, size_t active_count, HashProbe* hits
) noexcept nogil:
    """Write the probes that find their n-gram to `hits`, and return how many. Overwrites `probes`.

    Probes that miss in a full bucket advance together, so that their cache misses overlap.
    """
    cdef size_t i, hit_count = 0, pending_count
    cdef uint32_t matches, displacement = 0
    cdef bint is_pending
    cdef const Cell* cells
    cdef HashProbe probe
    while active_count and displacement <= level.max_displacement:
        pending_count = 0
        for i in range(active_count):  # branch-free: always write, and advance only if valid
            probe = probes[i]
            cells = get_cells(level, probe.bucket)
            matches = match_slots(cells, level.slots_per_bucket, probe.fingerprint_or_slot)
            hits[hit_count] = HashProbe(
                probe.position, probe.bucket, count_trailing_zeros(matches | 256)
            )
            hit_count += matches != 0
            is_pending = (matches == 0) & (cells[level.slots_per_bucket - 1].fingerprint != 0)
            probes[pending_count] = HashProbe(
                probe.position, probe.bucket + is_pending, probe.fingerprint_or_slot
            )
            prefetch(cells + BUCKET_CELLS * is_pending)
            pending_count += is_pending
        active_count = pending_count
        displacement += 1
    return hit_count


cdef HashLevel allocate_level(
    ngram_count, slots_per_bucket, history_id_limit, vocabulary_size, list mappings
) except *:
    """Allocate an empty table for n-grams whose histories have slot ids below `history_id_limit`.

    Its memory is appended to `mappings`.
    """
    key_bits = (history_id_limit * vocabulary_size).bit_length()
    bucket_count = 100 * ngram_count // (LOAD_PERCENT * slots_per_bucket) + 1
    if key_bits > FINGERPRINT_BITS:
        bucket_count = max(bucket_count, int(MAX_DISPLACEMENT + 2) << key_bits - FINGERPRINT_BITS)
    if (
        bucket_count * slots_per_bucket > 2 * ngram_count + (1 << 20)
        or (bucket_count + MAX_DISPLACEMENT) * slots_per_bucket >= NOT_FOUND
    ):
        raise OverflowError(
            f"{ngram_count} keys of {key_bits} bits need too large a table: {bucket_count} buckets"
        )
    size = (bucket_count + MAX_DISPLACEMENT) * BUCKET_CELLS * 4
    mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    mappings.append(mapping)
    with suppress(AttributeError, OSError):  # not every system has huge pages
        mapping.madvise(mmap.MADV_HUGEPAGE)
    cdef uint8_t[::1] view = mapping
    return HashLevel(<Cell*>&view[0], bucket_count, slots_per_bucket, 0, vocabulary_size, key_bits)


cdef class NgramHashIndex:
    """A hashed copy of `model`. Raises `OverflowError` if it cannot represent it exactly."""

    def __cinit__(self, NgramTable model not None):
        cdef const NgramTableView* table = &model.table
        cdef uint32_t word_id, context, first_entry = 0
        cdef vector[uint32_t] slot_ids  # of the n-grams of the last level added, in trie order
        cdef HashLevel* level
        self.mappings = []
        for word_id in range(table.vocabulary.size):
            context = find_context(table, word_id) if table.order > 1 else 0
            self.unigrams.push_back(
                UnigramScores(table.unigrams[word_id], table.contexts[context].backoff)
            )
            slot_ids.push_back(word_id)
        id_limit = len(model)
        # From its fifth field, `shape` has the number of bigrams, of trigrams and so on.
        for entry_count in memoryview(model.sections["shape"]).cast("B").cast("I")[4:]:
            is_highest = self.level_count + 2 == <int>table.order
            slots = HIGHEST_ORDER_SLOTS if is_highest else LOWER_ORDER_SLOTS
            level = &self.levels[self.level_count]
            level[0] = allocate_level(entry_count, slots, id_limit, len(model), self.mappings)
            self.add_level(table, first_entry, entry_count, slot_ids)
            id_limit = (level.bucket_count + MAX_DISPLACEMENT) * slots
            first_entry += entry_count
            self.level_count += 1

    cdef add_level(
        self, const NgramTableView* table, uint32_t first_entry, uint32_t entry_count,
        vector[uint32_t]& slot_ids,
    ):
        """Insert the trie's entries of one order.

        `slot_ids` holds those of the order below, and is replaced by those of this order.
        """
        cdef HashLevel* level = &self.levels[self.level_count]
        cdef bint has_backoffs = level.slots_per_bucket == LOWER_ORDER_SLOTS
        cdef uint32_t first_history = table.vocabulary.size + first_entry - slot_ids.size()
        cdef uint32_t entry = first_entry, end = first_entry + entry_count
        cdef uint32_t history_count = 0, successors_end = first_entry, context, batch_size, i
        cdef vector[uint32_t] new_slot_ids = vector[uint32_t](entry_count if has_backoffs else 0)
        cdef HashProbe[INSERT_BATCH_SIZE] probes
        while entry < end:
            batch_size = min(<uint32_t>INSERT_BATCH_SIZE, end - entry)
            for i in range(batch_size):
                while successors_end <= entry + i:
                    if history_count == slot_ids.size():
                        raise OverflowError(f"entry {entry + i} has no history")
                    context = find_context(table, first_history + history_count)
                    successors_end = get_successors_end(table, context)
                    history_count += 1
                probes[i] = start_probe(
                    level, 0, slot_ids[history_count - 1], get_entry_word(table, entry + i)
                )
            for i in range(batch_size):
                if not claim_slot(level, &probes[i]):
                    raise OverflowError(
                        f"entry {entry} has no free slot within {MAX_DISPLACEMENT} buckets"
                    )
                locate_score(level, probes[i])[0] = get_entry_score(table, entry, self.level_count)
                if has_backoffs:
                    new_slot_ids[entry - first_entry] = get_slot_id(probes[i])
                    context = find_context(table, table.vocabulary.size + entry)
                    locate_backoff(level, probes[i])[0] = table.contexts[context].backoff
                entry += 1
        slot_ids.swap(new_slot_ids)

    cdef void score_words(
        self, const uint32_t* words, const uint8_t* starts_line, size_t size, float* scores,
        HashProbe* probes,
    ) noexcept nogil:
        """Set `scores[i]` to ln P(words[i] | its history), for each word that starts no line.

        `words`, `starts_line` and `scores` have `size` + 1 elements; the last is a line start.
        `probes` is scratch memory for 2 * `size` elements.
        """
        cdef const HashLevel* level = self.levels
        cdef HashProbe* hits = probes + size
        cdef size_t i, active_count = 0, hit_count
        cdef uint32_t next_position
        for i in range(1, size if self.level_count else 0):
            probes[active_count] = start_probe(level, i, words[i - 1], words[i])
            active_count += not starts_line[i]
        for i in range(1, size):
            scores[i] = self.unigrams[words[i]].score + self.unigrams[words[i - 1]].backoff
        while active_count:
            hit_count = resolve_probes(level, probes, active_count, hits)
            active_count = 0
            for i in range(hit_count):
                scores[hits[i].position] = locate_score(level, hits[i])[0]
            for i in range(hit_count if level.slots_per_bucket == LOWER_ORDER_SLOTS else 0):
                next_position = hits[i].position + 1
                scores[next_position] += locate_backoff(level, hits[i])[0]
                probes[active_count] = start_probe(
                    level + 1, next_position, get_slot_id(hits[i]), words[next_position]
                )
                active_count += not starts_line[next_position]
            level += 1
