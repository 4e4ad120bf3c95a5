import numpy as np
from numpy.typing import NDArray

def train_cells(
    vectors: NDArray[np.float32],
    biases: NDArray[np.float32],
    log_marginals: NDArray[np.float32],
    cells: NDArray[np.void],
    *,
    learning_rate: float,
    x_max: float,
    shrinkage: float,
) -> float: ...
def shuffle_cells(cells: NDArray[np.void], seed: int) -> None: ...
