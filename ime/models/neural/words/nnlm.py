"""The feed-forward network of Bengio et al. (2003).

The scores are y = b + Wx + U tanh(d + Hx), where x is the context's concatenated embeddings.
"""

import numpy as np

from ime.models.neural.words.config import WordNetworkConfig
from ime.models.neural.words.network import (
    NetworkWeights,
    SoftmaxNetwork,
    initialise_embeddings,
    initialise_layer,
)
from ime.training.arrays import Array, FloatArray, IntArray


class Nnlm(SoftmaxNetwork):
    """With direct connections, x is appended to the state, and `outputs` is U followed by W."""

    name = "nnlm"

    @classmethod
    def initialise_weights(
        cls, config: WordNetworkConfig, frequencies: FloatArray, rng: np.random.Generator
    ) -> NetworkWeights:
        input_size = (config.order - 1) * config.dimension
        state_size = config.hidden_size + config.has_direct_connections * input_size
        return {
            "features": initialise_embeddings(rng, len(frequencies), config.dimension),
            "hidden": initialise_layer(rng, input_size, config.hidden_size),
            "hidden_bias": np.zeros(config.hidden_size),
            "outputs": np.zeros((len(frequencies), state_size)),
            "bias": np.log(frequencies),
        }

    def compute_states(self, contexts: IntArray, previous_states: Array) -> Array:
        inputs = self.embed_contexts(contexts)
        hidden = self.backend.tanh(inputs @ self.weights["hidden"] + self.weights["hidden_bias"])
        has_direct_connections = self.state_size > hidden.shape[-1]
        return self.backend.concatenate([hidden, inputs]) if has_direct_connections else hidden
