"""Int8 inference for the two-layer network that `ime vectors add-predictor` trains."""

from ime_ext.core.file_section cimport FileLocation
from ime_ext.nn.quantized_model cimport (
    CALL_VECTORISED, EmbeddingTable, find_character_id, multiply_batch, quantise_vector
)
from ime_ext.nn.row_table cimport add_table_row


cdef class NextWordPredictor(QuantizedModel):
    """Predicts the next word's embedding. Its dot product with a word's embedding is a logit.

    A word's embedding is its vector of `vector_dimension` values, followed by an auxiliary
    embedding if the file has the section `traits`.
    """

    def __init__(self, sections, str instruction_set, size_t vector_dimension):
        super().__init__(sections, instruction_set)
        if "traits" in sections:
            self.load_auxiliary_table()
        self.dimension = vector_dimension + self.auxiliary_dimension
        cdef size_t input_size = vector_dimension + WINDOW_SIZE * self.dimension
        cdef size_t hidden_size = len(sections["first_bias"]) // 4
        cdef size_t output_size = (self.dimension + 63) // 64 * 64  # padded to whole tiles
        self.hidden_layer = self.get_matrix("first", hidden_size, input_size)
        self.output_layer = self.get_matrix("second", output_size, hidden_size)
        self.hidden_bias = self.get_floats("first_bias", hidden_size)
        self.output_bias = self.get_floats("second_bias", output_size)

    cdef void load_auxiliary_table(self) except *:
        self.load_alphabet()
        self.alphabet.unknown_id = self.alphabet.size  # an unknown character has no row
        cdef size_t row_count = len(self.sections["traits.scales"]) // 4
        cdef size_t character_row_count = 2 * self.alphabet.size
        if row_count < character_row_count:
            raise ValueError(
                f"section 'traits' must have at least {character_row_count} rows, got {row_count}"
            )
        cdef size_t row_bytes = len(self.sections["traits"]) // row_count
        cdef EmbeddingTable table = self.get_embeddings("traits", row_count, row_bytes)
        self.auxiliary_table = RowTable(
            table.rows, table.scales, row_bytes, True, FileLocation(-1, 0),
            character_row_count + FREQUENT_WORD_COUNT,
        )
        self.auxiliary_dimension = 2 * row_bytes
        self.word_row_count = row_count - character_row_count

    def read_rows_from(self, FileBackedSection section not None):
        """Read the section `traits` through `section`, except for characters and frequent words."""
        self.auxiliary_section, self.auxiliary_table.location = section, section.location

    cdef void add_auxiliary_embedding(
        self, uint32_t first_character, uint32_t last_character, uint32_t word_id,
        PredictorBuffers* buffers, float* out,
    ) noexcept:
        """Add to `out` the rows that exist for a word's outer code points and for its id."""
        cdef const RowTable* table = &self.auxiliary_table
        cdef size_t alphabet_size = self.alphabet.size
        cdef uint32_t first_id = find_character_id(&self.alphabet, first_character)
        cdef uint32_t last_id = find_character_id(&self.alphabet, last_character)
        buffers.table_row.resize(table.row_bytes)
        if first_id < alphabet_size:
            add_table_row(table, first_id, buffers.table_row.data(), out)
        if last_id < alphabet_size:
            add_table_row(table, alphabet_size + last_id, buffers.table_row.data(), out)
        if word_id < self.word_row_count:
            add_table_row(table, 2 * alphabet_size + word_id, buffers.table_row.data(), out)

    cdef void predict_embeddings(
        self, const float* inputs, size_t count, PredictorBuffers* buffers, float* out
    ) noexcept:
        """Write `dimension` values for each of `count` inputs.

        An input is the topic, then the last words, latest first.
        """
        cdef size_t hidden_size = self.hidden_layer.rows, output_size = self.output_layer.rows
        cdef size_t row, i
        cdef const float* bias = self.hidden_bias
        buffers.activations.resize(count * max(hidden_size, output_size))
        cdef float* values = buffers.activations.data()
        self.apply_layer(&self.hidden_layer, inputs, count, buffers)
        for row in range(count):
            for i in range(hidden_size):
                values[row * hidden_size + i] = max(
                    values[row * hidden_size + i] + bias[i], <float>0
                )
        self.apply_layer(&self.output_layer, values, count, buffers)
        for row in range(count):
            for i in range(self.dimension):
                out[row * self.dimension + i] = values[row * output_size + i] + self.output_bias[i]

    cdef void apply_layer(
        self, const QuantizedMatrix* layer, const float* inputs, size_t count,
        PredictorBuffers* buffers,
    ) noexcept:
        """Multiply `layer` by `count` inputs, into `buffers.activations`, which may be `inputs`."""
        buffers.quantised.resize(count * layer.columns)
        buffers.vectors.resize(count)
        CALL_VECTORISED(self.instruction_set, quantise_inputs, inputs, layer.columns, buffers)
        multiply_batch(
            self.instruction_set, layer, buffers.vectors.data(), count, buffers.activations.data()
        )


cdef void quantise_inputs(const float* inputs, size_t size, PredictorBuffers* buffers) noexcept:
    """Fill `buffers.vectors` from consecutive inputs of `size` values."""
    cdef uint8_t* bytes = buffers.quantised.data()
    cdef size_t row
    for row in range(buffers.vectors.size()):
        buffers.vectors[row].bytes = bytes + row * size
        buffers.vectors[row].scale = quantise_vector(inputs + row * size, size, bytes + row * size)
