"""Random mutations of bytes, JSON values and model files. `rng` is a seeded `random.Random`."""

import json
import struct
from contextlib import contextmanager
from unittest.mock import Mock, patch

import xxhash

from ime.files import model_file

_BOUNDARY_INTEGERS = [
    *(0, 1, 2, 3, 16, 64, 0xFF, 0x7FFF, 0xFFFF, 0xFFFFFF, 2**31 - 1, 2**31, 2**32 - 1),
    *(0x7F800000, 0xFF800000, 0x7FC00000, 0x7F7FFFFF),  # float32 infinities, NaN and maximum
]
_JSON_VALUES = [
    None,
    True,
    0,
    -1,
    1,
    2**31,
    10**30,
    0.5,
    "",
    "a",
    "\0",
    "\ud800",
    "你",
    "a" * 300,
    [],
    {},
]


def mutate_bytes(rng, data, tokens=(), resize=True, start=0):
    """Return `data` after 1 to 16 edits from offset `start` on.

    `tokens` are byte strings of the format to insert. Without `resize`, the length is kept.
    """
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4, 16])):
        offset = rng.randint(min(start, len(data)), len(data))
        size = min(rng.choice([1, 2, 4, 16, 256]), len(data) - offset)
        match rng.randrange(6 if resize else 3):
            case 0:
                data[offset : offset + size] = rng.randbytes(size)
            case 1 if len(data) >= 4:
                offset = min(offset, len(data) - 4) & ~3
                (old,) = struct.unpack_from("<I", data, offset)
                numbers = rng.choice([_BOUNDARY_INTEGERS, [old - 1, old + 1, old * 2, old // 2]])
                struct.pack_into("<I", data, offset, rng.choice(numbers) % 2**32)
            case 2:
                source = rng.randint(0, len(data) - size)
                data[offset : offset + size] = data[source : source + size]
            case 3:
                del data[offset : offset + rng.choice([size, size, len(data)])]
            case 4 | 5:
                data[offset:offset] = rng.choice(tokens) if tokens else rng.randbytes(size)
    return bytes(data)


def mutate_json(rng, value):
    """Return a copy of `value` with one nested member removed or replaced."""
    if isinstance(value, dict) and value and rng.random() < 0.9:
        name = rng.choice(list(value))
        others = {key: each for key, each in value.items() if key != name}
        return others | ({name: mutate_json(rng, value[name])} if rng.random() < 0.9 else {})
    if isinstance(value, list) and value and rng.random() < 0.8:
        index = rng.randrange(len(value))
        return [*value[:index], mutate_json(rng, value[index]), *value[index + 1 :]]
    return rng.choice(_JSON_VALUES)


def write_corrupted_model(rng, source, target):
    """Write a mutated copy of `source`, with a valid checksum so that the kernels read it."""
    data = source.read_bytes()
    kind, version = model_file.read_model_kind(source), int.from_bytes(data[32:36], "little")
    sections = model_file.read_model(source, kind, version, dict)
    if rng.random() < 0.1:  # corrupt the header or the section table
        header_size = 48 + 40 * len(sections)
        data = mutate_bytes(rng, data[:header_size], resize=False) + data[header_size:]
        checksum = struct.pack("<Q", xxhash.xxh3_64_intdigest(data[16:]))
        target.write_bytes(data[:8] + checksum + data[16:])
        return
    for name in rng.sample(sorted(sections), min(len(sections), rng.choice([1, 1, 2, 3]))):
        original = sections[name]
        if name in ("header", "about") and rng.random() < 0.9:
            sections[name] = json.dumps(mutate_json(rng, json.loads(bytes(original)))).encode()
        elif rng.random() < 0.3:  # the whole section: a large model rarely reads a given byte
            pattern = rng.choice(
                [rng.randbytes(4096), struct.pack("<I", rng.choice(_BOUNDARY_INTEGERS))]
            )
            sections[name] = (pattern * (len(original) // len(pattern) + 1))[: len(original)]
        else:
            sections[name] = mutate_bytes(rng, original, resize=rng.random() < 0.2)
    target.unlink(missing_ok=True)
    with patch("os.fsync"):
        model_file.write_model(target, kind, version, sections)


class _CopyingBytes(bytes):
    """Bytes whose slices are separate allocations."""

    obj = Mock()  # stands in for the mmap object, whose `madvise` is called

    def __getitem__(self, byte_range):
        return memoryview(super().__getitem__(byte_range))


@contextmanager
def isolate_sections(path):
    """Give each section of `path` its own allocation, so AddressSanitizer detects overruns."""
    map_file = model_file._map_file

    @contextmanager
    def map_file_with_copies(opened_path):
        with map_file(opened_path) as (data, descriptor):
            yield _CopyingBytes(data) if str(opened_path) == str(path) else data, descriptor

    with patch.object(model_file, "_map_file", map_file_with_copies):
        yield
