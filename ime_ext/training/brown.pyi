import numpy as np
from numpy.typing import NDArray

class BrownMerger:
    added_word_count: int
    def __init__(
        self, class_count: int, word_counts: NDArray[np.int64], word_slots: NDArray[np.int32]
    ) -> None: ...
    def add_word(
        self, bigram_keys: NDArray[np.uint64], bigram_counts: NDArray[np.integer], slot: int = -1
    ) -> None: ...
    def merge_best_pair(self) -> tuple[int, int]: ...
