import numpy as np
from numpy.typing import NDArray

def build_residual_table(
    word_hashes: NDArray[np.int64],
    ngrams: NDArray[np.int32],
    residuals: NDArray[np.float32],
    bucket_count: int,
    layout_fields: tuple[int, int, int],
) -> bytearray: ...
