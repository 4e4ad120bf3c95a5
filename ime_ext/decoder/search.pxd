from libc.stdint cimport uint32_t, uint64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from ime_ext.decoder.beam cimport Beam, PathScores
from ime_ext.decoder.lattice cimport Arc, Lattice, LatticeLexicon, PruningLimits
from ime_ext.decoder.score_order cimport ScoreOrder
from ime_ext.decoder.syllable_graph cimport (
    MAX_KEY_COUNT, Edge, KeySequence, SearchCosts, SyllableTrie
)
from ime_ext.ngram.table cimport BigramResidual, NgramTable, WordKey

cdef struct InitialWords:  # the best words from the first key to each later key, with their scores
    size_t max_count  # per end position
    vector[Arc] arcs  # in order of their end position
    vector[PathScores] scores  # parallel to `arcs`
    vector[size_t] ends  # ends[n] counts the arcs that cover at most n keys; empty if outdated
    int max_prefix_length  # the most keys covered by a word prefix that starts at the first key

cdef enum:
    MEMO_SIZE = 512  # slots of a direct-mapped cache of n-gram look-ups, which hypotheses share

cdef struct BigramMemo:
    uint64_t key  # a hash of the two words
    BigramResidual value

cdef struct ScoreMemo:
    uint64_t key
    float score


cdef class Decoder:
    cdef NgramTable ngram
    cdef SyllableTrie syllable_trie
    cdef object owners  # keeps alive the lexicons and the cache LM that `lattice` points into
    cdef object english, names  # keep alive the tables that `lattice` points into
    cdef vector[LatticeLexicon] name_lexicons
    cdef SearchCosts costs  # those of `syllable_trie`, plus the offsets given to `reset`
    cdef PruningLimits limits
    cdef KeySequence keys
    cdef int input_offsets[MAX_KEY_COUNT + 1]  # input length through n keys, with apostrophes
    cdef vector[Edge] edges  # scratch space
    cdef vector[char] text_buffer  # likewise
    cdef ScoreOrder order  # likewise
    cdef Lattice lattice
    cdef Beam beam
    cdef InitialWords initial_words  # `prefix_candidates` extends it from key to key
    cdef vector[uint32_t] clause_end_ids  # the n-gram model's words that end a clause
    cdef WordKey latin_word  # the n-gram model's token for a run of Latin letters
    cdef WordKey context_words[2]  # the last word before the keys, then the one before that
    cdef string context_hanzi  # the last word before the keys, if it is Chinese
    cdef BigramMemo bigram_memos[MEMO_SIZE]
    cdef ScoreMemo trigram_memos[MEMO_SIZE]  # residuals, by a hash of three words
    cdef ScoreMemo clause_end_memos[MEMO_SIZE]  # by a hash of the n-gram state
    cdef size_t generation  # incremented by each change that invalidates a hypothesis's arcs
    cdef bint is_searching  # without the GIL

    cdef int check_idle(self) except -1
    cdef int check_generation(self, size_t generation) except -1
