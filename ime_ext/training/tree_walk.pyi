import numpy as np
from numpy.typing import NDArray

def find_leaves(
    nodes: NDArray[np.int32], answer_sets: NDArray[np.uint8], histories: NDArray[np.int32]
) -> NDArray[np.int32]: ...
