import numpy as np
from numpy.typing import NDArray

class HmmLdaSampler:
    def __init__(
        self,
        ids: NDArray[np.int32],
        document_starts: NDArray[np.int64],
        states: NDArray[np.uint16],
        emission_counts: NDArray[np.int32],
        topic_count: int,
        priors: dict[str, float],
    ) -> None: ...
    def run_sweep(self, seed: int) -> None: ...
