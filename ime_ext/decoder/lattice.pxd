from libc.stdint cimport int16_t, uint8_t, uint16_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from ime_ext.adaptation.cache_lm cimport CacheView
from ime_ext.decoder.english cimport EnglishTables
from ime_ext.decoder.lexicon cimport IndexRange, LexiconTrie, Utf8View
from ime_ext.decoder.score_order cimport ScoreOrder
from ime_ext.decoder.syllable_graph cimport Edge, KeySequence, SearchCosts

cdef enum:
    RETAINED_CAPACITY = 4096  # items of a vector. Larger ones are freed when the search is reset.
    AFTER_SURNAME = 2  # an index of `LatticeNode.best_forward_score`

cdef struct LatticeLexicon:
    const LexiconTrie* trie
    uint8_t flags  # SURNAME or GIVEN_NAME for those lexicons, and LETTER if all its words are Latin
    bint is_user_lexicon

cdef struct NodeLimits:  # the fields of `ime.decoder.beam_config.BeamConfig` that apply to a node
    float word_margin
    int max_prefixes
    int max_words
    float extension_margin
    int max_extended_states
    float state_margin
    int max_states

cdef struct PruningLimits:
    NodeLimits normal
    NodeLimits abbreviated  # for a node inside a run of initials
    float path_margin
    int max_paths

cdef struct WordPrefix:  # syllables that begin some words: a path from the root of a lexicon trie
    float cost  # the sum over its edges
    float lookahead_score  # forward score at `start` - cost + the best entry score in its subtree
    uint32_t trie_node
    int parent  # the index of the prefix that is one syllable shorter, or -1
    int16_t start  # syllable graph node
    int16_t end
    uint16_t symbol  # its last syllable
    uint8_t abbreviation_count  # syllables
    uint8_t abbreviated_key_count  # the keys of those syllables
    uint8_t lexicon  # index in `Lattice.lexicons`
    uint8_t syllable_count
    uint8_t flags  # the union over its edges
    uint8_t last_flags  # of its last edge

cdef struct Arc:  # a word between two nodes
    Utf8View text
    uint64_t hash  # of the text, by which the cache LM identifies the word
    float lookahead_score  # forward score at `start` - cost + the word's unigram score
    float cost  # of its spelling
    float pronunciation_log_prob  # for Latin text: ln P(this text | a run of Latin letters)
    float unigram_log_prob
    uint32_t word_id  # in the n-gram model; the beam search sets it
    int prefix  # index in `Lattice.prefixes`, or -1 for keys that are output as typed
    int16_t start
    int16_t end
    uint8_t abbreviation_count  # syllables
    uint8_t abbreviated_key_count  # the keys of those syllables
    uint8_t flags
    uint8_t has_inner_abbreviation  # a syllable before its last is abbreviated
    uint8_t is_latin
    uint8_t is_user_word  # it comes from one of the user's lexicons

cdef struct WordMatch:  # a lexicon entry that becomes an arc unless it is pruned
    float lookahead_score
    int prefix
    uint32_t entry

cdef struct LatticeNode:
    IndexRange prefixes  # that end here, by descending look-ahead score
    IndexRange arcs  # likewise
    const NodeLimits* limits
    # The best score of a path to this node; the beam search sets it. Index 0 is the score itself.
    # Index ABBREVIATED (1) charges `first_abbreviation` to the paths that have not yet paid it.
    # Paths that end in a surname count only at index AFTER_SURNAME.
    float best_forward_score[3]

cdef struct Lattice:  # has the same node numbers as the syllable graph
    const KeySequence* keys
    const SearchCosts* costs
    const PruningLimits* limits
    const CacheView* cache  # or NULL
    EnglishTables english
    vector[LatticeLexicon] lexicons  # the system lexicon is the first
    vector[LatticeNode] nodes
    vector[WordPrefix] prefixes
    vector[Arc] arcs
    # Scratch space for the newest node:
    vector[WordPrefix] new_prefixes
    vector[WordMatch] matches
    ScoreOrder order

cdef void reset_lattice(Lattice* lattice) noexcept nogil
cdef void truncate_lattice(Lattice* lattice, int node_count) noexcept nogil
cdef void extend_lattice(Lattice* lattice, const vector[Edge]& edges) noexcept nogil
cdef Arc make_arc(const Lattice* lattice, int prefix_index, uint32_t entry) noexcept nogil
cdef bint add_initial_arcs(
    Lattice* lattice, int node, size_t max_count, vector[Arc]& arcs
) noexcept nogil
