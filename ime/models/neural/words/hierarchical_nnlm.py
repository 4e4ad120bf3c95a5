"""The hierarchical network of Morin and Bengio (2005).

P(right | node, context) = sigmoid(a_node + β·tanh(c + Wx + U N_node)), where x is the context's
concatenated embeddings and N_node is the node's embedding.
"""

import numpy as np

from ime.models.neural.words.config import WordNetworkConfig
from ime.models.neural.words.network import NetworkWeights, initialise_embeddings, initialise_layer
from ime.models.neural.words.tree import TreeNetwork, WordTree
from ime.training.arrays import Array, FloatArray, IntArray


class HierarchicalNnlm(TreeNetwork):
    """The state is c + Wx, the term that all nodes share."""

    name = "hierarchical-nnlm"

    @classmethod
    def initialise_weights(
        cls,
        config: WordNetworkConfig,
        tree: WordTree,
        frequencies: FloatArray,
        rng: np.random.Generator,
    ) -> NetworkWeights:
        """Return random weights under which each word's probability is about its frequency."""
        node_biases = tree.compute_unigram_logits(frequencies)
        dimension, hidden_size = config.dimension, config.hidden_size
        return {
            "features": initialise_embeddings(rng, len(frequencies), dimension),
            "hidden": initialise_layer(rng, (config.order - 1) * dimension, hidden_size),
            "hidden_bias": rng.normal(0, 0.5, hidden_size),
            "nodes": initialise_embeddings(rng, len(node_biases), dimension),
            "node_hidden": initialise_layer(rng, dimension, hidden_size),
            "output": initialise_layer(rng, hidden_size, 1)[:, 0],
            "node_bias": node_biases,
        }

    @property
    def state_size(self) -> int:
        return len(self.weights["hidden_bias"])

    def compute_states(self, contexts: IntArray, previous_states: Array) -> Array:
        return self.embed_contexts(contexts) @ self.weights["hidden"] + self.weights["hidden_bias"]

    def score_nodes(self, states: Array, state_rows: IntArray, nodes: IntArray) -> Array:
        gather_rows = self.backend.gather_rows
        distinct_nodes, inverse = np.unique(nodes, return_inverse=True)
        node_terms = (
            gather_rows(self.weights["nodes"], distinct_nodes) @ self.weights["node_hidden"]
        )
        inputs = gather_rows(states, state_rows) + gather_rows(node_terms, inverse)
        return self.backend.tanh(inputs) @ self.weights["output"]
