import numpy as np
from numpy.typing import NDArray

type _IdArray = NDArray[np.int32]

def find_children(
    starts: _IdArray, children: _IdArray, parents: _IdArray, words: _IdArray
) -> _IdArray: ...
