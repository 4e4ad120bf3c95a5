"""Interrupts a training run at a known point, for tests of resuming."""

from contextlib import contextmanager
from functools import partial

import pytest

from ime.training import loop
from ime.training.checkpoint import CheckpointFile


class SimulatedInterruptError(Exception):
    pass


@contextmanager
def interrupt_after_checkpoints(checkpoint_count=1):
    """Save after every round, and stop the block once it has written that many checkpoints."""
    save, saved_paths = CheckpointFile.save, []

    def save_and_interrupt(checkpoint_file, *arguments):
        save(checkpoint_file, *arguments)
        if checkpoint_file.path.suffix == ".checkpoint":
            saved_paths.append(checkpoint_file.path)
            if len(saved_paths) == checkpoint_count:
                raise SimulatedInterruptError

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SimulatedInterruptError):
        patch.setattr(CheckpointFile, "save", save_and_interrupt)
        patch.setattr(loop, "TrainingLoop", partial(loop.TrainingLoop, save_interval_seconds=0))
        yield
