"""The hierarchical log-bilinear model of Mnih and Hinton (2008).

The context's embeddings r_i predict an embedding p = Σ c_i ∘ r_i, which is the state. Then
P(right | node) = sigmoid(p·q_node + b_node).
"""

import numpy as np

from ime.models.neural.words.config import WordNetworkConfig
from ime.models.neural.words.network import NetworkWeights, initialise_embeddings
from ime.models.neural.words.tree import TreeNetwork, WordTree
from ime.training.arrays import Array, FloatArray, IntArray


class Hlbl(TreeNetwork):
    """The context matrices c_i are diagonal, as in the paper's experiments."""

    name = "hlbl"

    @classmethod
    def initialise_weights(
        cls,
        config: WordNetworkConfig,
        tree: WordTree,
        frequencies: FloatArray,
        rng: np.random.Generator,
    ) -> NetworkWeights:
        """Return random weights under which each word's probability is its frequency."""
        node_biases = tree.compute_unigram_logits(frequencies)
        distances = np.arange(config.order - 1, 0, -1)[:, None]
        return {
            "features": initialise_embeddings(rng, len(frequencies), config.dimension),
            "context": rng.normal(0, 1 / distances, (len(distances), config.dimension)),
            "nodes": np.zeros((len(node_biases), config.dimension)),
            "node_bias": node_biases,
        }

    @property
    def state_size(self) -> int:
        return int(self.weights["features"].shape[1])

    def compute_states(self, contexts: IntArray, previous_states: Array) -> Array:
        embeddings = self.backend.gather_rows(self.weights["features"], contexts)
        return (embeddings * self.weights["context"]).sum(-2)

    def score_nodes(self, states: Array, state_rows: IntArray, nodes: IntArray) -> Array:
        return self.backend.dot_row_pairs(states, state_rows, self.weights["nodes"], nodes)

    def compute_mean_states(self, ids: IntArray) -> FloatArray:
        """Return, for each word, the mean of the states that predict it in the text `ids`."""
        sums = np.zeros(self.weights["features"].shape, np.float32)
        for positions, states in self.iter_states(ids):
            order = np.argsort(ids[positions])
            words, first_indices = np.unique(ids[positions][order], return_index=True)
            sums[words] += np.add.reduceat(states[order], first_indices)
        return np.asarray(sums / np.bincount(ids, minlength=len(sums)).clip(1)[:, None])
