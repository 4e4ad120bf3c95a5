"""The MEMM (McCallum et al. 2000) and the CRF (Lafferty et al. 2001).

They differ only in normalisation: a softmax per token, or one over whole paths. Both minimise
-ln P(labels | tokens) + l2 · |weights|² by AdaGrad (Duchi et al. 2011).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ime.models.taggers.sequences import Int64Array, LabelSet, SequenceBatch
from ime.models.taggers.weight_table import WeightTable, build_weight_table
from ime.training.checkpoint import CheckpointFile, format_record
from ime.training.loop import TrainingLoop

_INITIAL_LEARNING_RATE = 1.0  # it decays linearly to zero
_INITIAL_SQUARED_GRADIENT_SUM = 1.0  # damps the first steps of each weight
_ROUNDS_PER_EPOCH = 10  # the learning rate is constant within a round
_SAVE_INTERVAL_SECONDS = 30


@dataclass(frozen=True)
class LogLinearConfig:
    is_locally_normalised: bool  # True for a MEMM, False for a CRF
    epochs: int
    l2: float
    min_count: int  # rarer attribute values are dropped
    seed: int = 0


def get_default_config(token_count: int, is_locally_normalised: bool = False) -> LogLinearConfig:
    """Return defaults for a corpus size: a small one gets more epochs, a large one fewer rows."""
    epochs_to_converge = min(max(round(800_000 / token_count), 8), 30)
    max_epochs = max(round(10_000_000 / token_count), 3)
    min_count = 2 if token_count > 1_000_000 else 1
    return LogLinearConfig(
        is_locally_normalised, min(epochs_to_converge, max_epochs), 0.1, min_count
    )


def train_loglinear(
    sequences: SequenceBatch,
    labels: LabelSet,
    templates: Sequence[str],
    config: LogLinearConfig,
    checkpoint_path: Path | None = None,
    report: Callable[[str], None] = lambda message: None,
) -> WeightTable:
    """Train a table, resuming from `checkpoint_path` if it exists.

    The caller deletes the checkpoint once it has saved the model.
    """
    table, rows = build_weight_table(sequences, labels, templates, config.min_count)
    chain = table.build_chain(sequences, labels, rows, config.is_locally_normalised)
    # A row's L2 penalty is divided among its uses, so that an epoch applies it exactly once.
    row_use_counts = sum(
        np.bincount(column + 1, minlength=len(table.row_starts))[1:]  # skips row -1
        for column in (*rows.attributes.T, rows.transitions)
    )
    weight_decays = (2 * config.l2 / np.maximum(row_use_counts, 1)).astype(np.float32)
    squared_sums = np.full(len(table.weights), _INITIAL_SQUARED_GRADIENT_SUM, np.float32)
    round_count = config.epochs * _ROUNDS_PER_EPOCH

    @lru_cache(maxsize=1)
    def shuffle_sentences(epoch: int) -> list[Int64Array]:
        order = np.random.default_rng([config.seed, epoch]).permutation(len(sequences))
        return np.array_split(order, _ROUNDS_PER_EPOCH)

    def train_round(round_index: int) -> None:
        epoch, round_in_epoch = divmod(round_index, _ROUNDS_PER_EPOCH)
        sentences, progress = shuffle_sentences(epoch)[round_in_epoch], round_index / round_count
        learning_rate = _INITIAL_LEARNING_RATE * (1 - progress)
        loss = chain.train_sentences(
            sentences, sequences.label_indices, squared_sums, weight_decays, learning_rate
        )
        if round_in_epoch == 0:
            token_count = (np.diff(sequences.boundaries) - 1)[sentences].sum()
            report(f"{progress:.0%}: training perplexity {math.exp(loss / token_count):.3f}")

    checkpoint = None
    if checkpoint_path:
        checkpoint = CheckpointFile(checkpoint_path, _compute_config_hash(config, sequences))
    loop = TrainingLoop(checkpoint=checkpoint, save_interval_seconds=_SAVE_INTERVAL_SECONDS)
    loop.run_rounds(round_count, {"weights": table.weights, "squares": squared_sums}, train_round)
    return table


def _compute_config_hash(config: LogLinearConfig, sequences: SequenceBatch) -> str:
    """Checkpoints store this text, so its spelling must not change."""
    record = format_record(
        "Settings",
        local=config.is_locally_normalised,
        epochs=config.epochs,
        l2=config.l2,
        min_count=config.min_count,
        seed=config.seed,
    )
    return f"{record} {sequences.compute_digest()}"
