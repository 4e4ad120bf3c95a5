"""Segments normalised text into the word sequence that an n-gram model scores highest."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp
from libcpp.vector cimport vector

from ime_ext.core.hashing cimport hash_utf8
from ime_ext.core.vocabulary cimport (
    NOT_FOUND, extend_hash, find_hashed_word, may_be_prefix, starts_character
)
from ime_ext.ngram.table cimport NgramTableView, get_begin_state, get_word_residual, score_word

cdef enum:
    MAX_WORD_LENGTH = 32  # characters
    UNKNOWN_PENALTY = 10  # nats, since the score of <unk> is that of all unknown words together
    BEAM_THRESHOLD = 12  # nats; a path further below the best at its offset is not extended


cdef struct SegmentPath:
    NgramState state
    double score
    uint32_t word  # the last one
    uint32_t word_start  # its byte offset
    int previous  # the index of the path that this one extends
    int next_at_offset  # the index of the next path with the same end, or -1


cdef struct SegmentLattice:
    vector[SegmentPath] paths  # path 0 is the empty one
    vector[int] first_at_offset  # for each byte offset, the first path that ends there, or -1
    vector[int] backtrace  # the prefixes of the best complete path, longest first


cdef inline size_t skip_character(const char* text, size_t offset, size_t size) noexcept nogil:
    """Return the byte offset of the character after the one at `offset`."""
    offset += 1
    while offset < size and not starts_character(text[offset]):
        offset += 1
    return offset


cdef inline void add_path(SegmentLattice* lattice, SegmentPath* path, size_t end) noexcept nogil:
    """Add a path that ends at byte `end`, recombining it with any that has the same state."""
    cdef int index = lattice.first_at_offset[end]
    while index >= 0:
        if memcmp(&lattice.paths[index].state, &path.state, sizeof(NgramState)) == 0:
            if path.score > lattice.paths[index].score:
                path.next_at_offset = lattice.paths[index].next_at_offset
                lattice.paths[index] = path[0]
            return
        index = lattice.paths[index].next_at_offset
    path.next_at_offset = lattice.first_at_offset[end]
    lattice.first_at_offset[end] = lattice.paths.size()
    lattice.paths.push_back(path[0])


cdef inline int find_best_path(const SegmentLattice* lattice, size_t end) noexcept nogil:
    """Return the index of the best path that ends at byte `end`."""
    cdef int index = lattice.first_at_offset[end], best = index
    while index >= 0:
        if lattice.paths[index].score > lattice.paths[best].score:
            best = index
        index = lattice.paths[index].next_at_offset
    return best


cdef inline void extend_paths(
    const NgramTableView* table, SegmentLattice* lattice, uint32_t word_id, size_t start,
    size_t end, double min_score,
) noexcept nogil:
    """Append `word_id`, bytes `start` to `end`, to the paths at `start` that reach `min_score`."""
    cdef SegmentPath path
    cdef const SegmentPath* previous
    path.word, path.word_start, path.previous = word_id, start, lattice.first_at_offset[start]
    while path.previous >= 0:
        previous = &lattice.paths[path.previous]
        if previous.score >= min_score:
            path.score = previous.score + score_word(table, &previous.state, word_id, &path.state)
            if word_id == table.unknown:
                path.score -= UNKNOWN_PENALTY
            add_path(lattice, &path, end)
        path.previous = lattice.paths[path.previous].next_at_offset


cdef void search_line(
    const NgramTableView* table, SegmentLattice* lattice, const char* text, size_t size
) noexcept nogil:
    """Run a Viterbi beam search and fill `lattice.backtrace`.

    </s> is not scored, because the text before a cursor is an unfinished line.
    """
    cdef SegmentPath empty_path
    cdef size_t start = 0, end, next_end
    cdef uint64_t word_hash
    cdef uint32_t word_id
    cdef int length, index
    cdef double min_score
    empty_path.state, empty_path.score = get_begin_state(table), 0
    lattice.paths.clear()
    lattice.paths.reserve(size + 1)
    lattice.first_at_offset.assign(size + 1, -1)
    add_path(lattice, &empty_path, 0)
    while start < size:
        index = find_best_path(lattice, start)
        min_score = lattice.paths[index].score - BEAM_THRESHOLD
        end, word_hash = start, 0
        for length in range(1, MAX_WORD_LENGTH + 1):
            next_end = skip_character(text, end, size)
            word_hash = extend_hash(word_hash, text + end, next_end - end)
            end = next_end
            word_id = find_hashed_word(&table.vocabulary, word_hash, text + start, end - start)
            if word_id != NOT_FOUND or length == 1:
                word_id = table.unknown if word_id == NOT_FOUND else word_id
                extend_paths(table, lattice, word_id, start, end, min_score)
            if end == size or (length > 1 and not may_be_prefix(&table.vocabulary, word_hash)):
                break
        start = skip_character(text, start, size)
    lattice.backtrace.clear()
    index = find_best_path(lattice, size)
    while index > 0:
        lattice.backtrace.push_back(index)
        index = lattice.paths[index].previous


cdef inline uint32_t decode_code_point(const char* utf8) noexcept nogil:
    cdef uint32_t value = <uint8_t>utf8[0]
    cdef int i, continuation_count = (value >= 0xC0) + (value >= 0xE0) + (value >= 0xF0)
    if continuation_count:
        value &= 0x3F >> continuation_count
    for i in range(1, continuation_count + 1):
        value = value << 6 | (utf8[i] & 0x3F)
    return value


cdef void segment_lines(
    const NgramTableView* table, const char* text, size_t size, vector[uint32_t]& ids
) noexcept nogil:
    """Append the ids that `segment_to_ids` describes to `ids`."""
    cdef SegmentLattice lattice
    cdef const char* text_end = text + size
    cdef const char* line_end
    cdef const SegmentPath* path
    cdef size_t i
    while text < text_end:
        line_end = <const char*>memchr(text, c"\n", text_end - text)
        if line_end == NULL:
            line_end = text_end
        if line_end > text:
            search_line(table, &lattice, text, line_end - text)
            ids.push_back(table.begin)
            for i in range(lattice.backtrace.size(), 0, -1):
                path = &lattice.paths[lattice.backtrace[i - 1]]
                if path.word == table.unknown:
                    ids.push_back(table.vocabulary.size + decode_code_point(text + path.word_start))
                else:
                    ids.push_back(path.word)
            ids.push_back(table.end)
        text = line_end + 1


cdef vector[uint32_t] segment_string(NgramTable model, str text) except *:
    cdef bytes encoded = text.encode("utf-8", "surrogatepass")
    cdef const char* utf8 = encoded
    cdef size_t size = len(encoded)
    cdef vector[uint32_t] ids
    with nogil:
        segment_lines(&model.table, utf8, size, ids)
    return ids


cdef float score_text(
    NgramTable model, str text, NgramState state, WordKey first, WordKey second
) except? 1:
    """Segment one line, and return the sum of its words' scores and residuals.

    `state` is that of the history, and `first` and `second` are its last two words.
    """
    cdef bytes encoded = text.encode("utf-8", "surrogatepass")
    cdef const char* utf8 = encoded
    cdef SegmentLattice lattice
    cdef const SegmentPath* path
    cdef WordKey word
    cdef double total = 0
    cdef size_t i, end
    search_line(&model.table, &lattice, utf8, len(encoded))
    for i in range(lattice.backtrace.size(), 0, -1):
        path = &lattice.paths[lattice.backtrace[i - 1]]
        end = lattice.paths[lattice.backtrace[i - 2]].word_start if i > 1 else len(encoded)
        word = WordKey(hash_utf8(utf8 + path.word_start, end - path.word_start), path.word)
        total += score_word(&model.table, &state, word.id, &state)
        total += get_word_residual(&model.table, &model.residuals, first, second, word)
        first, second = second, word
    return total


def segment_to_ids(NgramTable table not None, str text not None) -> bytes:
    """Return each non-empty line of `text` as int32 ids: <s>, its words and </s>.

    A character that `table` lacks gets the id `len(table)` + its code point.
    """
    cdef vector[uint32_t] ids = segment_string(table, text)
    return (<char*>ids.data())[:ids.size() * 4] if ids.size() else b""


def segment_text(NgramTable table not None, str text not None) -> list:
    """Return words that concatenate to `text`. Each line break is a word."""
    cdef uint32_t word_id, word_count = table.table.vocabulary.size
    cdef vector[uint32_t] ids
    cdef size_t i
    words = []
    for line in text.split("\n"):
        ids = segment_string(table, line)
        for i in range(2, ids.size()):  # all but <s> and </s>
            word_id = ids[i - 1]
            words.append(
                table.index.word(word_id) if word_id < word_count else chr(word_id - word_count)
            )
        words.append("\n")
    words.pop()
    return words
