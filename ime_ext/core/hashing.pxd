# 64-bit hashes of words and n-grams. Profiles and model files store the values, so the functions
# must never change. They are fast and not cryptographic.

from libc.stdint cimport uint8_t, uint32_t, uint64_t


cdef inline uint64_t mix_hash(uint64_t value) noexcept nogil:
    """Spread every bit of `value` over the result. The mapping is one to one."""
    value = (value ^ (value >> 32)) * 0xD6E8FEB86659FD93ULL
    return value ^ (value >> 32)


cdef inline uint64_t get_fnv_offset_basis() noexcept nogil:
    """Return the FNV-1a state of the empty string."""
    return 0xCBF29CE484222325ULL


cdef inline uint64_t update_fnv(uint64_t state, char byte) noexcept nogil:
    return (state ^ <uint8_t>byte) * 0x100000001B3ULL


cdef inline uint64_t finish_hash(uint64_t state) noexcept nogil:
    """Turn an FNV-1a state into a word hash, which is always odd."""
    return mix_hash(state) | 1


cdef inline uint64_t hash_utf8(const char* utf8, size_t size) noexcept nogil:
    """Return the hash of the word in the `size` bytes at `utf8`."""
    cdef uint64_t state = get_fnv_offset_basis()
    cdef size_t i
    for i in range(size):
        state = update_fnv(state, utf8[i])
    return finish_hash(state)


cdef inline uint32_t get_fingerprint(uint64_t key) noexcept nogil:
    """Return the low 32 bits of a hash, made odd so that 0 can mean "no value"."""
    return <uint32_t>key | 1


cdef inline uint64_t combine_hash(uint32_t context, uint64_t word) noexcept nogil:
    """Return an n-gram's hash from its last word's hash and the fingerprint of the words before."""
    return mix_hash(word + context * 0x9E3779B97F4A7C15ULL)


cdef uint64_t hash_text(str word) except 0
