# Enumerates the best paths to a search state on demand, by lazy k-best search.
#
# The beam keeps only states and transitions, because few states are ever part of an n-best list.
# Paths are kept from key to key, so an n-best list mostly extends paths that exist.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset
from libcpp.algorithm cimport find
from libcpp.vector cimport vector

from ime_ext.core.vocabulary cimport extend_hash
from ime_ext.decoder.beam cimport NO_PATH, Beam, SearchPath, SearchState, Transition
from ime_ext.decoder.lattice cimport RETAINED_CAPACITY, PruningLimits
from ime_ext.decoder.lexicon cimport IndexRange, Utf8View
from ime_ext.decoder.syllable_graph cimport CORRECTED, SURNAME


cdef inline void clear_paths(Beam* beam) noexcept nogil:
    """Leave only the empty path. Call it after the beam is reset or truncated."""
    cdef SearchState* state
    cdef Transition* transition
    cdef size_t path_index
    cdef uint32_t i
    for path_index in range(1, beam.paths.size()):
        if <size_t>beam.paths[path_index].state >= beam.states.size():
            continue
        state = &beam.states[beam.paths[path_index].state]
        state.first_path, state.path_count = NO_PATH, 0
        for i in range(state.transitions.begin, state.transitions.end):
            transition = &beam.transitions[i]
            transition.source_path = NO_PATH
            transition.total = beam.states[transition.source].score + transition.increment.total
    beam.paths.resize(1)
    if beam.paths.capacity() > RETAINED_CAPACITY:
        beam.paths.shrink_to_fit()
    cdef SearchPath* empty_path = &beam.paths[0]
    memset(empty_path, 0, sizeof(SearchPath))
    empty_path.previous = empty_path.next = NO_PATH
    empty_path.arc = empty_path.summary.last_syllable_start = -1
    empty_path.is_annotated = True
    beam.states[0].first_path, beam.states[0].path_count = 0, 1


cdef inline int find_next_path(Beam* beam, int state_index, int path_index) noexcept nogil:
    """Return the state's next best path after `path_index`, or its best for `NO_PATH`.

    The paths of one state have distinct texts. The result is `NO_PATH` beyond the limits
    `max_paths` and `path_margin`. The call may reallocate `beam.paths`.
    """
    cdef SearchState* state = &beam.states[state_index]
    cdef int next_index = state.first_path if path_index == NO_PATH else beam.paths[path_index].next
    cdef const PruningLimits* limits = beam.lattice.limits
    cdef Transition* transition
    cdef int source_path
    cdef float total
    while next_index == NO_PATH and state.path_count < limits.max_paths:
        transition = find_best_transition(beam, state, state.score - limits.path_margin)
        if transition == NULL:
            break
        source_path = find_next_path(beam, transition.source, transition.source_path)
        total = -INFINITY
        if source_path != NO_PATH:
            total = beam.paths[source_path].scores.total + transition.increment.total
        if total < transition.total:  # it was only an upper bound
            transition.total = total
            continue
        transition.source_path = source_path
        next_index = add_path(beam, state_index, transition)
    return next_index


cdef inline Transition* find_best_transition(
    Beam* beam, const SearchState* state, float min_total
) noexcept nogil:
    """Return the state's transition with the highest `total`, or NULL if below `min_total`."""
    cdef Transition* best = NULL
    cdef float best_total = -INFINITY
    cdef uint32_t i
    for i in range(state.transitions.begin, state.transitions.end):
        if beam.transitions[i].total > best_total:
            best, best_total = &beam.transitions[i], beam.transitions[i].total
    return best if best_total >= min_total else NULL


cdef inline int add_path(
    Beam* beam, int state_index, const Transition* transition
) noexcept nogil:
    """Extend `transition.source_path`. Return the new path, or `NO_PATH` if its text is not new."""
    cdef SearchState* state = &beam.states[state_index]
    cdef const SearchPath* source = &beam.paths[transition.source_path]
    cdef Utf8View word = beam.lattice.arcs[transition.arc].text
    cdef SearchPath path
    cdef int* link = &state.first_path
    path.text_hash = extend_hash(source.text_hash, word.bytes, word.size)
    while link[0] != NO_PATH:
        if beam.paths[link[0]].text_hash == path.text_hash:
            return NO_PATH
        link = &beam.paths[link[0]].next
    path.scores.total = source.scores.total + transition.increment.total
    path.scores.ngram_score = source.scores.ngram_score + transition.increment.ngram_score
    path.scores.cache_score = source.scores.cache_score + transition.increment.cache_score
    path.previous, path.arc = transition.source_path, transition.arc
    path.state, path.next, path.is_annotated = state_index, NO_PATH, False
    link[0] = beam.paths.size()
    state.path_count += 1
    beam.paths.push_back(path)
    return beam.paths.size() - 1


cdef struct StateCursor:  # the progress of `select_paths` through the paths of one state
    float total  # an upper bound for its next path
    int state
    int path  # the last one that was taken, or NO_PATH


cdef inline vector[int] select_paths(Beam* beam, size_t max_count, float margin) noexcept:
    """Return the paths of the n-best list, by merging those of the last node's states."""
    cdef IndexRange states = beam.nodes.back().states
    cdef vector[StateCursor] cursors  # in ascending order of `total`
    cdef vector[uint64_t] text_hashes
    cdef vector[int] paths
    cdef StateCursor cursor
    cdef bint has_uncorrected = False, is_uncorrected
    cdef float total
    cdef int index
    cursors.reserve(states.end - states.begin)
    for index in range(states.end - 1, <int>states.begin - 1, -1):
        if not beam.states[index].history.flags & SURNAME:
            cursors.push_back(StateCursor(beam.states[index].score, index, NO_PATH))
    cdef float min_total = -INFINITY if cursors.empty() else cursors.back().total - margin
    while not cursors.empty():
        cursor = cursors.back()
        cursors.pop_back()
        is_uncorrected = not beam.states[cursor.state].history.flags & CORRECTED
        if paths.size() >= max_count or cursor.total < min_total:
            if has_uncorrected:
                break
            if not is_uncorrected:
                continue
        index = find_next_path(beam, cursor.state, cursor.path)
        if index == NO_PATH:
            continue
        total = beam.paths[index].scores.total
        if not total < cursor.total:
            cursor.path = index
            if find(
                text_hashes.begin(), text_hashes.end(), beam.paths[index].text_hash
            ) == text_hashes.end():
                has_uncorrected |= is_uncorrected
                text_hashes.push_back(beam.paths[index].text_hash)
                paths.push_back(index)
        cursor.total, index = total, cursors.size()
        while index and cursors[index - 1].total > total:
            index -= 1
        cursors.insert(cursors.begin() + index, cursor)
    return paths
