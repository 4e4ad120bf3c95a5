from libc.stdint cimport int16_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from ime_ext.adaptation.cache_lm cimport CacheState
from ime_ext.decoder.lattice cimport Arc, Lattice
from ime_ext.decoder.lexicon cimport IndexRange
from ime_ext.decoder.score_order cimport ScoreOrder
from ime_ext.ngram.table cimport NgramState, NgramTableView

cdef enum:
    NO_PATH = -1

cdef struct PathHistory:  # everything about a path that later scores depend on; compared by memcmp
    NgramState ngram
    CacheState cache
    # ABBREVIATED, INNER_ABBREVIATION and CORRECTED are about the whole path. SURNAME, and LETTER
    # for Latin text, are about its last arc.
    uint32_t flags

cdef struct PathScores:  # in nats
    float total  # the two below, plus pronunciation log probabilities, minus spelling costs
    float ngram_score
    float cache_score  # what the user's lexicons and cache LM add to `ngram_score`

cdef struct PathSummary:  # the attributes of `Hypothesis` that accumulate word by word
    uint64_t unseen_bigram_mask
    size_t text_size  # bytes
    float residual_score  # the sum of its pruned n-gram residuals
    float unigram_log_prob
    float latin_log_prob
    float latin_context_score
    int16_t word_count
    int16_t hanzi_count
    int16_t name_count
    int16_t reading_conflict_count
    int16_t split_syllable_count
    int16_t literal_count
    int16_t latin_letter_count
    int16_t abbreviated_key_count
    int16_t last_syllable_start  # a key index, or -1 if that syllable is corrected or Latin
    uint8_t flags
    uint8_t has_user_word

cdef struct SearchPath:  # paths.pxd creates them on demand
    uint64_t text_hash  # independent of the segmentation
    PathScores scores
    int previous  # the path without its last arc, or NO_PATH for the empty path, which is path 0
    int arc  # its last arc
    int state  # at which it ends
    int next  # the next best path of that state, or NO_PATH if none has been created
    bint is_annotated  # `nbest` has set `summary`
    PathSummary summary

cdef struct SearchState:  # the paths to one node that have the same history
    PathHistory history
    float score  # of its best path
    float surname_log_prob  # `score_surname_proxies` of its history; NaN until it is needed
    IndexRange transitions  # into it
    int first_path  # the best, or NO_PATH if none has been created
    int path_count

cdef struct BackLink:  # the last arc of the best path that arrives from one earlier node
    int start  # that node
    float score  # the arc's contribution to the path's total
    float total  # of the path

cdef struct BeamNode:
    IndexRange states  # best first
    IndexRange links
    uint32_t transitions_end  # the size of `Beam.transitions` when this node was complete

cdef struct Transition:  # a state extended by an arc
    PathScores increment
    int source  # state
    int arc
    int source_path  # the last path of `source` that has been extended, or NO_PATH
    float total  # an upper bound for the next path of `source`, and exact for the first

cdef struct NewTransition:  # into the newest node, before pruning
    Transition transition
    int next  # in the list of its `NewState`, or -1

cdef struct NewState:  # of the newest node, before pruning
    PathHistory history
    float score
    int first_transition
    int next  # in its hash bucket, or -1

cdef struct NameClass:  # personal names as a word class, through proxy words of the n-gram model
    vector[uint32_t] surname_ids  # the probability of a name is proportional to their sum
    float proxy_log_prob  # ln of that sum without context
    NgramState next_state  # after a name

cdef struct Beam:  # has the same node numbers as the lattice
    const NgramTableView* table
    Lattice* lattice
    uint32_t latin_word_id  # the n-gram model's token for a run of Latin letters
    bint is_character_model  # the n-gram model's words are single characters
    NameClass name_class
    vector[BeamNode] nodes
    vector[SearchState] states
    vector[SearchPath] paths
    vector[BackLink] links
    vector[Transition] transitions
    # Scratch space for the newest node:
    vector[NewState] new_states
    vector[NewTransition] new_transitions
    ScoreOrder order

cdef void reset_beam(Beam* beam, const PathHistory* history) noexcept nogil
cdef void truncate_beam(Beam* beam, int node_count) noexcept nogil
cdef void extend_beam(Beam* beam) noexcept nogil
cdef float score_surname_proxies(const Beam* beam, const NgramState* state) noexcept nogil
cdef void score_initial_arcs(Beam* beam, Arc* arcs, size_t count, PathScores* scores) noexcept nogil
