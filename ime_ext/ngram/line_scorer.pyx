"""Batched scoring of whole lines, behind `NgramTable.score_line` and `score_lines`.

A lookup in a large model is a chain of cache misses. With all words known in advance, their
searches are interleaved, one step each in turn, so that the misses overlap.
"""

from cpython.unicode cimport PyUnicode_AsEncodedString
from libc.stdint cimport uint8_t, uint32_t
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from ime_ext.core.prefetch cimport prefetch
from ime_ext.core.tokenizer cimport WordCache, get_whitespace_size, read_word
from ime_ext.core.vocabulary cimport NOT_FOUND
from ime_ext.ngram.batch_lookup cimport EntrySearch, finish_searches
from ime_ext.ngram.hash_index cimport HashProbe, NgramHashIndex
from ime_ext.ngram.table cimport (
    NgramTable,
    NgramTableView,
    clamp_score,
    find_context,
    get_entry_score,
    get_entry_word,
    get_successors_end,
)

import os
from contextlib import suppress

from ime_ext.ngram.hash_index import MAX_BYTES_PER_NGRAM

cdef extern from *:
    int count_leading_zeros "__builtin_clz"(uint32_t) noexcept nogil

cdef enum:
    BATCH_WORDS = 256  # enough searches to saturate memory, and few enough to stay in the cache
    LINES_PER_TASK = 1024  # the unit of work of a thread
    NGRAMS_HASHED_PER_LOOKUP = 6  # inserted in the time that the trie takes to score one word

ctypedef pair[const char*, const char*] LineSpan  # the start and end of a line's UTF-8

cdef class LineBatch:
    """Reusable buffers for scoring lines with one model. It is not thread-safe."""

    cdef WordCache cache
    cdef vector[uint32_t] words  # the pending lines, each from <s> to </s>
    cdef vector[uint8_t] starts_line  # parallel to `words`, as are the next three
    cdef vector[float] scores
    cdef vector[uint32_t] contexts, entries
    cdef vector[EntrySearch] searches
    cdef vector[HashProbe] probes
    cdef vector[double] line_scores  # the results so far
    cdef size_t scored_word_count

    cdef void add_line(
        self, const NgramTableView* table, const char* cursor, const char* end
    ) noexcept nogil:
        """Append a line of whitespace-separated words. There must be a zero byte at `end`."""
        cdef size_t size
        cdef uint32_t word_id
        self.words.push_back(table.begin)
        self.starts_line.push_back(True)
        while cursor < end:
            size = get_whitespace_size(cursor)
            if not size:
                word_id = read_word(&table.vocabulary, &self.cache, cursor, end, &size)
                self.words.push_back(table.unknown if word_id == NOT_FOUND else word_id)
                size += cursor[size] == c" "
            cursor += size
        self.words.push_back(table.end)
        self.starts_line.resize(self.words.size())

    cdef void score_pending(self, const NgramTableView* table, NgramHashIndex index) noexcept nogil:
        """Append the pending lines' scores to `line_scores`. Uses the trie if `index` is None."""
        cdef size_t size = self.words.size(), i
        cdef double total = 0
        self.words.push_back(table.begin)  # a sentinel, so that every word has a next one
        self.starts_line.push_back(True)
        if self.scores.size() <= size:
            self.scores.resize(size + 1)
            self.contexts.resize(size)
            self.entries.resize(size)
            self.searches.resize(size)
            self.probes.resize(2 * size)
        if index is None:
            score_in_trie(table, self, size)
        else:
            index.score_words(
                self.words.data(), self.starts_line.data(), size, self.scores.data(),
                self.probes.data(),
            )
        for i in range(1, size + 1):
            if self.starts_line[i]:
                self.line_scores.push_back(total)
                total = 0
            else:
                total += clamp_score(self.scores[i])
        self.scored_word_count += size
        self.words.clear()
        self.starts_line.clear()


cdef inline void search_entries(
    const NgramTableView* table, LineBatch batch, size_t size
) noexcept nogil:
    """Set `batch.entries[i]` to the only successor of `batch.contexts[i]` that may be word i.

    It is `NOT_FOUND` if the context has no successors. The caller must compare the word.
    """
    cdef EntrySearch* searches = batch.searches.data()
    cdef uint32_t* entries = batch.entries.data()
    cdef EntrySearch search
    cdef size_t i, active_count = 0
    cdef uint32_t context, start, end, max_size
    for i in range(size):
        context = batch.contexts[i]
        start, end = table.contexts[context].first_successor, get_successors_end(table, context)
        search.start, search.word_id = &entries[i], batch.words[i]
        # A word's offset is at most its id. Rounding that bound up to a power of two makes
        # searches probe the same entries, which then stay in the cache.
        max_size = 1u << (32 - count_leading_zeros(search.word_id | 1))
        search.size = min(end - start, max_size) if start < end else 0
        prefetch(table.entries + <size_t>(start + search.size // 2) * table.entry_bytes)
        entries[i] = start if search.size else <uint32_t>NOT_FOUND
        searches[active_count] = search
        active_count += search.size > 1
    finish_searches(table, searches, active_count)


cdef inline void score_in_trie(
    const NgramTableView* table, LineBatch batch, size_t size
) noexcept nogil:
    """Set `batch.scores` for the first `size` words, one order at a time from the unigrams up."""
    cdef size_t i
    cdef uint32_t entry
    cdef int depth
    cdef const uint32_t* words = batch.words.data()
    # Between rounds: the index of the n-gram of the current order that ends at each word.
    cdef uint32_t* ngrams = batch.entries.data()
    cdef float* scores = batch.scores.data()
    for i in range(size):
        scores[i], ngrams[i] = table.unigrams[words[i]], words[i]
    for depth in range(<int>table.order - 1):
        for i in range(size):
            batch.contexts[i] = 0 if batch.starts_line[i] else find_context(table, ngrams[i - 1])
            prefetch(&table.contexts[batch.contexts[i]])
        search_entries(table, batch, size)
        for i in range(size):
            entry = ngrams[i]
            if entry != NOT_FOUND and get_entry_word(table, entry) == words[i]:
                scores[i] = get_entry_score(table, entry, depth)
                ngrams[i] = table.vocabulary.size + entry
                prefetch(&table.ranks[ngrams[i] >> 5])
            else:
                scores[i] += table.contexts[batch.contexts[i]].backoff
                ngrams[i] = NOT_FOUND


cdef bytes encode_line(str line):
    """Encode as UTF-8. A lone surrogate is kept, and makes its word unknown."""
    return PyUnicode_AsEncodedString(line, NULL, "surrogatepass")


cdef class LineScorer:
    """A thread-safe scorer of lines.

    It searches the trie until that has cost as much time as building a hash index, then builds one.
    """

    cdef NgramTableView table
    cdef object sections  # keeps alive the memory that `table` points into
    cdef NgramHashIndex index
    cdef Py_ssize_t words_until_index  # -1 once building the index has been attempted
    cdef list idle_batches

    def __cinit__(self, NgramTable model not None):
        self.table, self.sections, self.idle_batches = model.table, model.sections, []
        self.words_until_index = self.table.entry_count // NGRAMS_HASHED_PER_LOOKUP

    def build_hash_index(self) -> bool:
        """Build the index unless that has been attempted, and return whether there is one."""
        physical_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        index_bytes = MAX_BYTES_PER_NGRAM * int(self.table.entry_count)
        is_first_attempt, self.words_until_index = self.words_until_index >= 0, -1
        if is_first_attempt and index_bytes < physical_bytes // 4:
            with suppress(OverflowError, MemoryError, OSError):  # the trie gives the same scores
                self.index = NgramHashIndex(NgramTable(self.sections))
        return self.index is not None

    cdef LineBatch acquire_batch(self):
        """Return a batch for the caller's exclusive use until `release_batch`."""
        return self.idle_batches.pop() if self.idle_batches else LineBatch()

    cdef release_batch(self, LineBatch batch):
        if self.words_until_index >= 0:
            self.words_until_index = max(
                self.words_until_index - <Py_ssize_t>batch.scored_word_count, 0
            )
            if self.words_until_index == 0:
                self.build_hash_index()
        batch.scored_word_count = 0
        batch.line_scores.clear()
        self.idle_batches.append(batch)

    def score_line(self, str line not None) -> float:
        cdef bytes utf8 = encode_line(line)
        cdef LineBatch batch = self.acquire_batch()
        batch.add_line(&self.table, utf8, <const char*>utf8 + len(utf8))
        batch.score_pending(&self.table, self.index)
        score = batch.line_scores[0]
        self.release_batch(batch)
        return score

    def score_lines(self, lines, threads) -> list:
        lines = list(lines)
        threads = min(threads or os.cpu_count() or 1, len(lines) // LINES_PER_TASK)
        chunks = [
            lines[start : start + LINES_PER_TASK] for start in range(0, len(lines), LINES_PER_TASK)
        ]
        if threads < 2:
            return [score for chunk in chunks for score in self._score_chunk(chunk)]
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(threads) as pool:
            return [score for scores in pool.map(self._score_chunk, chunks) for score in scores]

    def _score_chunk(self, lines) -> list:
        cdef list encoded_lines = [encode_line(<str?>line) for line in lines]
        cdef LineBatch batch = self.acquire_batch()
        cdef NgramHashIndex index = self.index
        cdef vector[LineSpan] spans
        cdef bytes utf8
        cdef size_t i
        for utf8 in encoded_lines:
            spans.push_back(LineSpan(utf8, <const char*>utf8 + len(utf8)))
        with nogil:
            for i in range(spans.size()):
                batch.add_line(&self.table, spans[i].first, spans[i].second)
                if batch.words.size() >= BATCH_WORDS or i + 1 == spans.size():
                    batch.score_pending(&self.table, index)
        scores = list(batch.line_scores)
        self.release_batch(batch)
        return scores
