import numpy as np
from numpy.typing import NDArray

def find_argmax_tokens(
    token_activations: NDArray[np.float32],
    distance_activations: NDArray[np.float32],
    boundaries: NDArray[np.int64],
    argmax_tokens: NDArray[np.int32],
) -> None: ...
