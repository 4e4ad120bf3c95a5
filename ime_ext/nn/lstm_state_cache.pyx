"""Scores continuations of one context with the LSTM, and caches its states in a prefix tree."""

from libc.math cimport NAN, expf, isnan, logf
from libc.stdint cimport uint32_t, uint64_t
from libcpp.vector cimport vector

from ime_ext.nn.lstm cimport (
    LstmBuffers, LstmStep, LstmWeights, QuantizedLstm, clear_state, get_last_character,
    get_state_size, push_character, run_steps, score_next_character, score_word_end,
)
from ime_ext.nn.quantized_model cimport find_character_id, get_emission_log_prob

cdef size_t EVICTION_INTERVAL = 160  # new nodes between evictions
cdef size_t MAX_IDLE_CALLS = 6  # an eviction keeps nodes used this recently; about one syllable
cdef size_t LARGE_TREE_SIZE = 400  # nodes; above it an eviction keeps only the last call's
cdef size_t MAX_BATCH_SIZE = 24  # steps; each needs 16 KB of scratch space

cdef enum NodeStatus:  # a node needs its LSTM state only to score what follows it
    NO_STATE, STATE_REQUESTED, HAS_STATE, FREE

cdef struct PrefixNode:  # the context, which is node 0, plus some characters
    uint64_t trigram  # see `LstmStep`
    uint32_t code_point  # its last character
    int parent, first_child, next_sibling  # 0 means no child or no sibling
    size_t last_used  # the value of `call_count` when a text last passed through it
    float score  # ln P(the characters from the root to here)
    float clause_end_score  # NaN until it is requested
    NodeStatus status


cdef class LstmStateCache:
    """One thread may use it at a time. All text must be normalised.

    `clause_end_characters` are the characters whose probabilities sum to that of a clause end.
    """

    cdef QuantizedLstm lstm
    cdef const LstmWeights* weights
    cdef size_t state_size  # floats
    cdef vector[uint32_t] clause_end_ids
    cdef str context
    cdef vector[PrefixNode] nodes
    cdef vector[vector[float]] states  # parallel to `nodes`; each is allocated on first use
    cdef vector[int] free_nodes
    cdef vector[int] unscored_nodes  # in order of creation, so parents come first
    cdef vector[int] requested_nodes
    cdef size_t call_count, eviction_threshold
    cdef LstmBuffers buffers

    def __init__(self, QuantizedLstm lstm not None, str clause_end_characters):
        self.lstm, self.weights = lstm, &lstm.weights
        self.state_size = get_state_size(self.weights)
        self.clause_end_ids = [
            find_character_id(&self.lstm.alphabet, ord(character))
            for character in clause_end_characters
        ]
        self.context = None
        self.set_context("")

    def set_context(self, str context):
        """Make the root the state after `context`. Only text appended to the last one is run."""
        if context == self.context:
            return
        self.nodes.resize(1)
        self.states.resize(1)
        self.states[0].resize(self.state_size)
        self.free_nodes.clear()
        cdef PrefixNode* root = &self.nodes[0]
        if self.context is None or not context.startswith(self.context):
            self.context, root.trigram = "", 0
            clear_state(self.weights, self.get_state(0))
        root.first_child, root.clause_end_score, root.status = 0, NAN, HAS_STATE
        self.eviction_threshold = EVICTION_INTERVAL
        cdef vector[LstmStep] steps
        cdef Py_UCS4 character
        for character in context[len(self.context):]:
            root.trigram = push_character(
                root.trigram, find_character_id(&self.lstm.alphabet, character)
            )
            steps.push_back(LstmStep(root.trigram, self.get_state(0), self.get_state(0)))
        self.context = context
        with nogil:
            self.run_in_batches(steps)

    def score_texts(self, texts, bint endings=True) -> tuple:
        """Return three lists of log probabilities, each parallel to `texts`.

        They are for the text after the context, for a clause end after the text, and for a word end
        there. If `endings` is false, the second list is all 0, which saves one step per text.
        """
        cdef vector[int] leaves
        cdef int node
        cdef Py_UCS4 character
        if self.count_nodes() > self.eviction_threshold:
            self.evict_idle_nodes()
        self.call_count += 1
        for text in [<str?>text for text in texts]:  # raises before the tree is changed
            node = 0
            for character in <str>text:
                node = self.get_or_add_child(node, character)
            leaves.push_back(node)
            if endings:
                self.request_state(node)
        with nogil:
            self.compute_requested_states()
            self.score_new_nodes()
        return (
            [self.nodes[node].score for node in leaves],
            [self.get_clause_end_score(node) if endings else 0 for node in leaves],
            [self.get_word_end_score(node) if node else 0 for node in leaves],
        )

    def __len__(self):
        """Return the number of cached prefixes, including the root."""
        return self.count_nodes()

    cdef inline size_t count_nodes(self) noexcept nogil:
        return self.nodes.size() - self.free_nodes.size()

    cdef inline float* get_state(self, int node) noexcept nogil:
        return self.states[node].data()

    cdef int get_or_add_child(self, int parent, uint32_t code_point) noexcept:
        cdef int node = self.nodes[parent].first_child
        cdef uint32_t character_id
        while node and self.nodes[node].code_point != code_point:
            node = self.nodes[node].next_sibling
        if not node:
            if self.free_nodes.empty():
                self.free_nodes.push_back(self.nodes.size())
                self.nodes.resize(self.nodes.size() + 1)
            node = self.free_nodes.back()
            self.free_nodes.pop_back()
            character_id = find_character_id(&self.lstm.alphabet, code_point)
            self.nodes[node] = PrefixNode(
                trigram=push_character(self.nodes[parent].trigram, character_id),
                code_point=code_point, parent=parent, first_child=0,
                next_sibling=self.nodes[parent].first_child, last_used=0, score=0,
                clause_end_score=NAN, status=NO_STATE,
            )
            self.nodes[parent].first_child = node
            self.unscored_nodes.push_back(node)
            self.request_state(parent)
        self.nodes[node].last_used = self.call_count
        return node

    cdef void request_state(self, int node) noexcept:
        if self.nodes[node].status == NO_STATE:
            self.nodes[node].status = STATE_REQUESTED
            self.requested_nodes.push_back(node)

    cdef void compute_requested_states(self) noexcept nogil:
        """Order the steps by depth in the tree, so that adjacent steps are independent."""
        cdef vector[int] deferred, level
        cdef vector[LstmStep] steps
        cdef int node, parent
        self.states.resize(self.nodes.size())
        while not self.requested_nodes.empty():
            deferred.clear()
            level.clear()
            for node in self.requested_nodes:
                parent = self.nodes[node].parent
                if self.nodes[parent].status != HAS_STATE:
                    deferred.push_back(node)
                    continue
                level.push_back(node)
                self.states[node].resize(self.state_size)
                steps.push_back(
                    LstmStep(self.nodes[node].trigram, self.get_state(parent), self.get_state(node))
                )
            for node in level:
                self.nodes[node].status = HAS_STATE
            self.requested_nodes.swap(deferred)
        self.run_in_batches(steps)

    cdef void run_in_batches(self, const vector[LstmStep]& steps) noexcept nogil:
        cdef size_t begin = 0, count
        while begin < steps.size():
            count = min(MAX_BATCH_SIZE, steps.size() - begin)
            run_steps(self.weights, &steps[begin], count, &self.buffers)
            begin += count

    cdef void score_new_nodes(self) noexcept nogil:
        cdef PrefixNode* node
        cdef uint32_t character_id
        cdef int index
        for index in self.unscored_nodes:
            node = &self.nodes[index]
            character_id = get_last_character(node.trigram)
            node.score = self.nodes[node.parent].score + (
                score_next_character(self.weights, self.get_state(node.parent), character_id)
                + get_emission_log_prob(&self.lstm.alphabet, character_id)
            )
        self.unscored_nodes.clear()

    cdef float get_clause_end_score(self, int node) noexcept:
        cdef const float* state = self.get_state(node)
        cdef float probability = 1e-30  # keeps the logarithm finite
        cdef uint32_t character_id
        if isnan(self.nodes[node].clause_end_score):
            for character_id in self.clause_end_ids:
                probability += expf(score_next_character(self.weights, state, character_id))
            self.nodes[node].clause_end_score = logf(probability)
        return self.nodes[node].clause_end_score

    cdef float get_word_end_score(self, int node) noexcept:
        cdef uint32_t character_id = get_last_character(self.nodes[node].trigram)
        return score_word_end(self.weights, self.get_state(self.nodes[node].parent), character_id)

    cdef void evict_idle_nodes(self) noexcept:
        """Free the nodes that recent calls did not use, and relink the others."""
        cdef int index
        cdef PrefixNode* node
        cdef size_t max_idle_calls = 0 if self.count_nodes() > LARGE_TREE_SIZE else MAX_IDLE_CALLS
        self.free_nodes.clear()
        for index in range(<int>self.nodes.size()):
            self.nodes[index].first_child = 0
        for index in range(1, <int>self.nodes.size()):
            node = &self.nodes[index]
            # A free node stays free even if it was used recently: its parent may have been reused.
            if node.status == FREE or node.last_used + max_idle_calls < self.call_count:
                node.status = FREE
                self.free_nodes.push_back(index)
            else:
                node.next_sibling = self.nodes[node.parent].first_child
                self.nodes[node.parent].first_child = index
        self.eviction_threshold = self.count_nodes() + EVICTION_INTERVAL
