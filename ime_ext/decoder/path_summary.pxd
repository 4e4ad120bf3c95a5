# Computes the `PathSummary` of a search path: the counts and scores that only the ranking needs.
#
# A summary extends that of the previous path, so each word of a shared prefix is examined once.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcmp
from libcpp.string cimport string

from ime_ext.adaptation.cache_lm cimport has_user_bigram
from ime_ext.core.hashing cimport mix_hash
from ime_ext.decoder.beam cimport Beam, PathSummary, SearchPath
from ime_ext.decoder.english cimport score_neighbours
from ime_ext.decoder.lattice cimport Arc, Lattice, WordPrefix
from ime_ext.decoder.lexicon cimport (
    NO_NODE, IndexRange, LexiconTrie, Utf8View, find_child, get_entries, get_entry_text
)
from ime_ext.decoder.search cimport MEMO_SIZE, BigramMemo, Decoder, ScoreMemo
from ime_ext.decoder.syllable_graph cimport (
    ABBREVIATED, CORRECTED, GIVEN_NAME, LETTER, SURNAME, count_keys_before, is_exact_syllable
)
from ime_ext.ngram.table cimport (
    WordKey, find_bigram_residual, find_word_id, get_known_bigram_residual
)


cdef inline uint32_t follow_prefix(
    const Lattice* lattice, uint32_t node, int prefix
) noexcept nogil:
    """Return the system lexicon's node that a prefix's syllables lead to from `node`."""
    if prefix < 0:
        return node
    node = follow_prefix(lattice, node, lattice.prefixes[prefix].parent)
    return find_child(lattice.lexicons[0].trie, node, lattice.prefixes[prefix].symbol)


cdef inline bint has_reading_conflict(
    const Beam* beam, const Arc* first, const Arc* second
) noexcept nogil:
    """Whether two words concatenate to a word that the system lexicon lacks with this reading."""
    if first.is_latin or second.is_latin or first.flags & SURNAME:
        return False
    if min(first.pronunciation_log_prob, second.pronunciation_log_prob) >= 0:
        return False  # neither word has a second reading
    cdef const Lattice* lattice = beam.lattice
    cdef string text
    text.append(first.text.bytes, first.text.size).append(second.text.bytes, second.text.size)
    if find_word_id(beam.table, text.data(), text.size()) == beam.table.unknown:
        return False
    cdef const LexiconTrie* trie = lattice.lexicons[0].trie
    cdef uint32_t node = follow_prefix(
        lattice, follow_prefix(lattice, 0, first.prefix), second.prefix
    )
    cdef IndexRange entries = get_entries(trie, node) if node != NO_NODE else IndexRange(0, 0)
    cdef Utf8View other
    cdef uint32_t entry
    for entry in range(entries.begin, entries.end):
        other = get_entry_text(trie, entry)
        if other.size == text.size() and memcmp(other.bytes, text.data(), other.size) == 0:
            return False
    return True


cdef inline int get_syllable_start(const WordPrefix* prefixes, int index, int default) noexcept:
    """Return the first key of a prefix's last syllable, or -1 if that syllable is corrected.

    Returns `default` if `index` is -1.
    """
    if index < 0:
        return default
    if prefixes[index].last_flags & CORRECTED:
        return -1
    cdef int parent = prefixes[index].parent
    return count_keys_before(prefixes[parent].end if parent >= 0 else prefixes[index].start)


cdef inline void count_split_syllables(
    Decoder decoder, const Arc* arc, PathSummary* summary
) noexcept:
    """Count the syllables of `arc` whose keys, with those of the one before, also spell one.

    Corrected syllables are excluded. This also sets `summary.last_syllable_start`.
    """
    cdef const WordPrefix* prefixes = decoder.lattice.prefixes.data()
    cdef int index = -1 if arc.is_latin else arc.prefix
    cdef int start_before_arc = summary.last_syllable_start, start
    summary.last_syllable_start = get_syllable_start(prefixes, index, -1)
    while index >= 0:
        start = get_syllable_start(prefixes, prefixes[index].parent, start_before_arc)
        if start >= 0 and not prefixes[index].last_flags & CORRECTED:
            summary.split_syllable_count += is_exact_syllable(
                &decoder.syllable_trie.table, &decoder.keys, start,
                count_keys_before(prefixes[index].end),
            )
        index = prefixes[index].parent


cdef inline PathSummary extend_summary(Decoder decoder, int previous_path, const Arc* arc) noexcept:
    """Return an annotated path's summary plus `arc`. The residual and the mask are unchanged."""
    cdef const Beam* beam = &decoder.beam
    cdef PathSummary summary = beam.paths[previous_path].summary
    cdef Utf8View left = Utf8View(decoder.context_hanzi.data(), decoder.context_hanzi.size())
    cdef bint is_left_latin = False
    cdef const Arc* previous_arc
    if previous_path:
        previous_arc = &decoder.lattice.arcs[beam.paths[previous_path].arc]
        left, is_left_latin = previous_arc.text, previous_arc.is_latin
        summary.reading_conflict_count += has_reading_conflict(beam, previous_arc, arc)
    summary.text_size += arc.text.size
    summary.word_count += 1
    summary.flags |= arc.flags & (ABBREVIATED | CORRECTED | LETTER)
    summary.name_count += arc.flags & SURNAME != 0
    summary.has_user_word |= arc.is_user_word and arc.word_id == beam.table.unknown
    summary.unigram_log_prob += arc.unigram_log_prob
    summary.abbreviated_key_count += arc.abbreviated_key_count
    count_split_syllables(decoder, arc, &summary)
    if arc.is_latin:
        summary.literal_count += arc.prefix < 0
        summary.latin_letter_count += arc.end // 2 - arc.start // 2
        summary.latin_log_prob += arc.pronunciation_log_prob
    else:
        summary.hanzi_count += decoder.lattice.prefixes[arc.prefix].syllable_count
    if arc.is_latin or is_left_latin:
        summary.latin_context_score += score_neighbours(
            &decoder.lattice.english, left, is_left_latin, arc.text, arc.is_latin
        )
    return summary


cdef inline WordKey get_word_from_end(Decoder decoder, int path, int distance) noexcept:
    """Return a path's last word (`distance` 0) or the one before (1), continuing into context."""
    cdef const Beam* beam = &decoder.beam
    while path and distance:
        path, distance = beam.paths[path].previous, distance - 1
    if not path:
        return decoder.context_words[distance]
    cdef const Arc* arc = &beam.lattice.arcs[beam.paths[path].arc]
    if arc.flags & (SURNAME | GIVEN_NAME):
        return WordKey(0, arc.word_id)
    return decoder.latin_word if arc.is_latin else WordKey(arc.hash, arc.word_id)


cdef inline bint is_class_member(const Beam* beam, const SearchPath* path) noexcept:
    """Whether a path's last word is part of a name, or continues a run of Latin words."""
    cdef const Arc* arc = &beam.lattice.arcs[path.arc]
    if not arc.is_latin:
        return arc.flags & (SURNAME | GIVEN_NAME)
    if not path.previous:
        return beam.states[0].history.flags & LETTER
    return beam.lattice.arcs[beam.paths[path.previous].arc].is_latin


cdef inline const SearchPath* annotate_path(Decoder decoder, int index) noexcept:
    """Return a path, after computing its `summary` if needed."""
    cdef SearchPath* path = &decoder.beam.paths[index]
    if path.is_annotated:
        return path
    annotate_path(decoder, path.previous)
    path.summary = extend_summary(decoder, path.previous, &decoder.lattice.arcs[path.arc])
    path.summary.unseen_bigram_mask <<= 1
    path.is_annotated = True
    if is_class_member(&decoder.beam, path):
        return path
    cdef WordKey first = get_word_from_end(decoder, path.previous, 1)
    cdef WordKey second = get_word_from_end(decoder, path.previous, 0)
    cdef WordKey third = get_word_from_end(decoder, index, 0)
    # A name and a missing context word both have hash 0, and differ in their ids.
    cdef uint64_t key = mix_hash(mix_hash(second.hash + second.id) + third.hash)
    cdef BigramMemo* bigram = &decoder.bigram_memos[key % MEMO_SIZE]
    if bigram.key != key:
        bigram[0] = BigramMemo(
            key, find_bigram_residual(decoder.beam.table, &decoder.ngram.residuals, second, third)
        )
    if not (
        bigram.value.is_listed or has_user_bigram(decoder.lattice.cache, second.hash, third.hash)
    ):
        path.summary.unseen_bigram_mask |= 1
    key = mix_hash(key + first.hash)
    cdef ScoreMemo* trigram = &decoder.trigram_memos[key % MEMO_SIZE]
    if trigram.key != key:
        trigram.key = key
        trigram.score = get_known_bigram_residual(
            decoder.beam.table, &decoder.ngram.residuals, first, second, third, bigram.value
        )
    path.summary.residual_score += trigram.score
    return path
