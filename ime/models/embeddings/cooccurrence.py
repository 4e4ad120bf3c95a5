"""The sparse word co-occurrence matrix that GloVe and LSA factorise."""

import numpy as np
from numpy.typing import NDArray

from ime.errors import ImeError
from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.training.loop import TrainingLoop
from ime_ext.training.cooccurrence import CooccurrenceCounter

CELL_DTYPE = np.dtype([("row", np.uint32), ("column", np.uint32), ("count", np.float32)])

_SHARD_COUNT = 64  # independent of the thread count, so that the order of the cells is fixed


def count_cooccurrences(
    corpus: EmbeddingCorpus, loop: TrainingLoop, window: int
) -> NDArray[np.void]:
    """Return the non-zero cells on and above the diagonal, as records of `CELL_DTYPE`.

    Two words of one line at distance d <= `window` add 1 / d. Unknown words are removed first.
    """
    loop.report("Counting co-occurrences")
    counter = CooccurrenceCounter(corpus.ids[corpus.ids != corpus.unknown_id], len(corpus.words))

    def count_shard(shard_index: int) -> bytes:
        return counter.count_cells(shard_index, _SHARD_COUNT, window)

    cells = bytearray()
    for shard in loop.map_parallel(count_shard, range(_SHARD_COUNT)):
        cells += shard
    if not cells:
        raise ImeError("no line of the corpus has two words that reach --min-count")
    return np.frombuffer(cells, CELL_DTYPE)
