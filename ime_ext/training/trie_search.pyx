"""Batched child lookup in one level of `ime.models.ngram.trie.Trie`."""

from libc.stdint cimport int32_t

import numpy as np


def find_children(
    const int32_t[::1] starts,
    const int32_t[::1] children,
    const int32_t[::1] parents,
    const int32_t[::1] words,
):
    """Return, for each i, the index in `children` of `words[i]` under `parents[i]`.

    The children of parent p are the ascending word ids `children[starts[p]:starts[p + 1]]`. The
    result is -1 where the word is not among them, or where the parent or the word is -1.
    """
    if len(parents) != len(words):
        raise ValueError(f"got {len(parents)} parents but {len(words)} words")
    result = np.full(len(words), -1, np.int32)
    cdef int32_t[::1] indices = result
    cdef Py_ssize_t i
    cdef int32_t start, size, half, word
    with nogil:
        for i in range(words.shape[0]):
            word = words[i]
            if not 0 <= parents[i] < starts.shape[0] - 1:
                continue
            start = starts[parents[i]]
            size = min(starts[parents[i] + 1] - start, word + 1)  # its offset is at most its id
            if size <= 0:
                continue
            while size > 1:
                half = size >> 1
                start = start + half if children[start + half] <= word else start
                size -= half
            if children[start] == word:
                indices[i] = start
    return result
