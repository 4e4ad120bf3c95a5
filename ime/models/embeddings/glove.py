"""GloVe (Pennington et al. 2014): initialisation and scheduling for the training kernel."""

import numpy as np

from ime.errors import ImeError
from ime.models.embeddings.aligned_arrays import allocate_aligned_rows
from ime.models.embeddings.cooccurrence import count_cooccurrences
from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.models.embeddings.vectors import WordVectors
from ime.training.loop import TrainingLoop
from ime_ext.training import glove

_CELLS_PER_CHUNK = 50_000  # a thread's unit of work
_LEARNING_RATE = 0.07


def train_glove(
    corpus: EmbeddingCorpus,
    loop: TrainingLoop,
    *,
    dimension: int,
    window: int,
    x_max: float,
    shrinkage: float,
    epochs: int,
    seed: int,
) -> WordVectors:
    """Return each word's word vector plus its context vector, centred on the mean.

    A co-occurrence count of `x_max` or more has full weight in the loss. `shrinkage` weights an
    extra loss term, which pulls random word pairs towards their counts under independence.
    """
    cells, word_count = count_cooccurrences(corpus, loop, window), len(corpus.words)
    row_sums, column_sums = (
        np.bincount(cells[axis], cells["count"], word_count) for axis in ("row", "column")
    )
    marginals = row_sums + column_sums + 0.1
    # The sum of two words' values is the log of their expected count under independence.
    log_marginals = np.log(marginals / np.sqrt(np.sum(marginals))).astype(np.float32)
    glove.shuffle_cells(cells, seed)

    # The axes are: word; 0 as a word, 1 as a context; 0 the parameter, 1 its AdaGrad accumulator.
    vectors = allocate_aligned_rows(word_count, 2, 2, dimension)
    biases = np.zeros((word_count, 2, 2), np.float32)
    noise = np.random.default_rng(seed).random((word_count, 2, dimension), np.float32)
    vectors[:, :, 0, :dimension] = (noise - 0.5) / dimension
    del noise
    biases[:, :, 0] = log_marginals[:, None]
    vectors[:, :, 1] = biases[:, :, 1] = 1

    def train_chunk(start: int) -> float:
        return glove.train_cells(
            vectors,
            biases,
            log_marginals,
            cells[start : start + _CELLS_PER_CHUNK],
            learning_rate=_LEARNING_RATE,
            x_max=x_max,
            shrinkage=shrinkage,
        )

    def train_epoch(epoch: int) -> None:
        rng = np.random.default_rng([seed, epoch])
        chunk_starts = rng.permutation(range(0, len(cells), _CELLS_PER_CHUNK))
        if not np.isfinite(sum(loop.map_parallel(train_chunk, chunk_starts))):
            raise ImeError("training diverged: try a higher --x-max or a lower --shrinkage")

    loop.run_rounds(epochs, {"vectors": vectors, "biases": biases}, train_epoch)
    matrix = vectors[:, :, 0, :dimension].sum(1)
    matrix -= np.average(matrix, 0, (corpus.frequencies**0.75).astype(np.float32))
    return WordVectors(corpus.words, matrix, corpus.frequencies)
