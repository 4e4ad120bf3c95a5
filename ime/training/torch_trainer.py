"""Trains a PyTorch model in the shared loop.

It adds a learning rate schedule, weight averaging, validation on held-out data and early stopping.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks

from ime.errors import ImeError
from ime.training.checkpoint import Checkpoint, CheckpointFile, NamedArrays, get_checkpoint_path
from ime.training.loop import TrainingLoop
from ime.training.state import TrainingState
from ime.training.torch_device import get_training_device, make_autocast

type StepCallback = Callable[[TrainingState], None]

_WARM_UP_FRACTION = 0.01  # of the run; the learning rate then decays linearly to zero
_AVERAGING_INTERVAL = 8  # steps between updates of the moving average of the weights
_AVERAGING_WINDOW_FRACTION = 0.03  # the average's time constant, relative to the steps so far
_MAX_GRADIENT_NORM = 1.0


class TorchTask(Protocol):
    """A model with its data and objective.

    Checkpoints store the keys of `model.state_dict()`, so the attribute names of the model's
    parameters, buffers and submodules must not change.
    """

    @property
    def model(self) -> nn.Module: ...

    @property
    def steps_per_epoch(self) -> int: ...

    def create_optimisers(self) -> list[torch.optim.Optimizer]:
        """Return optimisers whose learning rates are the peaks of the schedule."""

    def compute_loss(self, step: int) -> Tensor:
        """Return the loss of the batch of `step`. A step must get the same batch in every run."""

    def compute_held_out_loss(self) -> float: ...

    def save(self, path: Path) -> None:
        """Write the current weights in the format that inference reads."""


@dataclass(frozen=True)
class TrainingConfig:
    """The limits of a run. The learning rate reaches zero at `epochs` or `minutes`, if sooner."""

    epochs: float = 1
    minutes: float = math.inf
    validation_interval: int = 300  # steps; each validation also writes a checkpoint
    patience: int = 6  # validations without improvement before training stops early
    async_steps: int = 1  # steps computed concurrently; above 1, gradients are stale
    min_warm_up_steps: int = 1

    def scale_limits(self, fraction: float) -> TrainingConfig:
        """Return the config of a stage that gets `fraction` of the epochs and the minutes."""
        return replace(self, epochs=self.epochs * fraction, minutes=self.minutes * fraction)


def train_network(
    task: TorchTask,
    output: Path,
    config: TrainingConfig,
    seed: int,
    on_step: StepCallback,
    config_hash: str = "",
) -> TrainingState:
    """Train `task`, and leave at `output` the averaged weights with the lowest held-out loss.

    Resumes from OUTPUT.checkpoint if it exists and has this `config_hash`, and deletes it at the
    end. Raises `ImeError` if no validation gave a finite loss.
    """
    torch.set_num_threads(max(1, torch.get_num_threads() // config.async_steps))
    checkpoint = CheckpointFile(get_checkpoint_path(output), config_hash)
    loop = TrainingLoop(checkpoint=checkpoint, save_interval_seconds=0)
    state = loop.run(_TorchTrainer(task, output, config, seed, on_step))
    checkpoint.delete()
    if state.best_held_out_loss == math.inf:
        raise ImeError(f"training diverged, so {output} was not written: try other settings")
    return state


class _TorchTrainer:
    """A `Trainer` whose round is up to `validation_interval` steps and then one validation."""

    def __init__(
        self,
        task: TorchTask,
        output: Path,
        config: TrainingConfig,
        seed: int,
        on_step: StepCallback,
    ) -> None:
        self._task, self._output, self._config = task, output, config
        self._seed, self._on_step = seed, on_step
        self._model = task.model.to(get_training_device())
        self._optimisers = task.create_optimisers()
        self._peak_learning_rates = [group["lr"] for group in self._get_parameter_groups()]
        self._averaged_weights = {
            name: weights.detach().clone() for name, weights in self._model.named_parameters()
        }
        self._step_count = max(1, round(config.epochs * task.steps_per_epoch))
        self._start_time = time.monotonic()
        # Autograd fails if an optimiser changes the weights during a forward pass.
        self._weights_lock = threading.Lock()

    def is_finished(self, state: TrainingState) -> bool:
        return state.progress >= 1 or state.validations_since_best >= self._config.patience

    def train_round(self, state: TrainingState) -> None:
        for loss in self._iter_backward_passes(state.step):
            self._apply_gradients(state)
            state.step, state.loss = state.step + 1, loss
            state.elapsed_seconds = time.monotonic() - self._start_time
            step_fraction = state.step / self._step_count
            time_fraction = state.elapsed_seconds / 60 / self._config.minutes
            state.progress = min(1, max(state.progress, step_fraction, time_fraction))
            if state.step % _AVERAGING_INTERVAL == 0 or state.progress == 1:
                self._update_averaged_weights(state.step)
            self._on_step(state)
            if state.progress == 1:
                break
        with torch.no_grad(), make_autocast():
            self._validate(state)

    def get_arrays(self) -> NamedArrays:
        """Return `model/NAME`, `average/NAME` and `OPTIMISER_INDEX/PARAMETER_INDEX/NAME`."""
        values = {f"model/{name}": value for name, value in self._model.state_dict().items()}
        values |= {f"average/{name}": value for name, value in self._averaged_weights.items()}
        for optimiser_index, optimiser in enumerate(self._optimisers):
            for parameter_index, parameter_state in optimiser.state_dict()["state"].items():
                for name, value in parameter_state.items():
                    values[f"{optimiser_index}/{parameter_index}/{name}"] = value
        return {name: torch.as_tensor(value).numpy(force=True) for name, value in values.items()}

    def restore(self, checkpoint: Checkpoint) -> None:
        def get_tensors(prefix: str) -> dict[str, Tensor]:
            return {
                name.removeprefix(prefix): torch.tensor(array)
                for name, array in checkpoint.arrays.items()
                if name.startswith(prefix)
            }

        try:
            self._model.load_state_dict(get_tensors("model/"))
            for name, value in get_tensors("average/").items():
                self._averaged_weights[name].copy_(value)
        except RuntimeError as error:  # PyTorch's type for a missing key or a wrong shape
            raise ValueError(str(error)) from error
        for optimiser_index, optimiser in enumerate(self._optimisers):
            _restore_optimiser(optimiser, get_tensors(f"{optimiser_index}/"))
        self._start_time = time.monotonic() - checkpoint.state.elapsed_seconds

    def _get_parameter_groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self._optimisers for group in optimiser.param_groups]

    def _iter_backward_passes(self, first_step: int) -> Iterator[float]:
        """For each step of a round, set the parameters' `grad` and yield the loss.

        If `async_steps` exceeds 1, a step starts before the previous one has updated the weights.
        Cores then do not wait for each other within a step, but the run is not reproducible.
        """
        config, parameters, steps = self._config, list(self._model.parameters()), count(first_step)

        def compute_gradients() -> tuple[float, tuple[Tensor, ...]]:
            # The hooks disable autograd's check that weights are unchanged since the forward pass.
            hooks = saved_tensors_hooks(Tensor.detach, lambda saved: saved)
            with self._weights_lock, make_autocast(), hooks:
                step = next(steps)
                torch.manual_seed(self._seed * 2**32 + step)
                loss = self._task.compute_loss(step)
            return loss.item(), torch.autograd.grad(loss, parameters)

        with ThreadPoolExecutor(config.async_steps) as pool:
            pending: deque[Future[tuple[float, tuple[Tensor, ...]]]] = deque()
            for remaining_steps in range(config.validation_interval, 0, -1):
                while len(pending) < min(remaining_steps, config.async_steps):
                    pending.append(pool.submit(compute_gradients))
                loss, gradients = pending.popleft().result()
                dense_parameters = []
                for parameter, gradient in zip(parameters, gradients, strict=True):
                    if gradient.is_sparse:
                        parameter.grad = gradient
                    else:
                        parameter.grad = gradient.contiguous().clone()
                        dense_parameters.append(parameter)
                nn.utils.clip_grad_norm_(dense_parameters, _MAX_GRADIENT_NORM)
                yield loss

    def _apply_gradients(self, state: TrainingState) -> None:
        warm_up_factor = min(
            1,
            max(state.progress, 1 / self._step_count) / _WARM_UP_FRACTION,
            (state.step + 1) / self._config.min_warm_up_steps,
        )
        groups = self._get_parameter_groups()
        for group, peak in zip(groups, self._peak_learning_rates, strict=True):
            group["lr"] = peak * warm_up_factor * (1 - state.progress)
        with self._weights_lock:
            for optimiser in self._optimisers:
                optimiser.step()

    def _update_averaged_weights(self, step: int) -> None:
        update_weight = min(1, _AVERAGING_INTERVAL / (_AVERAGING_WINDOW_FRACTION * step))
        for name, weights in self._model.named_parameters():
            self._averaged_weights[name].lerp_(weights.detach(), update_weight)

    def _validate(self, state: TrainingState) -> None:
        """Evaluate the averaged weights, and write them to the output if they are the best yet."""
        self._swap_averaged_weights()
        self._model.eval()
        held_out_loss = self._task.compute_held_out_loss()
        state.validations_since_best += 1
        if held_out_loss < state.best_held_out_loss:
            state.best_held_out_loss, state.validations_since_best = held_out_loss, 0
            self._task.save(self._output)
        self._model.train()
        self._swap_averaged_weights()

    def _swap_averaged_weights(self) -> None:
        for name, weights in self._model.named_parameters():
            previous = weights.clone()
            # Copy in place, because cuDNN keeps all weights of an LSTM in one buffer.
            weights.copy_(self._averaged_weights[name])
            self._averaged_weights[name] = previous


def _restore_optimiser(optimiser: torch.optim.Optimizer, tensors: dict[str, Tensor]) -> None:
    """Load the optimiser's state from `tensors`, whose keys are `PARAMETER_INDEX/NAME`."""
    states: dict[int, dict[str, Tensor | int]] = {}
    for key, value in tensors.items():
        parameter_index, name = key.split("/")
        is_counter = not value.is_floating_point() and value.dim() == 0
        states.setdefault(int(parameter_index), {})[name] = int(value) if is_counter else value
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
