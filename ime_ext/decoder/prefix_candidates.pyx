"""Single-word candidates: words for a prefix of the keys, and words that complete the keys."""

from libc.math cimport INFINITY
from libc.stdint cimport uint16_t, uint32_t
from libcpp.vector cimport vector

from ime_ext.decoder.beam cimport Beam, PathScores, score_initial_arcs
from ime_ext.decoder.lattice cimport Arc, Lattice, WordPrefix, add_initial_arcs, make_arc
from ime_ext.decoder.lexicon cimport (
    IndexRange, LexiconTrie, get_children, get_entries, get_entry_score, to_nats
)
from ime_ext.decoder.nbest cimport Hypothesis, make_word_hypothesis
from ime_ext.decoder.score_order cimport ScoredIndex, sort_by_score
from ime_ext.decoder.search cimport Decoder, InitialWords
from ime_ext.decoder.syllable_graph cimport (
    ABBREVIATED, CORRECTED, ERHUA, LETTER, MAX_SPELLING_LENGTH, SURNAME
)

cdef enum:
    MAX_COMPLETIONS = 3

cdef float MAX_DETOUR_COST = 16  # nats below the best path, for a node whose paths were all pruned


cdef vector[float] estimate_backward_scores(const Beam* beam) noexcept nogil:
    """Return, per node, an estimate of the best score from that node to the last key."""
    cdef vector[float] scores = vector[float](beam.nodes.size(), -INFINITY)
    cdef float best_total = beam.lattice.nodes.back().best_forward_score[0]
    cdef int node, start
    cdef uint32_t i
    scores[beam.nodes.size() - 1] = 0
    for node in range(<int>beam.nodes.size() - 1, 0, -1):
        for i in range(beam.nodes[node].links.begin, beam.nodes[node].links.end):
            start = beam.links[i].start
            scores[start] = max(scores[start], beam.links[i].score + scores[node])
        scores[node] = max(
            scores[node],
            best_total - MAX_DETOUR_COST - beam.lattice.nodes[node].best_forward_score[0],
        )
    return scores


cdef void update_initial_words(Beam* beam, size_t max_count, InitialWords* words) noexcept nogil:
    """Extend `words` to the current keys, with `max_count` words per end position."""
    cdef int key_count
    cdef size_t begin
    if words.ends.empty() or words.max_count != max_count:
        words.max_count, words.max_prefix_length = max_count, 0
        words.ends.assign(1, 0)
        words.arcs.clear()
        words.scores.clear()
    for key_count in range(words.ends.size(), beam.lattice.keys.count + 1):
        if key_count > words.max_prefix_length + MAX_SPELLING_LENGTH:
            return  # no prefix can reach this far
        if add_initial_arcs(beam.lattice, 2 * key_count, max_count, words.arcs):
            words.max_prefix_length = key_count
        begin = words.ends.back()
        words.scores.resize(words.arcs.size())
        score_initial_arcs(
            beam, words.arcs.data() + begin, words.arcs.size() - begin, words.scores.data() + begin
        )
        words.ends.push_back(words.arcs.size())


def iter_prefix_candidates(
    Decoder decoder, size_t max_count, float inexact_margin, float syllable_bonus
):
    """Yield the best `max_count` single words that start at the first key, best first.

    Each word is ranked by the best path over all the keys that begins with it, so that words of
    different lengths are comparable. An exactly spelled word gets `syllable_bonus` nats per
    syllable after its first.

    A corrected or Latin word must be within `inexact_margin` nats of the best path. An abbreviated
    word needs only some word of the same length in keys to be. If every word that leaves keys over
    is outside that margin, abbreviated words are compared with the best of those instead.

    The iterator raises `RuntimeError` once the decoder's keys have changed.
    """
    cdef vector[Arc] arcs
    cdef vector[PathScores] scores
    cdef size_t generation = decoder.generation, i
    decoder.check_idle()
    rank_initial_words(decoder, max_count, inexact_margin, syllable_bonus)
    for i in range(min(max_count, decoder.order.items.size())):
        arcs.push_back(decoder.initial_words.arcs[decoder.order.items[i].index])
        scores.push_back(decoder.initial_words.scores[decoder.order.items[i].index])
    for i in range(arcs.size()):
        decoder.check_generation(generation)
        yield make_word_hypothesis(decoder, &arcs[i], scores[i])


cdef void rank_initial_words(
    Decoder decoder, size_t max_count, float inexact_margin, float syllable_bonus
) noexcept:
    """Set `decoder.order` to the indices in `decoder.initial_words` of the prefix candidates."""
    cdef const Lattice* lattice = &decoder.lattice
    cdef InitialWords* words = &decoder.initial_words
    update_initial_words(&decoder.beam, max_count, words)
    cdef vector[float] backward_scores = estimate_backward_scores(&decoder.beam)
    cdef float min_score = lattice.nodes.back().best_forward_score[0] - inexact_margin
    cdef float best_partial_score = -INFINITY, total
    cdef vector[float] best_by_length = vector[float](words.ends.size(), -INFINITY)
    cdef const Arc* arc
    cdef size_t length, i
    for length in range(1, words.ends.size()):
        for i in range(words.ends[length - 1], words.ends[length]):
            total = words.scores[i].total + backward_scores[2 * length]
            best_by_length[length] = max(best_by_length[length], total)
        if <int>length < lattice.keys.count:
            best_partial_score = max(best_partial_score, best_by_length[length])
    cdef float min_abbreviated_score = (
        min_score if best_partial_score >= min_score else best_partial_score - inexact_margin
    )
    decoder.order.items.clear()
    for length in range(1, words.ends.size()):
        for i in range(words.ends[length - 1], words.ends[length]):
            arc, total = &words.arcs[i], words.scores[i].total + backward_scores[2 * length]
            if not arc.flags:
                total += syllable_bonus * (lattice.prefixes[arc.prefix].syllable_count - 1)
            elif arc.flags == ABBREVIATED:
                if best_by_length[length] < min_abbreviated_score:
                    continue
            elif total < min_score:
                continue
            decoder.order.items.push_back(ScoredIndex(total, i))
    sort_by_score(&decoder.order)


def get_completions(Decoder decoder, int min_syllables) -> list:
    """Return words that begin with all the keys and have further, untyped syllables.

    There is one word for each of the best `MAX_COMPLETIONS` parses of the keys that have at least
    `min_syllables` syllables and no typo or Latin letter.
    """
    decoder.check_idle()
    cdef const Lattice* lattice = &decoder.lattice
    cdef IndexRange prefixes = lattice.nodes.back().prefixes
    cdef const WordPrefix* prefix
    cdef vector[uint16_t] untyped_symbols
    cdef Hypothesis hypothesis
    cdef Arc arc
    cdef PathScores scores
    cdef uint32_t i
    cdef long entry
    cdef list completions = []
    for i in range(prefixes.begin, prefixes.end):
        prefix = &lattice.prefixes[i]
        if (
            prefix.start or prefix.syllable_count < min_syllables
            or prefix.flags & (CORRECTED | ERHUA | LETTER | SURNAME)
        ):
            continue
        entry = find_best_descendant(
            lattice.lexicons[prefix.lexicon].trie, prefix.trie_node, untyped_symbols
        )
        if entry >= 0:
            arc = make_arc(lattice, i, entry)
            score_initial_arcs(&decoder.beam, &arc, 1, &scores)
            hypothesis = make_word_hypothesis(decoder, &arc, scores)
            hypothesis.untyped_symbols = untyped_symbols
            completions.append(hypothesis)
            if len(completions) == MAX_COMPLETIONS:
                break
    return completions


cdef long find_best_descendant(
    const LexiconTrie* trie, uint32_t node, vector[uint16_t]& symbols
) noexcept nogil:
    """Return the best entry strictly below `node`, or -1. `symbols` receives the path to it."""
    cdef IndexRange children, entries = IndexRange(0, 0)
    cdef uint32_t child, best_child
    symbols.clear()
    while True:
        children = get_children(trie, node)
        best_child = children.begin
        for child in range(children.begin, children.end):
            if trie.labels[child].best_score > trie.labels[best_child].best_score:
                best_child = child
        if entries.begin < entries.end and (
            best_child == children.end
            or get_entry_score(trie, entries.begin) >= to_nats(trie.labels[best_child].best_score)
        ):
            return entries.begin
        if best_child == children.end:
            return -1
        node = best_child
        symbols.push_back(trie.labels[node].symbol)
        entries = get_entries(trie, node)
