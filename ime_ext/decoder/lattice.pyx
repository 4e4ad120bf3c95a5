"""The word lattice: the words that the syllable graph spells, pruned by unigram look-ahead score.

It grows one node at a time. Each node keeps the word prefixes that end there, so a new key only
extends those by one syllable.
"""

from libc.math cimport INFINITY
from libc.stdint cimport UINT8_MAX
from libc.string cimport memcmp, memset

from ime_ext.adaptation.cache_lm cimport get_cache_unigram_log_prob, prefetch_cache_word
from ime_ext.core.hashing cimport hash_utf8
from ime_ext.core.prefetch cimport prefetch
from ime_ext.decoder.english cimport LETTER_ORDER, get_letter_cost
from ime_ext.decoder.lexicon cimport (
    find_lower_bound, get_children, get_entries, get_entry_score, get_entry_text, is_ascii, to_nats
)
from ime_ext.decoder.score_order cimport ScoredIndex, sort_by_score
from ime_ext.decoder.syllable_graph cimport (
    ABBREVIATED, CORRECTED, ERHUA, GIVEN_NAME, LETTER, SURNAME, count_keys_before, is_capital
)

cdef enum:
    MAX_LITERAL_LENGTH = 24  # keys in one arc of unconverted text
    CACHE_LOOKUP_DEPTH = 96  # homophones whose cache LM probability can save them from pruning
    INEXACT_USER_LOOKUP_DEPTH = 2  # the same, for user words that are abbreviated or corrected
    MAX_WIDENED_KEYS = 32  # more initials than this are key repeat, and not worth the memory
    MAX_PROTECTED_PREFIXES = 2000  # per node
    MAX_NAME_HOMOPHONES = 4  # surnames or given names with one reading

cdef float LATIN_LOG_PROB = -5  # about that of a run of Latin letters in Chinese text
cdef const char* ERHUA_SUFFIX = b"\xe5\x84\xbf"  # 儿 in UTF-8
cdef float DISABLED_ENGLISH_COST = 12  # nats per lower-case letter left unconverted, English off


cdef void reset_lattice(Lattice* lattice) noexcept nogil:
    """Leave only the start node."""
    lattice.nodes.resize(1)
    memset(&lattice.nodes[0], 0, sizeof(LatticeNode))
    truncate_lattice(lattice, 1)
    if lattice.arcs.capacity() > RETAINED_CAPACITY:
        lattice.arcs.shrink_to_fit()
        lattice.prefixes.shrink_to_fit()
    if lattice.new_prefixes.capacity() + lattice.matches.capacity() > RETAINED_CAPACITY:
        lattice.new_prefixes.clear()
        lattice.new_prefixes.shrink_to_fit()
        lattice.matches.shrink_to_fit()


cdef void truncate_lattice(Lattice* lattice, int node_count) noexcept nogil:
    lattice.nodes.resize(node_count)
    lattice.prefixes.resize(lattice.nodes.back().prefixes.end)
    lattice.arcs.resize(lattice.nodes.back().arcs.end)


cdef void extend_lattice(Lattice* lattice, const vector[Edge]& edges) noexcept nogil:
    """Append a node. `edges` are the syllable graph's edges into it."""
    cdef const PruningLimits* limits = lattice.limits
    cdef LatticeNode node
    # Only a transposition leads to an odd node, so it is pruned against the previous node's score.
    cdef float best_score = (
        lattice.nodes.back().best_forward_score[0] if lattice.nodes.size() % 2 else -INFINITY
    )
    node.prefixes.begin, node.arcs.begin = lattice.prefixes.size(), lattice.arcs.size()
    node.limits = &limits.abbreviated if is_in_initials(lattice, edges) else &limits.normal
    add_prefixes(lattice, edges, best_score, node.limits.word_margin, node.limits.max_prefixes)
    node.prefixes.end = lattice.prefixes.size()
    add_arcs(lattice, node.prefixes, best_score, node.limits.word_margin, node.limits.max_words)
    node.arcs.end = lattice.arcs.size()
    node.best_forward_score[0] = node.best_forward_score[ABBREVIATED] = -INFINITY
    node.best_forward_score[AFTER_SURNAME] = -INFINITY
    lattice.nodes.push_back(node)


cdef bint is_in_initials(const Lattice* lattice, const vector[Edge]& edges) noexcept nogil:
    """Whether the best path so far is abbreviated, and the new key completes no exact syllable."""
    cdef size_t i
    if lattice.nodes.size() % 2 or lattice.nodes.size() > 2 * MAX_WIDENED_KEYS:
        return False
    for i in range(edges.size()):
        if not edges[i].flags and not edges[i].cost and not edges[i].start % 2:
            return False
    cdef const LatticeNode* previous = &lattice.nodes[lattice.nodes.size() - 2]
    return previous.best_forward_score[ABBREVIATED] == previous.best_forward_score[0]


cdef inline float get_forward_score(const Lattice* lattice, int node, int flags) noexcept nogil:
    """Return the best score at `node` for a continuation that has `flags`."""
    cdef int index = AFTER_SURNAME if flags & GIVEN_NAME else flags & ABBREVIATED
    return lattice.nodes[node].best_forward_score[index]


cdef inline bint is_protected(const WordPrefix& prefix) noexcept nogil:
    """Whether a prefix starts the input, and is exact or a single abbreviated syllable.

    Such prefixes are exempt from pruning, so that the user can select every word they lead to.
    """
    cdef int allowed_flags = ABBREVIATED if prefix.syllable_count == 1 else 0
    return prefix.start == 0 and prefix.flags & ~allowed_flags == 0


cdef inline float get_edge_cost(const Lattice* lattice, const Edge* edge) noexcept nogil:
    return edge.cost + (lattice.costs.typo if edge.flags & CORRECTED else 0)


cdef void add_prefixes(
    Lattice* lattice, const vector[Edge]& edges, float best_score, float margin, size_t max_count
) noexcept nogil:
    """Append the prefixes that end at the new node, sorted and pruned."""
    cdef size_t edge_index, i
    cdef const Edge* edge
    cdef const WordPrefix* prefix
    cdef float edge_cost
    cdef IndexRange parents
    cdef WordPrefix root
    memset(&root, 0, sizeof(WordPrefix))
    lattice.new_prefixes.clear()
    for edge_index in range(edges.size()):
        edge = &edges[edge_index]
        edge_cost, root.start, root.cost = get_edge_cost(lattice, edge), edge.start, 0
        if edge.flags & LETTER and not is_capital(lattice.keys.typed[edge.start // 2]):
            root.cost = lattice.costs.english
        for i in range(lattice.lexicons.size()):
            root.lexicon, root.flags = i, lattice.lexicons[i].flags
            if can_extend(lattice, root, edge):
                best_score = extend_prefix(lattice, root, -1, edge, best_score, margin)
        parents = lattice.nodes[edge.start].prefixes
        for i in range(parents.begin, parents.end):
            prefix = &lattice.prefixes[i]
            if prefix.lookahead_score - edge_cost < best_score - margin:
                if edge.flags:
                    break  # the later parents score less, and no extension is protected
                if prefix.start:
                    continue
            if can_extend(lattice, prefix[0], edge):
                best_score = extend_prefix(lattice, prefix[0], i, edge, best_score, margin)
    keep_best_prefixes(lattice, best_score - margin, max_count)


cdef void keep_best_prefixes(Lattice* lattice, float min_score, size_t max_count) noexcept nogil:
    """Move the best `max_count` of `new_prefixes`, and the protected ones, to `prefixes`."""
    cdef const WordPrefix* prefix
    cdef size_t i
    lattice.order.items.clear()
    for i in range(lattice.new_prefixes.size()):
        prefix = &lattice.new_prefixes[i]
        if prefix.lookahead_score >= min_score or is_protected(prefix[0]):
            lattice.order.items.push_back(ScoredIndex(prefix.lookahead_score, i))
            prefetch(&lattice.lexicons[prefix.lexicon].trie.nodes[prefix.trie_node])
    sort_by_score(&lattice.order)
    for i in range(lattice.order.items.size()):
        prefix = &lattice.new_prefixes[lattice.order.items[i].index]
        if i < max_count or is_protected(prefix[0]) and i < MAX_PROTECTED_PREFIXES:
            lattice.prefixes.push_back(prefix[0])


cdef inline bint can_extend(
    const Lattice* lattice, const WordPrefix& prefix, const Edge* edge
) noexcept nogil:
    """Names take only complete syllables. A bare r follows one, or is a word by itself."""
    if prefix.flags & edge.flags & CORRECTED:  # at most one typo per word
        return False
    if prefix.syllable_count == UINT8_MAX:  # only in a corrupt lexicon
        return False
    if prefix.flags & (SURNAME | GIVEN_NAME):
        return not edge.flags
    if lattice.lexicons[prefix.lexicon].flags & LETTER:
        return edge.flags & LETTER
    if edge.flags & ERHUA:
        return not prefix.last_flags
    return not (prefix.last_flags & ERHUA and prefix.syllable_count == 1)


cdef bint has_erhua_suffix(Utf8View text) noexcept nogil:
    cdef uint32_t i
    for i in range(3, text.size + 1):
        if memcmp(text.bytes + i - 3, ERHUA_SUFFIX, 3) == 0:
            return True
    return False


cdef inline float extend_prefix(
    Lattice* lattice, WordPrefix prefix, int prefix_index, const Edge* edge, float best_score,
    float margin,
) noexcept nogil:
    """Add the extensions of `prefix` along `edge`, and return the updated `best_score`."""
    prefix.cost += get_edge_cost(lattice, edge)
    prefix.flags |= edge.flags
    prefix.syllable_count += 1
    cdef const LexiconTrie* trie = lattice.lexicons[prefix.lexicon].trie
    cdef float base_score = get_forward_score(lattice, prefix.start, prefix.flags) - prefix.cost
    cdef bint is_exempt = is_protected(prefix)
    if base_score == -INFINITY or not is_exempt and (
        base_score + to_nats(get_best_score(trie, prefix.trie_node)) < best_score - margin
    ):
        return best_score
    if edge.flags & ABBREVIATED:
        prefix.abbreviation_count += 1
        prefix.abbreviated_key_count += (<int>lattice.nodes.size() - edge.start) // 2
    prefix.parent, prefix.end, prefix.last_flags = prefix_index, lattice.nodes.size(), edge.flags
    cdef IndexRange children = get_children(trie, prefix.trie_node)
    cdef uint32_t child = find_lower_bound(trie, children, edge.first_symbol)
    while (
        child < children.end and edge.first_symbol <= trie.labels[child].symbol <= edge.last_symbol
    ):
        prefix.lookahead_score = base_score + to_nats(trie.labels[child].best_score)
        if is_exempt or prefix.lookahead_score >= best_score - margin:
            prefix.trie_node, prefix.symbol = child, trie.labels[child].symbol
            lattice.new_prefixes.push_back(prefix)
            best_score = max(best_score, prefix.lookahead_score)
        child += 1
    return best_score


cdef inline int get_best_score(const LexiconTrie* trie, uint32_t node) noexcept nogil:
    """Return an upper bound on the entry scores below `node`, in fixed point."""
    return trie.labels[node].best_score if node else trie.best_score


cdef inline size_t get_cache_lookup_count(
    const Lattice* lattice, const WordPrefix* prefix
) noexcept nogil:
    """Return how many of a prefix's leading entries are also scored by the cache LM."""
    if lattice.cache == NULL or prefix.flags & (SURNAME | GIVEN_NAME):
        return 0
    if not lattice.cache.document_counts.size and not lattice.cache.user_counts.size:
        return 0
    if not prefix.flags:
        return CACHE_LOOKUP_DEPTH
    return INEXACT_USER_LOOKUP_DEPTH if lattice.lexicons[prefix.lexicon].is_user_lexicon else 0


cdef float add_word_matches(
    Lattice* lattice, int prefix_index, float best_score, float margin, size_t max_count
) noexcept nogil:
    """Add a prefix's words within `margin` of `best_score`, and return the updated best."""
    cdef const WordPrefix* prefix = &lattice.prefixes[prefix_index]
    cdef const LexiconTrie* trie = lattice.lexicons[prefix.lexicon].trie
    cdef float base_score = get_forward_score(lattice, prefix.start, prefix.flags) - prefix.cost
    if base_score < best_score - margin:
        return best_score
    cdef IndexRange entries = get_entries(trie, prefix.trie_node)
    cdef size_t lookup_count = min(
        get_cache_lookup_count(lattice, prefix), <size_t>(entries.end - entries.begin)
    )
    cdef uint64_t hashes[CACHE_LOOKUP_DEPTH]
    cdef float score
    cdef uint32_t entry, i
    cdef Utf8View text
    if prefix.flags & (SURNAME | GIVEN_NAME):
        max_count = MAX_NAME_HOMOPHONES
    for i in range(lookup_count):
        text = get_entry_text(trie, entries.begin + i)
        hashes[i] = hash_utf8(text.bytes, text.size)
        prefetch_cache_word(lattice.cache, hashes[i])
    for i in range(entries.end - entries.begin):
        entry = entries.begin + i
        score = base_score + get_entry_score(trie, entry)
        if i < lookup_count:
            score = max(
                score,
                base_score + to_nats(trie.entries[entry].pronunciation_log_prob)
                + get_cache_unigram_log_prob(lattice.cache, hashes[i]),
            )
        elif score < best_score - margin or i >= max_count:
            break
        if prefix.flags & ERHUA and not has_erhua_suffix(get_entry_text(trie, entry)):
            continue
        if score >= best_score - margin:
            lattice.matches.push_back(WordMatch(score, prefix_index, entry))
            prefetch(get_entry_text(trie, entry).bytes)
            if not prefix.flags & SURNAME:  # which cannot end a hypothesis
                best_score = max(best_score, score)
    return best_score


cdef void add_top_arcs(
    Lattice* lattice, size_t max_count, float min_score, vector[Arc]& arcs
) noexcept nogil:
    """Append an arc for each of the best `max_count` matches that reach `min_score`, best first."""
    cdef const WordMatch* match
    cdef size_t i
    lattice.order.items.clear()
    for i in range(lattice.matches.size()):
        if lattice.matches[i].lookahead_score >= min_score:
            lattice.order.items.push_back(ScoredIndex(lattice.matches[i].lookahead_score, i))
    sort_by_score(&lattice.order)
    for i in range(min(max_count, lattice.order.items.size())):
        match = &lattice.matches[lattice.order.items[i].index]
        arcs.push_back(make_arc(lattice, match.prefix, match.entry))
        arcs.back().lookahead_score = match.lookahead_score
    lattice.matches.clear()


cdef void add_arcs(
    Lattice* lattice, IndexRange prefixes, float best_score, float margin, size_t max_count
) noexcept nogil:
    """Append the arcs that end at the new node, sorted and pruned."""
    cdef const LexiconTrie* trie
    cdef IndexRange children
    cdef uint32_t i
    for i in range(prefixes.begin, prefixes.end):
        trie = lattice.lexicons[lattice.prefixes[i].lexicon].trie
        prefetch(&trie.entries[get_entries(trie, lattice.prefixes[i].trie_node).begin])
        children = get_children(trie, lattice.prefixes[i].trie_node)
        prefetch(&trie.labels[(children.begin + children.end) // 2])  # for the next syllable
    for i in range(prefixes.begin, prefixes.end):
        best_score = add_word_matches(lattice, i, best_score, margin, max_count)
    add_top_arcs(lattice, max_count, best_score - margin, lattice.arcs)
    if not lattice.nodes.size() % 2:
        add_literal_arcs(lattice, best_score - margin)


cdef bint add_initial_arcs(
    Lattice* lattice, int node, size_t max_count, vector[Arc]& arcs
) noexcept nogil:
    """Append the best `max_count` words from node 0 to `node`, without a score threshold.

    Returns whether any prefix, complete word or not, spans those nodes.
    """
    cdef bint has_prefix = False
    cdef IndexRange prefixes = lattice.nodes[node].prefixes
    cdef uint32_t i
    for i in range(prefixes.begin, prefixes.end):
        if lattice.prefixes[i].start == 0 and not lattice.prefixes[i].flags & SURNAME:
            has_prefix = True
            add_word_matches(lattice, i, 0, INFINITY, max_count)
    add_top_arcs(lattice, max_count, -INFINITY, arcs)
    return has_prefix


cdef Arc make_arc(const Lattice* lattice, int prefix_index, uint32_t entry) noexcept nogil:
    """Return the arc of a lexicon entry. `lookahead_score` and `word_id` are left unset."""
    cdef const WordPrefix* prefix = &lattice.prefixes[prefix_index]
    cdef const LexiconTrie* trie = lattice.lexicons[prefix.lexicon].trie
    cdef Arc arc
    cdef int i, begin = prefix.start // 2, end = prefix.end // 2
    arc.text = get_entry_text(trie, entry)
    arc.is_latin = prefix.flags & LETTER and is_ascii(arc.text)
    if arc.is_latin:
        for i in range(begin, end):
            if is_capital(lattice.keys.typed[i]):  # the typed case overrides the lexicon's
                arc.text = Utf8View(&lattice.keys.typed[begin], end - begin)
    arc.hash = hash_utf8(arc.text.bytes, arc.text.size)
    arc.cost, arc.prefix, arc.start, arc.end = prefix.cost, prefix_index, prefix.start, prefix.end
    arc.pronunciation_log_prob = to_nats(trie.entries[entry].pronunciation_log_prob)
    arc.unigram_log_prob = to_nats(trie.entries[entry].unigram_log_prob)
    arc.flags, arc.abbreviation_count = prefix.flags, prefix.abbreviation_count
    arc.abbreviated_key_count = prefix.abbreviated_key_count
    arc.has_inner_abbreviation = arc.abbreviation_count > (prefix.last_flags & ABBREVIATED != 0)
    arc.is_user_word = lattice.lexicons[prefix.lexicon].is_user_lexicon
    return arc


cdef void add_literal_arcs(Lattice* lattice, float min_score) noexcept nogil:
    """Append arcs that output their keys as typed. They ensure that any keys have a path."""
    cdef const SearchCosts* costs = lattice.costs
    cdef const char* typed = &lattice.keys.typed[0]
    cdef int end = count_keys_before(lattice.nodes.size()), begin
    cdef bint has_capital = False
    cdef int length, i
    cdef float letter_cost
    cdef float shared_cost = 0  # of the letters whose history excludes the start of the word
    cdef Arc arc
    memset(&arc, 0, sizeof(Arc))
    arc.prefix, arc.end, arc.flags, arc.is_latin = -1, 2 * end, LETTER, True
    arc.unigram_log_prob = LATIN_LOG_PROB
    for begin in range(end - 1, max(-1, end - 1 - MAX_LITERAL_LENGTH), -1):
        has_capital |= is_capital(typed[begin])
        length = end - begin
        if length >= LETTER_ORDER - 1:
            shared_cost += get_letter_cost(
                &lattice.english, typed + begin, length, LETTER_ORDER - 1
            )
        letter_cost = shared_cost
        for i in range(min(length + 1, LETTER_ORDER - 1)):
            letter_cost += get_letter_cost(&lattice.english, typed + begin, length, i)
        arc.pronunciation_log_prob = -costs.literal - costs.literal_letter * length - letter_cost
        arc.cost = 0 if has_capital else costs.english
        if arc.cost == INFINITY:
            arc.cost = DISABLED_ENGLISH_COST * length
        arc.start, arc.text = 2 * begin, Utf8View(typed + begin, length)
        arc.lookahead_score = (
            get_forward_score(lattice, arc.start, 0) + arc.pronunciation_log_prob
            + arc.unigram_log_prob - arc.cost
        )
        if arc.lookahead_score >= min_score:
            arc.hash = hash_utf8(arc.text.bytes, arc.text.size)
            insert_arc(lattice, &arc)


cdef void insert_arc(Lattice* lattice, const Arc* arc) noexcept nogil:
    """Insert `arc` among the sorted arcs of the new node."""
    cdef size_t begin = lattice.nodes.back().arcs.end, index = lattice.arcs.size()
    while index > begin and lattice.arcs[index - 1].lookahead_score < arc.lookahead_score:
        index -= 1
    lattice.arcs.insert(lattice.arcs.begin() + index, arc[0])
