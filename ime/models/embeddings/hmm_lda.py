"""HMM-LDA (Griffiths et al. 2005): initialisation and scheduling for the Gibbs sampler."""

from functools import cache

import numpy as np

from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.models.embeddings.vectors import WordVectors
from ime.training.loop import TrainingLoop
from ime_ext.training.hmm_lda import HmmLdaSampler

_MAX_DOCUMENT_LENGTH = 500  # tokens; longer documents are split
_INITIAL_CLASS_FRACTION = 0.55  # of the tokens start in a syntactic class, and the rest in a topic
_DIRICHLET_PRIORS = {"topic": 0.1, "topic_word": 0.01, "class_word": 0.01, "transition": 0.1}


def train_hmm_lda(
    corpus: EmbeddingCorpus,
    loop: TrainingLoop,
    *,
    topic_count: int,
    class_count: int,
    epochs: int,
    seed: int,
) -> WordVectors:
    """Return, for each word, the square root of its distribution over topics and then classes.

    The cosine of two vectors is therefore a Bhattacharyya coefficient. The distribution is averaged
    over the last third of the Gibbs sweeps. An epoch is one sweep.
    """
    rng, word_count = np.random.default_rng(seed), len(corpus.words)
    # A token's assignment is a topic index, or `topic_count` plus a class index. Frequent words
    # start in the classes, where most of them will converge.
    is_frequent_word = corpus.frequencies.cumsum() < _INITIAL_CLASS_FRACTION
    starts_in_class = np.append(is_frequent_word, [False, False])[corpus.ids]
    assignments = rng.integers(topic_count, size=len(corpus.ids), dtype=np.uint16)
    assignments[starts_in_class] = rng.integers(
        topic_count, topic_count + class_count, np.count_nonzero(starts_in_class), np.uint16
    )
    sweep_seeds = rng.integers(2**63, size=epochs).tolist()
    counts = np.zeros((word_count + 1, topic_count + class_count), np.int32)  # with `unknown_id`
    count_sums = np.zeros(counts.shape, np.float32)

    @cache  # created on first use, after a checkpoint has been restored into `assignments`
    def get_sampler() -> HmmLdaSampler:
        bounds = corpus.split_documents(_MAX_DOCUMENT_LENGTH)
        return HmmLdaSampler(
            corpus.ids, bounds, assignments, counts, topic_count, _DIRICHLET_PRIORS
        )

    def train_epoch(epoch: int) -> None:
        get_sampler().run_sweep(sweep_seeds[epoch])
        if epoch >= 2 * epochs // 3:
            count_sums[:] += counts

    # Checkpoints store the arrays under these names.
    loop.run_rounds(epochs, {"roles": assignments, "sums": count_sums}, train_epoch)
    distributions = count_sums[:word_count] / count_sums[:word_count].sum(1, keepdims=True)
    return WordVectors(corpus.words, np.sqrt(distributions), corpus.frequencies)
