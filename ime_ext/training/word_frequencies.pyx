"""Extracts from a lexicon the unigram probabilities that word segmentation needs."""

from libc.stdint cimport uint32_t
from libcpp.vector cimport vector

from ime_ext.core.vocabulary cimport extend_hash, reduce_hash
from ime_ext.decoder.lexicon cimport (
    Lexicon, Utf8View, decode_utf8, get_entry_text, is_ascii, to_nats
)

from ime_ext.ngram.table import UNKNOWN

cdef enum:
    PREFIX_BYTES = 3  # one hanzi
    FILTER_SIZE = 1 << 16


cdef inline uint32_t hash_prefix(const char* utf8) noexcept nogil:
    return reduce_hash(extend_hash(0, utf8, PREFIX_BYTES), FILTER_SIZE)


def extract_unigram_log_probs(Lexicon lexicon not None, str target_text=None) -> dict:
    """Return {word: ln P(word)} for the non-ASCII words, and their minimum for <unk>.

    If `target_text` is given, most words whose first character is not in that text are omitted.
    """
    cdef vector[char] prefix_filter = vector[char](FILTER_SIZE, target_text is None)
    cdef bytes utf8 = (target_text or "").encode("utf-8", "replace")
    cdef dict log_probs = {}
    cdef float log_prob, min_log_prob = 0
    cdef Py_ssize_t offset
    cdef uint32_t entry
    cdef Utf8View text
    for offset in range(len(utf8) - PREFIX_BYTES + 1):
        prefix_filter[hash_prefix(<const char*>utf8 + offset)] = True
    for entry in range(lexicon.trie.entry_count):
        text = get_entry_text(&lexicon.trie, entry)
        log_prob = to_nats(lexicon.trie.entries[entry].unigram_log_prob)
        if not is_ascii(text):
            min_log_prob = min(min_log_prob, log_prob)
            if text.size < PREFIX_BYTES or prefix_filter[hash_prefix(text.bytes)]:
                log_probs[decode_utf8(text)] = log_prob
    log_probs[UNKNOWN] = min_log_prob
    return log_probs
