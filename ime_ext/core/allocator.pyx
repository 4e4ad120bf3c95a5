"""Tunes glibc's allocator to reduce resident memory. With another C library these do nothing."""

cdef extern from *:
    """
    #include <stdlib.h>
    #ifdef __GLIBC__
    #include <malloc.h>
    #define ime_limit_arenas(count) mallopt(M_ARENA_MAX, count)
    #define ime_trim_heap() malloc_trim(0)
    #define ime_set_mmap_threshold(size) \\
        (mallopt(M_MMAP_THRESHOLD, size), mallopt(M_TRIM_THRESHOLD, 4 * size))
    #else
    #define ime_limit_arenas(count)
    #define ime_trim_heap()
    #define ime_set_mmap_threshold(size)
    #endif
    """
    void ime_limit_arenas(int count)
    void ime_trim_heap() nogil
    void ime_set_mmap_threshold(int size)


def use_single_arena():
    """Make threads started after this call share one arena, and so reuse each other's memory."""
    ime_limit_arenas(1)


def release_free_memory():
    """Return the free pages of the heap to the operating system."""
    with nogil:
        ime_trim_heap()


def set_mmap_threshold(int size):
    """Serve allocations of at least `size` bytes with mmap, so that freeing them releases them."""
    ime_set_mmap_threshold(size)
