"""Finds a profile's rows in bytes that SQLite can no longer read.

A row is recognised by its record header, so it is found on an unreferenced page, on a page without
a header, or in a journal. See "Record Format" in SQLite's "Database File Format": a record is the
header's size, one serial type for each value, and then the values.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ime.profile.records import SCRIPT_KEYS_PREFIX, TOTAL_KEY
from ime_ext.core.hashing import hash_words

_SERIAL_TYPE_PATTERNS = {
    "text": rb"(?:[\x0d-\x7f]|[\x81-\xff][\0-\x7f])",
    "integer": rb"[\x01-\x06\x08\x09]",
    "real": rb"[\x01-\x09]",  # a whole number is stored as an integer
    "hash": rb"[\x06\x08]",  # eight bytes, or zero
}
_NUMBER_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)  # bytes, by serial type
_FLOAT_TYPE = 7
_ZERO_TYPE = 8  # the constant 0; the next type is the constant 1
_EMPTY_TEXT_TYPE = 13  # text of n bytes has the type 13 + 2n
# A dictionary is one value that spans many pages, so its lines are found one by one.
_DICTIONARY_LINE = re.compile(rb"(?<=\n)[^\0-\x1f]{1,256}\t[A-Za-z ]{1,512}\t\d{1,13}\n")
_KEYS = re.compile(r"[A-Za-z][A-Za-z';]*")


def scan_records(data: bytes) -> dict[str, list[Any]]:
    """Return the rows in `data` by table, with the columns of `merging.TABLES`.

    The lines of all imported dictionaries are listed under "imported".
    """
    words = _find_records(data, "text text integer integer integer")
    phrases = _find_records(data, "text text integer integer")
    selections = _find_records(data, "text text text text integer")
    ngrams = _find_records(data, "hash integer hash real real integer integer")
    return {
        "words": [
            (text, reading, added)
            for text, reading, added, text_hash, _ in words
            if hash_words([text]) == [text_hash]
        ],
        "phrases": [
            (keys, text, position)
            for keys, text, position, _ in phrases
            if _KEYS.fullmatch(keys) and text
        ],
        "choices": [
            (keys, previous_character, *texts)
            for keys, previous_character, *texts, _ in selections
            if (_KEYS.fullmatch(keys) and len(previous_character) == 1)
            or keys.startswith(SCRIPT_KEYS_PREFIX)
        ],
        "grams": [
            (first, second, third, *values)
            for first, second, third, *values, _ in ngrams
            if third % 2 or (first, second, third) == TOTAL_KEY  # word hashes are odd
        ],
        "imported": [line.decode(errors="replace") for line in _DICTIONARY_LINE.findall(data)],
    }


def _find_records(data: bytes, column_types: str) -> Iterator[tuple[Any, ...]]:
    """Yield the records whose columns have the space-separated `column_types`."""
    types_pattern = b"".join(b"(%b)" % _SERIAL_TYPE_PATTERNS[name] for name in column_types.split())
    for match in re.finditer(rb"[\x05-\x0b](?=%b)" % types_pattern, data):
        header_size = match[0][0]
        if header_size == 1 + sum(map(len, match.groups())):
            with suppress(ValueError, struct.error):
                yield tuple(_decode_values(data, match.start() + header_size, match.groups()))


def _decode_values(
    data: bytes, offset: int, type_varints: tuple[bytes, ...]
) -> Iterator[str | int | float]:
    for varint in type_varints:
        serial_type = varint[0] if len(varint) == 1 else (varint[0] & 0x7F) << 7 | varint[1]
        is_text = serial_type >= _EMPTY_TEXT_TYPE
        size = (serial_type - _EMPTY_TEXT_TYPE) // 2 if is_text else _NUMBER_SIZES[serial_type]
        (value,) = struct.unpack_from(f"{size}s", data, offset)
        offset += size
        if is_text:
            if serial_type % 2 == 0 or b"\0" in value:
                raise ValueError(f"the value of serial type {serial_type} is not text")
            yield value.decode()
        elif serial_type == _FLOAT_TYPE:
            yield struct.unpack(">d", value)[0]
        else:
            yield int.from_bytes(value, signed=True) if size else serial_type - _ZERO_TYPE
