# Look-ups of many independent words or n-grams at once.
#
# One look-up is a chain of dependent cache misses. These functions advance all the look-ups of a
# batch by one step at a time, so that their misses overlap.

from libc.stdint cimport uint32_t, uint64_t

from ime_ext.core.prefetch cimport prefetch
from ime_ext.core.vocabulary cimport (
    ID_MASK, NOT_FOUND, Vocabulary, extend_hash, find_hashed_word, reduce_hash
)
from ime_ext.ngram.table cimport (
    NgramEntries, NgramState, NgramTableView, get_entry_word, get_successors_end
)

cdef enum:
    MAX_BATCH_SIZE = 128

cdef struct WordQuery:
    const char* utf8
    uint32_t size
    uint32_t word_id  # the result

cdef struct NgramQuery:
    const NgramState* state
    uint32_t word_id  # below the size of the vocabulary
    NgramEntries entries  # the result

cdef struct EntrySearch:  # a binary search in progress, among the entries from `start[0]`
    uint32_t* start
    uint32_t size
    uint32_t word_id


cdef inline void find_word_ids(
    const NgramTableView* table, WordQuery* queries, size_t count
) noexcept nogil:
    """Do `find_word_id` for at most `MAX_BATCH_SIZE` queries, and prefetch their unigram data."""
    cdef const Vocabulary* vocabulary = &table.vocabulary
    cdef uint64_t hashes[MAX_BATCH_SIZE]
    cdef uint32_t word_id, text_offset
    cdef size_t i
    for i in range(count):
        hashes[i] = extend_hash(0, queries[i].utf8, queries[i].size)
        prefetch(&vocabulary.slots[reduce_hash(hashes[i], vocabulary.slot_count)])
    for i in range(count):  # most words are in the first slot that is probed
        word_id = (vocabulary.slots[reduce_hash(hashes[i], vocabulary.slot_count)] & ID_MASK) - 1
        queries[i].word_id = min(word_id, vocabulary.size - 1)
        prefetch(&vocabulary.offsets[queries[i].word_id])
    for i in range(count):
        text_offset = vocabulary.offsets[queries[i].word_id]
        prefetch(vocabulary.text + min(text_offset, vocabulary.text_size))
    for i in range(count):
        word_id = find_hashed_word(vocabulary, hashes[i], queries[i].utf8, queries[i].size)
        queries[i].word_id = word_id = table.unknown if word_id == NOT_FOUND else word_id
        prefetch(&table.unigrams[word_id])
        prefetch(&table.ranks[min(word_id >> 5, table.rank_count)])


cdef inline void finish_searches(
    const NgramTableView* table, EntrySearch* searches, size_t active_count
) noexcept nogil:
    """Advance `searches`, whose sizes exceed 1, until each starts at the only possible entry."""
    cdef NgramTableView view = table[0]  # a copy, which the stores below cannot alias
    cdef EntrySearch search
    cdef size_t remaining_count, i
    cdef uint32_t start, half
    while active_count:
        remaining_count = 0
        for i in range(active_count):
            search = searches[i]
            start, half = search.start[0], search.size // 2
            start += half * (get_entry_word(&view, start + half) <= search.word_id)
            search.start[0], search.size = start, search.size - half
            prefetch(view.entries + <size_t>(start + search.size // 2) * view.entry_bytes)
            searches[remaining_count] = search
            remaining_count += search.size > 1
        active_count = remaining_count


cdef inline void find_ngram_entries(
    const NgramTableView* table, NgramQuery* queries, size_t count
) noexcept nogil:
    """Do `find_entries` for at most `MAX_BATCH_SIZE` queries."""
    cdef NgramTableView view = table[0]  # a copy, which the stores below cannot alias
    cdef EntrySearch searches[MAX_BATCH_SIZE]
    cdef EntrySearch search
    cdef size_t active_count, i
    cdef uint32_t context, start, end, rank_index
    cdef bint is_found
    cdef int depth
    for depth in range(<int>view.order - 1):
        active_count = 0
        for i in range(count):
            context = queries[i].state.contexts[depth]
            start, end = view.contexts[context].first_successor, get_successors_end(&view, context)
            search.start, search.word_id = &queries[i].entries.by_depth[depth], queries[i].word_id
            # Successors ascend by id, so a word's offset is at most its id.
            search.size = min(end - min(start, end), search.word_id + 1) * (context != 0)
            search.start[0] = start if search.size else view.entry_count
            prefetch(view.entries + <size_t>(search.start[0] + search.size // 2) * view.entry_bytes)
            searches[active_count] = search
            active_count += search.size > 1
        finish_searches(&view, searches, active_count)
        for i in range(count):  # the section is padded, so entry `entry_count` can be read
            start = queries[i].entries.by_depth[depth]
            is_found = (
                (get_entry_word(&view, start) == queries[i].word_id) & (start < view.entry_count)
            )
            queries[i].entries.by_depth[depth] = start if is_found else <uint32_t>NOT_FOUND
            rank_index = is_found * (view.vocabulary.size + start) >> 5  # for `find_context`
            prefetch(&view.ranks[min(rank_index, view.rank_count)])
