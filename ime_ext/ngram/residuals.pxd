# Residuals of pruned n-grams: what each would have added to the score that backing off gives.
# They are quantised into a hash table, the section `boosts` (docs/reference/formats.md).

from libc.stdint cimport uint16_t, uint32_t, uint64_t

from ime_ext.core.file_section cimport FileLocation, read_section_bytes
from ime_ext.core.hashing cimport combine_hash, get_fingerprint

cdef enum:
    MAX_BUCKET_SIZE = 16
    MAX_STEP_BITS = 8
    MAX_STEP_TWELFTHS = 24

cdef struct ResidualLayout:  # the section `boost_shape`
    uint32_t bucket_size  # in entries
    uint32_t step_bits  # the low bits of an entry, which count steps; the rest are a fingerprint
    uint32_t step_twelfths  # the quantisation step, in twelfths of a nat

cdef struct ResidualTable:
    const uint16_t* entries  # 0 if free
    uint32_t bucket_count
    ResidualLayout layout
    FileLocation location


cdef inline ResidualLayout parse_layout(fields) except *:
    """Convert the three integers of a layout. Raises `ValueError` if one is out of range."""
    if len(fields) != 3:
        raise ValueError(f"section 'boost_shape': expected 3 fields, got {len(fields)}")
    names = ("bucket size", "step bits", "step size")
    for name, value, limit in zip(
        names, fields, (MAX_BUCKET_SIZE, MAX_STEP_BITS, MAX_STEP_TWELFTHS)
    ):
        if not 1 <= value <= limit:
            raise ValueError(f"section 'boost_shape': {name} must be 1 to {limit}, got {value}")
    return ResidualLayout(fields[0], fields[1], fields[2])


cdef inline uint64_t extend_key(uint64_t ngram_key, uint64_t word_hash) noexcept nogil:
    """Return the key of an n-gram with one word appended. The key of a unigram is its hash."""
    return combine_hash(get_fingerprint(ngram_key), word_hash)


cdef inline size_t get_bucket_start(
    uint64_t key, uint32_t bucket_count, ResidualLayout layout
) noexcept nogil:
    """Return the index of the first entry of the bucket of `key`."""
    return ((key >> 32) * bucket_count >> 32) * layout.bucket_size


cdef inline uint16_t pack_entry(uint64_t key, uint16_t steps, ResidualLayout layout) noexcept nogil:
    return <uint16_t>(key << layout.step_bits) | steps


cdef inline float find_residual(const ResidualTable* table, uint64_t key) noexcept nogil:
    """Return the residual of an n-gram in nats, or 0. `table.bucket_count` must not be 0."""
    cdef ResidualLayout layout = table.layout
    cdef uint16_t buffer[MAX_BUCKET_SIZE]
    cdef size_t start = get_bucket_start(key, table.bucket_count, layout), i
    cdef const uint16_t* bucket = <const uint16_t*>read_section_bytes(
        table.location, table.entries, 2 * start, 2 * layout.bucket_size, buffer
    )
    cdef uint16_t steps
    for i in range(layout.bucket_size):
        steps = bucket[i] ^ pack_entry(key, 0, layout)
        if not steps >> layout.step_bits:  # the fingerprints are equal
            return <float>(steps * layout.step_twelfths) / 12
    return 0
