"""Temporary storage in unlinked files, which the system reclaims however the process ends."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ime.errors import ImeError

_CHUNK_BYTES = 1 << 20


class SpillFile:
    """A thread-safe, append-only temporary file. It is closed when it is garbage collected.

    It is created in `directory`, or in the system's temporary directory if that is None.
    """

    def __init__(self, directory: Path | None) -> None:
        self._directory, self._lock = directory, threading.Lock()
        with self._lock_stream():
            self._stream = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115
        weakref.finalize(self, self._stream.close)

    def append(self, buffers: Sequence[Any]) -> int:
        """Write contiguous `buffers` consecutively and return the byte offset of the first."""
        with self._lock_stream():
            offset = self._stream.seek(0, os.SEEK_END)
            self._stream.writelines(buffers)
            self._stream.flush()
        return offset

    def read(self, offset: int, sizes: Sequence[int]) -> list[memoryview]:
        """Read consecutive buffers of `sizes` bytes, starting at byte `offset`."""
        buffers = [np.empty(size, np.uint8).data for size in sizes]
        with self._lock_stream():
            self._stream.seek(offset)
            for buffer in buffers:
                self._stream.readinto(buffer)
        return buffers

    @contextmanager
    def _lock_stream(self) -> Iterator[None]:
        """Hold the lock, and turn an `OSError` into an `ImeError` that names the directory."""
        try:
            with self._lock:
                yield
        except OSError as error:
            directory = self._directory or tempfile.gettempdir()
            raise ImeError(
                f"cannot keep temporary data in {directory}: {error.strerror}"
            ) from error


def pickle_to_buffers(value: Any) -> list[memoryview]:
    """Return a pickle of `value`, followed by zero-copy views of the arrays in it."""
    arrays: list[pickle.PickleBuffer] = []
    header = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    return [memoryview(header), *(array.raw() for array in arrays)]


class SpilledValue(NamedTuple):
    """The location in a `SpillFile` of the buffers that `pickle_to_buffers` returned."""

    file: SpillFile
    offset: int
    sizes: tuple[int, ...]  # in bytes

    def load(self) -> Any:
        header, *arrays = self.file.read(self.offset, self.sizes)
        return pickle.loads(header, buffers=arrays)


class Spool:
    """An append-only byte stream in a `SpillFile`, which several spools may share.

    `write_model` accepts it as a section, through `nbytes` and `iter_chunks`.
    """

    def __init__(self, file: SpillFile) -> None:
        self._file, self.nbytes = file, 0
        self._extents: list[range] = []  # byte offsets in the file

    def write(self, data: Any) -> None:
        """Append a contiguous buffer."""
        offset, size = self._file.append([data]), memoryview(data).nbytes
        self.nbytes += size
        if self._extents and self._extents[-1].stop == offset:
            self._extents[-1] = range(self._extents[-1].start, offset + size)
        else:
            self._extents.append(range(offset, offset + size))

    def iter_chunks(self) -> Iterator[memoryview]:
        """Yield the contents in order, at most `_CHUNK_BYTES` at a time."""
        for extent in self._extents:
            for offset in extent[::_CHUNK_BYTES]:
                yield from self._file.read(offset, [min(_CHUNK_BYTES, extent.stop - offset)])

    def load(self, dtype: DTypeLike) -> NDArray[Any]:
        """Read the contents into one array of `dtype`."""
        contents, offset = np.empty(self.nbytes, np.uint8), 0
        for chunk in self.iter_chunks():
            contents[offset : offset + len(chunk)] = chunk
            offset += len(chunk)
        return contents.view(dtype)
