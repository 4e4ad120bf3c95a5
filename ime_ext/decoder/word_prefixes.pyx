"""Finds the most probable words whose reading starts with given symbols."""

from heapq import heappop, heappush

from libc.stdint cimport uint32_t

from ime_ext.decoder.lexicon cimport (
    NO_NODE, IndexRange, Lexicon, LexiconTrie, decode_utf8, find_child, get_children, get_entries,
    get_entry_score, get_entry_text, to_nats
)

cdef enum:
    MAX_STEPS = 1000  # bounds the search in a corrupt file, whose nodes may share children


def find_words_by_prefix(Lexicon lexicon not None, symbols, int max_count) -> list:
    """Return at most `max_count` words whose reading starts with the ids `symbols`, best first.

    Each is (text, symbol ids, ln P(word, reading)). The search is best-first, so its time does not
    depend on the number of words with the prefix.
    """
    cdef const LexiconTrie* trie = &lexicon.trie
    cdef uint32_t index = 0, i
    cdef IndexRange indexes
    cdef list words = []
    for symbol in symbols:
        index = find_child(trie, index, symbol)
    if index == NO_NODE:
        return words
    queue = [(0.0, True, index, tuple(symbols))]  # (cost, is_node, node or entry, reading)
    for _ in range(MAX_STEPS):
        if not queue or len(words) >= max_count:
            break
        cost, is_node, index, reading = heappop(queue)
        if not is_node:
            words.append((decode_utf8(get_entry_text(trie, index)), reading, -cost))
            continue
        indexes = get_entries(trie, index)
        for i in range(indexes.begin, indexes.end):
            heappush(queue, (-get_entry_score(trie, i), False, i, reading))
        indexes = get_children(trie, index)
        for i in range(indexes.begin, indexes.end):
            cost = -to_nats(trie.labels[i].best_score)
            heappush(queue, (cost, True, i, (*reading, trie.labels[i].symbol)))
    return words
