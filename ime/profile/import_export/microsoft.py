"""Reads Microsoft Pinyin's user-defined phrases and its self-learned words.

Both files are little-endian, with UTF-16 text. The layouts follow the notes of the mschxudp and
imewlconverter projects.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

from ime.errors import ImeError
from ime.profile.import_export.rows import ImportRow, PhraseRow, SkippedRow, WordRow

PHRASES_MAGIC = b"mschxudp"
WORDS_MAGIC = b"\x55\xaa\x88\x81"
_FIRST_VERSION = b"\x01\x00\x00\x00"  # Windows 10 1607, whose header is one field shorter
_PHRASES_HEADER = struct.Struct("<4I")  # offset table start, records start, records end, count
_PHRASE_HEADER = struct.Struct("<HxxHB")  # offset of the keys, offset of the text, position from 1
_WORD_COUNT = struct.Struct("<12xI")
_WORDS_OFFSET = 0x2400
_WORD_RECORD = struct.Struct("<10xBx48s")  # character count; the text, then its syllable ids


def read_phrases(data: bytes, path: Path) -> Iterator[ImportRow]:
    """Yield the pins of `UserDefinedPhrase.dat` or `ChsPinyinEUDPv1.lex`."""
    try:
        header_offset = 12 if data[8:12] == _FIRST_VERSION else 16
        table_start, start, end, count = _PHRASES_HEADER.unpack_from(data, header_offset)
        offsets = [start + each for each in struct.unpack_from(f"<{count}I", data, table_start)]
        if offsets != sorted(offsets):
            raise struct.error("the phrase offsets do not ascend")
        for index, offset in enumerate(offsets):
            record = data[offset : offsets[index + 1] if index + 1 < count else end]
            keys_offset, text_offset, position = _PHRASE_HEADER.unpack_from(record)
            keys, text = _decode(record[keys_offset:text_offset]), _decode(record[text_offset:])
            yield PhraseRow(index + 1, keys.replace("'", ""), text, max(position, 1) - 1)
    except struct.error as error:
        raise ImeError(f"{path} is a damaged Microsoft Pinyin phrase file: {error}") from error


def read_words(data: bytes, path: Path) -> Iterator[ImportRow]:
    """Yield the words of `ChsPinyinUDL.dat`. Its syllable ids are undocumented, and are ignored."""
    try:
        for index in range(_WORD_COUNT.unpack_from(data)[0]):
            offset = _WORDS_OFFSET + index * _WORD_RECORD.size
            character_count, content = _WORD_RECORD.unpack_from(data, offset)
            if 0 < 4 * character_count <= len(content):
                yield WordRow(index + 1, _decode(content[: 2 * character_count]), "", 1)
            else:
                yield SkippedRow(index + 1, "its length is invalid")
    except struct.error as error:
        raise ImeError(f"{path} is a damaged Microsoft Pinyin word file: {error}") from error


def _decode(field: bytes) -> str:
    """Decode a field up to its NUL. A lone surrogate is kept, so that validation skips the row."""
    text = field[: len(field) // 2 * 2].decode("utf-16-le", errors="surrogatepass")
    return text.partition("\0")[0]
