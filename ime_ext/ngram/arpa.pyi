import numpy as np
from numpy.typing import NDArray

from ime_ext.core.vocabulary import WordIndex

def parse_lines(text: str, order: int, index: WordIndex) -> tuple[bytes, bytes, bytes]: ...
def format_lines(
    ngrams: NDArray[np.int32],
    scores: NDArray[np.float64],
    backoffs: NDArray[np.float64],
    index: WordIndex,
) -> bytes: ...
