from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

class LinearChain:
    def __init__(
        self,
        row_starts: NDArray[np.uint32],
        targets: NDArray[np.uint32],
        weights: NDArray[np.float32],
        boundaries: NDArray[np.int64],
        label_counts: NDArray[np.int32],
        attribute_rows: NDArray[np.int32],
        transition_rows: NDArray[np.int32],
        is_locally_normalised: bool,
        network_output: tuple[NDArray[np.float32], NDArray[np.int64]] | None = None,
    ) -> None: ...
    def find_best_labels(self, label_indices: NDArray[np.int32]) -> None: ...
    def compute_log_probs(self, sentence: int, paths: Iterable[Sequence[int]]) -> list[float]: ...
    def accumulate_gradients(
        self,
        label_indices: NDArray[np.int32],
        weight_gradients: NDArray[np.float32],
        score_gradients: NDArray[np.float32] | None = None,
    ) -> float: ...
    def train_sentences(
        self,
        sentences: NDArray[np.int64],
        label_indices: NDArray[np.int32],
        squared_gradient_sums: NDArray[np.float32],
        weight_decays: NDArray[np.float32],
        learning_rate: float,
    ) -> float: ...
