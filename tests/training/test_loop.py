"""The shared training loop, on a trainer that updates one array."""

import numpy as np
import pytest
from support.interruption import interrupt_after_checkpoints

from ime import ImeError
from ime.training.checkpoint import CheckpointFile
from ime.training.loop import TrainingLoop


def record_rounds(path, array_size=4, save_interval_seconds=0):
    """Run four rounds. Return the indices of the rounds that ran, and the final array."""
    round_indices, array = [], np.zeros(array_size)

    def train_round(round_index):
        round_indices.append(round_index)
        array[round_index] += 1

    checkpoint = CheckpointFile(path, "hash")
    loop = TrainingLoop(checkpoint=checkpoint, save_interval_seconds=save_interval_seconds)
    loop.run_rounds(4, {"array": array}, train_round)
    return round_indices, array.tolist()


def test_resumed_run_restores_arrays_and_runs_only_remaining_rounds(tmp_path):
    with interrupt_after_checkpoints(2):
        record_rounds(tmp_path / "a.checkpoint")
    assert record_rounds(tmp_path / "a.checkpoint") == ([2, 3], [1, 1, 1, 1])


def test_no_checkpoint_is_written_before_the_save_interval(tmp_path):
    record_rounds(tmp_path / "a.checkpoint", save_interval_seconds=3600)
    assert not list(tmp_path.iterdir())


def test_checkpoint_with_other_array_sizes_is_rejected(tmp_path):
    record_rounds(tmp_path / "a.checkpoint")
    with pytest.raises(ImeError, match="do not match the model"):
        record_rounds(tmp_path / "a.checkpoint", array_size=5)
