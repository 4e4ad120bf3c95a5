"""Reads Sogou's .scel and QQ's .qcel cell dictionaries. The layout follows fcitx's scel2org."""

import struct
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase

from ime.errors import ImeError
from ime.pinyin.syllables import SYLLABLES
from ime.profile.import_export.rows import ImportRow, PhraseRow, SkippedRow, WordRow

MAGIC = b"\x40\x15\x00\x00"
_PHRASE_HEADER_OFFSET = 0x5C  # the phrase count, and then the offset of the first phrase
_GROUP_COUNT_OFFSET = 0x120  # a group is a reading and the words that have it
_SYLLABLE_TABLE_OFFSET = 0x1540
_PHRASE_PREFIX_BYTES = 17  # byte 2 is 1 if the code is syllable ids, and otherwise it is letters
_PHRASE_POSITION = 1  # the file gives none, so a phrase becomes the second candidate

# Sogou's built-in syllable table is `SYLLABLES` without these, in alphabetical order.
_SYLLABLES_NOT_IN_SOGOU = "biang bong cei din hm hng len m n ng nia r wong"


class _ScelCursor:
    """Reads little-endian fields from `offset` on. Reading past the end raises `struct.error`."""

    def __init__(self, data: bytes, offset: int) -> None:
        self._data, self._offset = data, offset

    def read_bytes(self, size: int) -> bytes:
        value: bytes = struct.unpack_from(f"{size}s", self._data, self._offset)[0]
        self._offset += size
        return value

    def read_uint16(self) -> int:
        return int.from_bytes(self.read_bytes(2), "little")

    def read_uint32(self) -> int:
        return int.from_bytes(self.read_bytes(4), "little")

    def read_prefixed_bytes(self) -> bytes:
        """Read a 16-bit size, and then that many bytes."""
        return self.read_bytes(self.read_uint16())

    def read_string(self) -> str:
        return self.read_prefixed_bytes().decode("utf-16-le")


def read_sogou(data: bytes, path: Path) -> Iterator[ImportRow]:
    """Yield the words of a cell dictionary, and then its phrases."""
    if not data.startswith(MAGIC):
        raise ImeError(f"{path} is not a Sogou .scel or QQ .qcel dictionary")
    entry_count = 0
    try:
        cursor = _ScelCursor(data, _SYLLABLE_TABLE_OFFSET)
        syllables_by_id = _read_syllable_table(cursor)
        for _ in range(_ScelCursor(data, _GROUP_COUNT_OFFSET).read_uint32()):
            word_count, code = cursor.read_uint16(), cursor.read_prefixed_bytes()
            for _ in range(word_count):
                text = cursor.read_string()
                entry_count += 1
                cursor.read_prefixed_bytes()  # an undocumented field
                yield _make_word_row(entry_count, text, code, syllables_by_id)
        header = _ScelCursor(data, _PHRASE_HEADER_OFFSET)
        phrase_count, cursor = header.read_uint32(), _ScelCursor(data, header.read_uint32())
        for _ in range(phrase_count):
            is_pinyin = cursor.read_bytes(_PHRASE_PREFIX_BYTES)[2] == 1
            code, text = cursor.read_prefixed_bytes(), cursor.read_string()
            entry_count += 1
            if is_pinyin:
                yield _make_word_row(entry_count, text, code, syllables_by_id)
            else:
                yield PhraseRow(entry_count, code.decode("utf-16-le"), text, _PHRASE_POSITION)
    except (struct.error, UnicodeError) as error:
        raise ImeError(f"{path} is truncated or damaged after {entry_count} words") from error


def _read_syllable_table(cursor: _ScelCursor) -> dict[int, str]:
    """Return syllables by id. The 26 ids after the table's own are the letters A to Z."""
    table = {cursor.read_uint16(): cursor.read_string() for _ in range(cursor.read_uint32())}
    if not table:  # the file relies on Sogou's built-in table
        built_in = set(SYLLABLES).difference(_SYLLABLES_NOT_IN_SOGOU.split())
        table = dict(enumerate(sorted(syllable.replace("ve", "ue") for syllable in built_in)))
    return dict(enumerate(ascii_uppercase, len(table))) | table


def _make_word_row(
    entry_number: int, text: str, code: bytes, syllables_by_id: dict[int, str]
) -> ImportRow:
    """Return the row of a word whose reading, `code`, is a sequence of 16-bit syllable ids."""
    syllables = [syllables_by_id.get(each, "") for (each,) in struct.iter_unpack("<H", code)]
    if not all(syllables):
        return SkippedRow(entry_number, "a syllable is not in the file's table")
    return WordRow(entry_number, text, " ".join(syllables), 1)
