from libc.stdint cimport int16_t, uint8_t, uint16_t, uint32_t
from libcpp.vector cimport vector

cdef enum:
    MAX_KEY_COUNT = 256
    ALPHABET_SIZE = 27  # a to z, and the ; of some shuangpin layouts
    MAX_SPELLING_LENGTH = 8  # keys of one syllable, including one inserted by a typo

cpdef enum:  # flags of an edge, and of the words and paths that contain it
    ABBREVIATED = 1  # only the start of the syllable was typed
    CORRECTED = 2  # the keys have a typo
    LETTER = 4  # a key that stands for itself
    ERHUA = 8  # a bare r that stands for the suffix 儿

cpdef enum:  # a flag of a spelling rule that marks its trie node, and no edge
    COMPOUND_INITIAL = 128  # the keys are one initial of several letters, as zh is

cdef enum:  # further flags, which no edge has
    SURNAME = 16  # a word of the surname lexicon, which only a given name may follow
    GIVEN_NAME = 32
    INNER_ABBREVIATION = 64  # a path that continues after an abbreviated syllable

# The keys of a composition. Apostrophes are not stored as keys.
cdef struct KeySequence:
    int count
    char typed[MAX_KEY_COUNT]
    uint8_t follows_apostrophe[MAX_KEY_COUNT]

# Node 2n of the graph lies after n keys. Node 2n - 1 also lies after n keys, when the last two were
# transposed across a syllable boundary: key n - 1 (counting from 1) starts the next syllable.
cdef struct Edge:  # into the newest node; it matches each symbol in [first_symbol, last_symbol]
    float cost  # nats
    int16_t start  # node
    uint16_t first_symbol
    uint16_t last_symbol
    uint8_t flags

cdef struct SearchCosts:  # the fields of `ime.pinyin.costs.SpellingCosts` that the search applies
    float first_abbreviation
    float inner_abbreviation
    float unabbreviated_key
    float typo
    float transposition
    float deletion
    float adjacent_insertion
    float insertion
    float english
    float literal
    float literal_letter
    float latin_continuation

cdef struct SpellingNode:
    int16_t children[ALPHABET_SIZE]  # by key index; 0 if no spelling continues with that key
    int first_edge  # the syllables that the keys up to this node spell
    int edge_count
    uint32_t child_mask  # a bit for each key index that has a child
    bint is_compound_initial

cdef struct SpellingTable:  # a trie over keys; node 0 is the root
    vector[SpellingNode] nodes
    vector[Edge] edges
    float substitution_costs[ALPHABET_SIZE][ALPHABET_SIZE]  # infinite unless the keys are adjacent
    SearchCosts costs
    uint16_t first_letter_symbol  # the symbol id of the letter A


cdef class SyllableTrie:
    cdef SpellingTable table


cdef void find_incoming_edges(
    const SpellingTable* table, const KeySequence* keys, int node, vector[Edge]& edges
) noexcept nogil

cdef bint is_exact_syllable(
    const SpellingTable* table, const KeySequence* keys, int start, int end
) noexcept nogil

cdef bint is_compound_initial(const SpellingTable* table, const KeySequence* keys) noexcept nogil

cdef inline bint is_capital(char key) noexcept nogil:
    return c"A" <= key <= c"Z"

cdef inline int count_keys_before(int node) noexcept nogil:
    return (node + 1) // 2
