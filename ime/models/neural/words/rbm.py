"""The factored restricted Boltzmann machines of Mnih and Hinton (2007).

With binary hidden units h and word embeddings r_i, of which the last is the predicted word's:

    E(w, h) = -(Σ r_i W_i + b_h)·h - b_r·r_w - b_w

The state is the input of the hidden units without the predicted word's term. The stored weights
are `features` (r), `context` and `predicted` (W_i), `hidden_bias` (b_h), `feature_bias` (b_r) and
`bias` (b_w).
"""

from functools import cached_property

import numpy as np

from ime.models.neural.words.config import WordNetworkConfig
from ime.models.neural.words.network import (
    FlatOutputNetwork,
    NetworkWeights,
    initialise_embeddings,
    initialise_layer,
)
from ime.training.arrays import NUMPY_BACKEND, Array, FloatArray, IntArray

UNIT_GROUP_SIZE = 4  # hidden units marginalised by one matrix product; it must divide their number
_MAX_UNIT_INPUT = 20  # so that the exponential of a group's summed inputs fits in float32


class FactoredRbm(FlatOutputNetwork):
    name = "factored-rbm"

    @classmethod
    def initialise_weights(
        cls, config: WordNetworkConfig, frequencies: FloatArray, rng: np.random.Generator
    ) -> NetworkWeights:
        dimension, hidden_size = config.dimension, config.hidden_size
        return {
            "features": initialise_embeddings(rng, len(frequencies), dimension),
            "context": initialise_layer(rng, (config.order - 1) * dimension, hidden_size),
            "predicted": initialise_layer(rng, dimension, hidden_size),
            "hidden_bias": np.zeros(hidden_size),
            "feature_bias": np.zeros(dimension),
            "bias": np.log(frequencies),
        }

    @property
    def state_size(self) -> int:
        return len(self.weights["hidden_bias"])

    @property
    def embedding_bias(self) -> Array:
        """b_r, centred so that hidden units with mean 1/2 favour no word. It converges faster."""
        return self.weights["feature_bias"] - self.weights["predicted"].sum(-1) / 2

    def compute_states(self, contexts: IntArray, previous_states: Array) -> Array:
        return self.embed_contexts(contexts) @ self.weights["context"] + self.weights["hidden_bias"]

    def compute_word_inputs(self, word_ids: IntArray) -> Array:
        """Return the input that each predicted word contributes to the hidden units."""
        return (
            self.backend.gather_rows(self.weights["features"], word_ids) @ self.weights["predicted"]
        )

    def score_words(self, states: Array, word_ids: IntArray) -> Array:
        """Return the negative free energy: ln Σ exp(-E) over all values of the hidden units."""
        backend, weights = self.backend, self.weights
        embeddings = backend.gather_rows(weights["features"], word_ids)
        hidden_terms = backend.softplus(states + embeddings @ weights["predicted"]).sum(-1)
        embedding_terms = (embeddings * self.embedding_bias).sum(-1)
        return hidden_terms + (embedding_terms + backend.gather_rows(weights["bias"], word_ids))

    def score_vocabulary(self, states: FloatArray) -> FloatArray:
        """Return exact scores without evaluating a softplus for each state, word and unit.

        The sum over the configurations of a group of units is a dot product of two vectors. One
        depends only on the state, and the other only on the word.
        """
        # -ln P(unit is on) and -ln P(unit is off), given only the state.
        on_costs, off_costs = NUMPY_BACKEND.softplus(-states), NUMPY_BACKEND.softplus(states)
        state_factors = _multiply_group_factors(np.exp(-off_costs), np.exp(-on_costs))
        scores: FloatArray = off_costs.sum(-1, keepdims=True) + self._word_biases
        sums = np.empty_like(scores)
        for state_group, word_group in zip(state_factors, self._word_factors, strict=True):
            scores += np.log(np.matmul(state_group.T, word_group, out=sums), out=sums)
        return scores

    @cached_property
    def _word_biases(self) -> FloatArray:
        return np.asarray(self.weights["features"] @ self.embedding_bias + self.weights["bias"])

    @cached_property
    def _word_factors(self) -> FloatArray:
        inputs = self.weights["features"] @ self.weights["predicted"]
        on_factors = np.exp(inputs.clip(-_MAX_UNIT_INPUT, _MAX_UNIT_INPUT))
        return _multiply_group_factors(np.ones_like(on_factors), on_factors)


class TemporalFactoredRbm(FactoredRbm):
    """The hidden units also receive their means at the previous word, through a matrix.

    As in the paper, training treats those means as constants: no gradient flows back in time.
    """

    name = "temporal-factored-rbm"
    is_recurrent = True

    @classmethod
    def initialise_weights(
        cls, config: WordNetworkConfig, frequencies: FloatArray, rng: np.random.Generator
    ) -> NetworkWeights:
        weights = super().initialise_weights(config, frequencies, rng)
        return {**weights, "temporal": np.zeros((config.hidden_size, config.hidden_size))}

    def compute_states(self, contexts: IntArray, previous_states: Array) -> Array:
        time_steps = zip(
            super().compute_states(contexts, previous_states),
            self.compute_word_inputs(contexts[..., -1]),
            self.build_carry_mask(contexts),
            strict=True,
        )
        states = [previous_states]
        for context_inputs, previous_word_inputs, carry_mask in time_steps:
            means = self.backend.sigmoid(self.backend.detach(states[-1] + previous_word_inputs))
            states.append(context_inputs + (carry_mask * (means - 0.5)) @ self.weights["temporal"])
        return self.backend.stack(states[1:])


def _multiply_group_factors(off_factors: FloatArray, on_factors: FloatArray) -> FloatArray:
    """Multiply per-unit factors shaped (row, unit) for every on/off configuration of each group.

    The result has the shape (group, 2 ** UNIT_GROUP_SIZE, row).
    """
    row_count = len(off_factors)
    factors = np.stack([off_factors.T, on_factors.T], 1).reshape(-1, UNIT_GROUP_SIZE, 2, row_count)
    products = factors[:, 0]
    for unit in range(1, UNIT_GROUP_SIZE):
        outer_products = products[:, :, None] * factors[:, unit, None]
        products = outer_products.reshape(len(factors), -1, row_count)
    return np.ascontiguousarray(products)
