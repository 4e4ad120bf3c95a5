# The cache language model: n-gram counts of the current document and of the user's profile, mixed
# with a base model.
#
# The mixture is a rational interpolation. A component i that has seen a history n times, and the
# word after it c times, adds weight[i] * c / (n + smoothing_count[i]) to the base model's
# probability, and weight[i] * n / (n + smoothing_count[i]) to the normaliser, which starts at 1. A
# component therefore has no effect after a history that it has not seen.
#
# The mixture that predicts words best overrates them against their homophones, so a log probability
# moves only the fraction `cache_scale` of the way from the base model's to the mixture's.

from libc.math cimport INFINITY, expf, logf
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from ime_ext.adaptation.ngram_counts cimport (
    CountEntry,
    CountSlots,
    NgramCountTable,
    find_entry,
    get_bigram_bit,
    may_contain_bigram,
)
from ime_ext.core.hashing cimport combine_hash, get_fingerprint
from ime_ext.core.prefetch cimport prefetch

cdef enum:  # the components; those before DOCUMENT_UNIGRAMS depend on the history
    DOCUMENT_BIGRAMS, USER_BIGRAMS, DOCUMENT_TRIGRAMS, USER_TRIGRAMS
    DOCUMENT_UNIGRAMS, USER_UNIGRAMS, RECENT_WORDS
    COMPONENT_COUNT

cdef enum:
    RECENCY_OFFSET = 30  # words; RECENT_WORDS counts a word as 1 / (its age + RECENCY_OFFSET)


cdef struct CacheState:
    # Plain data: states with equal bytes score all continuations equally. All zero is no history.
    uint32_t word  # fingerprint of the last word, or 0 if no n-gram starts with it
    uint32_t bigram  # the same for the last two words
    float context_count[4]  # how often each history-dependent component has seen its history


cdef struct CacheView:
    const CountSlots* document_counts
    const CountSlots* user_counts
    float weight[7]
    float smoothing_count[7]
    float probability_per_count[7]  # unigram components: what a count of 1 adds to the probability
    float mass[7]  # unigram components: what all their counts add to the normaliser
    float normaliser  # when no component knows the history
    float log_normaliser
    float cache_scale
    uint32_t clock  # number of words that the user has typed
    CacheState start_state  # after the context


cdef struct CacheWord:  # what does not depend on the history; valid until the counts change
    uint64_t hash
    const CountEntry* document_unigram
    const CountEntry* user_unigram
    float evidence  # what the three unigram components add to its unnormalised probability


cdef inline float get_recency(const CacheView* view, const CountEntry* entry) noexcept nogil:
    cdef uint32_t age = view.clock - min(entry.last_used, view.clock)
    return <float>(entry.last_used > 0) / (<float>age + RECENCY_OFFSET)


cdef inline void prefetch_cache_word(const CacheView* view, uint64_t word) noexcept nogil:
    prefetch(&view.document_counts.entries[(word >> 32) & view.document_counts.mask])
    prefetch(&view.user_counts.entries[(word >> 32) & view.user_counts.mask])


cdef inline void prefetch_bigram_filter(
    const CacheView* view, const CacheState* state, uint64_t word
) noexcept nogil:
    cdef uint32_t bit = get_bigram_bit(view.user_counts, state.word, word)
    prefetch(&view.user_counts.bigram_filter[bit >> 3])


cdef inline void prefetch_bigram(
    const CacheView* view, const CacheState* state, uint64_t word
) noexcept nogil:
    """Prefetch the user's count of `word` after `state`, or slot 0 if the filter excludes it."""
    cdef uint32_t index = (combine_hash(state.word, word) >> 32) & view.user_counts.mask
    index *= may_contain_bigram(view.user_counts, state.word, word)
    prefetch(&view.user_counts.entries[index])


cdef inline CacheWord find_cache_word(const CacheView* view, uint64_t word) noexcept nogil:
    cdef const CountEntry* document_unigram = find_entry(view.document_counts, word)
    cdef const CountEntry* user_unigram = find_entry(view.user_counts, word)
    cdef float evidence = 0
    if document_unigram.fingerprint | user_unigram.fingerprint:
        evidence = (
            view.probability_per_count[DOCUMENT_UNIGRAMS] * document_unigram.count
            + view.probability_per_count[USER_UNIGRAMS] * user_unigram.count
            + view.probability_per_count[RECENT_WORDS] * get_recency(view, user_unigram)
        )
    return CacheWord(word, document_unigram, user_unigram, evidence)


cdef inline void look_up_counts(
    const CacheView* view, const CacheState* state, const CacheWord* cache_word, float* counts,
    CacheState* next_state,
) noexcept nogil:
    """Write the four bigram and trigram counts of a word after `state`, and the state after it.

    The caller zeroes `counts` and `next_state`. An n-gram is looked up only in a table that has
    both of its (n-1)-grams.
    """
    cdef uint64_t word = cache_word.hash, bigram = combine_hash(state.word, word)
    cdef const CountEntry* entry
    cdef const CountSlots* table
    cdef int is_user
    for is_user in range(2):
        entry = cache_word.user_unigram if is_user else cache_word.document_unigram
        table = view.user_counts if is_user else view.document_counts
        next_state.context_count[DOCUMENT_BIGRAMS + is_user] = entry.context_count
        if entry.context_count > 0:
            next_state.word = get_fingerprint(word)
        if (
            entry.count + entry.context_count <= 0
            or state.context_count[DOCUMENT_BIGRAMS + is_user] == 0
        ):
            continue
        if is_user and not may_contain_bigram(table, state.word, word):
            continue
        entry = find_entry(table, bigram)
        counts[DOCUMENT_BIGRAMS + is_user] = entry.count
        next_state.context_count[DOCUMENT_TRIGRAMS + is_user] = entry.context_count
        if entry.context_count > 0:
            next_state.bigram = get_fingerprint(bigram)
        if entry.count > 0 and state.context_count[DOCUMENT_TRIGRAMS + is_user] > 0:
            entry = find_entry(table, combine_hash(state.bigram, word))
            counts[DOCUMENT_TRIGRAMS + is_user] = entry.count


cdef inline bint has_user_bigram(
    const CacheView* view, uint64_t first, uint64_t second
) noexcept nogil:
    """Return whether the user has typed the two words in this order. `view` may be NULL."""
    if view == NULL or not may_contain_bigram(view.user_counts, get_fingerprint(first), second):
        return False
    return find_entry(view.user_counts, combine_hash(get_fingerprint(first), second)).count > 0


cdef inline float get_adapted_score(
    const CacheView* view, const CacheState* state, const CacheWord* word, float model_score,
    CacheState* out_state,
) noexcept nogil:
    """Return ln P(word | state), given the base model's value `model_score`.

    `out_state`, which may be `state`, receives the next state.
    """
    cdef float normaliser = view.normaliser, evidence = word.evidence, scale
    cdef float counts[4]
    cdef CacheState next_state
    cdef int component
    memset(&next_state, 0, sizeof(CacheState))
    memset(counts, 0, sizeof(counts))
    if word.document_unigram.fingerprint | word.user_unigram.fingerprint:
        look_up_counts(view, state, word, counts, &next_state)
    elif state.word == 0:
        out_state[0] = next_state
        return model_score - view.cache_scale * view.log_normaliser
    for component in range(DOCUMENT_UNIGRAMS):
        scale = view.weight[component] / (
            state.context_count[component] + view.smoothing_count[component]
        )
        evidence += scale * counts[component]
        normaliser += scale * state.context_count[component]
    out_state[0] = next_state
    if word.user_unigram.count < 0:  # a penalty for a forgotten word
        return model_score + word.user_unigram.count
    if evidence > 0:
        normaliser /= 1 + evidence * expf(min(-model_score, <float>60))
    return model_score - view.cache_scale * logf(normaliser)


cdef inline float get_cache_unigram_log_prob(const CacheView* view, uint64_t word) noexcept nogil:
    """Return ln P(word) under the unigram components alone, or -inf if they lack the word."""
    cdef float evidence = find_cache_word(view, word).evidence
    return logf(evidence) - view.log_normaliser if evidence > 0 else -INFINITY


cdef class CacheLm:
    cdef CacheView view
    cdef NgramCountTable document_counts, user_counts
    cdef void add_document_count(self, uint64_t key, float count, float context_count) noexcept
