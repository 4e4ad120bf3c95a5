"""Runs the tasks of training on Dask. Workers need this package, but no shared file system."""

import logging
import math
import operator
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ime.errors import ImeError
from ime.files.cpu import get_cpu_count
from ime.models.ngram.runner import Handle, TaskFunction, choose_shard_size
from ime.training.extras import require_extra
from ime.training.memory import MEGABYTE, compute_task_budget

_LOCAL_ADDRESS = "local"
_CONNECT_TIMEOUT_SECONDS = 10
_NO_WORKER_TIMEOUT_SECONDS = 60
_SHARDS_PER_THREAD = 4
_MIN_LOCAL_WORKER_BYTES = 512 * MEGABYTE
_TASK_MEMORY_FRACTION = 0.25  # of a thread's memory; Dask fills 60% with results before it spills


class ClusterRunner:
    """A `Runner` whose handles are Dask futures. Dask recomputes the results of a lost worker.

    `limit_bytes` is the memory limit of this process, which fetches shards to write the model.
    """

    def __init__(self, client: Any, limit_bytes: int) -> None:
        self._client, self._limit_bytes = client, limit_bytes

    def share_out(self, size: int, order: int, vocabulary: int) -> int:
        self._wait_for_worker()
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        task_bytes = min(
            compute_task_budget(self._limit_bytes, size, order, vocabulary) / 2,
            *(
                _TASK_MEMORY_FRACTION * (worker["memory_limit"] or math.inf) / worker["nthreads"]
                for worker in workers
            ),
        )
        shard_count = _SHARDS_PER_THREAD * sum(worker["nthreads"] for worker in workers)
        return min(choose_shard_size(size, order, task_bytes), math.ceil(size / shard_count))

    def map(
        self, task: TaskFunction, calls: Iterable[tuple[Any, ...]], outputs: int
    ) -> list[list[Handle]]:
        # Each output is a separate future, so that a worker receives only the blocks it needs.
        futures = (self._client.submit(task, *arguments, pure=False) for arguments in calls)
        return [
            self._client.map(operator.getitem, [future] * outputs, range(outputs))
            for future in futures
        ]

    def fetch(self, handle: Handle) -> Any:
        while True:
            try:
                return handle.result(timeout=_CONNECT_TIMEOUT_SECONDS)
            except TimeoutError:
                self._wait_for_worker()
            except Exception as error:  # a task can raise anything, and its worker can die
                raise ImeError(f"the cluster failed: {_summarise_error(error)}") from error

    def _wait_for_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_NO_WORKER_TIMEOUT_SECONDS)
        except TimeoutError:
            raise ImeError(
                f"the cluster has had no worker for {_NO_WORKER_TIMEOUT_SECONDS} s"
            ) from None


@contextmanager
def open_cluster_runner(
    address: str, limit_bytes: int, spill_directory: Path
) -> Iterator[ClusterRunner]:
    """Connect to the Dask scheduler at `address`.

    The address "local" starts workers on this machine. They share `limit_bytes` with this process,
    and spill to `spill_directory`.
    """
    require_extra("cluster", "Dask", "dask", "distributed")
    import dask.config
    import distributed

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")  # the graph holds the corpus
        try:
            if address == _LOCAL_ADDRESS:
                worker_count = max(limit_bytes // _MIN_LOCAL_WORKER_BYTES - 1, 1)
                worker_count = min(worker_count, get_cpu_count())
                limit_bytes //= worker_count + 1
                scratch = stack.enter_context(
                    TemporaryDirectory(prefix=".ime-", dir=spill_directory)
                )
                stack.enter_context(dask.config.set({"temporary-directory": scratch}))
                address = stack.enter_context(
                    _start_local_cluster(distributed, worker_count, limit_bytes)
                )
            client = distributed.Client(
                address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise ImeError(
                f"cannot use the cluster {address}: {_summarise_error(error)}"
            ) from error
        try:
            yield ClusterRunner(stack.enter_context(client), limit_bytes)
        except (OSError, distributed.client.ClosedClientError) as error:
            raise ImeError(f"lost the cluster: {_summarise_error(error)}") from error


def _start_local_cluster(distributed: Any, worker_count: int, worker_bytes: int) -> Any:
    """Dask executes whatever it is sent, so TLS keeps out other users of the machine."""
    return distributed.LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        memory_limit=worker_bytes,
        host="127.0.0.1",
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )


def _summarise_error(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
