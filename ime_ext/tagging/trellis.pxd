from libc.stdint cimport int32_t
from libcpp.vector cimport vector


cdef struct TrellisStep:
    size_t label_count
    size_t node_offset  # index in `node_scores` of this step's first label
    size_t edge_offset  # index in `edge_factors` of the incoming block; steps may share a block


# A path selects one label at each step. Its score is the sum of its node scores and of the
# logarithms of its edge factors. A block of edge factors is a row-major matrix of shape
# (labels of the previous step, labels of this step).
cdef struct Trellis:
    vector[TrellisStep] steps
    vector[double] node_scores
    vector[double] edge_factors
    # Outputs of the loss functions: derivatives with respect to the two arrays above.
    vector[double] node_gradients
    vector[double] edge_gradients
    # Scratch arrays with one value per node. Each step is scaled separately to prevent overflow.
    vector[double] potentials
    vector[double] forward


cdef double score_path(const Trellis* trellis, const int32_t* path) noexcept nogil
cdef void find_best_path(Trellis* trellis, int32_t* path) noexcept nogil
cdef double compute_log_partition(Trellis* trellis) noexcept nogil
cdef void normalise_locally(Trellis* trellis) noexcept nogil
cdef double compute_global_loss(Trellis* trellis, const int32_t* path) noexcept nogil
cdef double compute_local_loss(Trellis* trellis, const int32_t* path) noexcept nogil
