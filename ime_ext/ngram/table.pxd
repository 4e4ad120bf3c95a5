# Lookups in a back-off n-gram model stored as a forward trie (docs/reference/formats.md).
# Scores are natural logarithms.
#
# An *entry* is an n-gram of two or more words. An *n-gram index* numbers the unigrams and then the
# entries. A *context* is an n-gram that has successors or a back-off weight.
#
# Every index read from the file is clamped and every returned score is finite, so a corrupt file
# gives wrong scores but no crash.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ime_ext.core.prefetch cimport prefetch
from ime_ext.core.vocabulary cimport NOT_FOUND, Vocabulary, WordIndex, find_word
from ime_ext.ngram.residuals cimport ResidualTable, extend_key, find_residual

cdef enum:
    MAX_ORDER = 5
    MAX_HISTORY = 4
    UNQUANTISED_BITS = 32  # a code of this width is the float32 score itself


cdef struct ContextRecord:
    # Context 0 is a placeholder with no successors and a weight of 0.
    uint32_t first_successor  # an entry; the successors end at the next context's first
    float backoff


cdef struct RankBlock:
    # Maps 32 consecutive n-gram indices to context numbers.
    uint32_t context_mask  # a bit for each n-gram that is a context
    uint32_t first_context  # the number of the first of those


cdef struct NgramTableView:
    uint32_t order
    uint32_t unknown, begin, end  # the ids of <unk>, <s> and </s>
    Vocabulary vocabulary
    const float* unigrams  # scores, by word id
    const uint8_t* entries  # packed: the id of the last word in the low bits, then the score's code
    uint32_t entry_count, entry_bytes, word_bits, word_mask, code_bits
    const float* codebook  # 2 ** code_bits scores for each order from 2 up
    const ContextRecord* contexts
    uint32_t context_count
    const RankBlock* ranks
    uint32_t rank_count


cdef struct NgramState:
    # contexts[k] is the context that the last k + 1 words form, or 0 if they cannot affect a score.
    # States with equal bytes score every continuation equally. All zeros is the empty history.
    uint32_t contexts[MAX_HISTORY]


cdef struct NgramEntries:  # of one word after each context of a state, or `NOT_FOUND`
    uint32_t by_depth[MAX_HISTORY]


cdef struct WordKey:  # identifies a word in both the residual table and the trie
    uint64_t hash  # from `hash_text`; 0 means no word
    uint32_t id


cdef struct BigramResidual:
    bint is_listed  # the trie has the bigram, which then has no residual
    float score


cdef inline uint32_t find_word_id(
    const NgramTableView* table, const char* utf8, size_t size
) noexcept nogil:
    """Return the id of the word `utf8[:size]`, or `table.unknown`."""
    cdef uint32_t word_id = find_word(&table.vocabulary, utf8, size)
    return table.unknown if word_id == NOT_FOUND else word_id


cdef inline float clamp_score(float value) noexcept nogil:
    """Clamp to ±10,000. NaN becomes -10,000."""
    value = value if value > <float>-1e4 else <float>-1e4
    return value if value < <float>1e4 else <float>1e4


cdef inline float get_unigram_score(const NgramTableView* table, uint32_t word_id) noexcept nogil:
    return clamp_score(
        table.unigrams[word_id if word_id < table.vocabulary.size else table.unknown]
    )


cdef inline uint32_t get_entry_word(const NgramTableView* table, size_t entry) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, table.entries + entry * table.entry_bytes, 4)
    return bits & table.word_mask


cdef inline float get_entry_score(
    const NgramTableView* table, size_t entry, int depth
) noexcept nogil:
    """Return the score of an entry whose history has `depth` + 1 words."""
    cdef uint64_t bits
    cdef float score
    memcpy(&bits, table.entries + entry * table.entry_bytes, 8)
    cdef uint32_t code = <uint32_t>(bits >> table.word_bits)
    if table.code_bits == UNQUANTISED_BITS:
        memcpy(&score, &code, 4)
        return score
    return table.codebook[(depth << table.code_bits) + (code & ((1u << table.code_bits) - 1))]


cdef inline uint32_t get_successors_end(
    const NgramTableView* table, uint32_t context
) noexcept nogil:
    """Return the entry after the last successor of `context`."""
    return min(table.contexts[context + 1].first_successor, table.entry_count)


cdef inline uint32_t find_entry(
    const NgramTableView* table, uint32_t context, uint32_t word_id
) noexcept nogil:
    """Return the entry of `word_id` among the successors of `context`, or `NOT_FOUND`."""
    cdef uint32_t start = table.contexts[context].first_successor, step
    cdef uint32_t end = get_successors_end(table, context)
    if start >= end:
        return NOT_FOUND
    # Successors ascend by id, so a word's offset is at most its id. Frequent words have low ids.
    cdef uint32_t size = min(end - start, word_id + 1)
    # Cache misses dominate, so this is a 4-ary search: the three misses of a round overlap.
    while size > 3:
        step = size >> 2
        start += step * (
            <uint32_t>(get_entry_word(table, start + step) <= word_id)
            + <uint32_t>(get_entry_word(table, start + 2 * step) <= word_id)
            + <uint32_t>(get_entry_word(table, start + 3 * step) <= word_id)
        )
        size -= 3 * step
    start += (
        <uint32_t>(size > 1) * <uint32_t>(get_entry_word(table, start + (size >> 1)) <= word_id)
        + <uint32_t>(size > 2) * <uint32_t>(get_entry_word(table, start + size - 1) <= word_id)
    )
    return start if get_entry_word(table, start) == word_id else <uint32_t>NOT_FOUND


cdef inline uint32_t find_context(const NgramTableView* table, uint32_t ngram_index) noexcept nogil:
    """Return the context number of an n-gram, or 0 if it is not a context."""
    if ngram_index >> 5 >= table.rank_count:
        return 0
    cdef RankBlock block = table.ranks[ngram_index >> 5]
    cdef uint32_t bit = 1u << (ngram_index & 31), rank = block.context_mask & (bit - 1)
    # A portable population count: the build does not assume a POPCNT instruction.
    rank -= rank >> 1 & 0x55555555u
    rank = (rank & 0x33333333u) + (rank >> 2 & 0x33333333u)
    rank = <uint32_t>(((rank + (rank >> 4)) & 0x0F0F0F0Fu) * 0x01010101u) >> 24
    cdef uint32_t context = block.first_context + rank
    return context if block.context_mask & bit and context < table.context_count else 0


cdef inline NgramEntries find_entries(
    const NgramTableView* table, const NgramState* state, uint32_t word_id
) noexcept nogil:
    cdef NgramEntries entries
    cdef int depth
    for depth in range(<int>table.order - 1):
        entries.by_depth[depth] = NOT_FOUND
        if state.contexts[depth]:
            entries.by_depth[depth] = find_entry(table, state.contexts[depth], word_id)
    return entries


cdef inline float score_entries(
    const NgramTableView* table, const NgramState* state, uint32_t word_id,
    const NgramEntries* entries, NgramState* out_state,
) noexcept nogil:
    """Do `score_word` for a valid `word_id`, given the result of `find_entries`."""
    cdef NgramState next_state
    cdef float total = 0
    cdef bint found = False
    cdef uint32_t entry
    cdef int depth, max_depth = <int>table.order - 2
    memset(&next_state, 0, sizeof(NgramState))
    for depth in range(max_depth, -1, -1):
        entry = entries.by_depth[depth]
        if entry == NOT_FOUND:
            if not found:
                total += table.contexts[state.contexts[depth]].backoff
            continue
        if not found:
            total += get_entry_score(table, entry, depth)
            found = True
        if depth < max_depth:
            next_state.contexts[depth + 1] = find_context(table, table.vocabulary.size + entry)
    if max_depth >= 0:
        next_state.contexts[0] = find_context(table, word_id)
    out_state[0] = next_state
    return clamp_score(total if found else total + table.unigrams[word_id])


cdef inline void prefetch_state(
    const NgramTableView* table, const NgramState* state
) noexcept nogil:
    cdef int depth
    for depth in range(<int>table.order - 1):
        prefetch(&table.contexts[state.contexts[depth]])


cdef inline float score_word(
    const NgramTableView* table, const NgramState* state, uint32_t word_id, NgramState* out_state
) noexcept nogil:
    """Return ln P(word | state), and store the next state. `out_state` may alias `state`."""
    if word_id >= table.vocabulary.size:
        word_id = table.unknown
    cdef NgramEntries entries = find_entries(table, state, word_id)
    cdef float score = score_entries(table, state, word_id, &entries, out_state)
    prefetch_state(table, out_state)
    return score


cdef inline float sum_backoffs(const NgramTableView* table, const NgramState* state) noexcept nogil:
    """Return what is added to the unigram score of a word that follows no context of `state`."""
    cdef float total = 0
    cdef int depth
    for depth in range(<int>table.order - 1):
        total += table.contexts[state.contexts[depth]].backoff
    return clamp_score(total)


cdef inline bint has_successor(
    const NgramTableView* table, uint32_t ngram_index, uint32_t word_id
) noexcept nogil:
    """Return whether the model lists this n-gram followed by `word_id`. A word id is an index."""
    return find_entry(table, find_context(table, ngram_index), word_id) != NOT_FOUND


cdef inline BigramResidual find_bigram_residual(
    const NgramTableView* table, const ResidualTable* residuals, WordKey second, WordKey word
) noexcept nogil:
    cdef BigramResidual bigram = BigramResidual(has_successor(table, second.id, word.id), 0)
    if not bigram.is_listed and second.hash and residuals.bucket_count:
        bigram.score = find_residual(residuals, extend_key(second.hash, word.hash))
    return bigram


cdef inline float get_known_bigram_residual(
    const NgramTableView* table, const ResidualTable* residuals,
    WordKey first, WordKey second, WordKey word, BigramResidual bigram,
) noexcept nogil:
    """Do `get_word_residual`, given the result of `find_bigram_residual`."""
    # A trigram is stored only if its last two words are listed or stored.
    if not (first.hash and residuals.bucket_count and (bigram.is_listed or bigram.score)):
        return bigram.score
    cdef uint32_t history = find_entry(table, find_context(table, first.id), second.id)
    if history != NOT_FOUND and has_successor(table, table.vocabulary.size + history, word.id):
        return 0
    return bigram.score + find_residual(
        residuals, extend_key(extend_key(first.hash, second.hash), word.hash)
    )


cdef inline float get_word_residual(
    const NgramTableView* table, const ResidualTable* residuals,
    WordKey first, WordKey second, WordKey word,
) noexcept nogil:
    """Sum the residuals, in nats, of the n-grams (second, word) and (first, second, word).

    An n-gram that the trie lists has none.
    """
    return get_known_bigram_residual(
        table, residuals, first, second, word, find_bigram_residual(table, residuals, second, word)
    )


cdef inline NgramState get_begin_state(const NgramTableView* table) noexcept nogil:
    """Return the state after <s>."""
    cdef NgramState state
    memset(&state, 0, sizeof(NgramState))
    score_word(table, &state, table.begin, &state)
    return state


cdef class NgramTable:
    cdef NgramTableView table
    cdef ResidualTable residuals
    cdef object residual_section  # keeps `residuals.location.descriptor` open
    cdef WordIndex index
    cdef readonly object sections
    cdef object line_scorer
    cdef get_line_scorer(self)
    cpdef uint32_t word_id(self, str word) except? 0
    cdef WordKey make_word_key(self, str word) except *
    cdef NgramState compute_state(self, history) except *
