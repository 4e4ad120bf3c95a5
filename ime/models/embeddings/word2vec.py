"""Skip-gram and CBOW (Mikolov et al. 2013): sampling tables and scheduling for the kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ime.errors import ImeError
from ime.models.embeddings.aligned_arrays import allocate_aligned_rows
from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.models.embeddings.vectors import WordVectors
from ime.training.loop import TrainingLoop
from ime_ext.training.word2vec import Word2Vec, build_huffman_tree

_TOKENS_PER_SPAN = 10_000  # a thread's unit of work, trained at one learning rate
_SPANS_PER_ROUND = 1000
_NOISE_SLOTS_PER_WORD = 20  # the size of the table that noise words are sampled from


def train_word2vec(
    corpus: EmbeddingCorpus,
    loop: TrainingLoop,
    *,
    cbow: bool,
    objective: str,
    dimension: int,
    window: int,
    negative: int,
    sample: float,
    epochs: int,
    seed: int,
    add_outputs: bool = False,
) -> WordVectors:
    """Train CBOW or skip-gram vectors. One thread is reproducible on one instruction set.

    `objective` is "negative-sampling", "nce" or "hierarchical-softmax". `negative` is the number of
    noise words. Words more frequent than `sample` are subsampled, unless it is 0. `add_outputs`
    adds the output vectors to the input vectors, which brings co-occurring words closer.
    """
    word_count, rng = len(corpus.words), np.random.default_rng(seed)
    ratios = (sample or 1) / corpus.frequencies  # of the subsampling threshold to each frequency
    keep_probabilities = np.minimum(1, np.sqrt(ratios) + ratios).astype(np.float32)
    inputs, outputs = (allocate_aligned_rows(word_count, dimension) for _ in range(2))
    inputs[:, :dimension] = (2 * rng.random((word_count, dimension), np.float32) - 1) / dimension
    tables = _build_objective_tables(objective, corpus.counts, keep_probabilities, negative)
    model = Word2Vec(
        inputs, outputs, keep_probabilities, cbow=cbow, window=window, negative=negative, **tables
    )

    spans = np.concatenate(
        [corpus.sample_epoch_spans(_TOKENS_PER_SPAN, rng) for _ in range(epochs)]
    )
    if not len(spans):
        raise ImeError("the weights in --sources are so small that no text would be read")
    span_seeds = rng.integers(2**63, size=len(spans)).tolist()
    initial_learning_rate = 0.05 if cbow else 0.025

    def train_span(span_index: int) -> None:
        start, stop = spans[span_index]
        learning_rate = initial_learning_rate * (1 - span_index / len(spans))
        model.train_tokens(corpus.ids[start:stop], learning_rate, span_seeds[span_index])

    def train_round(round_index: int) -> None:
        span_indices = range(round_index * _SPANS_PER_ROUND, len(spans))[:_SPANS_PER_ROUND]
        list(loop.map_parallel(train_span, span_indices))

    arrays = {"inputs": inputs, "outputs": outputs}
    if "biases" in tables:
        arrays["biases"] = tables["biases"]
    loop.run_rounds(-(-len(spans) // _SPANS_PER_ROUND), arrays, train_round)
    if add_outputs:
        inputs += outputs
    return WordVectors(corpus.words, inputs[:, :dimension], corpus.frequencies)


def _build_objective_tables(
    objective: str,
    counts: NDArray[np.int64],
    keep_probabilities: NDArray[np.float32],
    noise_word_count: int,
) -> dict[str, NDArray[Any]]:
    """Return the keyword arguments of `Word2Vec` that select `objective`."""
    if objective == "hierarchical-softmax":
        return {"branches": np.frombuffer(build_huffman_tree(counts), np.int32)}
    noise_probabilities = counts**0.75 / np.sum(counts**0.75)
    slot_count = _NOISE_SLOTS_PER_WORD * len(counts)
    quantiles = (np.arange(slot_count) + 0.5) / slot_count
    noise_table = np.searchsorted(noise_probabilities.cumsum(), quantiles).astype(np.int32)
    if objective == "negative-sampling":
        return {"noise": noise_table}
    # NCE's logit is ln P(word) - ln(k Q(word)), for k noise words from Q (Mnih and Kavukcuoglu
    # 2013). Each word's learned bias absorbs the second term. P starts as the unigram distribution.
    unigram = counts * keep_probabilities / np.sum(counts * keep_probabilities)
    biases = np.log(unigram / (noise_word_count * noise_probabilities)).astype(np.float32)
    return {"noise": noise_table, "biases": biases}
