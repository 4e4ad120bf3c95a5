"""Batched int8 inference for the character LSTM that `ime train rnnlm` trains."""

from libc.math cimport expf, log1pf
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport lower_bound

from ime_ext.nn.quantized_model cimport (
    CALL_VECTORISED, add_embedding, dot_embedding, fast_tanh, multiply_batch, quantise_vector
)
from ime_ext.nn.row_table cimport add_table_row, is_int4_table

cdef enum:
    MAX_SIZE = 65534  # of a layer or the alphabet. A character id plus 1 must fit in 16 bits.

cdef struct LstmShape:  # the section `shape`
    uint32_t character_dimension, ngram_dimension, hidden_size, output_size


cdef class QuantizedLstm(QuantizedModel):
    """The weights of a model file of kind `rnnlm`. `LstmStateCache` scores text with them."""

    def __init__(self, sections, str instruction_set):
        super().__init__(sections, instruction_set)
        self.load_alphabet()
        cdef LstmWeights* weights = &self.weights
        cdef LstmShape shape = (<const LstmShape*>self.get_section("shape", sizeof(LstmShape)))[0]
        cdef size_t alphabet_size = self.alphabet.size
        cdef size_t input_size = <size_t>shape.character_dimension + shape.ngram_dimension
        cdef size_t hidden_size = shape.hidden_size, output_size = shape.output_size
        if hidden_size % 16:
            raise ValueError(
                f"section 'shape': the hidden size must be a multiple of 16, got {hidden_size}"
            )
        cdef size_t largest_size = max(input_size, hidden_size, output_size, alphabet_size)
        if largest_size > MAX_SIZE:
            raise ValueError(
                f"layer and alphabet sizes must be at most {MAX_SIZE}, got {largest_size}"
            )
        weights.hidden_size, weights.instruction_set = hidden_size, self.instruction_set
        weights.ngram_count = len(sections["ngram_keys"]) // 8
        weights.ngram_keys = <const uint64_t*>self.get_section(
            "ngram_keys", 8 * weights.ngram_count
        )
        weights.input_embeddings = self.get_embeddings(
            "inputs", alphabet_size, shape.character_dimension
        )
        cdef bint is_int4 = is_int4_table(sections, "ngram_bits")
        cdef EmbeddingTable table = self.get_embeddings(
            "ngrams", weights.ngram_count, shape.ngram_dimension >> is_int4
        )
        weights.ngram_embeddings = RowTable(
            table.rows, table.scales, table.dimension, is_int4, FileLocation(-1, 0), 0
        )
        weights.output_embeddings = self.get_embeddings("outputs", alphabet_size, output_size)
        weights.input_matrix = self.get_matrix(
            "from_input", 4 * hidden_size + output_size, input_size
        )
        weights.recurrent_matrix = self.get_matrix("recurrent", 4 * hidden_size, hidden_size)
        weights.projection_matrix = self.get_matrix("projection", output_size, hidden_size)
        weights.gate_bias = self.get_floats("gate_bias", 4 * hidden_size)
        weights.output_bias = self.get_floats("output_bias", alphabet_size)
        cdef size_t dimension
        if "word_ends" in sections:
            dimension = len(sections["word_ends"]) // alphabet_size
            if dimension % 16 or dimension > output_size:
                raise ValueError(
                    "section 'word_ends': the dimension must be a multiple of 16 and at most"
                    f" {output_size}, got {dimension}"
                )
            weights.word_end_embeddings = self.get_embeddings("word_ends", alphabet_size, dimension)
            weights.word_end_bias = self.get_floats("word_end_bias", alphabet_size)

    def read_ngrams_from(self, FileBackedSection section not None):
        """Read the section `ngrams` through `section`, instead of through the memory mapping.

        Each step then takes about a microsecond longer.
        """
        self.ngram_section, self.weights.ngram_embeddings.location = section, section.location


cdef size_t get_state_size(const LstmWeights* weights) noexcept nogil:
    return weights.hidden_size + weights.output_embeddings.dimension + 1 + weights.hidden_size // 4


cdef inline QuantizedVector get_hidden_vector(
    const LstmWeights* weights, const float* state
) noexcept nogil:
    cdef const float* scale = state + weights.hidden_size + weights.output_embeddings.dimension
    cdef QuantizedVector hidden
    hidden.bytes, hidden.scale = <const uint8_t*>(scale + 1), scale[0]
    return hidden


cdef void clear_state(const LstmWeights* weights, float* state) noexcept nogil:
    memset(state, 0, 4 * get_state_size(weights))


cdef float score_next_character(
    const LstmWeights* weights, const float* state, uint32_t character_id
) noexcept nogil:
    """Return the logit, which approximates ln P(character | state): the model self-normalises."""
    return (
        dot_embedding(&weights.output_embeddings, character_id, state + weights.hidden_size)
        + weights.output_bias[character_id]
    )


cdef float score_word_end(
    const LstmWeights* weights, const float* state, uint32_t character_id
) noexcept nogil:
    """Return ln P(a word ends at the character | the character follows `state`), or else 0."""
    if not weights.word_end_embeddings.dimension:
        return 0
    cdef float logit = dot_embedding(
        &weights.word_end_embeddings, character_id, state + weights.hidden_size
    )
    return -log1pf(expf(min(-logit - weights.word_end_bias[character_id], <float>20)))


cdef void embed_input(
    const LstmWeights* weights, uint64_t trigram, int8_t* row_buffer, float* out
) noexcept nogil:
    """Write the last character's embedding, then the sum of its bigram's and its trigram's."""
    cdef uint64_t* keys = <uint64_t*>weights.ngram_keys
    cdef float* ngram_out = out + weights.input_embeddings.dimension
    cdef uint64_t key
    cdef size_t index, order
    memset(out, 0, 4 * weights.input_matrix.columns)
    add_embedding(&weights.input_embeddings, get_last_character(trigram), 1, out)
    for order in range(2, 4):
        key = trigram & ((1ULL << 16 * order) - 1)
        index = lower_bound(keys, keys + weights.ngram_count, key) - keys
        if index < weights.ngram_count and keys[index] == key:
            add_table_row(&weights.ngram_embeddings, index, row_buffer, ngram_out)


cdef void quantise_input(
    const LstmWeights* weights, uint64_t trigram, size_t step, LstmBuffers* buffers
) noexcept nogil:
    """Set `buffers.vectors[step]` to the input for `trigram`."""
    cdef size_t size = weights.input_matrix.columns
    cdef uint8_t* bytes = &buffers.input_bytes[step * size]
    embed_input(weights, trigram, buffers.table_row.data(), buffers.floats.data())
    buffers.vectors[step].bytes = bytes
    buffers.vectors[step].scale = quantise_vector(buffers.floats.data(), size, bytes)


cdef inline float fast_sigmoid(float x) noexcept nogil:
    return <float>0.5 + <float>0.5 * fast_tanh(<float>0.5 * x)


cdef void update_cell(
    const LstmWeights* weights, const LstmStep* step, float* gates, const float* recurrent,
    float* buffer,
) noexcept nogil:
    """Write the cell and the hidden vector of `step.next_state`.

    `gates` and `recurrent` are the two matrix products, in PyTorch's gate order: input, forget,
    cell, output. `gates` and `buffer` (`hidden_size` floats) are overwritten.
    """
    cdef size_t size = weights.hidden_size, i
    cdef const float* bias = weights.gate_bias
    cdef const float* cell = step.state
    cdef float* next_cell = step.next_state
    for i in range(4 * size):
        gates[i] += recurrent[i] + bias[i]
    for i in range(size):
        buffer[i] = (
            fast_sigmoid(gates[size + i]) * cell[i]
            + fast_sigmoid(gates[i]) * fast_tanh(gates[2 * size + i])
        )
    memcpy(next_cell, buffer, 4 * size)
    for i in range(size):
        buffer[i] = fast_sigmoid(gates[3 * size + i]) * fast_tanh(buffer[i])
    cdef float* scale = next_cell + size + weights.output_embeddings.dimension
    scale[0] = quantise_vector(buffer, size, <uint8_t*>(scale + 1))


cdef void multiply_inputs(
    const LstmWeights* weights, const LstmStep* steps, size_t count, LstmBuffers* buffers
) noexcept nogil:
    """Size `buffers` for `count` steps, and fill `buffers.input_products`."""
    cdef size_t input_size = weights.input_matrix.columns, step
    if buffers.vectors.size() < count:
        buffers.floats.resize(max(input_size, weights.hidden_size))
        buffers.table_row.resize(weights.ngram_embeddings.row_bytes)
        buffers.vectors.resize(count)
        buffers.product_indices.resize(count)
        buffers.input_bytes.resize(count * input_size)
        buffers.input_products.resize(count * weights.input_matrix.rows)
        buffers.recurrent_products.resize(count * weights.recurrent_matrix.rows)
        buffers.projections.resize(count * weights.output_embeddings.dimension)
    for step in range(count):
        CALL_VECTORISED(
            weights.instruction_set, quantise_input, weights, steps[step].trigram, step, buffers
        )
    multiply_batch(
        weights.instruction_set, &weights.input_matrix, buffers.vectors.data(), count,
        buffers.input_products.data(),
    )


cdef void update_cells(
    const LstmWeights* weights, const LstmStep* steps, size_t begin, size_t end,
    LstmBuffers* buffers,
) noexcept nogil:
    """Run the recurrence of steps [begin, end). Steps from one state share a matrix product."""
    cdef QuantizedVector* vectors = buffers.vectors.data()
    cdef size_t step, i, distinct_count = 0
    for step in range(begin, end):
        vectors[distinct_count] = get_hidden_vector(weights, steps[step].state)
        i = 0
        while vectors[i].bytes != vectors[distinct_count].bytes:
            i += 1
        buffers.product_indices[step] = i
        distinct_count += i == distinct_count
    multiply_batch(
        weights.instruction_set, &weights.recurrent_matrix, vectors, distinct_count,
        buffers.recurrent_products.data(),
    )
    cdef size_t gate_size = weights.recurrent_matrix.rows
    for step in range(begin, end):
        CALL_VECTORISED(
            weights.instruction_set, update_cell, weights, &steps[step],
            &buffers.input_products[step * weights.input_matrix.rows],
            &buffers.recurrent_products[buffers.product_indices[step] * gate_size],
            buffers.floats.data(),
        )


cdef void project_outputs(
    const LstmWeights* weights, const LstmStep* steps, size_t begin, size_t end,
    LstmBuffers* buffers,
) noexcept nogil:
    """Write the output vectors of the next states of steps [begin, end)."""
    cdef size_t size = weights.output_embeddings.dimension, step, i
    cdef const float* shortcut
    for step in range(begin, end):
        buffers.vectors[step - begin] = get_hidden_vector(weights, steps[step].next_state)
    multiply_batch(
        weights.instruction_set, &weights.projection_matrix, buffers.vectors.data(), end - begin,
        buffers.projections.data(),
    )
    for step in range(begin, end):
        shortcut = buffers.input_products.data() + (step + 1) * weights.input_matrix.rows - size
        for i in range(size):
            steps[step].next_state[weights.hidden_size + i] = (
                buffers.projections[(step - begin) * size + i] + shortcut[i]
            )


cdef void run_steps(
    const LstmWeights* weights, const LstmStep* steps, size_t count, LstmBuffers* buffers
) noexcept nogil:
    """Run `count` steps as a batch. A step's `state` may be the `next_state` of an earlier step.

    Only the recurrence waits for earlier steps, so the other matrices are read once.
    """
    cdef size_t begin = 0, step, earlier
    multiply_inputs(weights, steps, count, buffers)
    for step in range(count):
        for earlier in range(begin, step):
            if steps[earlier].next_state == steps[step].state:
                update_cells(weights, steps, begin, step, buffers)
                begin = step
                break
    update_cells(weights, steps, begin, count, buffers)
    # Steps that overwrite one state in place need only the last output vector.
    begin = 0
    while begin + 1 < count and steps[begin].next_state == steps[begin + 1].next_state:
        begin += 1
    project_outputs(weights, steps, begin, count, buffers)
