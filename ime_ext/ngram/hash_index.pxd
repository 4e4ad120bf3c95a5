from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from ime_ext.ngram.table cimport MAX_HISTORY, NgramTableView


cdef union Cell:
    uint32_t fingerprint  # 0 only in a free slot
    float value


cdef struct HashLevel:
    # The hash table of the n-grams of one length. A bucket is one cache line: the fingerprints of
    # its slots, then their scores, then (below the highest order) their back-off weights.
    Cell* cells
    uint32_t bucket_count
    uint32_t slots_per_bucket  # they fill in order
    uint32_t max_displacement  # of any n-gram from its home bucket, in buckets
    uint64_t vocabulary_size
    int key_bits


cdef struct HashProbe:  # a lookup in progress
    uint32_t position  # of the n-gram's last word in the batch
    uint32_t bucket
    uint32_t fingerprint_or_slot  # the slot, once the n-gram is found or inserted


cdef struct UnigramScores:
    float score, backoff


cdef class NgramHashIndex:
    cdef vector[UnigramScores] unigrams
    cdef HashLevel levels[MAX_HISTORY]  # from bigrams up
    cdef int level_count
    cdef list mappings  # owns the memory of `levels`
    cdef add_level(
        self, const NgramTableView* table, uint32_t first_entry, uint32_t entry_count,
        vector[uint32_t]& slot_ids,
    )
    cdef void score_words(
        self, const uint32_t* words, const uint8_t* starts_line, size_t size, float* scores,
        HashProbe* probes,
    ) noexcept nogil
