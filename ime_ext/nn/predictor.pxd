from libc.stdint cimport int8_t, uint8_t, uint32_t
from libcpp.vector cimport vector

from ime_ext.core.file_section cimport FileBackedSection
from ime_ext.nn.quantized_model cimport QuantizedMatrix, QuantizedModel, QuantizedVector
from ime_ext.nn.row_table cimport RowTable

cdef enum:
    WINDOW_SIZE = 3  # the number of preceding words in the input, after the topic vector
    FREQUENT_WORD_COUNT = 24000  # the first word ids, whose rows are read without a system call

cdef struct PredictorBuffers:  # scratch space for one thread
    vector[float] activations
    vector[uint8_t] quantised
    vector[QuantizedVector] vectors
    vector[int8_t] table_row


cdef class NextWordPredictor(QuantizedModel):
    cdef size_t dimension  # of a word: its vector, then its auxiliary embedding
    cdef size_t auxiliary_dimension
    # Rows for each first character, then each last character, then the most frequent words.
    cdef RowTable auxiliary_table
    cdef size_t word_row_count
    cdef FileBackedSection auxiliary_section  # keeps the descriptor of `auxiliary_table` open
    cdef QuantizedMatrix hidden_layer, output_layer
    cdef const float* hidden_bias
    cdef const float* output_bias

    cdef void load_auxiliary_table(self) except *
    cdef void add_auxiliary_embedding(
        self, uint32_t first_character, uint32_t last_character, uint32_t word_id,
        PredictorBuffers* buffers, float* out,
    ) noexcept
    cdef void predict_embeddings(
        self, const float* inputs, size_t count, PredictorBuffers* buffers, float* out
    ) noexcept
    cdef void apply_layer(
        self, const QuantizedMatrix* layer, const float* inputs, size_t count,
        PredictorBuffers* buffers,
    ) noexcept
