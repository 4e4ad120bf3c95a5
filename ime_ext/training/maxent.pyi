from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type _IdArray = NDArray[np.int32]
type _FloatArray = NDArray[np.float32]

IGNORED: int
WORD: int
CLASS: int

class OutcomeIndex:
    def __init__(self, word_classes: _IdArray) -> None: ...
    def extract_features(
        self, template: Sequence[int], windows: _IdArray
    ) -> NDArray[np.uint64]: ...

class MaxentParameters:
    def __init__(
        self,
        outcomes: OutcomeIndex,
        templates: Sequence[Sequence[int]],
        features: NDArray[np.uint64],
        lambdas: _FloatArray,
        biases: _FloatArray,
    ) -> None: ...
    def compute_probabilities(self, windows: _IdArray) -> _FloatArray: ...
    def train_factor(
        self, windows: _IdArray, is_class_factor: bool, learning_rate: float
    ) -> None: ...
