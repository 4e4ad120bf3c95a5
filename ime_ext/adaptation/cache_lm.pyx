"""The cache language model of one document. cache_lm.pxd has the scoring, which callers inline."""

from libc.math cimport log1pf
from libc.string cimport memcpy
from libcpp.vector cimport vector

from ime_ext.adaptation.ngram_counts cimport find_or_insert_entry
from ime_ext.core.hashing cimport hash_text

cdef enum:
    TOTAL_KEY = 0  # its entry has the total count as `context_count`, and the clock as `last_used`
    MAX_DOCUMENT_WORDS = 1000  # each adds up to three n-grams
    DOCUMENT_TABLE_BITS = 12
    HALF_WEIGHT_DISTANCE = 150  # a word this many words before the cursor counts as 0.5
    MAX_RECENCY_AGE = 20000  # words; older ones add almost nothing to the normaliser


cdef class CacheLm:
    """Use from one thread at a time. Other threads may write to `user_counts` meanwhile.

    `user_counts` is None without a profile. `weights` and `smoothing_counts` have one value for
    each of the seven components in cache_lm.pxd.
    """

    def __init__(self, NgramCountTable user_counts, weights, smoothing_counts, float cache_scale):
        self.document_counts = NgramCountTable(DOCUMENT_TABLE_BITS)
        self.user_counts = NgramCountTable(4) if user_counts is None else user_counts
        self.view.document_counts = &self.document_counts.slots
        self.view.user_counts = &self.user_counts.slots
        self.view.smoothing_count, self.view.cache_scale = smoothing_counts, cache_scale
        self.set_context((), weights)

    cdef void add_document_count(self, uint64_t key, float count, float context_count) noexcept:
        cdef CountEntry* entry = find_or_insert_entry(&self.document_counts.slots, key)
        if entry != NULL:
            entry.count += count
            entry.context_count += context_count

    def set_context(self, words, weights):
        """Count the `words` before the cursor as the document, and set the component weights."""
        cdef vector[uint64_t] hashes = [hash_text(word) for word in words[-MAX_DOCUMENT_WORDS:]]
        cdef CountSlots* slots = &self.document_counts.slots
        cdef CacheState* state = &self.view.start_state
        cdef uint64_t bigram = 0, previous_bigram, trigram
        cdef float count
        cdef size_t i, size = hashes.size()
        if slots.size:
            memset(slots.entries, 0, (slots.mask + 1) * sizeof(CountEntry))
            slots.size = 0
        for i in range(size):
            count = <float>HALF_WEIGHT_DISTANCE / (HALF_WEIGHT_DISTANCE + size - 1 - i)
            self.add_document_count(TOTAL_KEY, 0, count)
            self.add_document_count(hashes[i], count, 0)
            if i >= 1:
                previous_bigram = bigram
                bigram = combine_hash(get_fingerprint(hashes[i - 1]), hashes[i])
                self.add_document_count(hashes[i - 1], 0, count)
                self.add_document_count(bigram, count, 0)
            if i >= 2:
                trigram = combine_hash(get_fingerprint(previous_bigram), hashes[i])
                self.add_document_count(previous_bigram, 0, count)
                self.add_document_count(trigram, count, 0)
        self.view.weight = weights
        precompute_unigram_terms(&self.view)
        memset(state, 0, sizeof(CacheState))
        for i in range(size - min(size, <size_t>2), size):
            advance_state(&self.view, state, hashes[i], 0)

    def score_words(self, words, model_scores) -> list:
        """Return the adapted ln P of each word after the context, given the base model's."""
        cdef CacheState state = self.view.start_state
        return [
            advance_state(&self.view, &state, hash_text(word), model_score)
            for word, model_score in zip(words, model_scores)
        ]

    def get_unigram_log_prob(self, str word) -> float:
        """Return ln P(word) under the unigram components alone, or -inf if they lack the word."""
        return get_cache_unigram_log_prob(&self.view, hash_text(word))

    def compute_e_step(self, words, model_scores) -> tuple:
        """Return the EM statistics of `words` after the context, as two lists by component.

        The first has the sums of the posterior probabilities. The second has the expected value of
        those sums per unit of weight. The M step sets a weight to their ratio.
        """
        cdef float[7] posterior_sums, expected_sums
        cdef CacheState state = self.view.start_state
        memset(posterior_sums, 0, sizeof(posterior_sums))
        memset(expected_sums, 0, sizeof(expected_sums))
        for word, model_score in zip(words, model_scores):
            accumulate_e_step(
                &self.view, &state, hash_text(word), model_score, posterior_sums, expected_sums
            )
        return posterior_sums, expected_sums


cdef float advance_state(
    const CacheView* view, CacheState* state, uint64_t word, float model_score
) noexcept:
    """Advance `state` past `word`, and return the word's adapted score."""
    cdef CacheWord cache_word = find_cache_word(view, word)
    return get_adapted_score(view, state, &cache_word, model_score, state)


cdef void precompute_unigram_terms(CacheView* view) noexcept:
    """Fill in the fields of `view` that do not depend on the history."""
    cdef const CountEntry* user_total = find_entry(view.user_counts, TOTAL_KEY)
    cdef float[7] total
    total[DOCUMENT_UNIGRAMS] = find_entry(view.document_counts, TOTAL_KEY).context_count
    total[USER_UNIGRAMS] = user_total.context_count
    # An estimate: about half of the words at each age have not been used again since.
    total[RECENT_WORDS] = (
        log1pf(min(<float>user_total.last_used, MAX_RECENCY_AGE) / RECENCY_OFFSET) / 2
    )
    view.clock, view.normaliser = user_total.last_used, 1
    cdef int component
    for component in range(DOCUMENT_UNIGRAMS, COMPONENT_COUNT):
        view.probability_per_count[component] = view.weight[component] / (
            total[component] + view.smoothing_count[component]
        )
        view.mass[component] = view.probability_per_count[component] * total[component]
        view.normaliser += view.mass[component]
    view.log_normaliser = logf(view.normaliser)


cdef void accumulate_e_step(
    const CacheView* view, CacheState* state, uint64_t word, float model_score,
    float* posterior_sums, float* expected_sums,
) noexcept:
    """Add one word to the sums of `CacheLm.compute_e_step`, and advance `state` past it."""
    cdef CacheWord cache_word = find_cache_word(view, word)
    cdef const CountEntry* user_unigram = cache_word.user_unigram
    cdef const float* per_count = &view.probability_per_count[0]
    cdef float[7] evidence, mass
    cdef float scale, total_evidence = expf(max(model_score, -60)), normaliser = 1
    cdef CacheState next_state
    cdef int component
    memset(&next_state, 0, sizeof(CacheState))
    memset(evidence, 0, sizeof(evidence))
    memcpy(mass, view.mass, sizeof(mass))
    look_up_counts(view, state, &cache_word, evidence, &next_state)
    for component in range(DOCUMENT_UNIGRAMS):
        scale = view.weight[component] / (
            state.context_count[component] + view.smoothing_count[component]
        )
        evidence[component] *= scale
        mass[component] = scale * state.context_count[component]
    evidence[DOCUMENT_UNIGRAMS] = per_count[DOCUMENT_UNIGRAMS] * cache_word.document_unigram.count
    evidence[USER_UNIGRAMS] = per_count[USER_UNIGRAMS] * max(user_unigram.count, 0)
    evidence[RECENT_WORDS] = per_count[RECENT_WORDS] * get_recency(view, user_unigram)
    for component in range(COMPONENT_COUNT):
        total_evidence += evidence[component]
        normaliser += mass[component]
    for component in range(COMPONENT_COUNT):
        posterior_sums[component] += evidence[component] / total_evidence
        if view.weight[component] > 0:
            expected_sums[component] += mass[component] / normaliser / view.weight[component]
    state[0] = next_state
