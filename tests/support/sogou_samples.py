"""Builds small Sogou cell dictionaries."""

import struct


def _prefix_length(data):
    return struct.pack("<H", len(data)) + data


def build_scel_dictionary(syllables, words):
    """Return the bytes of a .scel file. `words` has (text, indexes into `syllables`) pairs."""
    data = bytearray(b"\x40\x15\0\0DCS\x01\x01".ljust(0x1540, b"\0"))
    struct.pack_into("<I", data, 0x120, len(words))
    data += struct.pack("<I", len(syllables))
    for index, syllable in enumerate(syllables):
        data += struct.pack("<H", index) + _prefix_length(syllable.encode("utf-16-le"))
    for text, indexes in words:
        data += struct.pack("<H", 1) + _prefix_length(struct.pack(f"<{len(indexes)}H", *indexes))
        data += _prefix_length(text.encode("utf-16-le")) + _prefix_length(bytes(10))
    return bytes(data) + "DELTBL".encode("utf-16-le")
