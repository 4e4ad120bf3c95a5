"""The hyperparameters of the word networks. Each command sets its own defaults."""

from dataclasses import dataclass

MAX_ORDER = 32


@dataclass(frozen=True)
class WordNetworkConfig:
    """Each network and trainer reads only the fields that apply to it."""

    order: int = 2  # the number of context words, plus one
    dimension: int = 0  # of a word embedding
    hidden_size: int = 0
    has_direct_connections: bool = False  # from the embeddings to the output layer
    # HLBL: the number of word trees that are joined under one root, and how they are split.
    tree_count: int = 1
    margin: float = 0  # a word takes both branches if their probabilities are this close to 1/2
    sample_count: int = 512  # words in the sampled softmax of a flat output layer
    gibbs_steps: int = 1  # in the contrastive divergence of the RBMs
    bptt_length: int = 1  # words of each stream in a batch, which limits back-propagation
    learning_rate: float = 0.01
    weight_decay: float = 0.1  # not applied to biases
    seed: int = 0

    def estimate_weight_count(self, word_count: int) -> int:
        """Return an approximate upper bound for any network with these sizes."""
        input_size = (self.order - 1) * self.dimension
        row_size = max(self.dimension, self.hidden_size)
        weights_per_word = (1 + self.tree_count) * row_size
        weights_per_word += self.has_direct_connections * input_size
        return word_count * weights_per_word + input_size * row_size
