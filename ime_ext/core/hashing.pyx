"""Word hashes for Python callers. hashing.pxd defines the hash function."""

from libc.stdint cimport int64_t
from libcpp.vector cimport vector


cdef uint64_t hash_text(str word) except 0:
    cdef bytes utf8 = word.encode("utf-8", "surrogatepass")
    return hash_utf8(utf8, len(utf8))


def hash_words(words) -> list:
    """Return the hash of each word as a signed 64-bit integer, which SQLite can store."""
    return [<int64_t>hash_text(word) for word in words]


def find_substrings_by_hash(lines, hash_prefixes, size_t max_length):
    """Yield each substring of `lines` whose hash has one of `hash_prefixes` as its top 16 bits.

    Substrings have at most `max_length` characters. One that occurs twice is yielded twice.
    """
    cdef vector[uint8_t] is_requested = vector[uint8_t](1 << 16)
    cdef bytes utf8
    cdef const char* data
    cdef size_t size, start, end, length
    cdef uint64_t state
    for prefix in hash_prefixes:
        is_requested[prefix & 0xFFFF] = True
    for line in lines:
        utf8 = line.encode("utf-8", "surrogatepass")
        data, size = utf8, len(utf8)
        for start in range(size):
            if is_continuation_byte(data[start]):
                continue
            state, end, length = get_fnv_offset_basis(), start, 0
            while end < size and length < max_length:
                state = update_fnv(state, data[end])
                end += 1
                if not is_continuation_byte(data[end]):  # data[size] is the terminating NUL
                    length += 1
                    if is_requested[finish_hash(state) >> 48]:
                        yield utf8[start:end].decode("utf-8", "surrogatepass")


cdef inline bint is_continuation_byte(char byte) noexcept nogil:
    return <uint8_t>byte >> 6 == 0b10
