"""Int8 inference for the BERT masked language model that `ime models install bert` writes."""

from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memmove, memset
from libcpp.vector cimport vector

from ime_ext.nn.quantized_model cimport (
    CALL_VECTORISED, EmbeddingTable, QuantizedMatrix, QuantizedModel, QuantizedVector,
    add_embedding, dot_embedding, fast_tanh, find_character_id, get_emission_log_prob,
    quantise_vector,
)

cdef extern from "ime_ext/nn/gemm_worker.h" nogil:
    cdef cppclass GemmWorker:
        void start()
        void multiply_batch(
            int instruction_set, const QuantizedMatrix*, const QuantizedVector*, size_t count,
            float* out,
        )
        void stop()

cdef enum:
    # Sums are kept in this many SIMD lanes, so that loops vectorise and every instruction set adds
    # in the same order. In attention, each head has one lane.
    LANES = 16
    MAX_LAYER_SIZE = 65535

cdef struct BertShape:  # the section `shape`
    uint32_t layer_count, head_count, hidden_size, intermediate_size, max_tokens

cdef struct LinearWeights:
    QuantizedMatrix matrix
    const float* bias

cdef struct LayerNormWeights:
    const float* gain
    const float* shift

cdef struct EncoderWeights:  # of one layer
    LinearWeights query_key_value, attention_output, feed_forward_up, feed_forward_down
    LayerNormWeights attention_norm, feed_forward_norm


cdef class QuantizedBert(QuantizedModel):
    """The weights of a model file of kind `bert`. `BertRunner` scores text with them."""

    cdef readonly size_t max_tokens
    cdef size_t hidden_size, head_count
    cdef EmbeddingTable input_embeddings, output_embeddings
    cdef const float* position_embeddings
    cdef const float* output_bias
    cdef vector[EncoderWeights] layers
    cdef LinearWeights prediction_head
    cdef LayerNormWeights input_norm, prediction_norm

    def __init__(self, sections, str instruction_set):
        super().__init__(sections, instruction_set)
        self.load_alphabet()
        cdef BertShape shape = (<const BertShape*>self.get_section("shape", sizeof(BertShape)))[0]
        cdef size_t hidden_size = shape.hidden_size, intermediate_size = shape.intermediate_size
        self.head_count, self.hidden_size = shape.head_count, hidden_size
        self.max_tokens = shape.max_tokens
        if not 0 < self.head_count <= LANES or hidden_size % self.head_count:
            raise ValueError(
                f"section 'shape': the head count must be 1 to {LANES} and divide the hidden size"
                f" {hidden_size}, got {self.head_count}"
            )
        if max(hidden_size, intermediate_size) > MAX_LAYER_SIZE:
            raise ValueError(
                f"section 'shape': layer sizes must be at most {MAX_LAYER_SIZE},"
                f" got {hidden_size} and {intermediate_size}"
            )
        self.input_embeddings = self.get_embeddings("inputs", self.alphabet.size, hidden_size)
        self.position_embeddings = self.get_floats("positions", self.max_tokens * hidden_size)
        self.input_norm = self.get_layer_norm("inputs")
        for index in range(shape.layer_count):
            self.layers.push_back(EncoderWeights(
                self.get_linear(f"{index}.attend", 3 * hidden_size, hidden_size),
                self.get_linear(f"{index}.mix", hidden_size, hidden_size),
                self.get_linear(f"{index}.up", intermediate_size, hidden_size),
                self.get_linear(f"{index}.down", hidden_size, intermediate_size),
                self.get_layer_norm(f"{index}.mix"),
                self.get_layer_norm(f"{index}.down"),
            ))
        self.prediction_head = self.get_linear("head", hidden_size, hidden_size)
        self.prediction_norm = self.get_layer_norm("head")
        self.output_embeddings = self.get_embeddings("outputs", self.alphabet.size, hidden_size)
        self.output_bias = self.get_floats("outputs.bias", self.alphabet.size)

    cdef LinearWeights get_linear(self, str name, size_t rows, size_t columns) except *:
        return LinearWeights(
            self.get_matrix(name, rows, columns), self.get_floats(name + ".bias", rows)
        )

    cdef LayerNormWeights get_layer_norm(self, str name) except *:
        return LayerNormWeights(
            self.get_floats(name + ".gain", self.hidden_size),
            self.get_floats(name + ".shift", self.hidden_size),
        )


cdef class BertRunner:
    """The buffers for running one sequence through `bert`. One thread may use it at a time."""

    cdef QuantizedBert bert
    cdef size_t token_count  # the rows of `states` and `outputs` that are in use
    cdef vector[float] states  # the residual stream, one row per token
    cdef vector[float] outputs  # of the last sublayer, one row per token
    cdef vector[uint8_t] input_bytes
    cdef vector[QuantizedVector] input_vectors
    cdef vector[float] head_lanes  # shape (token, query/key/value, head size, LANES)
    cdef vector[float] attention_weights  # shape (token, LANES), for one query
    cdef GemmWorker worker

    def __init__(self, QuantizedBert bert not None):
        self.bert = bert

    def encode(self, tokens, size_t span_start, size_t span_length):
        """Run the network without the GIL, so that `score_character` can score a span of `tokens`.

        Each token is {character: weight}; its embedding is the weighted sum of the characters'.
        """
        cdef QuantizedBert bert = self.bert
        cdef size_t hidden_size = bert.hidden_size, count = len(tokens), i
        cdef Py_UCS4 character
        if not 0 < count <= bert.max_tokens:
            raise ValueError(f"tokens must have 1 to {bert.max_tokens} items, got {count}")
        if span_start > count or not 0 < span_length <= count - span_start:
            raise ValueError(
                f"the span must be a non-empty range of the {count} tokens,"
                f" got span_start={span_start} and span_length={span_length}"
            )
        self.token_count = 0
        self.outputs.resize(max(self.outputs.size(), count * hidden_size))
        memcpy(self.outputs.data(), bert.position_embeddings, 4 * count * hidden_size)
        for i in range(count):
            for character, weight in tokens[i].items():
                add_embedding(
                    &bert.input_embeddings, find_character_id(&bert.alphabet, character), weight,
                    &self.outputs[i * hidden_size],
                )
        self.token_count = count
        with nogil:
            self.worker.start()
            self.run_layers(span_start, span_length)
            self.worker.stop()

    def score_character(self, Py_UCS4 character, size_t span_offset) -> float:
        """Return the logit of `character` at a position of the span that was last encoded."""
        cdef QuantizedBert bert = self.bert
        if span_offset >= self.token_count:
            raise ValueError(f"span_offset must be below {self.token_count}, got {span_offset}")
        cdef uint32_t character_id = find_character_id(&bert.alphabet, character)
        cdef float product = dot_embedding(
            &bert.output_embeddings, character_id, &self.states[span_offset * bert.hidden_size]
        )
        return (
            product + bert.output_bias[character_id]
            + get_emission_log_prob(&bert.alphabet, character_id)
        )

    cdef void run_layers(self, size_t span_start, size_t span_length) noexcept nogil:
        """Turn the embeddings in `outputs` into the span's final vectors in `states`."""
        cdef size_t index
        cdef int instruction_set = self.bert.instruction_set
        cdef const EncoderWeights* layer
        self.states.assign(self.token_count * self.bert.hidden_size, 0)
        self.add_and_normalise(&self.bert.input_norm)
        for index in range(self.bert.layers.size()):
            layer = &self.bert.layers[index]
            self.apply_linear(&layer.query_key_value, self.states.data())
            self.apply_attention()
            if index + 1 == self.bert.layers.size():  # no later layer attends to the other tokens
                self.keep_span(span_start, span_length)
            self.apply_linear(&layer.attention_output, self.outputs.data())
            self.add_and_normalise(&layer.attention_norm)
            self.apply_linear(&layer.feed_forward_up, self.states.data())
            CALL_VECTORISED(
                instruction_set, apply_gelu, self.outputs.data(),
                self.token_count * layer.feed_forward_up.matrix.rows,
            )
            self.apply_linear(&layer.feed_forward_down, self.outputs.data())
            self.add_and_normalise(&layer.feed_forward_norm)
        self.apply_linear(&self.bert.prediction_head, self.states.data())
        CALL_VECTORISED(instruction_set, apply_gelu, self.outputs.data(), self.states.size())
        self.states.assign(self.states.size(), 0)  # the prediction head has no residual connection
        self.add_and_normalise(&self.bert.prediction_norm)

    cdef void keep_span(self, size_t start, size_t length) noexcept nogil:
        cdef size_t hidden_size = self.bert.hidden_size
        memmove(self.states.data(), &self.states[start * hidden_size], 4 * length * hidden_size)
        memmove(self.outputs.data(), &self.outputs[start * hidden_size], 4 * length * hidden_size)
        self.states.resize(length * hidden_size)
        self.token_count = length

    cdef void apply_linear(self, const LinearWeights* linear, const float* inputs) noexcept nogil:
        """Write the result to `outputs`. `inputs` may point into `outputs`."""
        cdef size_t rows = linear.matrix.rows, columns = linear.matrix.columns, i
        cdef size_t count = self.token_count
        cdef int instruction_set = self.bert.instruction_set
        self.input_bytes.resize(max(self.input_bytes.size(), count * columns))
        self.input_vectors.resize(count)
        CALL_VECTORISED(
            instruction_set, quantise_rows, inputs, columns, count, self.input_bytes.data(),
            self.input_vectors.data(),
        )
        self.outputs.resize(max(self.outputs.size(), count * rows))
        self.worker.multiply_batch(
            instruction_set, &linear.matrix, self.input_vectors.data(), count, self.outputs.data()
        )
        for i in range(count):
            CALL_VECTORISED(instruction_set, add_values, linear.bias, rows, &self.outputs[i * rows])

    cdef void add_and_normalise(self, const LayerNormWeights* norm) noexcept nogil:
        """Add `outputs` to `states`, and apply layer normalisation to each row."""
        cdef size_t hidden_size = self.bert.hidden_size, i
        cdef int instruction_set = self.bert.instruction_set
        CALL_VECTORISED(
            instruction_set, add_values, self.outputs.data(), self.states.size(), self.states.data()
        )
        for i in range(self.token_count):
            CALL_VECTORISED(
                instruction_set, apply_layer_norm, norm, hidden_size, &self.states[i * hidden_size]
            )

    cdef void apply_attention(self) noexcept nogil:
        """Replace the queries, keys and values in `outputs` with one attention result per token."""
        cdef size_t hidden_size = self.bert.hidden_size, head_count = self.bert.head_count
        cdef size_t head_size = hidden_size // head_count, row, i, head
        cdef float* query
        self.head_lanes.resize(3 * self.token_count * head_size * LANES)
        self.attention_weights.resize(self.token_count * LANES)
        for row in range(3 * self.token_count):
            for i in range(head_size):
                for head in range(head_count):
                    self.head_lanes[(row * head_size + i) * LANES + head] = (
                        self.outputs[row * hidden_size + head * head_size + i]
                    )
        for row in range(self.token_count):
            query = &self.head_lanes[3 * row * head_size * LANES]
            CALL_VECTORISED(
                self.bert.instruction_set, attend_query, query, head_size, self.head_lanes.data(),
                self.token_count, self.attention_weights.data(),
            )
            for head in range(head_count):
                for i in range(head_size):
                    self.outputs[row * hidden_size + head * head_size + i] = query[i * LANES + head]


cdef void attend_query(
    float* query, size_t head_size, const float* head_lanes, size_t token_count, float* weights
) noexcept nogil:
    """Replace `query` with its scaled dot-product attention over all tokens, for every head."""
    cdef float scale = 1 / sqrtf(head_size)
    cdef float[LANES] sums, maxima, totals, probabilities
    cdef const float* key
    cdef const float* value
    cdef size_t token, i
    cdef int lane
    for lane in range(LANES):
        maxima[lane], totals[lane] = -INFINITY, 0
    for token in range(token_count):
        key = head_lanes + (3 * token + 1) * head_size * LANES
        memset(sums, 0, sizeof(sums))
        for i in range(head_size):
            add_lane_products(query + i * LANES, key + i * LANES, sums)
        for lane in range(LANES):
            weights[token * LANES + lane] = sums[lane] * scale
            maxima[lane] = max(maxima[lane], sums[lane] * scale)
    for token in range(token_count):
        for lane in range(LANES):
            weights[token * LANES + lane] = fast_exp(weights[token * LANES + lane] - maxima[lane])
            totals[lane] += weights[token * LANES + lane]
    memset(query, 0, 4 * head_size * LANES)
    for token in range(token_count):
        value = head_lanes + (3 * token + 2) * head_size * LANES
        for lane in range(LANES):
            probabilities[lane] = weights[token * LANES + lane] / totals[lane]
        for i in range(head_size):
            add_lane_products(probabilities, value + i * LANES, query + i * LANES)


cdef inline void add_lane_products(const float* a, const float* b, float* sums) noexcept nogil:
    cdef float[LANES] products
    cdef int lane
    for lane in range(LANES):
        products[lane] = a[lane] * b[lane]
    for lane in range(LANES):
        sums[lane] += products[lane]


cdef inline float fast_exp(float x) noexcept nogil:
    """For x <= 0: a power of 2 times a Taylor polynomial. The relative error is below 1e-5."""
    x = (x if x > <float>-80 else <float>-80) * <float>1.442695  # also clamps a corrupt model's NaN
    cdef int32_t exponent = <int32_t>(x - <float>0.5), bits = (exponent + 127) << 23
    cdef float rest = (x - exponent) * <float>0.6931472, power
    memcpy(&power, &bits, 4)
    return power * (1 + rest * (1 + rest * (
        <float>0.5 + rest * (<float>0.1666667 + rest * (<float>0.0416667 + rest * <float>0.0083333))
    )))


cdef inline float sum_lanes(const float* lanes) noexcept nogil:
    cdef float total = 0
    cdef int lane
    for lane in range(LANES):
        total += lanes[lane]
    return total


cdef void add_values(const float* values, size_t count, float* sums) noexcept nogil:
    cdef size_t i
    for i in range(count):
        sums[i] += values[i]


cdef void quantise_rows(
    const float* rows, size_t row_size, size_t row_count, uint8_t* bytes, QuantizedVector* vectors
) noexcept nogil:
    cdef size_t i
    for i in range(row_count):
        vectors[i].bytes = bytes + i * row_size
        vectors[i].scale = quantise_vector(rows + i * row_size, row_size, bytes + i * row_size)


cdef void apply_gelu(float* values, size_t count) noexcept nogil:
    """The tanh approximation of GELU, in place."""
    cdef size_t i
    cdef float x
    for i in range(count):
        x = values[i]
        values[i] = <float>0.5 * x * (
            1 + fast_tanh(x * (<float>0.7978846 + <float>0.0356774 * x * x))
        )


cdef void apply_layer_norm(const LayerNormWeights* norm, size_t size, float* values) noexcept nogil:
    cdef float[LANES] sums, squares
    cdef size_t i
    memset(sums, 0, sizeof(sums))
    memset(squares, 0, sizeof(squares))
    for i in range(size // LANES):
        add_values(values + i * LANES, LANES, sums)
        add_lane_products(values + i * LANES, values + i * LANES, squares)
    cdef float mean = sum_lanes(sums) / size
    cdef float factor = 1 / sqrtf(max(sum_lanes(squares) / size - mean * mean, <float>1e-12))
    for i in range(size):
        values[i] = (values[i] - mean) * factor * norm.gain[i] + norm.shift[i]
