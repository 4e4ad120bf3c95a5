"""Skip-gram and CBOW (Mikolov et al. 2013), with hierarchical softmax, NCE or negative sampling.

All three objectives are logistic regressions on a set of output rows, the targets: the nodes on the
centre word's Huffman path, or that word and its noise words. Skip-gram shares one set of targets
among the context words of a window (Ji et al. 2016), so a step is a product of two small matrices.
Threads update the shared rows without locks.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from ime_ext.training.simd cimport (
    CACHE_LINE_FLOATS,
    LogisticBatch,
    SimdKernels,
    draw_integer,
    draw_uniform,
    get_simd_kernels,
    prefetch_row,
)

cdef enum:
    LINE_BREAK = -1
    MAX_TARGETS = 128  # exceeds the depth of a Huffman tree over any 64-bit counts


# See the `Word2Vec` class for the meaning of the fields.
cdef struct Word2VecParameters:
    const SimdKernels* kernels
    float* input_vectors
    float* output_vectors
    float* biases  # NULL unless the objective is NCE
    const int32_t* branches  # NULL unless the objective is hierarchical softmax
    const int32_t* noise
    const float* keep_probabilities
    size_t dimension, noise_size
    int32_t word_count, window, negative
    bint cbow


cdef struct TargetSet:
    size_t count
    int32_t output_indices[MAX_TARGETS]
    float* rows[MAX_TARGETS]
    float labels[MAX_TARGETS]


cdef inline void add_target(
    const Word2VecParameters* model, TargetSet* targets, int32_t output_index, bint label
) noexcept nogil:
    targets.output_indices[targets.count] = output_index
    targets.rows[targets.count] = model.output_vectors + output_index * model.dimension
    targets.labels[targets.count] = label
    targets.count += 1


cdef inline void select_targets(
    const Word2VecParameters* model, TargetSet* targets, int32_t word_id, const int32_t* noise_words
) noexcept nogil:
    """Fill `targets` for the centre word `word_id`, and prefetch their rows."""
    cdef int32_t branch, k
    targets.count = 0
    if word_id == LINE_BREAK:
        return
    if model.branches:
        branch = model.branches[word_id]
        while branch >= 0:
            add_target(model, targets, branch >> 1, branch & 1)
            branch = model.branches[model.word_count + (branch >> 1)]
    else:
        add_target(model, targets, word_id, True)
        for k in range(model.negative):
            # NCE keeps a noise word that equals the centre word, or its estimate would be biased.
            if noise_words[k] != word_id or model.biases:
                add_target(model, targets, noise_words[k], False)
    # The later nodes of a Huffman path are near the root, and so are already cached.
    for k in range(min(<int32_t>targets.count, 1 + model.negative)):
        prefetch_row(targets.rows[k], model.dimension)


cdef void train_window(
    const Word2VecParameters* model, TargetSet* targets, vector[float*]& context_rows,
    float learning_rate, float* scratch,
) noexcept nogil:
    """Take one SGD step. `scratch` has capacity for two rows.

    As in the original word2vec, each context word of CBOW gets the whole update of their mean.
    """
    cdef float biases[MAX_TARGETS]
    cdef float* mean = scratch
    cdef float* mean_update = scratch + model.dimension
    cdef size_t k, context_size = context_rows.size()
    cdef LogisticBatch batch = LogisticBatch(
        context_rows.data(), context_rows.data(), context_size, &targets.rows[0],
        &targets.labels[0], &biases[0], targets.count, model.dimension, learning_rate,
    )
    for k in range(targets.count):
        biases[k] = model.biases[targets.output_indices[k]] if model.biases else 0
    if model.cbow:
        model.kernels.average_rows(context_rows.data(), context_size, model.dimension, mean)
        memset(mean_update, 0, model.dimension * sizeof(float))
        batch.hidden_rows, batch.hidden_updates, batch.hidden_count = &mean, &mean_update, 1
    model.kernels.train_logistic(&batch)
    if model.cbow:
        model.kernels.add_to_rows(context_rows.data(), context_size, model.dimension, mean_update)
    if model.biases:
        # Compute all deltas before applying any, because a word may be a target twice.
        for k in range(targets.count):
            biases[k] -= model.biases[targets.output_indices[k]]
        for k in range(targets.count):
            model.biases[targets.output_indices[k]] += biases[k]


cdef vector[int32_t] subsample_tokens(
    const Word2VecParameters* model, const int32_t* ids, size_t token_count, uint64_t* rng_state
) noexcept nogil:
    """Return a LINE_BREAK, the tokens that are kept, and `window + 3` LINE_BREAKs of padding."""
    cdef vector[int32_t] tokens = vector[int32_t](token_count + model.window + 4, LINE_BREAK)
    cdef size_t i, kept_count = 1
    cdef int32_t word_id
    for i in range(token_count):
        word_id = ids[i]
        if 0 <= word_id < model.word_count:
            tokens[kept_count] = word_id
            kept_count += draw_uniform(rng_state) < model.keep_probabilities[word_id]
        elif word_id > model.word_count:
            tokens[kept_count] = LINE_BREAK
            kept_count += 1
    tokens[kept_count] = LINE_BREAK
    tokens.resize(kept_count + model.window + 3)
    return tokens


cdef void run_pass(
    const Word2VecParameters* model, const int32_t* ids, size_t token_count, float learning_rate,
    uint64_t rng_state,
) noexcept nogil:
    cdef vector[int32_t] tokens = subsample_tokens(model, ids, token_count, &rng_state)
    # Drawn in advance, so that the table reads overlap and the rows can be prefetched.
    cdef vector[int32_t] noise_words = vector[int32_t](tokens.size() * model.negative)
    cdef vector[float] buffer = vector[float](2 * model.dimension + CACHE_LINE_FLOATS)
    cdef float* aligned_scratch = (
        buffer.data() + (-(<size_t>buffer.data() // sizeof(float))) % CACHE_LINE_FLOATS
    )
    cdef vector[float*] context_rows
    cdef TargetSet targets[2]  # double buffer: the targets of token i are at index i & 1
    cdef size_t i
    cdef int32_t radius, distance, direction, word
    for i in range(0 if model.branches else noise_words.size()):
        noise_words[i] = model.noise[draw_integer(&rng_state, model.noise_size)]
    for i in range(tokens.size() - model.window - 2):
        select_targets(
            model, &targets[~i & 1], tokens[i + 1], noise_words.data() + i * model.negative
        )
        word = tokens[i + model.window + 1]
        if word != LINE_BREAK:
            prefetch_row(model.input_vectors + word * model.dimension, model.dimension)
        if tokens[i] == LINE_BREAK:
            continue
        radius = 1 + draw_integer(&rng_state, model.window)
        context_rows.clear()
        for direction in range(-1, 2, 2):
            for distance in range(1, radius + 1):
                word = tokens[i + direction * distance]
                if word == LINE_BREAK:
                    break
                context_rows.push_back(model.input_vectors + word * model.dimension)
        if context_rows.size():
            train_window(model, &targets[i & 1], context_rows, learning_rate, aligned_scratch)


cdef class Word2Vec:
    """Trains `input_vectors` and `output_vectors`, both of shape (words, dimension), in place.

    `keep_probabilities` has each word's probability of surviving subsampling. `window` is the
    maximum context radius, and `negative` the number of noise words per centre word.

    The optional arrays select the objective:
    - `branches`, from `build_huffman_tree`: hierarchical softmax;
    - `noise`, a table of word ids to draw from uniformly: negative sampling;
    - `noise` and `biases`, which has one item per word and is trained too: NCE.
    """

    cdef Word2VecParameters model
    cdef tuple arrays  # keeps alive the buffers that `model` points into

    def __init__(
        self, float[:, ::1] input_vectors not None, float[:, ::1] output_vectors not None,
        const float[::1] keep_probabilities not None, *, bint cbow, int32_t window,
        int32_t negative, const int32_t[::1] branches=None, const int32_t[::1] noise=None,
        float[::1] biases=None,
    ):
        cdef Py_ssize_t word_count = input_vectors.shape[0], dimension = input_vectors.shape[1]
        if dimension % CACHE_LINE_FLOATS:
            raise ValueError(
                f"dimension must be a multiple of {CACHE_LINE_FLOATS}, got {dimension}"
            )
        if output_vectors.shape[0] != word_count or output_vectors.shape[1] != dimension:
            raise ValueError(f"output_vectors must have shape ({word_count}, {dimension})")
        if len(keep_probabilities) != word_count:
            raise ValueError(
                f"keep_probabilities must have {word_count} items, got {len(keep_probabilities)}"
            )
        if biases is not None and len(biases) != word_count:
            raise ValueError(f"biases must have {word_count} items, got {len(biases)}")
        if window < 1:
            raise ValueError(f"window must be at least 1, got {window}")
        if not 0 <= negative < MAX_TARGETS:
            raise ValueError(f"negative must be 0 to {MAX_TARGETS - 1}, got {negative}")
        if branches is None and (noise is None or len(noise) == 0):
            raise ValueError("either branches or a non-empty noise table is required")
        if branches is not None and len(branches) != 2 * word_count - 1:
            raise ValueError(f"branches must have {2 * word_count - 1} items, got {len(branches)}")
        self.arrays = input_vectors, output_vectors, keep_probabilities, branches, noise, biases
        self.model = Word2VecParameters(
            kernels=get_simd_kernels(), input_vectors=&input_vectors[0, 0],
            output_vectors=&output_vectors[0, 0], keep_probabilities=&keep_probabilities[0],
            biases=NULL, branches=NULL, noise=NULL, noise_size=0, dimension=dimension,
            word_count=word_count, window=window, negative=negative, cbow=cbow,
        )
        if branches is not None:
            self.model.branches = &branches[0]
        else:
            self.model.noise, self.model.noise_size = &noise[0], noise.shape[0]
        if biases is not None:
            self.model.biases = &biases[0]

    def train_tokens(self, const int32_t[::1] ids not None, float learning_rate, uint64_t seed):
        """Make one pass over `ids`. Releases the GIL.

        An id equal to the word count is a rare word, which is skipped. A higher id ends a line.
        """
        with nogil:
            run_pass(&self.model, &ids[0], ids.shape[0], learning_rate, seed)


def build_huffman_tree(const int64_t[::1] counts not None) -> bytes:
    """Return the Huffman tree of positive `counts` in descending order, as packed int32 values.

    There is one value per word and then one per inner node: twice the index of its parent among the
    inner nodes, plus 1 for a second child. The value of the root is -1.
    """
    cdef Py_ssize_t word_count = counts.shape[0], node, child, side
    cdef Py_ssize_t next_word = word_count - 1, next_node = 0  # the lightest unmerged of each type
    if not word_count:
        raise ValueError("counts must not be empty")
    cdef vector[int32_t] branches = vector[int32_t](2 * word_count - 1, -1)
    cdef vector[int64_t] node_counts = vector[int64_t](word_count - 1)
    for node in range(word_count - 1):
        for side in range(2):
            if next_word >= 0 and (
                next_node == node or counts[next_word] <= node_counts[next_node]
            ):
                child, next_word = next_word, next_word - 1
                node_counts[node] += counts[child]
            else:
                node_counts[node] += node_counts[next_node]
                child, next_node = word_count + next_node, next_node + 1
            branches[child] = 2 * node + side
    return (<char*>branches.data())[:branches.size() * sizeof(int32_t)]
