"""The syllable graph: every way to parse the keys as syllables, with costs, built node by node."""

from libc.math cimport INFINITY
from libcpp.algorithm cimport sort

cdef extern from *:
    int count_trailing_zeros "__builtin_ctz"(uint32_t) noexcept nogil

cdef enum:
    MAX_TRIE_NODES = 30000  # node indices are int16


cdef class SyllableTrie:
    """The compiled table from keys to syllables. It is immutable, so threads may share it.

    `rules` are (keys, symbol id, cost, flags). `adjacent_keys` are (key, key, the cost of typing
    one for the other). `costs` has the fields of `SearchCosts`. All costs are in nats.
    """

    def __init__(self, rules, int first_letter_symbol, adjacent_keys, costs):
        cdef SpellingTable* table = &self.table
        cdef int a, b, node
        table.costs, table.first_letter_symbol = costs, first_letter_symbol
        for a in range(ALPHABET_SIZE):
            for b in range(ALPHABET_SIZE):
                table.substitution_costs[a][b] = INFINITY
        for key, other_key, cost in adjacent_keys:
            a, b = require_key_index(key), require_key_index(other_key)
            table.substitution_costs[a][b] = table.substitution_costs[b][a] = cost
        table.nodes.resize(1)
        distinct_rules = set()
        for keys, symbol, cost, flags in rules:
            if flags & COMPOUND_INITIAL:
                node = insert_keys(table, keys)
                table.nodes[node].is_compound_initial = True
            distinct_rules.add((keys, flags & ~COMPOUND_INITIAL, cost, symbol))
        for keys, flags, cost, symbol in sorted(distinct_rules):
            add_rule(table, insert_keys(table, keys), Edge(cost, 0, symbol, symbol, flags))

    def is_exact_spelling(self, str letters) -> bool:
        """Return whether lower-case `letters` are a sequence of complete syllables at zero cost."""
        cdef KeySequence keys
        cdef bint[MAX_KEY_COUNT + 1] is_boundary
        cdef int start, end
        if len(letters) > MAX_KEY_COUNT or not letters.isascii():
            return False
        is_boundary[0] = True
        for end in range(1, len(letters) + 1):
            keys.typed[end - 1], keys.follows_apostrophe[end - 1] = ord(letters[end - 1]), False
            is_boundary[end] = False
            for start in range(max(0, end - MAX_SPELLING_LENGTH), end):
                if is_boundary[start] and is_exact_syllable(&self.table, &keys, start, end):
                    is_boundary[end] = True
        return is_boundary[len(letters)]


cdef inline int get_key_index(char key) noexcept nogil:
    """Return the key's index in the alphabet, or -1 for any other key, including a capital."""
    return key - c"a" if c"a" <= key <= c"z" else 26 if key == c";" else -1


cdef int require_key_index(Py_UCS4 key) except -1:
    if key >= 128 or get_key_index(<char>key) < 0:
        raise ValueError(f"a spelling may contain only a to z and ';', got {key!r}")
    return get_key_index(<char>key)


cdef int insert_keys(SpellingTable* table, str keys) except -1:
    """Return the trie node for `keys`, creating nodes as needed."""
    cdef int node = 0, index
    if not 0 < len(keys) < MAX_SPELLING_LENGTH:
        raise ValueError(f"a spelling must have 1 to {MAX_SPELLING_LENGTH - 1} keys, got {keys!r}")
    if table.nodes.size() > MAX_TRIE_NODES:
        raise ValueError(f"the spellings need more than {MAX_TRIE_NODES} trie nodes")
    for key in keys:
        index = require_key_index(key)
        if not table.nodes[node].children[index]:
            table.nodes[node].children[index] = table.nodes.size()
            table.nodes[node].child_mask |= 1u << index
            table.nodes.resize(table.nodes.size() + 1)
        node = table.nodes[node].children[index]
    return node


cdef void add_rule(SpellingTable* table, int node_index, Edge edge) noexcept:
    """Rules arrive sorted, so consecutive symbols with equal cost and flags merge into one edge."""
    cdef SpellingNode* node = &table.nodes[node_index]
    cdef Edge* previous
    if node.edge_count:
        previous = &table.edges.back()
        if (
            previous.flags == edge.flags and previous.cost == edge.cost
            and previous.last_symbol + 1 == edge.first_symbol
        ):
            previous.last_symbol = edge.last_symbol
            return
    else:
        node.first_edge = table.edges.size()
    node.edge_count += 1
    table.edges.push_back(edge)


cdef const SpellingNode* find_spelling(
    const SpellingTable* table, const KeySequence* keys, int start, int end
) noexcept nogil:
    """Return the trie node of keys [start, end), or the root if there is none."""
    cdef int node_index = 0, i
    for i in range(start, end):
        if get_key_index(keys.typed[i]) < 0 or i > start and keys.follows_apostrophe[i]:
            return &table.nodes[0]
        node_index = table.nodes[node_index].children[get_key_index(keys.typed[i])]
        if not node_index:
            break
    return &table.nodes[node_index]


cdef bint is_compound_initial(const SpellingTable* table, const KeySequence* keys) noexcept nogil:
    """Whether all the keys together are the spelling of a `COMPOUND_INITIAL` rule."""
    return find_spelling(table, keys, 0, keys.count).is_compound_initial


cdef bint is_exact_syllable(
    const SpellingTable* table, const KeySequence* keys, int start, int end
) noexcept nogil:
    """Whether keys [start, end) spell one complete syllable at zero cost."""
    cdef const SpellingNode* node = find_spelling(table, keys, start, end)
    if not node.edge_count:
        return False
    return not (table.edges[node.first_edge].flags or table.edges[node.first_edge].cost)


cdef struct EdgeQuery:  # the search for edges from one graph node to the newest
    const SpellingTable* table
    vector[Edge]* results
    int start  # graph node
    bint follows_key  # directly, without an apostrophe
    int length  # of `keys`
    int keys[MAX_SPELLING_LENGTH + 1]  # alphabet indices


cdef inline int follow_key(const EdgeQuery* query, int node, int key) noexcept nogil:
    """Return the child of trie node `node`. -1 means no node, as argument and as result."""
    return (query.table.nodes[node].children[key] or -1) if node >= 0 else -1


cdef inline void add_matches(
    EdgeQuery* query, int node, int offset, float typo_cost
) noexcept nogil:
    """Follow `query.keys[offset:]` from trie node `node`, and add the edges found there.

    A non-zero `typo_cost` matches only exact spellings, and marks them as `CORRECTED`.
    """
    cdef int i
    if typo_cost == INFINITY:
        return
    for i in range(offset, query.length):
        if node < 0:
            return
        node = follow_key(query, node, query.keys[i])
    if node > 0:
        add_node_edges(query, &query.table.nodes[node], typo_cost)


cdef void add_node_edges(
    EdgeQuery* query, const SpellingNode* match, float typo_cost
) noexcept nogil:
    cdef Edge edge
    cdef int i
    for i in range(match.first_edge, match.first_edge + match.edge_count):
        edge = query.table.edges[i]
        edge.start = query.start
        if edge.flags & ERHUA and (query.start % 2 or not query.follows_key):
            continue
        if typo_cost:
            if edge.flags or edge.cost:
                continue
            edge.cost, edge.flags = typo_cost, CORRECTED
        query.results.push_back(edge)


cdef inline bint is_same_or_adjacent(const SpellingTable* table, int key, int other) noexcept nogil:
    return other >= 0 and (key == other or table.substitution_costs[key][other] != INFINITY)


cdef void add_typo_matches(EdgeQuery* query) noexcept nogil:
    """Add the syllables that are one edit away from the keys."""
    cdef const SpellingTable* table = query.table
    cdef const SearchCosts* costs = &table.costs
    cdef int node = 0, i, key, previous_key, next_key, intended_key, child
    cdef uint32_t remaining_children
    for i in range(query.length + 1):
        key = query.keys[i] if i < query.length else -1
        remaining_children = table.nodes[node].child_mask
        while remaining_children:
            intended_key = count_trailing_zeros(remaining_children)
            remaining_children &= remaining_children - 1
            child = table.nodes[node].children[intended_key]
            add_matches(query, child, i, costs.deletion)
            if key >= 0:
                add_matches(query, child, i + 1, table.substitution_costs[key][intended_key])
        if key < 0:
            return
        next_key = query.keys[i + 1] if i + 1 < query.length else -1
        previous_key = query.keys[i - 1] if i else -1
        if (
            is_same_or_adjacent(table, key, previous_key)
            or is_same_or_adjacent(table, key, next_key)
        ):
            add_matches(query, node, i + 1, costs.adjacent_insertion)
        elif i or query.start == 0:  # otherwise the previous syllable accounts for the insertion
            add_matches(query, node, i + 1, costs.insertion)
        if next_key >= 0 and next_key != key:
            child = follow_key(query, follow_key(query, node, next_key), key)
            add_matches(query, child, i + 2, costs.transposition)
        node = follow_key(query, node, key)
        if node < 0:
            return


cdef bint can_transpose(
    const SpellingTable* table, const KeySequence* keys, int end
) noexcept nogil:
    """Whether the two keys before index `end` may have been typed in the wrong order."""
    return (
        end >= 2
        and table.costs.transposition != INFINITY
        and keys.typed[end - 2] != keys.typed[end - 1]
        and get_key_index(keys.typed[end - 2]) >= 0
        and get_key_index(keys.typed[end - 1]) >= 0
        and not keys.follows_apostrophe[end - 1]
    )


cdef bint compare_edges(const Edge& a, const Edge& b) noexcept nogil:
    if a.cost != b.cost:
        return a.cost < b.cost
    return a.start < b.start if a.start != b.start else a.first_symbol < b.first_symbol


cdef void find_incoming_edges(
    const SpellingTable* table, const KeySequence* keys, int node, vector[Edge]& edges
) noexcept nogil:
    """Replace `edges` with the edges into graph node `node`, cheapest first.

    It reads no key after the node, and its time does not depend on the number of keys.
    """
    cdef int end = count_keys_before(node), begin, i
    cdef bint is_transposed = node % 2
    cdef EdgeQuery query
    query.table, query.results = table, &edges
    edges.clear()
    if is_transposed and not can_transpose(table, keys, end):
        return
    for begin in range(end, max(-1, end - MAX_SPELLING_LENGTH), -1):
        if begin < end and get_key_index(keys.typed[begin]) < 0:
            break
        query.start, query.length = 2 * begin, end - begin
        query.follows_key = 0 < begin < end and not keys.follows_apostrophe[begin]
        for i in range(query.length):
            query.keys[i] = get_key_index(keys.typed[begin + i])
        if is_transposed and query.length >= 2:  # leave out the next syllable's first key
            query.length -= 1
            query.keys[query.length - 1] = query.keys[query.length]
            add_matches(&query, 0, 0, table.costs.transposition)
        elif not is_transposed and query.length:
            add_matches(&query, 0, 0, 0)
            add_typo_matches(&query)
        if begin < end and keys.follows_apostrophe[begin]:
            break
        if not is_transposed and can_transpose(table, keys, begin):  # start with the left-out key
            query.start -= 1
            add_matches(&query, follow_key(&query, 0, get_key_index(keys.typed[begin - 2])), 0, 0)
    if not is_transposed:
        add_letter_edge(table, keys.typed[end - 1], node - 2, edges)
    sort(edges.begin(), edges.end(), compare_edges)
    remove_dominated_edges(edges, node)


cdef void remove_dominated_edges(vector[Edge]& edges, int node) noexcept nogil:
    """Remove each edge whose symbols an earlier (cheaper) edge with the same start covers.

    A bare r covers only 儿. An abbreviation of several keys does not cover a typo, because in long
    input its path costs more. The edges end at `node`.
    """
    cdef size_t kept_count = 0, i
    cdef int ignored_flags
    cdef Edge edge
    for edge in edges:
        ignored_flags = ERHUA
        if edge.flags & CORRECTED and node - edge.start > 2:
            ignored_flags |= ABBREVIATED
        for i in range(kept_count):
            if (
                edges[i].start == edge.start and edges[i].first_symbol <= edge.first_symbol
                and edge.last_symbol <= edges[i].last_symbol and not edges[i].flags & ignored_flags
            ):
                break
        else:
            edges[kept_count] = edge
            kept_count += 1
    edges.resize(kept_count)


cdef void add_letter_edge(
    const SpellingTable* table, char key, int start, vector[Edge]& edges
) noexcept nogil:
    """Add the edge on which `key`, in either case, stands for the Latin letter itself."""
    cdef int letter_index = get_key_index(key | 0x20)
    cdef uint16_t symbol
    if 0 <= letter_index < 26:
        symbol = table.first_letter_symbol + letter_index
        edges.push_back(Edge(0, start, symbol, symbol, LETTER))
