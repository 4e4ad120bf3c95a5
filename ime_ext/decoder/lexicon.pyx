"""A trie from readings to words, in flat arrays that can be memory-mapped.

A reading is a sequence of symbol ids, as `ime.pinyin.syllables` defines them.
"""

from libc.math cimport lroundf
from libcpp.algorithm cimport sort
from libcpp.string cimport string
from libcpp.vector cimport vector

MAX_SYLLABLES = 64  # per word


cdef class Lexicon:
    """A read-only view of the sections that `compile_lexicon` returns. Threads may share it."""

    def __init__(self, sections):
        self.sections = {name: sections[name] for name in ("nodes", "labels", "entries", "texts")}
        cdef const uint8_t[::1] nodes = sections["nodes"], labels = sections["labels"]
        cdef const uint8_t[::1] entries = sections["entries"], texts = sections["texts"]
        cdef size_t node_count = labels.shape[0] // sizeof(TrieLabel)
        cdef size_t node_bytes = (node_count + 1) * sizeof(TrieNode)
        if node_count == 0:
            raise ValueError("section 'labels' must hold at least the root node")
        if <size_t>nodes.shape[0] != node_bytes:
            raise ValueError(
                f"section 'nodes' must have {node_bytes} bytes for {node_count} labels,"
                f" got {nodes.shape[0]}"
            )
        if <size_t>entries.shape[0] < sizeof(TrieEntry):
            raise ValueError(
                f"section 'entries' must have at least {sizeof(TrieEntry)} bytes,"
                f" got {entries.shape[0]}"
            )
        self.trie = LexiconTrie(
            <const TrieNode*>&nodes[0], <const TrieLabel*>&labels[0],
            <const TrieEntry*>&entries[0], <const char*>&texts[0],
            node_count, entries.shape[0] // sizeof(TrieEntry) - 1, texts.shape[0], -32768,
        )
        cdef IndexRange children = get_children(&self.trie, 0)
        cdef uint32_t child
        for child in range(children.begin, children.end):
            self.trie.best_score = max(self.trie.best_score, self.trie.labels[child].best_score)

    def __len__(self):
        return self.trie.entry_count

    def lookup(self, symbols):
        """Return the words with exactly the reading `symbols`, most probable first.

        Each is (text, pronunciation_log_prob, unigram_log_prob).
        """
        cdef uint32_t node = 0
        for symbol in symbols:
            node = find_child(&self.trie, node, symbol)
        return [] if node == NO_NODE else list_words(&self.trie, node)

    def get_likeliest_entries(self):
        """Return {text: the index of the entry with its most probable reading}."""
        cdef const TrieEntry* entries = self.trie.entries
        cdef dict entries_by_text = {}
        cdef uint32_t entry, best
        for entry in range(self.trie.entry_count):
            text = decode_utf8(get_entry_text(&self.trie, entry))
            best = entries_by_text.setdefault(text, entry)
            if entries[entry].pronunciation_log_prob > entries[best].pronunciation_log_prob:
                entries_by_text[text] = entry
        return entries_by_text

    def get_reading(self, uint32_t entry):
        """Return the symbol ids of the entry with index `entry`."""
        cdef uint32_t node = find_owner(&self.trie, entry, self.trie.node_count, True)
        symbols = []
        while node:
            symbols.append(self.trie.labels[node].symbol)
            node = find_owner(&self.trie, node, node, False)
        return symbols[::-1]

    def __iter__(self):
        """Yield (text, symbol ids, pronunciation_log_prob, unigram_log_prob) for every entry."""
        cdef IndexRange children
        stack = [(0, ())]
        for _ in range(self.trie.node_count):  # a bound, since a corrupt file may share children
            if not stack:
                break
            node, symbols = stack.pop()
            for text, pronunciation_log_prob, unigram_log_prob in list_words(&self.trie, node):
                yield text, symbols, pronunciation_log_prob, unigram_log_prob
            children = get_children(&self.trie, node)
            for child in reversed(range(children.begin, children.end)):
                stack.append((child, (*symbols, self.trie.labels[<uint32_t>child].symbol)))


cdef uint32_t find_owner(
    const LexiconTrie* trie, uint32_t index, uint32_t end, bint is_entry
) noexcept nogil:
    """Binary-search nodes [0, end) for the one that has entry `index`, or else child `index`."""
    cdef uint32_t begin = 0, middle
    cdef const TrieNode* node
    while end - begin > 1:
        middle = begin + (end - begin) // 2
        node = &trie.nodes[middle]
        if (node.first_entry if is_entry else node.first_child) <= index:
            begin = middle
        else:
            end = middle
    return begin


cdef list list_words(const LexiconTrie* trie, uint32_t node):
    cdef IndexRange entries = get_entries(trie, node)
    cdef uint32_t entry
    return [
        (
            decode_utf8(get_entry_text(trie, entry)),
            to_nats(trie.entries[entry].pronunciation_log_prob),
            to_nats(trie.entries[entry].unigram_log_prob),
        )
        for entry in range(entries.begin, entries.end)
    ]


cdef struct InputWord:
    const uint16_t* symbols
    uint32_t length  # of `symbols`
    uint32_t input_index  # breaks ties
    IndexRange text  # byte offsets in the concatenated texts
    int16_t pronunciation_log_prob
    int16_t unigram_log_prob


cdef bint compare_words(const InputWord& a, const InputWord& b) noexcept nogil:
    """Order by reading, then by descending score."""
    cdef uint32_t i
    for i in range(min(a.length, b.length)):
        if a.symbols[i] != b.symbols[i]:
            return a.symbols[i] < b.symbols[i]
    if a.length != b.length:
        return a.length < b.length
    cdef int difference = get_word_score(&a) - get_word_score(&b)
    return difference > 0 if difference else a.input_index < b.input_index


cdef inline int get_word_score(const InputWord* word) noexcept nogil:
    return word.pronunciation_log_prob + word.unigram_log_prob


cdef int16_t to_fixed_point(float log_prob) noexcept nogil:
    """Clip to 60 nats, so that the sum of two values fits in an int16."""
    return lroundf(min(max(-60.0, log_prob), 60.0) * UNITS_PER_NAT)


def compile_lexicon(entries):
    """Return the sections of a `Lexicon`.

    Each of `entries` is (text, symbol ids, pronunciation_log_prob, unigram_log_prob).
    """
    cdef vector[InputWord] words
    cdef vector[uint16_t] symbols
    cdef string texts
    cdef InputWord word
    cdef size_t i, offset = 0
    for text, reading, pronunciation_log_prob, unigram_log_prob in entries:
        if not text or not 0 < len(reading) <= MAX_SYLLABLES:
            raise ValueError(
                f"a word needs text and 1 to {MAX_SYLLABLES} syllables,"
                f" got {text!r} with {len(reading)}"
            )
        word.length, word.input_index = len(reading), words.size()
        word.pronunciation_log_prob = to_fixed_point(pronunciation_log_prob)
        word.unigram_log_prob = to_fixed_point(unigram_log_prob)
        word.text.begin = texts.size()
        texts.append(<string>(<str?>text).encode("utf-8"))
        word.text.end = texts.size()
        for symbol in reading:
            symbols.push_back(symbol)
        words.push_back(word)
    for i in range(words.size()):
        words[i].symbols = &symbols[offset]
        offset += words[i].length
    with nogil:
        sort(words.begin(), words.end(), compare_words)
    return build_sections(words, texts)


cdef struct Subtree:  # the sorted words [begin, end) whose readings pass through one node
    uint32_t begin
    uint32_t end
    uint32_t depth


cdef dict build_sections(vector[InputWord]& words, string& input_texts):
    """Lay out the trie of the sorted `words` breadth first."""
    cdef vector[Subtree] queue
    cdef vector[TrieNode] nodes
    cdef vector[TrieLabel] labels
    cdef vector[TrieEntry] entries
    cdef string texts
    cdef Subtree subtree
    cdef TrieLabel label
    cdef InputWord* word
    cdef uint32_t index, begin
    queue.push_back(Subtree(0, words.size(), 0))
    labels.push_back(TrieLabel(0, 0))
    while nodes.size() < queue.size():
        subtree = queue[nodes.size()]
        nodes.push_back(TrieNode(queue.size(), entries.size()))
        index = subtree.begin
        while index < subtree.end and words[index].length == subtree.depth:
            word = &words[index]
            entries.push_back(
                TrieEntry(texts.size(), word.pronunciation_log_prob, word.unigram_log_prob)
            )
            texts.append(input_texts.data() + word.text.begin, word.text.end - word.text.begin)
            index += 1
        while index < subtree.end:
            begin, label = index, TrieLabel(words[index].symbols[subtree.depth], -32768)
            while index < subtree.end and words[index].symbols[subtree.depth] == label.symbol:
                label.best_score = max(label.best_score, get_word_score(&words[index]))
                index += 1
            queue.push_back(Subtree(begin, index, subtree.depth + 1))
            labels.push_back(label)
    nodes.push_back(TrieNode(queue.size(), entries.size()))
    entries.push_back(TrieEntry(texts.size(), 0, 0))
    return {
        "nodes": (<char*>nodes.data())[:nodes.size() * sizeof(TrieNode)],
        "labels": (<char*>labels.data())[:labels.size() * sizeof(TrieLabel)],
        "entries": (<char*>entries.data())[:entries.size() * sizeof(TrieEntry)],
        "texts": <bytes>texts,
    }
