from libc.stdint cimport uint8_t, uint32_t

from ime_ext.decoder.lexicon cimport Utf8View

cpdef enum:
    LETTER_COUNT = 27  # index 0 is the word boundary, and a to z are 1 to 26
    LETTER_ORDER = 4  # the letter model predicts a letter from the three before it
    SCORE_UNITS_PER_NAT = 16  # both tables store 8-bit fixed-point scores

cdef struct EnglishTables:  # all zero if there is no model
    const uint8_t* letter_costs  # -ln P(last letter | the others), indexed in base LETTER_COUNT
    const uint32_t* pair_slots  # linear probing; a 24-bit fingerprint above a signed 8-bit score
    uint32_t pair_slot_count


cdef class EnglishModel:
    cdef EnglishTables tables
    cdef object sections  # keeps alive the memory that `tables` points into


cdef float get_letter_cost(
    const EnglishTables* tables, const char* letters, int length, int index
) noexcept nogil

cdef float score_neighbours(
    const EnglishTables* tables, Utf8View left, bint is_left_latin, Utf8View right,
    bint is_right_latin,
) noexcept nogil
