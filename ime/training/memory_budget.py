"""Accounts for the arrays that a trainer must keep in memory, against the `--memory` limit.

Data that grows with the corpus is streamed, or counted in shards that spill to disk. A model's own
parameters cannot be, so a trainer reserves their size here before it allocates them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ime.training.memory import check_memory
from ime_ext.core.allocator import release_free_memory, set_mmap_threshold

_MMAP_THRESHOLD_BYTES = 4 << 20


class MemoryBudget:
    """Tracks reservations within `limit_bytes`.

    `fixed_bytes` is always in use, by the interpreter and the vocabulary. `min_task_bytes` must
    stay free for counting n-grams. A `description` argument is a plural noun phrase for the error
    message, such as "256 classes".
    """

    def __init__(self, limit_bytes: int, fixed_bytes: int, min_task_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self.reserved_bytes = 0
        self._fixed_bytes, self._min_task_bytes = fixed_bytes, min_task_bytes

    def check_available(self, byte_count: int, description: str) -> None:
        """Raise `ImeError`, naming a sufficient limit, unless `byte_count` can be reserved."""
        used_bytes = self.limit_bytes - self.get_free_bytes()
        check_memory(self.limit_bytes, used_bytes + byte_count + self._min_task_bytes, description)

    def reserve_bytes(self, byte_count: int, description: str) -> None:
        """Reserve `byte_count` until the end of training, or raise as `check_available` does."""
        self.check_available(byte_count, description)
        self.reserved_bytes += byte_count

    @contextmanager
    def reserve_temporarily(self, byte_count: int, description: str) -> Iterator[None]:
        """Reserve `byte_count` for the duration of a `with` block."""
        self.reserve_bytes(byte_count, description)
        try:
            yield
        finally:
            self.reserved_bytes -= byte_count

    def get_free_bytes(self) -> int:
        """Return the unreserved bytes, after trimming the heaps so that they are really free."""
        trim_heaps()
        return self.limit_bytes - self.reserved_bytes - self._fixed_bytes


def trim_heaps() -> None:
    """Return freed memory to the operating system.

    glibc keeps the memory that one step's threads have freed, and the next step's arrays cannot
    reuse it. Linux also refills the gaps in a heap for which numpy has requested huge pages, so
    arrays of that size get mappings of their own.
    """
    set_mmap_threshold(_MMAP_THRESHOLD_BYTES)
    release_free_memory()
