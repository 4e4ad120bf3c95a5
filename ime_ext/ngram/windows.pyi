from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ime_ext.ngram.table import NgramTable

type _IdArray = NDArray[np.int32]

def build_distinct_windows(
    context: Iterable[int], continuations: Sequence[Sequence[int]], order: int, begin: int, end: int
) -> tuple[_IdArray, _IdArray]: ...
def score_table_windows(model: NgramTable, rows: _IdArray) -> NDArray[np.float32]: ...
def get_matched_lengths(model: NgramTable, rows: _IdArray) -> _IdArray: ...
