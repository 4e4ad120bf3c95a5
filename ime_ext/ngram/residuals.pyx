"""Builds the hash table of residuals. The lookup is in the .pxd, so that the decoder inlines it."""

from libc.math cimport roundf
from libc.stdint cimport int32_t, int64_t


def build_residual_table(
    const int64_t[::1] word_hashes,
    const int32_t[:, ::1] ngrams,
    const float[::1] residuals,
    uint32_t bucket_count,
    layout_fields,
) -> bytearray:
    """Return the section `boosts` for `ngrams` and their `residuals`, in nats.

    A row of `ngrams` holds indices into `word_hashes`, padded on the left with -1. Rows must be in
    descending order of importance: one whose bucket is full is dropped.
    """
    if len(ngrams) != len(residuals):
        raise ValueError(f"got {len(ngrams)} n-grams but {len(residuals)} residuals")
    cdef ResidualLayout layout = parse_layout(layout_fields)
    section = bytearray(<size_t>bucket_count * 2 * layout.bucket_size)
    cdef uint16_t* entries = <uint16_t*><char*>section
    cdef uint64_t key
    cdef size_t start, index
    cdef Py_ssize_t row, column
    cdef int32_t word_id
    cdef float steps, max_steps = (1 << layout.step_bits) - 1
    for row in range(len(ngrams) if bucket_count else 0):
        key = 0
        for column in range(ngrams.shape[1]):
            word_id = ngrams[row, column]
            if word_id >= word_hashes.shape[0]:
                raise ValueError(f"word id must be below {word_hashes.shape[0]}, got {word_id}")
            if word_id >= 0:
                key = (
                    extend_key(key, word_hashes[word_id]) if key else <uint64_t>word_hashes[word_id]
                )
        steps = roundf(residuals[row] * 12 / layout.step_twelfths)
        if not steps >= 1:
            continue
        start = get_bucket_start(key, bucket_count, layout)
        for index in range(start, start + layout.bucket_size):
            if not entries[index]:
                entries[index] = pack_entry(key, <uint16_t>min(steps, max_steps), layout)
                break
    return section
