"""The training loop of every iterative trainer: resume, train in rounds, save checkpoints."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

from ime.training.checkpoint import Checkpoint, CheckpointFile, NamedArrays
from ime.training.state import TrainingState

_PROGRESS_REPORT_COUNT = 20  # for each call of `run_rounds`
_MAX_SAVING_TIME_FRACTION = 0.03


class Trainer(Protocol):
    """An algorithm that trains in rounds. It can be saved and restored between two rounds."""

    def is_finished(self, state: TrainingState) -> bool: ...

    def train_round(self, state: TrainingState) -> None:
        """Train for one round and update `state` in place."""

    def get_arrays(self) -> NamedArrays:
        """Return everything besides the `TrainingState` that resuming needs."""

    def restore(self, checkpoint: Checkpoint) -> None:
        """Load what `get_arrays` returned. Raises `KeyError` or `ValueError` on a mismatch."""


@dataclass(frozen=True)
class TrainingLoop:
    """Runs a `Trainer`. No field affects the trained model, except threads that share weights.

    The loop never deletes `checkpoint`: the caller does so once it has saved the model.
    """

    thread_count: int = 1  # for `map_parallel`
    report: Callable[[str], object] = lambda message: None  # receives progress messages
    checkpoint: CheckpointFile | None = None
    # The minimum time between saves. It grows if saving is slow. 0 saves after every round.
    save_interval_seconds: float = 20

    def run(self, trainer: Trainer) -> TrainingState:
        """Resume `trainer` from the checkpoint if one exists, and train until it is finished."""
        state = self._resume(trainer)
        next_save_time = time.monotonic() + self.save_interval_seconds
        while not trainer.is_finished(state):
            trainer.train_round(state)
            if self.checkpoint and (save_start := time.monotonic()) >= next_save_time:
                self.checkpoint.save(state, trainer.get_arrays())
                if self.save_interval_seconds:
                    min_interval = (time.monotonic() - save_start) / _MAX_SAVING_TIME_FRACTION
                    next_save_time = save_start + max(self.save_interval_seconds, min_interval)
        return state

    def run_rounds(
        self, round_count: int, arrays: NamedArrays, train_round: Callable[[int], object]
    ) -> None:
        """Call `train_round(round_index)` for each round that the checkpoint has not completed.

        `arrays` holds all that `train_round` changes. Resuming overwrites them in place.
        """
        self.run(_ArrayTrainer(round_count, arrays, train_round, self.report))

    def map_parallel[T](self, function: Callable[[int], T], indices: Iterable[int]) -> Iterator[T]:
        """Yield `function(index)` for each index, in order, computed on `thread_count` threads."""
        with ThreadPoolExecutor(self.thread_count) as pool:
            yield from pool.map(function, indices)

    def _resume(self, trainer: Trainer) -> TrainingState:
        if self.checkpoint is None or (stored := self.checkpoint.load()) is None:
            return TrainingState()
        try:
            trainer.restore(stored)
        except (KeyError, ValueError) as error:
            raise self.checkpoint.make_resume_error("its arrays do not match the model") from error
        self.report(f"Resuming from {self.checkpoint.path}")
        return stored.state


@dataclass(frozen=True)
class _ArrayTrainer:
    """The `Trainer` of a function that updates numpy arrays for a fixed number of rounds."""

    round_count: int
    arrays: NamedArrays
    update_arrays: Callable[[int], object]
    report: Callable[[str], object]

    def is_finished(self, state: TrainingState) -> bool:
        return state.step >= self.round_count

    def train_round(self, state: TrainingState) -> None:
        self.update_arrays(state.step)
        previous_report_index = _PROGRESS_REPORT_COUNT * state.step // self.round_count
        state.step += 1
        state.progress = state.step / self.round_count
        if _PROGRESS_REPORT_COUNT * state.step // self.round_count > previous_report_index:
            self.report(f"Training: {state.progress:.0%}")

    def get_arrays(self) -> NamedArrays:
        return self.arrays

    def restore(self, checkpoint: Checkpoint) -> None:
        checkpoint.copy_arrays_to(self.arrays)
