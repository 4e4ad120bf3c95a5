"""Per-character score biases from a user's typing, independent of word segmentation.

A character has one entry in the user's count table for each position class, under the key
(0, position class, character hash). The classes are `ANY_POSITION`, `SINGLE_CHARACTER_WORD` and
`FIRST_POSITION` (of a hypothesis). An entry's `count` is the sum of the positive residuals (the
user typed the character more often than the n-best predicted), and its `context_count` is the sum
of the negative ones. Only the `ANY_POSITION` entry has a `last_used`.
"""

from operator import itemgetter

cimport cython
from libc.math cimport expf, logf, sqrtf
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from ime_ext.adaptation.ngram_counts cimport CountEntry, NgramCountTable, find_entry
from ime_ext.core.hashing cimport combine_hash, get_fingerprint, hash_utf8
from ime_ext.core.text cimport is_hanzi
from ime_ext.core.vocabulary cimport Vocabulary
from ime_ext.decoder.nbest cimport Hypothesis
from ime_ext.ngram.table cimport NgramTable, get_unigram_score

cdef enum:
    # Position classes. Profiles store the values, which are even and so never equal a word hash.
    CLASS_ANY = 2
    CLASS_SINGLE = 4
    CLASS_FIRST = 6

cdef enum:
    FIRST_HANZI = 0x4E00
    HANZI_COUNT = 0x5200  # in the main Unicode block; all other hanzi are rare
    MAX_FREQUENCY_WORDS = 60000  # rarer words add little to any character's frequency
    RECENCY_OFFSET = 20  # words; the recency term falls as 1 / (age + RECENCY_OFFSET)
    MAX_RECENT_AGE = 40  # words; a character used within this span counts as just typed
    SCORE_CACHE_SIZE = 512

cdef struct CachedScore:
    uint32_t key  # identifies a character and a position class
    float score

cdef float FREQUENCY_FLOOR = 2e-6
cdef float MIN_RELEVANCE = 0.15  # in a document other than the one last typed in
cdef float DEFAULT_RELEVANCE = 0.7  # when the context has no hanzi

cdef object get_score = itemgetter(0)

POSITION_CLASSES = CLASS_ANY, CLASS_SINGLE, CLASS_FIRST
ANY_POSITION, SINGLE_CHARACTER_WORD, FIRST_POSITION = POSITION_CLASSES


cdef inline uint64_t hash_character(uint32_t code_point) noexcept nogil:
    """Return the word hash of a character that takes three or four bytes in UTF-8."""
    cdef char[4] utf8
    cdef int size = 3 + (code_point > 0xFFFF), i
    for i in range(size - 1, 0, -1):
        utf8[i] = <char>(0x80 | code_point & 0x3F)
        code_point >>= 6
    utf8[0] = <char>(code_point | (0xF0 if size == 4 else 0xE0))
    return hash_utf8(utf8, size)


cdef inline uint32_t get_hanzi_index(const char* utf8, size_t size) noexcept nogil:
    """Return the first character's index in the main block, or HANZI_COUNT if it is outside."""
    if size < 3 or <uint8_t>utf8[0] >> 4 != 0xE:
        return HANZI_COUNT
    cdef uint32_t code_point = (utf8[0] & 0x0F) << 12 | (utf8[1] & 0x3F) << 6 | (utf8[2] & 0x3F)
    return min(code_point - <uint32_t>FIRST_HANZI, <uint32_t>HANZI_COUNT)


cdef inline float get_residual_bias(const CountEntry* entry) noexcept nogil:
    """Approximate, in closed form, gradient descent on the residuals with a decaying step size."""
    return (entry.count - entry.context_count) / sqrtf(1 + entry.count + entry.context_count)


@cython.final
cdef class CharacterBiasModel:
    """Rescores hypotheses by their characters. Any number of threads may use it at once.

    A character's bias is `recency_weight * ln(1 + recency_scale / ((age + 20) * frequency))` plus
    `residual_weight` times its residual bias. The other two position classes add `position_weight`
    times theirs. `model` supplies the character frequencies.
    """

    cdef NgramCountTable counts
    cdef vector[float] frequencies  # by hanzi index
    cdef float recency_weight, recency_scale, residual_weight, position_weight

    def __init__(
        self, NgramTable model not None, NgramCountTable counts not None,
        float recency_weight, float recency_scale, float residual_weight, float position_weight,
    ):
        cdef const Vocabulary* vocabulary = &model.table.vocabulary
        cdef uint32_t word_id, offset, end, index
        cdef float probability, total = 1e-9
        self.counts = counts
        self.residual_weight, self.position_weight = residual_weight, position_weight
        self.recency_weight, self.recency_scale = recency_weight, recency_scale
        self.frequencies.assign(HANZI_COUNT + 1, 0)
        for word_id in range(min(vocabulary.size, <uint32_t>MAX_FREQUENCY_WORDS)):
            probability = expf(get_unigram_score(&model.table, word_id))
            offset = vocabulary.offsets[word_id]
            end = min(vocabulary.offsets[word_id + 1], vocabulary.text_size)
            while offset < end:
                index = get_hanzi_index(vocabulary.text + offset, end - offset)
                self.frequencies[index] += probability
                offset += 3
        self.frequencies[HANZI_COUNT] = 0
        for probability in self.frequencies:
            total += probability
        for index in range(HANZI_COUNT + 1):
            self.frequencies[index] = self.frequencies[index] / total + FREQUENCY_FLOOR

    def compute_relevance(self, str context) -> float:
        """Return the scale of the biases after `context`: 1 if the user has just typed all of it.

        The biases mostly describe the current document, and mislead in another one.
        """
        cdef uint32_t clock = self.get_clock(), last_used
        cdef float hanzi_count = 0, recent_count = 0
        cdef Py_UCS4 character
        for character in context:
            if is_hanzi(character):
                last_used = self.find_character(CLASS_ANY, character).last_used
                hanzi_count += 1
                recent_count += last_used > 0 and clock < last_used + MAX_RECENT_AGE
        if not hanzi_count:
            return DEFAULT_RELEVANCE
        return max((recent_count / hanzi_count) ** 2, MIN_RELEVANCE)

    def rescore_ranking(self, list ranking, float relevance) -> list:
        """Return the `(score, hypothesis)` pairs, best first, with `relevance * bias` added."""
        cdef uint32_t clock = self.get_clock()
        cdef CachedScore[SCORE_CACHE_SIZE] cache  # hypotheses share most of their characters
        cdef Hypothesis hypothesis
        cdef Py_UCS4 character
        cdef double score, bias
        if clock == 0:
            return ranking
        memset(cache, 0, sizeof(cache))
        rescored = []
        for score, hypothesis in ranking:
            bias = self.get_cached_bias(cache, CLASS_FIRST, hypothesis.text[0], clock)
            for character in hypothesis.text:
                bias += self.get_cached_bias(cache, CLASS_ANY, character, clock)
            for character in hypothesis.single_character_words:
                bias += self.get_cached_bias(cache, CLASS_SINGLE, character, clock)
            rescored.append((score + relevance * bias, hypothesis))
        rescored.sort(key=get_score, reverse=True)
        return rescored

    cdef inline uint32_t get_clock(self) noexcept:
        return find_entry(&self.counts.slots, 0).last_used

    cdef inline float get_cached_bias(
        self, CachedScore* cache, uint32_t position_class, Py_UCS4 character, uint32_t clock
    ) noexcept:
        cdef uint32_t key = 3 * <uint32_t>character + position_class // 2
        cdef CachedScore* cached = &cache[key % SCORE_CACHE_SIZE]
        if cached.key != key:
            cached[0] = CachedScore(key, self.compute_bias(position_class, character, clock))
        return cached.score

    cdef const CountEntry* find_character(self, uint64_t position_class, uint32_t hanzi) noexcept:
        cdef uint64_t key = combine_hash(get_fingerprint(position_class), hash_character(hanzi))
        return find_entry(&self.counts.slots, key)

    cdef float compute_bias(
        self, uint32_t position_class, uint32_t character, uint32_t clock
    ) noexcept:
        if not is_hanzi(character):
            return 0
        cdef const CountEntry* entry = self.find_character(position_class, character)
        if position_class != CLASS_ANY:
            return self.position_weight * get_residual_bias(entry)
        cdef float age = clock - min(entry.last_used, clock)
        cdef float frequency = self.frequencies[min(character - FIRST_HANZI, <uint32_t>HANZI_COUNT)]
        cdef float recency = self.recency_scale / ((age + RECENCY_OFFSET) * frequency)
        return (
            self.recency_weight * (logf(1 + recency) if entry.last_used else 0)
            + self.residual_weight * get_residual_bias(entry)
        )
