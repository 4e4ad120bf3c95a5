import numpy as np
from numpy.typing import NDArray

class Word2Vec:
    def __init__(
        self,
        input_vectors: NDArray[np.float32],
        output_vectors: NDArray[np.float32],
        keep_probabilities: NDArray[np.float32],
        *,
        cbow: bool,
        window: int,
        negative: int,
        branches: NDArray[np.int32] | None = None,
        noise: NDArray[np.int32] | None = None,
        biases: NDArray[np.float32] | None = None,
    ) -> None: ...
    def train_tokens(self, ids: NDArray[np.int32], learning_rate: float, seed: int) -> None: ...

def build_huffman_tree(counts: NDArray[np.int64]) -> bytes: ...
