"""Ranking features from word vectors: similarity to the topic and to the preceding words."""

from libc.math cimport sqrtf
from libc.stdint cimport int8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from ime_ext.core.file_section cimport FileBackedSection
from ime_ext.core.vocabulary cimport NOT_FOUND, WordIndex, find_word, get_section_items
from ime_ext.nn.predictor cimport (
    FREQUENT_WORD_COUNT, WINDOW_SIZE, NextWordPredictor, PredictorBuffers
)
from ime_ext.nn.row_table cimport RowTable, add_table_row, is_int4_table

cdef size_t MAX_CACHED_WORDS = 512, MAX_CACHED_PREFIXES = 160  # exceeded only within one call

cdef float DECAY = 0.94  # the topic vector is multiplied by this at each word
cdef float NORM_OFFSET = 0.3  # added to the topic's norm before dividing, to damp a weak topic
cdef float BASELINE_SIMILARITY = 0.15  # a word's expected similarity to an unrelated topic
cdef float BASELINE_LOGIT = 3.3  # the predictor's typical logit
# A word's weight is a / (a + P(word)). For scoring, `a` is this much larger than for the topic.
cdef float SCORING_WEIGHT_FACTOR = 5

# The predictor's trainer must build its inputs with the same values.
TOPIC_DECAY, TOPIC_NORM_OFFSET, PREDICTOR_WINDOW_SIZE = DECAY, NORM_OFFSET, WINDOW_SIZE

# One value per hypothesis. Cython converts this struct to a dict of lists, so the field names are
# the feature names of `.weights` files. docs/reference/reranker.md defines each one.
cdef struct EmbeddingColumns:
    vector[float] topic, neighbour, expected, new_expected, predicted, last_predicted


cdef tuple list_features():
    cdef EmbeddingColumns empty_columns
    empty_columns.topic.clear()
    cdef dict columns_by_name = empty_columns
    return tuple(columns_by_name)


FEATURES = list_features()


cdef class QuantizedVectors:
    """Unit-length word vectors in int8 or int4, read from `sections`. Threads may share them."""

    cdef WordIndex index
    cdef object sections
    cdef FileBackedSection file_section  # keeps the descriptor of `table` open
    cdef RowTable table
    cdef const float* weights  # per word, from 0 to 1; near 0 for frequent words, like an IDF
    cdef readonly size_t dimension
    cdef public NextWordPredictor predictor  # or None; set it before sharing this object

    def __init__(self, sections):
        cdef uint32_t byte_count, scale_count, weight_count
        cdef RowTable* table = &self.table
        self.sections, self.index = sections, WordIndex(sections)
        table.rows = <const int8_t*>get_section_items(sections["vectors"], 1, &byte_count)
        table.scales = <const float*>get_section_items(sections["vectors.scales"], 4, &scale_count)
        self.weights = <const float*>get_section_items(sections["weights"], 4, &weight_count)
        if not 0 < scale_count == weight_count == len(self.index):
            raise ValueError(
                "sections 'vectors.scales' and 'weights' must have one value for each of at least"
                f" 1 word, got {scale_count} and {weight_count} for {len(self.index)} words"
            )
        if not byte_count or byte_count % scale_count:
            raise ValueError(
                f"section 'vectors' must have a positive multiple of {scale_count} bytes,"
                f" got {byte_count}"
            )
        table.row_bytes, table.location.descriptor = byte_count // scale_count, -1
        table.is_int4 = is_int4_table(sections, "vector_bits")
        self.dimension = table.row_bytes << table.is_int4

    def read_rows_from(self, FileBackedSection section not None):
        """Read the section `vectors` through `section`, except for the frequent words."""
        self.file_section, self.table.location = section, section.location
        self.table.mapped_row_count = FREQUENT_WORD_COUNT

    def __len__(self):
        return len(self.index)

    def get_vector(self, str word):
        """Return the word's unit vector as a list, or None if it is out of vocabulary."""
        cdef uint32_t word_id = self.find_word_id(word)
        cdef vector[float] values = vector[float](self.dimension)
        if word_id == NOT_FOUND:
            return None
        cdef vector[int8_t] buffer = vector[int8_t](self.table.row_bytes)
        add_table_row(&self.table, word_id, buffer.data(), values.data())
        return values

    cdef uint32_t find_word_id(self, str word):
        cdef bytes utf8 = word.encode("utf-8", "replace")
        return find_word(&self.index.vocabulary, utf8, len(utf8))


cdef inline float dot(const float* a, const float* b, size_t size) noexcept nogil:
    cdef float lanes[8]  # independent sums, so that the loop vectorises
    cdef float total = 0
    cdef size_t i, lane
    memset(lanes, 0, sizeof(lanes))
    for i in range(size // 8):
        for lane in range(8):
            lanes[lane] += a[8 * i + lane] * b[8 * i + lane]
    for i in range(size - size % 8, size):
        total += a[i] * b[i]
    for lane in range(8):
        total += lanes[lane]
    return total


cdef struct WordOccurrence:
    uint32_t prefix, word  # indices in the extractor's caches


cdef class EmbeddingFeatureExtractor:
    """Computes `FEATURES` for word sequences after one context. One thread may use it at a time.

    The topic is the exponentially decayed, weighted sum of the vectors of all earlier words. A
    state is the topic followed by the embeddings of the last `WINDOW_SIZE` words, latest first.
    It caches each word's embedding, and the state and prediction after each prefix of a sequence.
    """

    cdef QuantizedVectors vectors
    cdef NextWordPredictor predictor
    cdef size_t dimension  # of a word vector
    cdef size_t stride  # of an embedding: the vector, then the predictor's auxiliary embedding
    cdef size_t state_size
    cdef dict word_indices  # by text
    cdef vector[uint32_t] word_ids  # in the vectors, or NOT_FOUND
    cdef vector[float] embeddings
    cdef unordered_map[uint64_t, uint32_t] prefix_indices  # by parent prefix << 32 | last word
    cdef vector[float] states, topic_norms, predictions  # by prefix; prefix 0 is the context
    cdef vector[float] predictor_inputs
    cdef PredictorBuffers buffers

    def __init__(self, QuantizedVectors vectors not None, context_words=()):
        self.vectors, self.predictor, self.dimension = vectors, vectors.predictor, vectors.dimension
        self.stride = self.dimension if self.predictor is None else self.predictor.dimension
        self.state_size = self.dimension + WINDOW_SIZE * self.stride
        self.word_indices = {}
        self.set_context(context_words)

    def set_context(self, words):
        """Replace the context with `words`, the normalised words before the cursor."""
        self.states.assign(self.state_size, 0)
        self.topic_norms.clear()
        self.clear_prefixes()
        self.limit_caches()
        for word in words:
            self.advance_state(self.states.data(), self.get_or_add_word(word))

    def compute_features(self, word_lists, unseen_bigram_masks=None) -> dict:
        """Return {feature name: one value per item of `word_lists`}.

        `unseen_bigram_masks` is parallel to `word_lists`. Without a predictor, its features are 0.
        """
        cdef EmbeddingColumns columns
        cdef vector[WordOccurrence] occurrences
        cdef vector[size_t] ends
        cdef size_t begin = 0, index
        cdef uint32_t prefix
        self.limit_caches()
        for words in word_lists:
            prefix = 0
            for word in words:
                if occurrences.size() > begin:
                    prefix = self.get_or_add_prefix(occurrences.back())
                occurrences.push_back(WordOccurrence(prefix, self.get_or_add_word(word)))
            begin = occurrences.size()
            ends.push_back(begin)
        self.complete_new_prefixes()
        begin = 0
        for index in range(ends.size()):
            self.append_features(
                occurrences.data() + begin, ends[index] - begin,
                unseen_bigram_masks[index] if unseen_bigram_masks else 0, &columns,
            )
            begin = ends[index]
        return columns

    cdef void append_features(
        self, const WordOccurrence* occurrences, size_t word_count, uint64_t unseen_bigram_mask,
        EmbeddingColumns* columns,
    ) noexcept:
        cdef float topic = 0, neighbour = 0, expected = 0, new_expected = 0, predicted = 0
        cdef float logit = 0, weight, similarity
        cdef size_t dimension = self.dimension, index, index_from_end, prefix
        cdef uint32_t word_id
        cdef const float* embedding
        cdef const float* state
        for index in range(word_count):
            prefix, word_id = occurrences[index].prefix, self.word_ids[occurrences[index].word]
            embedding = &self.embeddings[occurrences[index].word * self.stride]
            state, weight = &self.states[prefix * self.state_size], 1
            if word_id != NOT_FOUND:
                weight = self.vectors.weights[word_id]
                weight = SCORING_WEIGHT_FACTOR * weight / (1 + (SCORING_WEIGHT_FACTOR - 1) * weight)
                similarity = dot(embedding, state, dimension) / self.topic_norms[prefix]
                topic += weight * (similarity - BASELINE_SIMILARITY)
                neighbour += dot(embedding, state + dimension, dimension)
            if self.predictor is not None:
                logit = dot(embedding, &self.predictions[prefix * self.stride], self.stride)
                predicted += logit
                expected += weight * (logit - BASELINE_LOGIT)
                index_from_end = word_count - 1 - index
                if index_from_end < 64 and unseen_bigram_mask >> index_from_end & 1:
                    new_expected += logit
        columns.topic.push_back(topic)
        columns.neighbour.push_back(neighbour)
        columns.expected.push_back(expected)
        columns.new_expected.push_back(new_expected)
        columns.predicted.push_back(predicted)
        columns.last_predicted.push_back(logit)

    cdef void clear_prefixes(self) noexcept:
        """Forget every prefix but the context."""
        self.prefix_indices.clear()
        self.states.resize(self.state_size)
        self.topic_norms.resize(min(self.topic_norms.size(), <size_t>1))

    cdef void limit_caches(self) noexcept:
        if self.word_ids.size() > MAX_CACHED_WORDS:
            self.word_indices.clear()
            self.word_ids.clear()
            self.embeddings.clear()
            self.clear_prefixes()
        elif self.prefix_indices.size() > MAX_CACHED_PREFIXES:
            self.clear_prefixes()

    cdef Py_ssize_t get_or_add_word(self, str text) except -1:
        """Return the index of the word's embedding. An unknown word's vector is zero."""
        cached_index = self.word_indices.get(text)
        if cached_index is not None:
            return cached_index
        cdef size_t index = self.word_ids.size()
        cdef uint32_t word_id = self.vectors.find_word_id(text)
        self.word_indices[text] = index
        self.word_ids.push_back(word_id)
        self.embeddings.resize((index + 1) * self.stride)
        cdef float* embedding = &self.embeddings[index * self.stride]
        if word_id != NOT_FOUND:
            self.buffers.table_row.resize(self.vectors.table.row_bytes)
            add_table_row(&self.vectors.table, word_id, self.buffers.table_row.data(), embedding)
        if self.stride > self.dimension and text:
            self.predictor.add_auxiliary_embedding(
                ord(text[0]), ord(text[len(text) - 1]), word_id, &self.buffers,
                embedding + self.dimension,
            )
        return index

    cdef uint32_t get_or_add_prefix(self, WordOccurrence last) noexcept:
        """Return the index of the prefix that ends with `last`."""
        cdef uint32_t* index = &self.prefix_indices[<uint64_t>last.prefix << 32 | last.word]
        cdef size_t size = self.state_size, start = self.states.size()
        if not index[0]:
            index[0] = start // size
            self.states.resize(start + size)
            memcpy(&self.states[start], &self.states[last.prefix * size], 4 * size)
            self.advance_state(&self.states[start], last.word)
        return index[0]

    cdef void complete_new_prefixes(self) noexcept:
        """Compute the topic norms and, in one batch, the predictions that are missing."""
        cdef size_t size = self.state_size, first = self.topic_norms.size(), prefix, i
        cdef size_t count = self.states.size() // size - first
        cdef float* inputs
        if not count:
            return
        self.predictor_inputs.resize(count * size)
        memcpy(self.predictor_inputs.data(), &self.states[first * size], 4 * count * size)
        for prefix in range(count):
            inputs = &self.predictor_inputs[prefix * size]
            self.topic_norms.push_back(NORM_OFFSET + sqrtf(dot(inputs, inputs, self.dimension)))
            for i in range(self.dimension):
                inputs[i] /= self.topic_norms.back()
        if self.predictor is not None:
            self.predictions.resize((first + count) * self.stride)
            self.predictor.predict_embeddings(
                self.predictor_inputs.data(), count, &self.buffers,
                &self.predictions[first * self.stride],
            )

    cdef void advance_state(self, float* state, size_t word) noexcept:
        """Shift the word of index `word` into the window of `state`, and add it to the topic."""
        cdef size_t dimension = self.dimension, stride = self.stride, i
        cdef float* window = state + dimension
        cdef uint32_t word_id = self.word_ids[word]
        cdef float weight = 0 if word_id == NOT_FOUND else self.vectors.weights[word_id]
        memmove(window + stride, window, 4 * (WINDOW_SIZE - 1) * stride)
        memcpy(window, &self.embeddings[word * stride], 4 * stride)
        for i in range(dimension):
            state[i] = DECAY * state[i] + weight * window[i]
