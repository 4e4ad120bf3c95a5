"""A back-off n-gram model over mapped sections. Lookups are in the .pxd, for callers to inline."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport uint16_t
from libcpp.pair cimport pair
from libcpp.queue cimport priority_queue

from ime_ext.core.file_section cimport FileBackedSection
from ime_ext.core.hashing cimport hash_text
from ime_ext.core.vocabulary cimport ID_BITS, get_named_section
from ime_ext.ngram.residuals cimport parse_layout

BEGIN = "<s>"
END = "</s>"
UNKNOWN = "<unk>"
MAX_NGRAM_ORDER = MAX_ORDER
MAX_CODE_BITS = 16
MAX_NGRAMS = NOT_FOUND - 32
ENTRY_PADDING = 8  # bytes after the last entry, so that any entry can be read as 64 bits

# The names of optional sections.
NOT_PROBABILITIES_SECTION = "not_probabilities"  # empty; present if the scores are not normalised
RESIDUALS_SECTION = "boosts"
RESIDUAL_LAYOUT_SECTION = "boost_shape"

cdef tuple IMPLICIT_RESIDUAL_LAYOUT = (16, 4, 4)  # of files that have residuals but no layout

ctypedef pair[float, uint32_t] Prediction  # -ln P and a word id


cdef bint follows_longer_context(
    const NgramTableView* table, const NgramState* state, int depth, uint32_t word_id
) noexcept nogil:
    cdef int longer_depth
    for longer_depth in range(depth + 1, <int>table.order - 1):
        if find_entry(table, state.contexts[longer_depth], word_id) != NOT_FOUND:
            return True
    return False


cdef void predict_next_words(
    const NgramTableView* table, const NgramState* state, size_t limit,
    priority_queue[Prediction]& best,
) noexcept nogil:
    """Fill the max-heap `best` with the `limit` likeliest words after `state`.

    It scans the successors of each context, longest first, and then (depth -1) the unigrams.
    """
    cdef float backoff_sum = 0, cost
    cdef uint32_t index, start, end, word_id, context = 0
    cdef int depth
    for depth in range(<int>table.order - 2, -2, -1):
        start, end = 0, table.vocabulary.size
        if depth >= 0:
            context = state.contexts[depth]
            start, end = table.contexts[context].first_successor, get_successors_end(table, context)
        for index in range(start, end):
            cost = get_entry_score(table, index, depth) if depth >= 0 else table.unigrams[index]
            cost = -clamp_score(backoff_sum + cost)
            if best.size() == limit and cost >= best.top().first:
                continue
            word_id = get_entry_word(table, index) if depth >= 0 else index
            if (
                word_id >= table.vocabulary.size
                or word_id in (table.begin, table.end, table.unknown)
            ):
                continue
            if not follows_longer_context(table, state, depth, word_id):
                best.push(Prediction(cost, word_id))
                if best.size() > limit:
                    best.pop()
        backoff_sum += table.contexts[context].backoff


cdef list read_integers(dict sections, str name, uint32_t max_count):
    """Return the contents of a section of at most `max_count` uint32 fields."""
    cdef uint32_t count, i
    cdef const uint32_t* fields = <const uint32_t*>get_named_section(sections, name, 4, &count)
    if count > max_count:
        raise ValueError(f"section {name!r}: expected at most {max_count} fields, got {count}")
    return [fields[i] for i in range(count)]


cdef check_size(str name, str unit, actual, expected):
    if actual != expected:
        raise ValueError(f"section {name!r}: expected {expected} {unit}, got {actual}")


cdef map_shape(NgramTableView* table, list shape):
    """Validate the section `shape`, and set the fields of `table` that it determines."""
    if len(shape) < 4:
        raise ValueError(f"section 'shape': expected at least 4 fields, got {len(shape)}")
    order, word_bits, code_bits, *ngram_counts = shape
    if not 1 <= order <= MAX_ORDER:
        raise ValueError(f"section 'shape': order must be 1 to {MAX_ORDER}, got {order}")
    check_size("shape", "n-gram counts", len(ngram_counts), order)
    if not 1 <= word_bits <= ID_BITS:
        raise ValueError(f"section 'shape': word bits must be 1 to {ID_BITS}, got {word_bits}")
    if code_bits > MAX_CODE_BITS and code_bits != UNQUANTISED_BITS:
        raise ValueError(
            f"section 'shape': code bits must be at most {MAX_CODE_BITS}, or {UNQUANTISED_BITS},"
            f" got {code_bits}"
        )
    if sum(ngram_counts) > MAX_NGRAMS:
        raise ValueError(
            f"section 'shape': n-gram count must be at most {MAX_NGRAMS}, got {sum(ngram_counts)}"
        )
    check_size("word_offsets", "words", table.vocabulary.size, ngram_counts[0])
    table.order, table.word_bits, table.code_bits = order, word_bits, code_bits
    table.word_mask = (1u << table.word_bits) - 1
    table.entry_bytes = (table.word_bits + table.code_bits + 7) // 8
    table.entry_count = sum(ngram_counts[1:])


cdef map_trie(NgramTableView* table, dict sections):
    """Point `table` at the trie's sections, and check their sizes against its shape."""
    cdef uint32_t count
    table.unigrams = <const float*>get_named_section(sections, "unigrams", 4, &count)
    check_size("unigrams", "scores", count, table.vocabulary.size)
    table.codebook = <const float*>get_named_section(sections, "codebook", 4, &count)
    if table.code_bits == UNQUANTISED_BITS:
        check_size("codebook", "scores", count, 0)
    else:
        check_size("codebook", "scores", count, (table.order - 1) << table.code_bits)
    if "entries" not in sections:
        raise ValueError("section 'entries' is missing")
    cdef const uint8_t[::1] entries = sections["entries"]  # too large for a 31-bit item count
    cdef size_t packed_size = <size_t>table.entry_count * table.entry_bytes
    check_size("entries", "bytes", len(entries), packed_size + ENTRY_PADDING)
    table.entries = &entries[0]
    table.contexts = <const ContextRecord*>get_named_section(sections, "contexts", 8, &count)
    if count < 2:
        raise ValueError(f"section 'contexts': expected at least 2 records, got {count}")
    table.context_count = count - 1  # the last record only terminates the one before
    table.ranks = <const RankBlock*>get_named_section(sections, "ranks", 8, &table.rank_count)


cdef map_residuals(ResidualTable* residuals, dict sections):
    residuals.location.descriptor = -1
    if RESIDUALS_SECTION not in sections:
        return
    if RESIDUAL_LAYOUT_SECTION in sections:
        residuals.layout = parse_layout(read_integers(sections, RESIDUAL_LAYOUT_SECTION, 3))
    else:
        residuals.layout = parse_layout(IMPLICIT_RESIDUAL_LAYOUT)
    residuals.entries = <const uint16_t*>get_named_section(
        sections, RESIDUALS_SECTION, 2 * residuals.layout.bucket_size, &residuals.bucket_count
    )


cdef uint32_t require_word(const Vocabulary* vocabulary, str word) except? 0:
    cdef bytes utf8 = word.encode()
    cdef uint32_t word_id = find_word(vocabulary, utf8, len(utf8))
    if word_id == NOT_FOUND:
        raise ValueError(f"section 'word_text': the required word {word} is missing")
    return word_id


cdef class NgramTable:
    """A read-only view of the sections of an `ngram` model. Scores are natural logarithms.

    Raises `ValueError` if a section is missing, or has a size that contradicts the others.
    """

    def __cinit__(self, sections):
        self.sections = sections = dict(sections)
        self.index = WordIndex(sections)
        self.table.vocabulary = self.index.vocabulary
        map_shape(&self.table, read_integers(sections, "shape", 3 + MAX_ORDER))
        map_trie(&self.table, sections)
        map_residuals(&self.residuals, sections)
        self.table.unknown = require_word(&self.table.vocabulary, UNKNOWN)
        self.table.begin = require_word(&self.table.vocabulary, BEGIN)
        self.table.end = require_word(&self.table.vocabulary, END)

    def read_residuals_from(self, FileBackedSection section not None):
        """Look up residuals with `pread` from now on, so that their pages stay non-resident."""
        self.residual_section, self.residuals.location = section, section.location

    @property
    def order(self) -> int:
        return self.table.order

    @property
    def probabilistic(self) -> bool:
        """Whether the probabilities after each history sum to one. Stupid Backoff's do not."""
        return NOT_PROBABILITIES_SECTION not in self.sections

    @property
    def is_character_level(self) -> bool:
        """Whether every word, apart from <s>, </s> and <unk>, is one character."""
        for word_id in range(len(self)):
            word = self.index.word(word_id)
            if len(word) > 1 and word not in (BEGIN, END, UNKNOWN):
                return False
        return True

    def __len__(self):
        """Return the size of the vocabulary."""
        return self.table.vocabulary.size

    def __contains__(self, str word):
        return self.word_id(word) != self.table.unknown or word == UNKNOWN

    cpdef uint32_t word_id(self, str word) except? 0:
        """Return the id of `word`, or that of <unk>."""
        cdef Py_ssize_t size
        cdef const char* utf8
        try:
            utf8 = PyUnicode_AsUTF8AndSize(word, &size)
        except UnicodeEncodeError:
            return self.table.unknown
        return find_word_id(&self.table, utf8, size)

    def word(self, Py_ssize_t word_id) -> str:
        """Return the word whose id is `word_id`."""
        return self.index.word(word_id)

    cdef WordKey make_word_key(self, str word) except *:
        return WordKey(hash_text(word), self.word_id(word))

    cdef NgramState compute_state(self, history) except *:
        """Return the state after the words of `history`."""
        cdef NgramState state
        memset(&state, 0, sizeof(NgramState))
        for word in history:
            score_word(&self.table, &state, self.word_id(word), &state)
        return state

    def scores(self, words, history=()) -> list:
        """Return ln P of each of `words`, given `history` and the words before it.

        For the start of a line, `history` must begin with <s>.
        """
        cdef NgramState state = self.compute_state(history)
        return [score_word(&self.table, &state, self.word_id(word), &state) for word in words]

    def score_with_residuals(self, words, history=()) -> list:
        """Return `scores` plus the residuals of pruned n-grams. The result is not normalised."""
        cdef list scores = self.scores(words, history)
        cdef WordKey first = WordKey(0, 0), second = first, key
        for index, word in enumerate([*history, *words], -len(history)):
            key = self.make_word_key(word)
            if index >= 0:
                scores[index] += get_word_residual(&self.table, &self.residuals, first, second, key)
            first, second = second, key
        return scores

    def score(self, words, bint begin=True, bint end=True) -> float:
        """Return ln P of `words`, after <s> if `begin`, and including </s> if `end`."""
        cdef NgramState state = get_begin_state(&self.table) if begin else self.compute_state(())
        cdef double total = 0
        for word in words:
            total += score_word(&self.table, &state, self.word_id(word), &state)
        return total + score_word(&self.table, &state, self.table.end, &state) if end else total

    def score_line(self, str line not None) -> float:
        """Return ln P of a line of whitespace-separated words. Faster than `score`."""
        return self.get_line_scorer().score_line(line)

    def score_lines(self, lines, threads=None) -> list:
        """Return `score_line` of each line, on at most `threads` threads (default: all cores)."""
        if isinstance(lines, str):
            raise TypeError("lines must be a list of lines, got a str: use score_line")
        return self.get_line_scorer().score_lines(lines, threads)

    def hash_ngrams(self) -> bool:
        """Build now the hash index that `score_line` and `score_lines` build after heavy use.

        Returns False if there is no index: it could take a quarter of the physical memory, or it
        cannot represent this model exactly.
        """
        return self.get_line_scorer().build_hash_index()

    cdef get_line_scorer(self):
        """Import and create the scorer at first use, so that typing does not pay for it."""
        if self.line_scorer is None:
            from ime_ext.ngram.line_scorer import LineScorer
            self.line_scorer = LineScorer(self)
        return self.line_scorer

    def followers(self, history, Py_ssize_t limit) -> list:
        """Return (word, ln P) for the `limit` likeliest words after `history`, best first.

        <s>, </s> and <unk> are excluded.
        """
        cdef NgramState state = self.compute_state(history)
        cdef priority_queue[Prediction] best
        if limit > 0:
            with nogil:
                predict_next_words(&self.table, &state, limit, best)
        predictions = []
        while not best.empty():
            predictions.append((self.index.word(best.top().second), -best.top().first))
            best.pop()
        return predictions[::-1]
