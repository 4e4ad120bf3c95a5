"""Viterbi beam search over the word lattice, with state recombination.

A node depends only on the nodes before it, so the time per key does not depend on the number of
keys. paths.pxd enumerates the paths through the states and transitions that it keeps.
"""

from libc.math cimport INFINITY, NAN, expf, isnan, logf
from libc.string cimport memcmp, memset

from ime_ext.adaptation.cache_lm cimport (
    CacheWord, find_cache_word, get_adapted_score, prefetch_bigram, prefetch_bigram_filter,
    prefetch_cache_word,
)
from ime_ext.core.vocabulary cimport starts_character
from ime_ext.decoder.lattice cimport AFTER_SURNAME, RETAINED_CAPACITY, NodeLimits
from ime_ext.decoder.lexicon cimport Utf8View
from ime_ext.decoder.score_order cimport ScoredIndex, sort_by_score
from ime_ext.decoder.syllable_graph cimport (
    ABBREVIATED, CORRECTED, GIVEN_NAME, INNER_ABBREVIATION, LETTER, SURNAME, SearchCosts
)
from ime_ext.ngram.batch_lookup cimport (
    MAX_BATCH_SIZE, NgramQuery, WordQuery, find_ngram_entries, find_word_ids
)
from ime_ext.ngram.table cimport (
    NgramEntries, NgramState, find_entries, find_word_id, prefetch_state, score_entries, score_word,
    sum_backoffs,
)

cdef enum:
    ZERO_PROBABILITY_COST = 228  # nats. A model stores probability 0 as 10^-99, as ARPA does.
    UNSEEN_EVENT_COST = 5  # nats that the search charges instead
    HISTORY_HASH_BITS = 8

cdef struct Extension:  # a state and an arc, before they are scored
    int source
    int arc
    CacheWord cache_word

cdef struct NodeSearch:  # the search for the transitions into the newest node
    float margin
    float best_total
    size_t pending_count
    Extension pending[MAX_BATCH_SIZE]
    NgramQuery queries[MAX_BATCH_SIZE]  # parallel to `pending`
    int buckets[1 << HISTORY_HASH_BITS]  # the first of `Beam.new_states` with each hash, or -1


cdef void reset_beam(Beam* beam, const PathHistory* history) noexcept nogil:
    """Leave only the start node, whose one state has `history`."""
    beam.states.assign(1, SearchState(history[0], 0, NAN, IndexRange(0, 0), NO_PATH, 0))
    beam.transitions.clear()
    if beam.transitions.capacity() > RETAINED_CAPACITY:
        beam.transitions.shrink_to_fit()
        beam.states.shrink_to_fit()
    beam.links.clear()
    beam.nodes.assign(1, BeamNode(IndexRange(0, 1), IndexRange(0, 0), 0))
    record_forward_scores(beam)


cdef void truncate_beam(Beam* beam, int node_count) noexcept nogil:
    beam.nodes.resize(node_count)
    beam.states.resize(beam.nodes.back().states.end)
    beam.links.resize(beam.nodes.back().links.end)
    beam.transitions.resize(beam.nodes.back().transitions_end)


cdef void extend_beam(Beam* beam) noexcept nogil:
    """Append the beam node for the lattice's newest node."""
    cdef BeamNode node
    cdef float min_total
    node.states.begin, node.links.begin = beam.states.size(), beam.links.size()
    if beam.lattice.nodes.back().arcs.begin < beam.lattice.nodes.back().arcs.end:
        min_total = find_transitions(beam)
        add_back_links(beam, min_total)
        keep_best_states(beam, min_total)
    node.states.end, node.links.end = beam.states.size(), beam.links.size()
    node.transitions_end = beam.transitions.size()
    beam.nodes.push_back(node)
    record_forward_scores(beam)


cdef void set_word_ids(const Beam* beam, Arc* arcs, size_t count) noexcept nogil:
    """Set each arc's id in the n-gram model, or the id of <unk>."""
    cdef WordQuery queries[MAX_BATCH_SIZE]
    cdef size_t batch_size, i
    while count:
        batch_size = min(count, <size_t>MAX_BATCH_SIZE)
        for i in range(batch_size):
            queries[i].utf8, queries[i].size = arcs[i].text.bytes, arcs[i].text.size
            if beam.lattice.cache != NULL:
                prefetch_cache_word(beam.lattice.cache, arcs[i].hash)
        find_word_ids(beam.table, queries, batch_size)
        for i in range(batch_size):
            arcs[i].word_id = queries[i].word_id
            if arcs[i].is_latin:
                arcs[i].word_id = beam.latin_word_id
            elif arcs[i].flags & (SURNAME | GIVEN_NAME):
                arcs[i].word_id = beam.table.unknown
        arcs, count = arcs + batch_size, count - batch_size


cdef void score_characters(
    const NgramTableView* table, NgramState state, Utf8View text, float* score,
    NgramState* next_state,
) noexcept nogil:
    """Score `text` character by character. The outputs are unchanged if a character is unknown."""
    cdef float total = 0
    cdef uint32_t start = 0, end, character_id
    for end in range(1, text.size + 1):
        if end == text.size or starts_character(text.bytes[end]):
            character_id = find_word_id(table, text.bytes + start, end - start)
            if character_id == table.unknown:
                return
            total += score_word(table, &state, character_id, &state)
            start = end
    score[0], next_state[0] = total, state


cdef float score_surname_proxies(const Beam* beam, const NgramState* state) noexcept nogil:
    """Return ln P(one of the name class's proxy surnames | `state`)."""
    cdef NgramState next_state
    cdef float probability = 1e-30
    cdef size_t i
    for i in range(beam.name_class.surname_ids.size()):
        probability += expf(
            score_word(beam.table, state, beam.name_class.surname_ids[i], &next_state)
        )
    return logf(probability)


cdef inline float score_word_arc(
    const Beam* beam, const NgramState* state, const Arc* arc, const NgramEntries* entries,
    NgramState* next_state,
) noexcept nogil:
    """Return the n-gram model's score for an arc that is not part of a name."""
    cdef float score = score_entries(beam.table, state, arc.word_id, entries, next_state)
    if arc.word_id == beam.table.unknown:
        score = sum_backoffs(beam.table, state) + arc.unigram_log_prob
        if beam.is_character_model and not arc.is_latin:
            score_characters(beam.table, state[0], arc.text, &score, next_state)
    # An unsmoothed model gives most words probability 0, and literal arcs would always win.
    while score < -ZERO_PROBABILITY_COST / 2:
        score += ZERO_PROBABILITY_COST - UNSEEN_EVENT_COST
    return score


cdef inline float get_abbreviation_cost(
    const SearchCosts* costs, uint32_t flags_before, uint32_t flags_after, const Arc* arc
) noexcept nogil:
    """Return the cost of an arc that depends on how the rest of its path was typed.

    A path that continues after an abbreviation pays for all its keys, except one per abbreviated
    syllable. The arc on which that becomes known also pays for the keys before it.
    """
    cdef uint32_t new_flags = flags_after & ~flags_before
    cdef float cost = costs.first_abbreviation if new_flags & ABBREVIATED else 0
    cdef int key_count = arc.end // 2 - arc.start // 2 - arc.abbreviation_count
    if new_flags & INNER_ABBREVIATION:
        cost += costs.inner_abbreviation
        key_count += arc.start // 2 - (flags_before & ABBREVIATED != 0)
    if flags_after & INNER_ABBREVIATION:
        cost += costs.unabbreviated_key * key_count
    return cost


cdef inline PathScores score_arc(
    const Beam* beam, SearchState* source, const Arc* arc, const NgramEntries* entries,
    const CacheWord* cache_word, PathHistory* next_history,
) noexcept nogil:
    """Return what `arc` adds to the scores of a path that ends at `source`.

    `entries` and `cache_word` are the look-ups of its word in the n-gram model and the cache LM.
    """
    cdef const PathHistory* history = &source.history
    cdef PathScores scores
    memset(next_history, 0, sizeof(PathHistory))
    if arc.flags & SURNAME:
        if isnan(source.surname_log_prob):
            source.surname_log_prob = score_surname_proxies(beam, &history.ngram)
        scores.ngram_score = (
            arc.unigram_log_prob + source.surname_log_prob - beam.name_class.proxy_log_prob
        )
    elif arc.flags & GIVEN_NAME:
        scores.ngram_score, next_history.ngram = arc.unigram_log_prob, beam.name_class.next_state
    elif arc.is_latin and history.flags & LETTER:  # the n-gram model's token covers both words
        scores.ngram_score = -beam.lattice.costs.latin_continuation
        next_history.ngram = history.ngram
    else:
        scores.ngram_score = score_word_arc(beam, &history.ngram, arc, entries, &next_history.ngram)

    cdef float adapted_score = scores.ngram_score
    if arc.is_user_word:
        adapted_score = max(
            adapted_score, sum_backoffs(beam.table, &history.ngram) + arc.unigram_log_prob
        )
    # The n-gram model has one token for all Latin text, but the cache LM predicts the text itself.
    cdef float latin_log_prob = arc.pronunciation_log_prob if arc.is_latin else 0
    if beam.lattice.cache != NULL:
        adapted_score = get_adapted_score(
            beam.lattice.cache, &history.cache, cache_word, adapted_score + latin_log_prob,
            &next_history.cache,
        ) - latin_log_prob
    scores.cache_score = adapted_score - scores.ngram_score

    scores.total = scores.ngram_score + scores.cache_score + arc.pronunciation_log_prob - arc.cost
    next_history.flags = (
        history.flags & ~(LETTER | SURNAME) | arc.flags & (ABBREVIATED | CORRECTED | SURNAME)
        | (LETTER if arc.is_latin else 0)
        | (INNER_ABBREVIATION if history.flags & ABBREVIATED or arc.has_inner_abbreviation else 0)
    )
    scores.total -= get_abbreviation_cost(
        beam.lattice.costs, history.flags, next_history.flags, arc
    )
    return scores


cdef void score_initial_arcs(
    Beam* beam, Arc* arcs, size_t count, PathScores* scores
) noexcept nogil:
    """Set the `word_id` of `count` arcs that directly follow the context, and their `scores`."""
    cdef SearchState* start = &beam.states[0]
    cdef PathHistory next_history
    cdef NgramEntries entries
    cdef CacheWord cache_word
    cdef size_t i
    set_word_ids(beam, arcs, count)
    for i in range(count):
        entries = find_entries(beam.table, &start.history.ngram, arcs[i].word_id)
        if beam.lattice.cache != NULL:
            cache_word = find_cache_word(beam.lattice.cache, arcs[i].hash)
        scores[i] = score_arc(beam, start, &arcs[i], &entries, &cache_word, &next_history)


cdef float find_transitions(Beam* beam) noexcept nogil:
    """Fill `new_states` and `new_transitions`, and return the lowest total that is to be kept."""
    cdef Lattice* lattice = beam.lattice
    cdef const NodeLimits* limits = lattice.nodes.back().limits
    cdef IndexRange arcs = lattice.nodes.back().arcs, sources
    cdef const Arc* arc
    cdef const SearchState* source
    cdef NodeSearch search
    cdef Extension extension
    cdef float best_source_score = 0, source_margin
    cdef uint32_t max_sources = limits.max_extended_states, arc_index, state_index, source_count
    search.margin, search.best_total, search.pending_count = limits.state_margin, -INFINITY, 0
    memset(search.buckets, -1, sizeof(search.buckets))
    beam.new_states.clear()
    beam.new_transitions.clear()
    set_word_ids(beam, &lattice.arcs[arcs.begin], arcs.end - arcs.begin)
    for arc_index in range(arcs.begin, arcs.end):
        arc, extension.arc = &lattice.arcs[arc_index], arc_index
        if lattice.cache != NULL:
            extension.cache_word = find_cache_word(lattice.cache, arc.hash)
        # The lower an arc's look-ahead score, the fewer source states it is tried with.
        source_margin = limits.extension_margin - (
            lattice.arcs[arcs.begin].lookahead_score - arc.lookahead_score
        )
        sources, source_count = beam.nodes[arc.start].states, 0
        for state_index in range(sources.begin, sources.end):
            source = &beam.states[state_index]
            if (source.history.flags & SURNAME != 0) != (arc.flags & GIVEN_NAME != 0):
                continue
            if not source_count:
                best_source_score = source.score
            elif source_count == max_sources or best_source_score - source.score > source_margin:
                break
            source_count += 1
            if (
                source.score + arc.pronunciation_log_prob - arc.cost
                < search.best_total - search.margin
            ):
                break  # it would be pruned even with a language model probability of 1
            extension.source = state_index
            search.pending[search.pending_count] = extension
            search.queries[search.pending_count].state = &source.history.ngram
            search.queries[search.pending_count].word_id = arc.word_id
            search.pending_count += 1
            if lattice.cache != NULL:
                prefetch_bigram_filter(lattice.cache, &source.history.cache, arc.hash)
            if search.pending_count == MAX_BATCH_SIZE:
                score_pending_extensions(beam, &search)
    score_pending_extensions(beam, &search)
    return search.best_total - search.margin


cdef void score_pending_extensions(Beam* beam, NodeSearch* search) noexcept nogil:
    """Add a transition for each pending extension that is within the margin so far."""
    cdef const Extension* extension
    cdef const Arc* arc
    cdef SearchState* source
    cdef PathHistory history
    cdef PathScores increment
    cdef float total
    cdef size_t i
    find_ngram_entries(beam.table, search.queries, search.pending_count)
    for i in range(search.pending_count if beam.lattice.cache != NULL else 0):
        extension = &search.pending[i]
        prefetch_bigram(
            beam.lattice.cache, &beam.states[extension.source].history.cache,
            extension.cache_word.hash,
        )
    for i in range(search.pending_count):
        extension = &search.pending[i]
        source, arc = &beam.states[extension.source], &beam.lattice.arcs[extension.arc]
        increment = score_arc(
            beam, source, arc, &search.queries[i].entries, &extension.cache_word, &history
        )
        total = source.score + increment.total
        if total >= search.best_total - search.margin:
            add_transition(
                beam, search, &history,
                Transition(increment, extension.source, extension.arc, NO_PATH, total),
            )
            if not arc.flags & SURNAME:  # which cannot end a hypothesis
                search.best_total = max(search.best_total, total)
    search.pending_count = 0


cdef inline void add_transition(
    Beam* beam, NodeSearch* search, const PathHistory* history, Transition transition
) noexcept nogil:
    """Add `transition` to the new state that has `history`, which is created if needed."""
    cdef uint32_t history_hash = (
        history.ngram.contexts[0] + 31 * history.ngram.contexts[1] + history.cache.bigram
        + (history.flags << 20)
    ) * 0x9E3779B1u
    cdef int* bucket = &search.buckets[history_hash >> (32 - HISTORY_HASH_BITS)]
    cdef int index = bucket[0]
    while index >= 0 and memcmp(&beam.new_states[index].history, history, sizeof(PathHistory)):
        index = beam.new_states[index].next
    if index < 0:
        beam.new_states.push_back(NewState(history[0], -INFINITY, -1, bucket[0]))
        index = bucket[0] = beam.new_states.size() - 1
    cdef NewState* state = &beam.new_states[index]
    beam.new_transitions.push_back(NewTransition(transition, state.first_transition))
    state.score = max(state.score, transition.total)
    state.first_transition = beam.new_transitions.size() - 1


cdef void add_back_links(Beam* beam, float min_total) noexcept nogil:
    """Append one link per distinct start node, from the best transition that has it."""
    cdef size_t begin = beam.links.size(), transition_index, i
    cdef const Transition* transition
    cdef const Arc* arc
    for transition_index in range(beam.new_transitions.size()):
        transition = &beam.new_transitions[transition_index].transition
        arc = &beam.lattice.arcs[transition.arc]
        # Links are combined regardless of the states, and the parts of a name need each other.
        if transition.total < min_total or arc.flags & (SURNAME | GIVEN_NAME):
            continue
        i = begin
        while i < beam.links.size() and beam.links[i].start != arc.start:
            i += 1
        if i == beam.links.size():
            beam.links.push_back(BackLink(arc.start, 0, -INFINITY))
        if transition.total > beam.links[i].total:
            beam.links[i] = BackLink(arc.start, transition.increment.total, transition.total)


cdef void keep_best_states(Beam* beam, float min_total) noexcept nogil:
    """Move the best of `new_states` to `states`.

    The best state without a typo correction is kept even if that exceeds the limit.
    """
    cdef size_t max_count = beam.lattice.nodes.back().limits.max_states
    cdef const NewState* state
    cdef bint has_uncorrected = False, is_uncorrected
    cdef size_t i
    beam.order.items.clear()
    for i in range(beam.new_states.size()):
        if beam.new_states[i].score >= min_total:
            beam.order.items.push_back(ScoredIndex(beam.new_states[i].score, i))
    sort_by_score(&beam.order)
    for i in range(beam.order.items.size()):
        if i >= max_count and has_uncorrected:
            break
        state = &beam.new_states[beam.order.items[i].index]
        is_uncorrected = not state.history.flags & (CORRECTED | SURNAME)
        if i < max_count or is_uncorrected:
            has_uncorrected |= is_uncorrected
            add_state(beam, state, max(min_total, state.score - beam.lattice.limits.path_margin))


cdef void add_state(Beam* beam, const NewState* state, float min_total) noexcept nogil:
    """Append `state`, and those of its transitions that reach `min_total`."""
    cdef uint32_t begin = beam.transitions.size()
    cdef int index = state.first_transition
    while index >= 0:
        if beam.new_transitions[index].transition.total >= min_total:
            beam.transitions.push_back(beam.new_transitions[index].transition)
        index = beam.new_transitions[index].next
    cdef IndexRange transitions = IndexRange(begin, beam.transitions.size())
    beam.states.push_back(SearchState(state.history, state.score, NAN, transitions, NO_PATH, 0))
    prefetch_state(beam.table, &state.history.ngram)


cdef void record_forward_scores(Beam* beam) noexcept nogil:
    """Set `best_forward_score` of the newest lattice node, which prunes the words after it."""
    cdef float* best_scores = beam.lattice.nodes.back().best_forward_score
    cdef IndexRange states = beam.nodes.back().states
    cdef float unpaid_cost
    cdef uint32_t i
    best_scores[0] = best_scores[ABBREVIATED] = best_scores[AFTER_SURNAME] = -INFINITY
    for i in range(states.begin, states.end):
        if beam.states[i].history.flags & SURNAME:
            best_scores[AFTER_SURNAME] = max(best_scores[AFTER_SURNAME], beam.states[i].score)
            continue
        unpaid_cost = beam.lattice.costs.first_abbreviation
        if beam.states[i].history.flags & ABBREVIATED:
            unpaid_cost = 0
        best_scores[0] = max(best_scores[0], beam.states[i].score)
        best_scores[ABBREVIATED] = max(best_scores[ABBREVIATED], beam.states[i].score - unpaid_cost)
