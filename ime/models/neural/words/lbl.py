"""The log-bilinear model of Mnih and Hinton (2007).

The context's embeddings r_i predict an embedding p = b_r + Σ r_i C_i, which is the state. A word w
scores p·r_w + b_w, so the input and output embeddings are tied.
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


class Lbl(SoftmaxNetwork):
    name = "lbl"

    @classmethod
    def initialise_weights(
        cls, config: WordNetworkConfig, frequencies: FloatArray, rng: np.random.Generator
    ) -> NetworkWeights:
        dimension = config.dimension
        return {
            "features": initialise_embeddings(rng, len(frequencies), dimension),
            "context": initialise_layer(rng, (config.order - 1) * dimension, dimension),
            "feature_bias": np.zeros(dimension),
            "bias": np.log(frequencies),
        }

    @property
    def output_embeddings(self) -> Array:
        return self.weights["features"]

    def compute_states(self, contexts: IntArray, previous_states: Array) -> Array:
        return (
            self.embed_contexts(contexts) @ self.weights["context"] + self.weights["feature_bias"]
        )
