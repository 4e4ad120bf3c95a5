"""Trains the multi-prototype word vectors of Huang et al. (2012).

The first stage trains one vector for each word. Those vectors then cluster each frequent word's
occurrences by context. The second stage treats each cluster, or sense, as a separate word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.models.embeddings.ranking import HuangRankingNetwork
from ime.models.embeddings.ranking_task import RankingTask
from ime.models.embeddings.storage import save_vectors
from ime.models.embeddings.vectors import (
    Float32Matrix,
    WordVectors,
    fit_spherical_k_means,
    normalise_rows,
)
from ime.training.checkpoint import CheckpointFile, append_suffix
from ime.training.state import TrainingState
from ime.training.torch_trainer import StepCallback, TrainingConfig, train_network

_CONTEXT_OFFSETS = np.r_[-5:0, 1:6]  # of the words that determine an occurrence's sense
_MAX_CLUSTERED_WORDS = 6000
_MIN_OCCURRENCES_PER_PROTOTYPE = 50
_MAX_K_MEANS_SAMPLE = 2000  # occurrences of one word
_ASSIGNMENT_CHUNK_SIZE = 50_000  # occurrences


@dataclass(frozen=True)
class SenseAssignment:
    """A word's first sense has the word's id. Further senses have ids from `corpus.id_count` on."""

    sense_ids: NDArray[np.int32]  # for each token of the corpus
    word_ids: NDArray[np.int64]  # for each sense


def train_huang(
    corpus: EmbeddingCorpus,
    output: Path,
    config: TrainingConfig,
    on_step: StepCallback,
    config_hash: str,
    report: Callable[[str], None],
    *,
    dimension: int,
    hidden_size: int,
    window: int,
    max_prototypes: int,
    noise_power: float,
    seed: int,
) -> None:
    """Write the vectors to `output`. Each stage gets half of the epochs and minutes of `config`.

    The first stage trains into OUTPUT.draft, which is renamed to OUTPUT.first when it is complete
    and deleted at the end. If `max_prototypes` is 1, there is only one stage.
    """
    torch.manual_seed(seed)
    idf = _compute_idf(corpus)
    model = HuangRankingNetwork(torch.from_numpy(idf), dimension, hidden_size, window)
    senses = SenseAssignment(corpus.ids, np.arange(corpus.id_count))
    first_stage = CheckpointFile(append_suffix(output, ".first"), config_hash)

    def save_weights(path: Path) -> None:
        CheckpointFile(path, config_hash).save(TrainingState(), _get_weights(model))

    def save_model(path: Path) -> None:
        save_vectors(_build_vectors(corpus, senses, model.table.weight.numpy(force=True)), path)

    if max_prototypes > 1:
        config = config.scale_limits(0.5)
        while (trained := first_stage.load()) is None:
            draft = CheckpointFile(append_suffix(output, ".draft"), config_hash)
            draft.load()  # raises if training would overwrite a file that is not from this run
            task = RankingTask(model, corpus, corpus.ids, noise_power, seed, save_weights)
            train_network(task, draft.path, config, seed, on_step, config_hash)
            draft.path.replace(first_stage.path)
        trained.copy_arrays_to(weights := _get_weights(model))
        report("Clustering the contexts of frequent words")
        context_vectors = weights["table.weight"] * idf[:, None]
        senses = cluster_occurrences(corpus, context_vectors, max_prototypes, seed)
        for name in ("idf", "table.weight"):
            weights[name] = weights[name][senses.word_ids]
        tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
        model = HuangRankingNetwork(tensors["idf"], dimension, hidden_size, window)
        model.load_state_dict(tensors)

    task = RankingTask(model, corpus, senses.sense_ids, noise_power, seed, save_model)
    train_network(task, output, config, seed, on_step, config_hash)
    if max_prototypes > 1:
        first_stage.delete()


def cluster_occurrences(
    corpus: EmbeddingCorpus, context_vectors: Float32Matrix, max_prototypes: int, seed: int
) -> SenseAssignment:
    """Assign each occurrence of a frequent word to a sense, by spherical k-means on its context.

    The context is the sum of the neighbouring tokens' rows of `context_vectors`.
    """
    table, rng = torch.from_numpy(context_vectors), np.random.default_rng(seed)

    def embed_contexts(positions: NDArray[np.int64]) -> Float32Matrix:
        neighbours = corpus.ids.take(positions[:, None] + _CONTEXT_OFFSETS, mode="clip")
        sums = torch.nn.functional.embedding_bag(torch.from_numpy(neighbours), table, mode="sum")
        return normalise_rows(sums.numpy())

    sense_ids, word_ids = corpus.ids.copy(), list(range(corpus.id_count))
    is_frequent = corpus.counts >= 2 * _MIN_OCCURRENCES_PER_PROTOTYPE
    counts = corpus.counts[is_frequent][:_MAX_CLUSTERED_WORDS]
    sort_keys = np.minimum(corpus.ids, _MAX_CLUSTERED_WORDS).astype(np.uint16)
    positions_by_word = np.split(np.argsort(sort_keys, kind="stable"), counts.cumsum())[:-1]
    for word_id, positions in enumerate(positions_by_word):
        sample = rng.choice(positions, min(len(positions), _MAX_K_MEANS_SAMPLE), replace=False)
        cluster_count = min(max_prototypes, len(positions) // _MIN_OCCURRENCES_PER_PROTOTYPE)
        centroids = fit_spherical_k_means(embed_contexts(sample), cluster_count)
        cluster_sense_ids = np.r_[word_id, len(word_ids) : len(word_ids) + len(centroids) - 1]
        word_ids += [word_id] * (len(centroids) - 1)
        for chunk in np.array_split(positions, -(-len(positions) // _ASSIGNMENT_CHUNK_SIZE)):
            sense_ids[chunk] = cluster_sense_ids[(embed_contexts(chunk) @ centroids.T).argmax(1)]
    return SenseAssignment(sense_ids, np.array(word_ids))


def _compute_idf(corpus: EmbeddingCorpus) -> NDArray[np.float32]:
    """Return each id's inverse document frequency. It is 0 for unknown words and line ends."""
    bounds = corpus.split_documents(HuangRankingNetwork.max_segment_length)
    # Encode each (document, id) pair as one integer, and count the distinct pairs of each id.
    pairs = np.repeat(np.arange(len(bounds) - 1) * corpus.id_count, np.diff(bounds)) + corpus.ids
    pairs.sort()
    distinct_pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    document_counts = np.bincount(distinct_pairs % corpus.id_count)[: len(corpus.words)]
    return np.pad(np.log(len(bounds) / document_counts), (0, 2)).astype(np.float32)


def _get_weights(model: HuangRankingNetwork) -> dict[str, Float32Matrix]:
    return {name: tensor.numpy(force=True) for name, tensor in model.state_dict().items()}


def _build_vectors(
    corpus: EmbeddingCorpus, senses: SenseAssignment, sense_vectors: Float32Matrix
) -> WordVectors:
    """Give each word the mean of its senses' vectors, weighted by their counts."""
    sense_counts = np.bincount(senses.sense_ids, minlength=len(sense_vectors))
    sums = np.zeros((corpus.id_count, sense_vectors.shape[1]), np.float32)
    np.add.at(sums, senses.word_ids, sense_vectors * sense_counts[:, None].astype(np.float32))
    means = (sums[: len(corpus.words)] / corpus.counts[:, None]).astype(np.float32)
    senses_by_word: dict[int, list[int]] = {}
    for sense_id in range(corpus.id_count, len(sense_vectors)):
        word_id = senses.word_ids[sense_id]
        senses_by_word.setdefault(word_id, [word_id]).append(sense_id)
    prototypes = {
        corpus.words[word_id]: sense_vectors[sense_ids]
        for word_id, sense_ids in senses_by_word.items()
    }
    return WordVectors(corpus.words, means, corpus.frequencies, prototypes=prototypes)
