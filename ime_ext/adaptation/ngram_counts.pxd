# A hash table of unigram, bigram and trigram counts. It is allocated once and never moves or grows.
#
# Readers take no lock. A reader that races with a writer sees old or new values; both are usable.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ime_ext.core.hashing cimport get_fingerprint


cdef struct CountEntry:
    uint32_t fingerprint  # of the n-gram's hash; 0 in a free slot
    float count  # for a unigram, a negative value is a score penalty in nats
    float context_count  # total count of the n-grams that extend this one by a word
    uint32_t last_used  # word clock (number of words typed) at a unigram's last use; 0 if never


cdef struct CountSlots:
    CountEntry* entries  # open addressing with linear probing; some slots are always free
    uint8_t* bigram_filter  # four bits per slot; see `get_bigram_bit`
    uint32_t mask  # slot count minus 1
    uint32_t size  # slots in use


cdef inline uint32_t get_capacity(const CountSlots* slots) noexcept nogil:
    return slots.mask - slots.mask // 8


cdef inline CountEntry* find_entry(const CountSlots* slots, uint64_t key) noexcept nogil:
    """Return the entry for the n-gram hash `key`, or the free, all-zero slot that it would take."""
    cdef uint32_t index = <uint32_t>(key >> 32) & slots.mask, fingerprint = get_fingerprint(key)
    while slots.entries[index].fingerprint != fingerprint and slots.entries[index].fingerprint != 0:
        index = (index + 1) & slots.mask
    return &slots.entries[index]


cdef inline CountEntry* find_or_insert_entry(CountSlots* slots, uint64_t key) noexcept nogil:
    """Return the entry for the n-gram hash `key`, or NULL if it is new and the table is full."""
    cdef CountEntry* entry = find_entry(slots, key)
    if entry.fingerprint == 0:
        if slots.size >= get_capacity(slots):
            return NULL
        entry.fingerprint = get_fingerprint(key)
        slots.size += 1
    return entry


cdef inline uint32_t get_bigram_bit(
    const CountSlots* slots, uint32_t first_fingerprint, uint64_t second_hash
) noexcept nogil:
    """Return the index of the bit in `bigram_filter` that is set if the bigram has an entry.

    The filter rejects most absent bigrams without a probe. The bits of one first word are adjacent,
    so they stay in the CPU cache.
    """
    return ((first_fingerprint >> 1) + <uint32_t>(second_hash >> 52)) & (4 * slots.mask + 3)


cdef inline bint may_contain_bigram(
    const CountSlots* slots, uint32_t first_fingerprint, uint64_t second_hash
) noexcept nogil:
    cdef uint32_t bit = get_bigram_bit(slots, first_fingerprint, second_hash)
    return slots.bigram_filter[bit >> 3] >> (bit & 7) & 1


cdef class NgramCountTable:
    cdef CountSlots slots
