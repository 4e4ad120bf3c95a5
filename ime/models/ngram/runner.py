"""The interface that runs the MapReduce tasks of training, and its single-machine version."""

import math
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from ime.files.cpu import get_cpu_count
from ime.training.memory import BYTES_PER_HANDLE, compute_task_budget, estimate_task_bytes_per_token
from ime.training.spill import SpilledValue, SpillFile, pickle_to_buffers

type Handle = Any  # a reference to one output of a task, which only its runner can resolve
type TaskFunction = Callable[..., Sequence[Any]]  # a pure function that returns its outputs

_PREFERRED_SHARD_TOKENS = 1 << 20  # the arrays of such a shard stay in the CPU cache
_PREFERRED_MAX_SHARDS = 128  # each pair of shards exchanges a block, so beyond this shards grow


class Runner(Protocol):
    """Runs tasks and stores their outputs."""

    def share_out(self, size: int, order: int, vocabulary: int) -> int:
        """Plan for a corpus of `size` tokens and `vocabulary` distinct words.

        Returns the number of tokens per task. Raises `ImeError` if the memory limit is too low.
        """

    def map(
        self, task: TaskFunction, calls: Iterable[tuple[Any, ...]], outputs: int
    ) -> list[list[Handle]]:
        """Run `task` on each argument tuple in `calls`, and return `outputs` handles per call.

        An argument that is a handle, or a list of handles, reaches the task as the values. An
        output is freed when its handle is garbage collected.
        """

    def fetch(self, handle: Handle) -> Any:
        """Return the value of an output, waiting for its task if necessary."""


def choose_shard_size(token_count: int, order: int, task_bytes: float) -> int:
    """Return the number of tokens per shard, for tasks that may each allocate `task_bytes`."""
    preferred_size = max(_PREFERRED_SHARD_TOKENS, token_count / _PREFERRED_MAX_SHARDS)
    return int(min(preferred_size, task_bytes / estimate_task_bytes_per_token(order)))


class _InMemoryValue:
    """The handle of an output that was not spilled."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def load(self) -> Any:
        return self._value


class LocalRunner:
    """A `Runner` that uses threads.

    `memory` is the limit of the process in bytes, of which the caller uses `held`. Outputs that do
    not fit spill to the directory `folder`. With no limit there is one thread and no spilling.
    """

    def __init__(
        self, memory: int | None = None, folder: Path | None = None, held: int = 0
    ) -> None:
        self._limit_bytes, self._spill_directory, self._reserved_bytes = memory, folder, held
        self._thread_count = 1
        self._free_output_bytes = math.inf
        self._lock = threading.RLock()  # reentrant: a handle may be finalised while it is held

    def share_out(self, size: int, order: int, vocabulary: int) -> int:
        if self._limit_bytes is None:
            return choose_shard_size(size, order, math.inf)
        budget = compute_task_budget(
            self._limit_bytes, size, order, vocabulary, self._reserved_bytes
        )
        shard_size = choose_shard_size(size, order, budget / 2)
        task_bytes = shard_size * estimate_task_bytes_per_token(order)
        self._thread_count = min(max(int(budget / 2 / task_bytes), 1), get_cpu_count())
        # The allocator retains some freed memory, so outputs get only half of the remainder.
        self._free_output_bytes = (budget - self._thread_count * task_bytes) / 2
        self._free_output_bytes -= BYTES_PER_HANDLE * (size / shard_size) ** 2
        return shard_size

    def map(
        self, task: TaskFunction, calls: Iterable[tuple[Any, ...]], outputs: int
    ) -> list[list[Handle]]:
        results = []
        pending: deque[Future[list[Handle]]] = deque()
        with ThreadPoolExecutor(self._thread_count) as pool:
            file = None if self._limit_bytes is None else SpillFile(self._spill_directory)
            for arguments in calls:
                pending.append(pool.submit(self._run_task, task, arguments, file))
                if len(pending) > 2 * self._thread_count:
                    results.append(pending.popleft().result())
            return results + [future.result() for future in pending]

    def fetch(self, handle: Handle) -> Any:
        if isinstance(handle, list):
            return [self.fetch(item) for item in handle]
        return handle.load() if isinstance(handle, _InMemoryValue | SpilledValue) else handle

    def _run_task(
        self, task: TaskFunction, arguments: tuple[Any, ...], file: SpillFile | None
    ) -> list[Handle]:
        values = task(*map(self.fetch, arguments))
        if file is None:
            return list(map(_InMemoryValue, values))
        # The outputs of one task are views of the same arrays, so all are spilled or none is.
        pickles = [pickle_to_buffers(value) for value in values]
        sizes = [sum(map(len, buffers)) for buffers in pickles]
        with self._lock:
            fits = sum(sizes) <= self._free_output_bytes
            if fits:
                self._free_output_bytes -= sum(sizes)
        if not fits:
            return [
                SpilledValue(file, file.append(buffers), tuple(map(len, buffers)))
                for buffers in pickles
            ]
        handles = list(map(_InMemoryValue, values))
        for handle, size in zip(handles, sizes, strict=True):
            weakref.finalize(handle, self._release_bytes, size)
        return handles

    def _release_bytes(self, size: int) -> None:
        with self._lock:
            self._free_output_bytes += size
