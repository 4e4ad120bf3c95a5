# The memory layout of a lexicon, and bounds-safe accessors. docs/reference/formats.md has the file.

from libc.stdint cimport int16_t, uint8_t, uint16_t, uint32_t

cdef enum:
    UNITS_PER_NAT = 256  # scores are stored as fixed-point int16
    NO_NODE = 0x7FFFFFFF

# Nodes are numbered breadth first from the root, 0, so a node's children and entries end where the
# next node's begin. Children are sorted by symbol, and entries by descending score.
cdef struct TrieNode:
    uint32_t first_child
    uint32_t first_entry

cdef struct TrieLabel:  # one per node
    uint16_t symbol  # the syllable or letter on the edge into the node
    int16_t best_score  # the highest `get_entry_score` in the node's subtree, in fixed point

cdef struct TrieEntry:  # one word with one reading
    uint32_t text_offset  # of its UTF-8 text, which ends where the next entry's text begins
    int16_t pronunciation_log_prob  # ln P(reading | word), in fixed point
    int16_t unigram_log_prob  # ln P(word), in fixed point

cdef struct LexiconTrie:
    const TrieNode* nodes  # node_count + 1 items; the last is a sentinel
    const TrieLabel* labels
    const TrieEntry* entries  # entry_count + 1 items; the last is a sentinel
    const char* texts
    uint32_t node_count
    uint32_t entry_count
    uint32_t text_size  # bytes
    int best_score  # the highest `get_entry_score`, in fixed point

cdef struct IndexRange:  # half-open
    uint32_t begin
    uint32_t end

cdef struct Utf8View:  # borrowed bytes, without a terminating NUL
    const char* bytes
    uint32_t size


cdef class Lexicon:
    cdef LexiconTrie trie
    cdef readonly dict sections


# Every range is clamped, so that a corrupt file cannot cause an out-of-bounds read.
cdef inline IndexRange clamp_range(uint32_t begin, uint32_t end, uint32_t limit) noexcept nogil:
    cdef IndexRange result
    result.end = min(end, limit)
    result.begin = min(begin, result.end)
    return result

cdef inline IndexRange get_children(const LexiconTrie* trie, uint32_t node) noexcept nogil:
    cdef uint32_t begin = max(trie.nodes[node].first_child, node + 1)
    return clamp_range(begin, trie.nodes[node + 1].first_child, trie.node_count)

cdef inline IndexRange get_entries(const LexiconTrie* trie, uint32_t node) noexcept nogil:
    return clamp_range(
        trie.nodes[node].first_entry, trie.nodes[node + 1].first_entry, trie.entry_count
    )

cdef inline Utf8View get_entry_text(const LexiconTrie* trie, uint32_t entry) noexcept nogil:
    cdef IndexRange offsets = clamp_range(
        trie.entries[entry].text_offset, trie.entries[entry + 1].text_offset, trie.text_size
    )
    cdef Utf8View text
    text.bytes, text.size = trie.texts + offsets.begin, offsets.end - offsets.begin
    return text

cdef inline uint32_t find_lower_bound(
    const LexiconTrie* trie, IndexRange children, uint16_t symbol
) noexcept nogil:
    """Return the first of `children` whose symbol is at least `symbol`, or `children.end`."""
    cdef uint32_t child = children.begin, size = children.end - children.begin, half
    while size > 1:
        half = size // 2
        child += half & -<uint32_t>(trie.labels[child + half - 1].symbol < symbol)  # no branch
        size -= half
    return child + (size == 1 and trie.labels[child].symbol < symbol)

cdef inline uint32_t find_child(
    const LexiconTrie* trie, uint32_t node, uint16_t symbol
) noexcept nogil:
    """Return `NO_NODE` if there is no such child, or if `node` is `NO_NODE`."""
    if node == NO_NODE:
        return node
    cdef IndexRange children = get_children(trie, node)
    node = find_lower_bound(trie, children, symbol)
    return node if node < children.end and trie.labels[node].symbol == symbol else <uint32_t>NO_NODE

cdef inline float to_nats(int fixed_point) noexcept nogil:
    return fixed_point * <float>(1.0 / UNITS_PER_NAT)

cdef inline float get_entry_score(const LexiconTrie* trie, uint32_t entry) noexcept nogil:
    """Return ln P(word, reading)."""
    return to_nats(
        trie.entries[entry].unigram_log_prob + trie.entries[entry].pronunciation_log_prob
    )

cdef inline bint is_ascii(Utf8View text) noexcept nogil:
    cdef uint32_t i
    for i in range(text.size):
        if <uint8_t>text.bytes[i] >= 128:
            return False
    return True

cdef inline str decode_utf8(Utf8View text):
    """Replace invalid bytes. Only strict decoding allocates the result once, so it comes first."""
    try:
        return text.bytes[:text.size].decode("utf-8")
    except UnicodeDecodeError:
        return text.bytes[:text.size].decode("utf-8", "replace")
