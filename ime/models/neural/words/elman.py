"""Elman's network as a language model (Mikolov et al. 2010, 2011).

s(t) = sigmoid(U w(t) + W s(t-1)), and y(t) = softmax(V s(t) + b).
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


class Elman(SoftmaxNetwork):
    """The state is 4s - 2, which has derivative 1 and mean 0 at the start of training.

    U, W, V and b absorb that rescaling, so the model is equivalent, but it converges faster.
    """

    name = "elman"
    is_recurrent = True

    @classmethod
    def initialise_weights(
        cls, config: WordNetworkConfig, frequencies: FloatArray, rng: np.random.Generator
    ) -> NetworkWeights:
        return {
            "features": initialise_embeddings(rng, len(frequencies), config.hidden_size),
            "recurrent": initialise_layer(rng, config.hidden_size, config.hidden_size) / 2,
            "outputs": np.zeros((len(frequencies), config.hidden_size)),
            "bias": np.log(frequencies),
        }

    def compute_states(self, contexts: IntArray, previous_states: Array) -> Array:
        embeddings, carry_masks = self.embed_contexts(contexts), self.build_carry_mask(contexts)
        states = [previous_states]
        for embedding, carry_mask in zip(embeddings, carry_masks, strict=True):
            inputs = embedding + (carry_mask * states[-1]) @ self.weights["recurrent"]
            states.append(4 * self.backend.sigmoid(inputs) - 2)
        return self.backend.stack(states[1:])
