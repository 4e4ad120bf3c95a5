cimport cython
from libc.stdint cimport uint16_t, uint64_t
from libcpp.vector cimport vector

from ime_ext.decoder.beam cimport PathScores
from ime_ext.decoder.lattice cimport Arc
from ime_ext.decoder.search cimport Decoder


@cython.final
cdef class Hypothesis:
    cdef readonly str text
    cdef readonly int consumed  # the length of the input that it covers, including apostrophes
    cdef readonly int flags  # the union of ABBREVIATED, CORRECTED and LETTER over its syllables
    cdef readonly int word_count
    cdef readonly str single_character_words  # the hanzi that are one-character words
    cdef readonly bint has_user_word  # a user dictionary word that the n-gram model lacks
    # Adjacent words that concatenate to a word with another reading, as 银 and 行 (xing) do.
    cdef readonly int reading_conflict_count
    cdef readonly int split_syllable_count  # adjacent syllables whose keys also spell one (tuan)
    cdef int hanzi_count
    cdef readonly int name_count
    cdef int literal_count  # Latin words that no lexicon has
    cdef int latin_letter_count
    cdef int abbreviated_key_count

    # Log probabilities, in nats:
    cdef readonly float score  # the two below, plus pronunciation scores, minus spelling costs
    cdef readonly float ngram_score
    cdef readonly float cache_score  # what the user's lexicons and cache LM add
    cdef readonly float unigram_log_prob  # the sum over its words
    cdef float latin_log_prob  # the sum of ln P(text | a Latin word) over its Latin words
    cdef float latin_context_score  # the sum of their PMI with their neighbours

    # Set only by `extract_nbest`:
    cdef float clause_end_log_prob  # ln P(the clause ends here), by the n-gram model
    # From 0 to 1: how likely input of this length is to be a whole clause. 0 if it is abbreviated.
    cdef readonly float clause_end_weight
    # Bit i is set if neither the n-gram table nor the user's counts have the bigram that ends at
    # the i-th word from the end.
    cdef readonly uint64_t unseen_bigram_mask

    # Its words, which stay in the decoder until they are requested:
    cdef Decoder decoder
    cdef size_t generation  # of the decoder, at extraction
    cdef int previous_path  # all words but the last
    cdef Arc last_arc
    cdef vector[uint16_t] untyped_symbols  # the syllables that a completion adds to the last word

    cdef str cached_normalised_text  # None until `get_normalised_text` is called

    cdef str get_normalised_text(self)
    cdef vector[const Arc*] get_reversed_arcs(self) except *


cdef Hypothesis make_word_hypothesis(Decoder decoder, const Arc* arc, PathScores scores)
