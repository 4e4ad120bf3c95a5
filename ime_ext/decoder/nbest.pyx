"""Extracts hypotheses and their words from a decoder."""

cimport cython
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.math cimport expf, logf
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from ime_ext.core.hashing cimport mix_hash
from ime_ext.core.prefetch cimport prefetch
from ime_ext.core.text cimport is_hanzi
from ime_ext.decoder.beam cimport Beam, PathSummary, SearchPath
from ime_ext.decoder.lattice cimport WordPrefix
from ime_ext.decoder.lexicon cimport Utf8View, decode_utf8
from ime_ext.decoder.path_summary cimport annotate_path, extend_summary
from ime_ext.decoder.paths cimport select_paths
from ime_ext.decoder.search cimport MEMO_SIZE, ScoreMemo
from ime_ext.decoder.syllable_graph cimport (
    ABBREVIATED, CORRECTED, GIVEN_NAME, LETTER, SURNAME, is_compound_initial
)
from ime_ext.ngram.segmenter cimport score_text
from ime_ext.ngram.table cimport (
    MAX_HISTORY, NgramEntries, NgramState, NgramTableView, find_entries, score_entries
)

from ime_ext.core.text import normalise_text

cdef float FULL_CLAUSE_KEYS = 24  # input of this length almost always ends at the end of a clause


@cython.freelist(64)
cdef class Hypothesis:
    """One conversion of the leading keys, with its scores. nbest.pxd describes the attributes.

    It is immutable after extraction. The attributes stay valid, but the methods read the decoder's
    lattice, and raise `RuntimeError` once the decoder's keys have changed.
    """

    @property
    def normalised_text(self) -> str:
        """`normalise_text(text)`, computed once."""
        return self.get_normalised_text()

    cdef str get_normalised_text(self):
        cdef Py_UCS4 character
        if self.cached_normalised_text is None:
            self.cached_normalised_text = self.text
            for character in self.text or "":
                if not is_hanzi(character):
                    self.cached_normalised_text = normalise_text(self.text)
                    break
        return self.cached_normalised_text

    cdef vector[const Arc*] get_reversed_arcs(self) except *:
        self.decoder.check_generation(self.generation)
        cdef const Beam* beam = &self.decoder.beam
        cdef vector[const Arc*] arcs
        cdef int path = self.previous_path
        arcs.reserve(self.word_count)
        arcs.push_back(&self.last_arc)
        while path > 0:
            arcs.push_back(&beam.lattice.arcs[beam.paths[path].arc])
            path = beam.paths[path].previous
        return arcs

    def get_word_texts(self) -> list:
        cdef vector[const Arc*] arcs = self.get_reversed_arcs()
        return [decode_utf8(arcs[i].text) for i in range(<int>arcs.size() - 1, -1, -1)]

    def get_words(self, tuple symbols) -> tuple:
        """Return a `DecodedWord` per word. `symbols` has the spelling of each symbol id."""
        cdef vector[const Arc*] arcs = self.get_reversed_arcs()
        return tuple([
            make_word(
                self.decoder, arcs[i], symbols, vector[uint16_t]() if i else self.untyped_symbols
            )
            for i in range(<int>arcs.size() - 1, -1, -1)
        ])


@cython.final
@cython.freelist(64)
cdef class DecodedWord:
    """An immutable word, aligned with the keys. Each tuple has one item per syllable."""

    cdef readonly str text
    cdef readonly tuple reading  # a pinyin syllable, or a capital for a Latin letter
    cdef readonly tuple syllable_ends  # offsets in the input, including apostrophes
    cdef readonly tuple is_corrected  # whether the syllable had a typo
    cdef readonly float pronunciation_log_prob  # ln P(reading | word)
    cdef readonly bint is_abbreviated  # whether only the start of some syllable was typed

    def __init__(
        self, str text, tuple reading, tuple syllable_ends, tuple is_corrected,
        float pronunciation_log_prob, bint is_abbreviated=False,
    ):
        self.is_abbreviated = is_abbreviated
        self.text, self.reading, self.syllable_ends = text, reading, syllable_ends
        self.is_corrected, self.pronunciation_log_prob = is_corrected, pronunciation_log_prob

    def __repr__(self):
        return f"DecodedWord({self.text!r}, {self.reading}, {self.syllable_ends})"


def format_pinyin(words) -> str:
    """Join the syllables of `words` with apostrophes. A Latin word appears as its own text."""
    cdef list syllables = []
    cdef DecodedWord word
    for item in words:
        word = <DecodedWord?>item
        if word.text.isascii():
            syllables.append(word.text)
        else:
            syllables.extend(word.reading)
    return "'".join(syllables)


cdef DecodedWord make_word(
    Decoder decoder, const Arc* arc, tuple symbols, vector[uint16_t] untyped_symbols
):
    """Collect the syllables last to first. Symbol ids are clamped in case a lexicon is corrupt."""
    cdef const WordPrefix* prefix
    cdef int prefix_index = arc.prefix, key_index, index = untyped_symbols.size()
    cdef Py_ssize_t max_symbol = len(symbols) - 1
    cdef DecodedWord word = DecodedWord.__new__(DecodedWord)
    word.text, word.pronunciation_log_prob = decode_utf8(arc.text), arc.pronunciation_log_prob
    word.is_abbreviated = arc.flags & ABBREVIATED
    if prefix_index >= 0:
        index += decoder.lattice.prefixes[prefix_index].syllable_count
    else:
        index += arc.end // 2 - arc.start // 2
    word.reading, word.syllable_ends = PyTuple_New(index), PyTuple_New(index)
    word.is_corrected = PyTuple_New(index)
    while not untyped_symbols.empty():
        index -= 1
        syllable = symbols[min(untyped_symbols.back(), max_symbol)]
        set_syllable(word, index, syllable, decoder.input_offsets[arc.end // 2], False)
        untyped_symbols.pop_back()
    while prefix_index >= 0:
        index, prefix = index - 1, &decoder.lattice.prefixes[prefix_index]
        set_syllable(
            word, index, symbols[min(prefix.symbol, max_symbol)],
            decoder.input_offsets[prefix.end // 2], prefix.last_flags & CORRECTED != 0,
        )
        prefix_index = prefix.parent
    for key_index in range(arc.start // 2, arc.start // 2 + index):  # if it has no prefix
        set_syllable(
            word, key_index - arc.start // 2, chr(decoder.keys.typed[key_index]).upper(),
            decoder.input_offsets[key_index + 1], False,
        )
    return word


cdef inline void set_syllable(DecodedWord word, int index, syllable, end, is_corrected) noexcept:
    """Initialise item `index` of the three new tuples of `word`."""
    Py_INCREF(syllable)
    PyTuple_SET_ITEM(word.reading, index, syllable)
    Py_INCREF(end)
    PyTuple_SET_ITEM(word.syllable_ends, index, end)
    Py_INCREF(is_corrected)
    PyTuple_SET_ITEM(word.is_corrected, index, is_corrected)


cdef int set_texts(Hypothesis hypothesis, Decoder decoder, size_t text_size) except -1:
    """Set `text`, which has `text_size` bytes, and `single_character_words`."""
    decoder.text_buffer.resize(2 * text_size + 1)
    cdef char* text = decoder.text_buffer.data() + text_size  # both are written last word first
    cdef char* characters_end = text + text_size
    cdef char* characters = characters_end
    cdef const Arc* arc = &hypothesis.last_arc
    cdef int path = hypothesis.previous_path
    while True:
        text -= arc.text.size
        memcpy(text, arc.text.bytes, arc.text.size)
        if (
            not arc.is_latin and not arc.flags & (SURNAME | GIVEN_NAME)
            and decoder.lattice.prefixes[arc.prefix].syllable_count == 1
        ):
            characters -= arc.text.size
            memcpy(characters, arc.text.bytes, arc.text.size)
        if not path:
            break
        arc = &decoder.lattice.arcs[decoder.beam.paths[path].arc]
        path = decoder.beam.paths[path].previous
    hypothesis.text = hypothesis.single_character_words = decode_utf8(Utf8View(text, text_size))
    if characters != text + text_size:
        hypothesis.single_character_words = decode_utf8(
            Utf8View(characters, characters_end - characters)
        )
    return 0


cdef Hypothesis make_hypothesis(
    Decoder decoder, int previous_path, const Arc* last_arc, PathScores scores,
    const PathSummary* summary,
):
    """Return the hypothesis for path `previous_path` plus `last_arc`."""
    cdef Hypothesis hypothesis = Hypothesis.__new__(Hypothesis)
    hypothesis.decoder, hypothesis.generation = decoder, decoder.generation
    hypothesis.previous_path, hypothesis.last_arc = previous_path, last_arc[0]
    hypothesis.score = scores.total + summary.residual_score
    hypothesis.ngram_score = scores.ngram_score + summary.residual_score
    hypothesis.cache_score = scores.cache_score
    hypothesis.consumed = decoder.input_offsets[last_arc.end // 2]
    hypothesis.flags, hypothesis.has_user_word = summary.flags, summary.has_user_word
    hypothesis.word_count, hypothesis.hanzi_count = summary.word_count, summary.hanzi_count
    hypothesis.name_count = summary.name_count
    hypothesis.reading_conflict_count = summary.reading_conflict_count
    hypothesis.split_syllable_count = summary.split_syllable_count + (
        summary.last_syllable_start > 0 and not summary.flags & (CORRECTED | LETTER)
        and is_compound_initial(&decoder.syllable_trie.table, &decoder.keys)
    )
    hypothesis.literal_count = summary.literal_count
    hypothesis.latin_letter_count = summary.latin_letter_count
    hypothesis.abbreviated_key_count = summary.abbreviated_key_count
    hypothesis.unigram_log_prob = summary.unigram_log_prob
    hypothesis.latin_log_prob = summary.latin_log_prob
    hypothesis.latin_context_score = summary.latin_context_score
    hypothesis.unseen_bigram_mask = summary.unseen_bigram_mask
    set_texts(hypothesis, decoder, summary.text_size)
    return hypothesis


cdef Hypothesis make_word_hypothesis(Decoder decoder, const Arc* arc, PathScores scores):
    """Return the hypothesis for one arc from the first key, which `score_initial_arcs` scored."""
    cdef PathSummary summary = extend_summary(decoder, 0, arc)
    return make_hypothesis(decoder, 0, arc, scores, &summary)


cdef float score_clause_end(Decoder decoder, const NgramState* state) noexcept:
    """Return ln P(clause-ending punctuation or </s> | state), or 0 if the model has neither."""
    cdef const NgramTableView* table = decoder.beam.table
    cdef NgramEntries entries
    cdef NgramState next_state
    cdef float probability = 0
    cdef uint32_t word_id
    cdef uint64_t key = 1
    cdef int i
    for i in range(MAX_HISTORY):
        key = mix_hash(key + state.contexts[i])
    cdef ScoreMemo* memo = &decoder.clause_end_memos[key % MEMO_SIZE]
    if memo.key != key:
        for word_id in decoder.clause_end_ids:
            entries = find_entries(table, state, word_id)
            probability += expf(score_entries(table, state, word_id, &entries, &next_state))
        memo[0] = ScoreMemo(key, logf(probability) if probability > 0 else 0)
    return memo.score


cdef inline void prefetch_clause_end(const Beam* beam, int state_index) noexcept:
    """Prefetch the first successors of a state's contexts. Punctuation has low word ids."""
    cdef const NgramTableView* table = beam.table
    cdef uint32_t context, entry
    cdef int depth
    for depth in range(<int>table.order - 1):
        context = beam.states[state_index].history.ngram.contexts[depth]
        entry = min(table.contexts[context].first_successor, table.entry_count)
        prefetch(table.entries + <size_t>entry * table.entry_bytes)


cdef Hypothesis make_full_hypothesis(Decoder decoder, int path_index):
    """Return the hypothesis for a path over all the keys, with the attributes for ranking."""
    cdef const SearchPath* path = annotate_path(decoder, path_index)
    cdef Hypothesis hypothesis = make_hypothesis(
        decoder, path.previous, &decoder.lattice.arcs[path.arc], path.scores, &path.summary
    )
    hypothesis.clause_end_log_prob = score_clause_end(
        decoder, &decoder.beam.states[path.state].history.ngram
    )
    cdef float path_ngram_score = hypothesis.ngram_score
    if hypothesis.has_user_word:
        hypothesis.ngram_score = score_text(
            decoder.ngram, hypothesis.get_normalised_text(), decoder.beam.states[0].history.ngram,
            decoder.context_words[1], decoder.context_words[0],
        )
        hypothesis.cache_score += path_ngram_score - hypothesis.ngram_score
    return hypothesis


def extract_nbest(Decoder decoder, size_t max_count, float margin) -> list:
    """Return up to `max_count` hypotheses that cover all the keys, with distinct texts.

    They are within `margin` nats of the best, in order of their search scores. The best hypothesis
    without a typo correction is included regardless of both limits.

    The `ngram_score` of a hypothesis with a user word is for the n-gram model's own segmentation,
    and the difference moves to its `cache_score`. Rerankers do not know the user's words either,
    so they are comparable with it.
    """
    decoder.check_idle()
    cdef Hypothesis hypothesis
    cdef int path_index
    cdef list hypotheses = []
    if not decoder.keys.count:
        return hypotheses
    cdef float clause_end_weight = (
        0 if decoder.is_abbreviated else min(decoder.keys.count / FULL_CLAUSE_KEYS, 1)
    )
    cdef vector[int] paths = select_paths(&decoder.beam, max_count, margin)
    for path_index in paths:
        prefetch_clause_end(&decoder.beam, decoder.beam.paths[path_index].state)
    for path_index in paths:
        hypothesis = make_full_hypothesis(decoder, path_index)
        hypothesis.clause_end_weight = clause_end_weight
        hypotheses.append(hypothesis)
    return hypotheses
