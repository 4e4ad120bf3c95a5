"""The container of every binary model: named, memory-mapped arrays under one checksum.

docs/reference/formats.md describes the layout.
"""

import mmap
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, cast

import xxhash

from ime.errors import ImeError
from ime.files.atomic import write_atomically
from ime_ext.core.file_section import FileBackedSection

type Sections = Mapping[str, memoryview]

_MAGIC = b"IMEMODEL"
_PREFIX = struct.Struct("<8sQ")  # magic, checksum of the rest of the file
_HEADER = struct.Struct("<16sIIQ")  # kind, version, section count, file size
_SECTION_ENTRY = struct.Struct("<24sQQ")  # name, offset, size
_TABLE_OFFSET = _PREFIX.size + _HEADER.size
_ALIGNMENT = 64  # bytes; every section offset is a multiple of it


def write_model(
    path: str | Path, kind: str, version: int, sections: Mapping[str, Any], mode: int = 0o666
) -> None:
    """Write `sections` to `path` atomically. A new file gets `mode`, less the umask.

    A section is a contiguous buffer (bytes or an array) or, if it is too large for memory, an
    object with an `nbytes` attribute and a `iter_chunks()` method that yields its bytes in order.
    """
    table: list[bytes] = []
    body: list[Iterable[bytes | memoryview]] = []
    offset = _TABLE_OFFSET + _SECTION_ENTRY.size * len(sections)
    for name, section in sections.items():
        size, chunks = _get_size_and_chunks(section)
        padding = -offset % _ALIGNMENT
        table.append(_SECTION_ENTRY.pack(name.encode(), offset + padding, size))
        body += [[bytes(padding)], chunks]
        offset += padding + size
    header = _HEADER.pack(kind.encode(), version, len(sections), offset)
    checksum = xxhash.xxh3_64()
    with write_atomically(path, mode) as stream:
        stream.seek(_PREFIX.size)
        for chunk in chain([header], table, *body):
            checksum.update(chunk)
            stream.write(chunk)
        stream.seek(0)
        stream.write(_PREFIX.pack(_MAGIC, checksum.intdigest()))


def _get_size_and_chunks(section: Any) -> tuple[int, Iterable[bytes | memoryview]]:
    if hasattr(section, "iter_chunks"):
        return section.nbytes, section.iter_chunks()
    view = memoryview(section)
    return view.nbytes, [view.cast("B")] if view.nbytes else []


class MappedSections(dict[str, memoryview]):
    """The sections of a memory-mapped model file, as byte views by name."""

    def __init__(self, data: memoryview, descriptor: int, slices: Mapping[str, slice]) -> None:
        super().__init__({name: data[byte_range] for name, byte_range in slices.items()})
        self._data, self._descriptor, self._slices = data, descriptor, slices

    def evict_section(self, name: str) -> FileBackedSection:
        """Drop a section from resident memory and return a handle that reads it with `pread`.

        Use it for a large table of which each keystroke needs a few scattered rows: touching one
        mapped row makes at least 64 KB resident. Call it only inside `read_model`'s `load`.
        """
        byte_range = self._slices[name]
        page_start = byte_range.start - byte_range.start % mmap.PAGESIZE
        mapping = cast(mmap.mmap, self._data.obj)
        mapping.madvise(mmap.MADV_DONTNEED, page_start, byte_range.stop - page_start)
        return FileBackedSection(self._descriptor, byte_range.start)


def read_model[T](
    path: str | Path, kind: str, version: int, load: Callable[[MappedSections], T]
) -> T:
    """Map `path`, verify its checksum, `kind` and `version`, and return `load(sections)`.

    `load` raises `LookupError` or `ValueError` for inconsistent sections; it becomes `ImeError`.
    """
    with _map_file(path) as (data, descriptor):
        section_count = _validate_header(path, data, kind, version)
        try:
            return load(MappedSections(data, descriptor, _parse_table(data, section_count)))
        except KeyError as error:
            raise ImeError(f"{path} is damaged: entry {error} is missing") from error
        except (LookupError, ValueError, TypeError, AttributeError, struct.error) as error:
            raise ImeError(f"{path} is damaged: {error}") from error


def read_model_kind(path: str | Path) -> str:
    """Return the kind in the header of the model file at `path`, without verifying the file."""
    with _map_file(path) as (data, _):
        return _decode_name(_HEADER.unpack_from(data, _PREFIX.size)[0])


def parse_model_kind(header: bytes) -> str | None:
    """Return the kind in a file's first bytes, or None if they do not start a model file."""
    if len(header) < _TABLE_OFFSET or not header.startswith(_MAGIC):
        return None
    return _decode_name(_HEADER.unpack_from(header, _PREFIX.size)[0])


def _validate_header(path: str | Path, data: memoryview, kind: str, version: int) -> int:
    """Check the file's size, checksum, kind and version, and return its section count."""
    kind_field, file_version, section_count, size = _HEADER.unpack_from(data, _PREFIX.size)
    if size != len(data):
        raise ImeError(f"{path} is truncated or damaged: it has {len(data)} bytes, not {size}")
    if xxhash.xxh3_64_intdigest(data[_PREFIX.size :]) != _PREFIX.unpack_from(data)[1]:
        raise ImeError(f"{path} is damaged: its checksum is wrong")
    if (file_kind := _decode_name(kind_field)) != kind:
        raise ImeError(f"{path} holds a model of kind {file_kind!r}, not {kind!r}")
    if file_version != version:
        raise ImeError(f"{path} has format version {file_version}; this release reads {version}")
    return int(section_count)


def _parse_table(data: memoryview, section_count: int) -> dict[str, slice]:
    """Return each section's byte range in `data`, by name."""
    table = data[_TABLE_OFFSET : _TABLE_OFFSET + section_count * _SECTION_ENTRY.size]
    slices = {}
    for name_field, offset, size in _SECTION_ENTRY.iter_unpack(table):
        name = _decode_name(name_field)
        if offset % _ALIGNMENT:
            raise ValueError(f"section {name!r}: offset {offset} is not a multiple of {_ALIGNMENT}")
        if offset + size > len(data):
            raise ValueError(f"section {name!r} ends at byte {offset + size} of {len(data)}")
        slices[name] = slice(offset, offset + size)
    return slices


@contextmanager
def _map_file(path: str | Path) -> Iterator[tuple[memoryview, int]]:
    """Yield a read-only mapping and the file's descriptor. Only the mapping outlives the block."""
    try:
        with Path(path).open("rb") as stream:
            header = stream.read(_TABLE_OFFSET)
            if not header.startswith(_MAGIC):
                raise ImeError(f"{path} is not an ime model file")
            if len(header) < _TABLE_OFFSET:
                raise ImeError(f"{path} is truncated: it has only {len(header)} bytes")
            descriptor = stream.fileno()
            yield memoryview(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)), descriptor
    except OSError as error:
        raise ImeError(f"cannot read {path}: {error.strerror}") from error


def _decode_name(field: bytes) -> str:
    return field.rstrip(b"\0").decode("ascii", "replace")
