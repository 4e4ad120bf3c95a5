"""Detects a dictionary's format and selects its reader."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ime.errors import ImeError
from ime.files.text import is_compressed, open_bytes
from ime.profile.import_export import csv_table, fcitx, macos, microsoft, rime, sogou, text_exports
from ime.profile.import_export.pin_comments import read_pin_comments
from ime.profile.import_export.rows import ImportRow
from ime.profile.import_export.text_lines import (
    MAX_FILE_BYTES,
    SAMPLE_LINE_COUNT,
    check_file_size,
    enumerate_data_lines,
    read_dictionary_lines,
)
from ime.profile.import_export.weights import NUMBER_PATTERN, parse_number
from ime.profile.import_export.word_lists import read_word_list
from ime.profile.storage.dictionaries import MAX_IMPORTED_WORDS

_LINE_READERS: dict[str, Callable[[list[str]], Iterator[ImportRow]]] = {
    "rime-userdb": rime.read_userdb,
    "rime-export": rime.read_export,
    "rime-phrases": rime.read_phrases,
    "libime": fcitx.read_libime,
    "fcitx-phrases": fcitx.read_phrases,
    "baidu": text_exports.read_baidu,
    "gboard": text_exports.read_gboard,
    "jiajia": text_exports.read_jiajia,
    "pyim": text_exports.read_pyim,
    "qq": text_exports.read_qq,
    "qq-phrases": text_exports.read_qq_phrases,
    "ziguang": text_exports.read_ziguang,
    "list": read_word_list,
}
_BYTE_READERS: dict[str, Callable[[bytes, Path], Iterator[ImportRow]]] = {
    "sogou": sogou.read_sogou,
    "microsoft-phrases": microsoft.read_phrases,
    "microsoft-words": microsoft.read_words,
    "macos": macos.read_replacements,
}
IMPORT_FORMATS = ("rime", *_LINE_READERS, "csv", *_BYTE_READERS)
BINARY_FORMATS = frozenset(_BYTE_READERS)  # their rows are numbered by entry, not by line
_BINARY_FORMATS_BY_MAGIC = {
    sogou.MAGIC: "sogou",
    microsoft.PHRASES_MAGIC: "microsoft-phrases",
    microsoft.WORDS_MAGIC: "microsoft-words",
    b"bplist": "macos",
}
_BINARY_FORMATS_BY_SUFFIX = {".scel": "sogou", ".qcel": "sogou", ".plist": "macos"}
_ZIP_MAGIC = b"PK\x03\x04"
_GBOARD_MEMBER = "dictionary.txt"
_HEADER_BYTES = 512
# The first line of Sogou's GB 18030 text export: `'pin'yin WORD`, where WORD is not UTF-8.
_SOGOU_TEXT_PATTERN = rb"'[a-z']+ (?!([\xe2-\xf0][\x80-\xbf]{2,3}|[ -~])+([\r\n]|\Z))"

_UNSUPPORTED_FORMATS = {  # descriptions by magic number
    _ZIP_MAGIC: "a workbook or a zip archive: save it as CSV, or unpack it",
    b"\x00\x0f\xc6\x13": "a binary libime dictionary: make it text with `libime_pinyindict -d`",
    b"Rime": "a compiled Rime table: import its .dict.yaml",
}
_UNSUPPORTED_SUFFIXES = {
    ".bdict": "a Baidu category dictionary",
    ".bcd": "a Baidu mobile category dictionary",
    ".qpyd": "a QQ Pinyin category dictionary",
    ".uwl": "a Ziguang binary dictionary",
    ".dctx": "a Microsoft Pinyin XML dictionary",
    ".bin": "a binary backup",
    ".ld2": "a Lingoes dictionary",
}
_LINE_PATTERNS = {  # one such line identifies the format
    "fcitx-phrases": fcitx.PHRASE_PATTERN,
    "qq-phrases": text_exports.QQ_PHRASE_PATTERN,
    "ziguang": text_exports.ZIGUANG_HEADER_PATTERN,
    "baidu": re.compile(r"[^\s(]+\([a-z]+\|[a-z|]+\)(\s+\d+)?"),
}
_LIBIME_TAB_PATTERN = re.compile(r"\S+\t[A-Za-z']+\t(0|-[\d.]+)")  # not a positive count
_YAML_END_PATTERN = re.compile(r"(?m)^(\.\.\.|import_tables:)\s*$")
_MAX_LOG_WEIGHT = 20  # the largest magnitude that is taken for one of libime's log10 weights


class DictionaryFile(NamedTuple):
    """An opened dictionary."""

    format_name: str  # one of `IMPORT_FORMATS`
    rows: Iterator[ImportRow]  # may raise `ImeError`


def read_dictionary(path: Path, format_name: str | None, encoding: str) -> DictionaryFile:
    """Open the dictionary at `path`. If `format_name` is None, the format is detected."""
    header = _read_header(path)
    format_name = format_name or _detect_binary_format(path, header)
    if format_name in _BYTE_READERS:
        check_file_size(path)
        with open_bytes(path) as stream:
            return DictionaryFile(format_name, _BYTE_READERS[format_name](stream.read(), path))
    encoding = _select_encoding(header, encoding)
    if header.startswith(_ZIP_MAGIC) and (lines := _read_gboard_archive(path)):
        format_name = "gboard"
    else:
        _check_is_text(path, header, encoding)
        lines = read_dictionary_lines(path, encoding)
    _check_row_count(path, lines)
    format_name = format_name or _detect_text_format(path, lines)
    if format_name == "csv":
        return DictionaryFile(format_name, _read_csv(path, lines))
    if format_name == "rime":
        rows = rime.read_dictionary(lines, path, encoding)
    else:
        rows = _LINE_READERS[format_name](lines)
    return DictionaryFile(format_name, chain(rows, read_pin_comments(lines)))


def _read_header(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise ImeError(f"cannot import {path}: it is not a regular file")
        with path.open("rb") as stream:
            return stream.read(_HEADER_BYTES)
    except OSError as error:
        raise ImeError(f"cannot read {path}: {error.strerror}") from error


def _detect_binary_format(path: Path, header: bytes) -> str | None:
    for magic, format_name in _BINARY_FORMATS_BY_MAGIC.items():
        if header.startswith(magic):
            return format_name
    if header.startswith(b"<?xml") and b"<plist" in header:
        return "macos"
    return _BINARY_FORMATS_BY_SUFFIX.get(path.suffix.lower())


def _select_encoding(header: bytes, encoding: str) -> str:
    """Return the encoding that a byte-order mark or the format dictates, or else `encoding`."""
    if encoding != "utf-8":
        return encoding
    if header.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "gb18030" if re.match(_SOGOU_TEXT_PATTERN, header) else encoding


def _check_is_text(path: Path, header: bytes, encoding: str) -> None:
    """Raise an `ImeError` that names the format, if `path` is in one that cannot be imported."""
    if header[:4] in _UNSUPPORTED_FORMATS and b"\0" in header:
        raise ImeError(f"{path} is {_UNSUPPORTED_FORMATS[header[:4]]}")
    description = _UNSUPPORTED_SUFFIXES.get(path.suffix.lower())
    # UTF-16 text has NUL bytes too, but never three in a row.
    if b"\0\0\0" in header and not is_compressed(path) and encoding == "utf-8":
        description = description or "a binary file"
    if description:
        raise ImeError(f"{path} is {description}, an unsupported format: export it as text")


def _read_gboard_archive(path: Path) -> list[str]:
    """Return the lines of the dictionary in Gboard's exported archive; none for another archive."""
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(_GBOARD_MEMBER).file_size > MAX_FILE_BYTES:
                raise ImeError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
            return archive.read(_GBOARD_MEMBER).decode("utf-8-sig").splitlines()
    except KeyError, ValueError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error:
        return []


def _check_row_count(path: Path, lines: list[str]) -> None:
    if len(lines) <= MAX_IMPORTED_WORDS:
        return
    if sum(1 for _ in enumerate_data_lines(lines)) > MAX_IMPORTED_WORDS:
        raise ImeError(f"{path} has over {MAX_IMPORTED_WORDS:,} rows, the limit of a profile")


def _read_csv(path: Path, lines: list[str]) -> Iterator[ImportRow]:
    if not (header := csv_table.find_header(lines)):
        raise ImeError(f"{path} has no header with text, keys and position: try --format list")
    try:
        yield from csv_table.read_csv(lines, header)
    except csv.Error as error:
        raise ImeError(f"{path} is not valid CSV: {error}") from error


def _detect_text_format(path: Path, lines: list[str]) -> str:
    file_name, sample_lines = path.name.lower(), lines[:SAMPLE_LINE_COUNT]
    sample = "\n".join(sample_lines)
    has_yaml_header = re.search(r"(?m)^name:", sample) and re.search(
        r"(?m)^(\.\.\.|import_tables:)\s*$", sample
    )
    if csv_table.find_header(lines):
        return "csv"
    if ".dict.yaml" in file_name or has_yaml_header:
        return "rime"
    if re.search(r"\tc=-?\d+ ", sample):
        return "rime-userdb"
    if "custom_phrase" in file_name or re.search(r"#@/db_type\s+tabledb", sample):
        return "rime-phrases"
    if re.search(r"#@/db_type\s+userdb|# Rime user dictionary export", sample):
        return "rime-export"
    if sample.startswith(text_exports.GBOARD_HEADER):
        return "gboard"
    if file_name.endswith(".pyim") or sample.startswith(";; -*-"):
        return "pyim"
    for format_name, pattern in _LINE_PATTERNS.items():
        if any(pattern.fullmatch(line.strip()) for line in sample_lines):
            return format_name
    if any(match["abbreviation"] for match in text_exports.QQ_PATTERN.finditer(sample)):
        return "qq"
    if text_exports.is_jiajia(sample_lines):
        return "jiajia"
    return "libime" if _has_log_weights(lines) else "list"


def _has_log_weights(lines: list[str]) -> bool:
    """Return whether the lines end in small logarithms, as libime's do, not counts."""
    last_fields = {
        line.rsplit(None, 1)[-1]
        for line in lines
        if line.strip() and ("\t" not in line or _LIBIME_TAB_PATTERN.fullmatch(line))
    }
    weights = {
        parse_number(field)
        for field in last_fields
        if NUMBER_PATTERN.fullmatch(field) and not field.endswith("%")
    }
    if any(abs(weight) > _MAX_LOG_WEIGHT for weight in weights):
        return False
    return weights == {0} or any(weight < 0 or weight % 1 for weight in weights)
