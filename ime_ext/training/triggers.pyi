from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

type _IdArray = NDArray[np.int32]

TRIGGER_WINDOW_SIZE: int
TRIGGER_DTYPE: np.dtype[np.void]

def split_vocabulary(
    word_counts: NDArray[np.int64], token_count: int, memory_bytes: int
) -> list[range]: ...

class TriggerSelector:
    def __init__(self, word_counts: NDArray[np.int64], token_count: int, words: range) -> None: ...
    def add_passages(self, ids: _IdArray, boundaries: NDArray[np.int64]) -> None: ...
    def select_targets(self, word_id: int, max_count: int) -> NDArray[np.void]: ...

class TriggerTable:
    def __init__(
        self, starts: _IdArray, targets: _IdArray, strengths: NDArray[np.float32]
    ) -> None: ...
    def sum_strengths(
        self, context: Sequence[int], continuations: Sequence[Sequence[int]]
    ) -> NDArray[np.float64]: ...
