"""The count table of the cache language model, for both a document and a user's profile.

In the Python interface, a key is a tuple of three signed word hashes, padded on the left with
zeros. Rows and deltas have the fields of `NgramRow` and `NgramDelta` in ime/profile/records.py.
"""

from libc.stdint cimport int64_t
from libc.string cimport memcpy
from posix.mman cimport MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap

from ime_ext.core.hashing cimport combine_hash

cdef extern from *:
    """
    #include <sys/mman.h>
    #ifdef MADV_HUGEPAGE
    #define prefer_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(start, size)
    #endif
    """
    void prefer_huge_pages(void* start, size_t size)

cdef enum:
    CHUNK_ENTRIES = 4096  # entries that serialisation buffers at a time

cdef struct IndexedEntry:
    uint32_t index
    CountEntry entry


cdef uint64_t hash_ngram(int64_t first, int64_t second, int64_t third) noexcept:
    if second == 0:
        return third
    cdef uint64_t context = second
    if first:
        context = combine_hash(get_fingerprint(first), second)
    return combine_hash(get_fingerprint(context), third)


cdef CountEntry* find_or_insert_ngram(
    CountSlots* slots, int64_t first, int64_t second, int64_t third
) noexcept:
    cdef uint32_t bit = get_bigram_bit(slots, get_fingerprint(second), third)
    if second and not first:
        slots.bigram_filter[bit >> 3] |= 1 << (bit & 7)
    return find_or_insert_entry(slots, hash_ngram(first, second, third))


cdef inline size_t get_filter_bytes(const CountSlots* slots) noexcept:
    return (slots.mask + 1) // 2


cdef inline size_t get_table_bytes(const CountSlots* slots) noexcept:
    return (slots.mask + 1) * sizeof(CountEntry) + get_filter_bytes(slots)


cdef int read_exactly(void* target, size_t size, read) except -1:
    cdef bytes data = read(size)
    if <size_t>len(data) != size:
        raise ValueError(f"serialised counts are truncated: expected {size} bytes, got {len(data)}")
    memcpy(target, <const char*>data, size)
    return 0


cdef class NgramCountTable:
    """A table of 2 ** `bits` slots. Once seven eighths are in use, new n-grams are dropped."""

    def __cinit__(self, int bits):
        if not 4 <= bits <= 24:
            raise ValueError(f"bits must be 4 to 24, got {bits}")
        self.slots.mask = (1 << bits) - 1
        # Each snapshot allocates and frees a table; malloc would not return those pages to the OS.
        cdef void* pages = mmap(
            NULL, get_table_bytes(&self.slots), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON,
            -1, 0,
        )
        if pages == MAP_FAILED:
            raise MemoryError
        self.slots.entries = <CountEntry*>pages
        self.slots.bigram_filter = <uint8_t*>(self.slots.entries + self.slots.mask + 1)

    def __dealloc__(self):
        if self.slots.entries != NULL:
            munmap(self.slots.entries, get_table_bytes(&self.slots))

    def __len__(self):
        return self.slots.size

    def get_values(self, key) -> tuple:
        """Return `(count, context_count, last_used)`, all zero for an unknown n-gram."""
        cdef CountEntry* entry = find_entry(&self.slots, hash_ngram(key[0], key[1], key[2]))
        return entry.count, entry.context_count, entry.last_used

    def set_rows(self, rows):
        """Replace the values of each row's n-gram."""
        cdef CountEntry* entry
        for (first, second, third), count, context_count, last_used in rows:
            entry = find_or_insert_ngram(&self.slots, first, second, third)
            if entry != NULL:
                entry.count, entry.context_count, entry.last_used = count, context_count, last_used

    def add_deltas(self, deltas, bint keep_later_clock=False):
        """Add each delta's counts, clamping the sums at 0, and set `last_used` unless it is None.

        A non-zero count replaces a penalty. With `keep_later_clock`, `last_used` never decreases.
        """
        cdef CountEntry* entry
        for (first, second, third), count, context_count, last_used in deltas:
            entry = find_or_insert_ngram(&self.slots, first, second, third)
            if entry == NULL:
                continue
            if count:
                entry.count = max(max(entry.count, 0) + <float>count, 0)
            entry.context_count = max(entry.context_count + <float>context_count, 0)
            if last_used is not None and not (keep_later_clock and last_used < entry.last_used):
                entry.last_used = last_used

    def set_penalty(self, word_hashes, float penalty):
        """Replace each word's count by a score penalty in nats. 0 only removes a penalty."""
        cdef CountEntry* entry
        for word_hash in word_hashes:
            entry = find_or_insert_ngram(&self.slots, 0, 0, word_hash)
            if entry != NULL:
                entry.count = -penalty if penalty else max(entry.count, 0)

    @property
    def serialized_size(self):
        """The total number of bytes that `serialize` yields."""
        return self.slots.size * sizeof(IndexedEntry) + get_filter_bytes(&self.slots)

    def serialize(self):
        """Yield chunks of bytes: each used slot after its index, and then the bigram filter."""
        cdef IndexedEntry chunk[CHUNK_ENTRIES]
        cdef size_t chunk_size = 0
        cdef uint32_t index
        for index in range(self.slots.mask + 1):
            if self.slots.entries[index].fingerprint:
                chunk[chunk_size].index, chunk[chunk_size].entry = index, self.slots.entries[index]
                chunk_size += 1
            if chunk_size == CHUNK_ENTRIES or index == self.slots.mask:
                yield (<char*>chunk)[:chunk_size * sizeof(IndexedEntry)]
                chunk_size = 0
        yield (<char*>self.slots.bigram_filter)[:get_filter_bytes(&self.slots)]

    def deserialize(self, read, size_t size):
        """Fill this empty table from the `size` bytes that a table with as many slots serialised.

        `read(byte_count)` returns the next bytes. Raises `ValueError` if they are invalid.
        """
        cdef size_t filter_bytes = get_filter_bytes(&self.slots), chunk_size, i
        cdef size_t remaining = (size - filter_bytes) // sizeof(IndexedEntry)
        cdef IndexedEntry chunk[CHUNK_ENTRIES]
        cdef uint32_t index
        if self.slots.size:
            raise ValueError(f"the table must be empty, but has {self.slots.size} entries")
        if size < filter_bytes or remaining > get_capacity(&self.slots):
            raise ValueError(f"{size} bytes do not fit a table of {self.slots.mask + 1} slots")
        if remaining > self.slots.mask // 64:  # every page will be used, and probed at random
            prefer_huge_pages(self.slots.entries, get_table_bytes(&self.slots))
        while remaining:
            chunk_size = min(remaining, <size_t>CHUNK_ENTRIES)
            read_exactly(chunk, chunk_size * sizeof(IndexedEntry), read)
            for i in range(chunk_size):
                index = chunk[i].index
                if index > self.slots.mask or self.slots.entries[index].fingerprint:
                    raise ValueError(f"slot index {index} is repeated or above {self.slots.mask}")
                self.slots.entries[index] = chunk[i].entry
                self.slots.size += chunk[i].entry.fingerprint != 0
            remaining -= chunk_size
        read_exactly(self.slots.bigram_filter, filter_bytes, read)

    def copy_from(self, NgramCountTable other not None):
        """Overwrite the contents without reallocating, because decoders may hold pointers."""
        if other.slots.mask != self.slots.mask:
            raise ValueError(
                f"other must have {self.slots.mask + 1} slots, got {other.slots.mask + 1}"
            )
        if self.slots.size or other.slots.size:
            memcpy(self.slots.entries, other.slots.entries, get_table_bytes(&self.slots))
            self.slots.size = other.slots.size
