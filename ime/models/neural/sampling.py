"""The proposal distribution of a sampled softmax."""

import numpy as np

from ime.training.arrays import FloatArray

_FLATTENING_EXPONENT = 0.6  # a proposal flatter than the frequencies has lower variance
_RESCALING_ITERATIONS = 30


def compute_inclusion_probabilities(frequencies: FloatArray, sample_count: int) -> FloatArray:
    """Return each output's probability of being sampled. They sum to about `sample_count`."""
    if sample_count >= len(frequencies):
        return np.ones_like(frequencies)
    probabilities = frequencies**_FLATTENING_EXPONENT
    for _ in range(_RESCALING_ITERATIONS):
        probabilities = np.minimum(1, probabilities * sample_count / probabilities.sum())
    return probabilities
