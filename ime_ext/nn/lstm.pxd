from libc.stdint cimport int8_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from ime_ext.core.file_section cimport FileBackedSection, FileLocation
from ime_ext.nn.quantized_model cimport (
    EmbeddingTable, QuantizedMatrix, QuantizedModel, QuantizedVector
)
from ime_ext.nn.row_table cimport RowTable

cdef struct LstmWeights:
    const uint64_t* ngram_keys  # sorted; packed as `LstmStep.trigram` is
    size_t ngram_count
    RowTable ngram_embeddings  # parallel to `ngram_keys`
    EmbeddingTable input_embeddings, output_embeddings  # by character id
    EmbeddingTable word_end_embeddings  # of dimension 0 if the model does not predict word ends
    QuantizedMatrix input_matrix  # rows: the four gates, then a skip connection to the output
    QuantizedMatrix recurrent_matrix
    QuantizedMatrix projection_matrix  # from the hidden vector to the output vector
    const float* gate_bias
    const float* output_bias
    const float* word_end_bias
    size_t hidden_size
    int instruction_set

# An LSTM state is `get_state_size` floats: the cell, the output vector, and then the quantised
# hidden vector as one scale followed by its bytes.
cdef struct LstmStep:
    uint64_t trigram  # the ids of the last three characters, each plus 1, 16 bits each, last lowest
    const float* state
    float* next_state  # may be `state`

cdef struct LstmBuffers:  # scratch space for one thread
    vector[float] floats, input_products, recurrent_products, projections
    vector[uint8_t] input_bytes
    vector[int8_t] table_row
    vector[QuantizedVector] vectors
    vector[int] product_indices  # per step, its row of `recurrent_products`


cdef class QuantizedLstm(QuantizedModel):
    cdef LstmWeights weights
    cdef FileBackedSection ngram_section  # keeps the descriptor of `ngram_embeddings` open


cdef size_t get_state_size(const LstmWeights* weights) noexcept nogil
cdef void clear_state(const LstmWeights* weights, float* state) noexcept nogil
cdef float score_next_character(
    const LstmWeights* weights, const float* state, uint32_t character_id
) noexcept nogil
cdef float score_word_end(
    const LstmWeights* weights, const float* state, uint32_t character_id
) noexcept nogil
cdef void run_steps(
    const LstmWeights* weights, const LstmStep* steps, size_t count, LstmBuffers* buffers
) noexcept nogil

cdef inline uint64_t push_character(uint64_t trigram, uint32_t character_id) noexcept nogil:
    return (trigram << 16 | (character_id + 1)) & 0xFFFFFFFFFFFFULL

cdef inline uint32_t get_last_character(uint64_t trigram) noexcept nogil:
    return (trigram & 0xFFFF) - 1
