"""Builds small files in the binary formats of other input methods."""

import io
import plistlib
import struct
import zipfile
from itertools import accumulate


def build_microsoft_phrases(phrases):
    """Return a Windows 10 1703 phrase file of (keys, text, position from 1) tuples."""
    records = []
    for keys, text, position in phrases:
        encoded_keys = f"{keys}\0".encode("utf-16-le")
        header = struct.pack("<HHHBB8x", 16, 16, 16 + len(encoded_keys), position, 6)
        records.append(header + encoded_keys + f"{text}\0".encode("utf-16-le"))
    *offsets, size = accumulate(map(len, records), initial=0)
    start = 0x40 + 4 * len(records)
    header = b"mschxudp" + struct.pack("<6I", 0x600002, 1, 0x40, start, start + size, len(records))
    offset_table = struct.pack(f"<{len(offsets)}I", *offsets)
    return header.ljust(0x40, b"\0") + offset_table + b"".join(records)


def build_microsoft_words(words):
    header = bytes.fromhex("55aa88810200600055aa55aa") + struct.pack("<I", len(words))
    records = [struct.pack("<10xBx48s", len(word), word.encode("utf-16-le")) for word in words]
    return header.ljust(0x2400, b"\0") + b"".join(records)


def build_text_replacements(phrases_by_shortcut, is_binary=False):
    entries = [{"shortcut": keys, "phrase": text} for keys, text in phrases_by_shortcut.items()]
    return plistlib.dumps(entries, fmt=plistlib.FMT_BINARY if is_binary else plistlib.FMT_XML)


def build_gboard_archive(rows):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("dictionary.txt", f"# Gboard Dictionary version:1\n{rows}")
    return output.getvalue()
