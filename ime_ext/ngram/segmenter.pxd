from ime_ext.ngram.table cimport NgramState, NgramTable, WordKey


cdef float score_text(
    NgramTable model, str text, NgramState state, WordKey first, WordKey second
) except? 1
