"""Trains SENNA's word vectors (Collobert et al. 2011)."""

from pathlib import Path

import torch

from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.models.embeddings.ranking import SennaRankingNetwork
from ime.models.embeddings.ranking_task import RankingTask
from ime.models.embeddings.storage import save_vectors
from ime.models.embeddings.vectors import WordVectors
from ime.training.torch_trainer import StepCallback, TrainingConfig, train_network


def train_senna(
    corpus: EmbeddingCorpus,
    output: Path,
    config: TrainingConfig,
    on_step: StepCallback,
    config_hash: str,
    *,
    dimension: int,
    hidden_size: int,
    window: int,
    noise_power: float,
    seed: int,
) -> None:
    """Train a `SennaRankingNetwork` and write its word vectors to `output`."""
    torch.manual_seed(seed)
    model = SennaRankingNetwork(corpus.id_count, dimension, hidden_size, window)

    def save_model(path: Path) -> None:
        matrix = model.table.weight.numpy(force=True)[: len(corpus.words)]
        save_vectors(WordVectors(corpus.words, matrix, corpus.frequencies), path)

    task = RankingTask(model, corpus, corpus.ids, noise_power, seed, save_model)
    train_network(task, output, config, seed, on_step, config_hash)
