"""Decoding of users' text files and standard input, and encoding of standard output."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from ime.errors import ImeError

BYTE_ORDER_MARK = "\ufeff"
_READ_BYTES = 1 << 16
_UTF8_HANZI_PATTERN = rb"[\xe4-\xe9][\x80-\xbf]{2}"
_UTF16_ASCII_PATTERN = rb"\0[\r\n]|[\r\n]\0|\0.\0"


@contextmanager
def open_text(
    path: str | Path, encoding: str = "utf-8", *, verbatim: bool = False
) -> Iterator[TextIO]:
    """Open a plain, `.xz` or `.gz` file as text, with universal newlines and no byte-order mark.

    With `verbatim`, the byte-order mark and the line endings are kept. An I/O or decoding error
    inside the block becomes an `ImeError` that names `path`.
    """
    with _translate_decoding_errors(path, encoding), open_bytes(path) as byte_stream:
        header = byte_stream.peek()
        codec = _select_codec(header, encoding, path)
        encoded_mark = BYTE_ORDER_MARK.encode(codec, "ignore")
        if not verbatim and header.startswith(encoded_mark):
            byte_stream.read(len(encoded_mark))
        with io.TextIOWrapper(byte_stream, codec, newline="" if verbatim else None) as stream:
            yield stream


@contextmanager
def open_bytes(path: str | Path) -> Iterator[io.BufferedReader]:
    """Open a plain, `.xz` or `.gz` file as decompressed bytes. A read error is an `ImeError`."""
    with _translate_read_errors(path):
        if not is_compressed(path):
            with Path(path).open("rb") as stream:
                yield stream
            return
        import gzip
        import lzma
        import zlib

        suffix = Path(path).suffix.lower()
        try:
            with io.BufferedReader((gzip if suffix == ".gz" else lzma).open(path)) as decompressed:
                yield decompressed
        except (lzma.LZMAError, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise ImeError(f"{path} is not a whole {suffix} file: {error}") from error


def is_compressed(path: str | Path) -> bool:
    """Return whether `open_bytes` and `open_text` decompress the file at `path`."""
    return str(path).lower().endswith((".xz", ".gz"))


def read_line_batches(source: io.BufferedIOBase, encoding: str, name: str) -> Iterator[list[str]]:
    """Yield the complete lines that are available from `source`, without their line endings.

    It blocks only when no complete line is available, so a caller can answer an interactive pipe
    line by line and still process a file in large batches. `name` is for error messages.
    """
    with _translate_decoding_errors(name, encoding), _translate_read_errors(name):
        data = source.read1(_READ_BYTES)
        character_decoder = codecs.getincrementaldecoder(_select_codec(data, encoding, name))()
        decoder = io.IncrementalNewlineDecoder(character_decoder, translate=True)
        text = decoder.decode(data).removeprefix(BYTE_ORDER_MARK)
        partial_line: list[str] = []
        while True:
            *lines, remainder = text.split("\n")
            if lines:
                yield ["".join([*partial_line, lines[0]]), *lines[1:]]
                partial_line.clear()
            partial_line.append(remainder)
            if not data:
                break
            data = source.read1(_READ_BYTES)
            text = decoder.decode(data, final=not data)
        if any(partial_line):
            yield ["".join(partial_line)]


def write_stdout(text: str) -> None:
    """Write `text` to standard output in UTF-8, whatever the locale, and flush it."""
    try:
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # the reader has exited, as `head` does: click ends the command without a message
    except OSError as error:
        raise ImeError(f"cannot write to standard output: {error.strerror}") from error


def get_codec_name(encoding: str) -> str:
    """Return Python's canonical name of a text encoding, or raise `ImeError` if it is unknown."""
    try:
        "a".encode(encoding)  # rejects codecs that are not text encodings, such as rot13
    except LookupError, ValueError:
        raise ImeError(f"unknown encoding {encoding!r}: try utf-8, gb18030 or utf-16") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def _select_codec(header: bytes, encoding: str, name: str | Path) -> str:
    """Return the codec for `encoding` that decodes the byte-order mark instead of consuming it.

    `header` is the first bytes of the input. The input is refused if they show that `encoding`
    would decode it without an error but into the wrong characters.
    """
    codec = get_codec_name(encoding)
    if codec in ("utf-16", "utf-32") and header:
        for ordered_codec in (f"{codec}-le", f"{codec}-be"):
            if header.startswith(BYTE_ORDER_MARK.encode(ordered_codec)):
                return ordered_codec
        raise UnicodeError(f"{codec} input has no byte-order mark")
    if b"\0" in header and not codec.startswith(("utf-16", "utf-32")):
        if re.search(_UTF16_ASCII_PATTERN, header):
            raise UnicodeError(f"{codec} input has the NUL bytes of UTF-16")
    elif codec != "utf-8" and re.search(_UTF8_HANZI_PATTERN, header):
        with suppress(UnicodeError):
            codecs.getincrementaldecoder("utf-8")().decode(header)
            raise ImeError(f"{name} is UTF-8, not {encoding}: leave out --encoding")
    return codec


@contextmanager
def _translate_decoding_errors(name: str | Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise ImeError(
            f"{name} is not {encoding} text: name its encoding, as in --encoding gb18030, utf-16,"
            " or utf-16-le if it has no byte-order mark"
        ) from error


@contextmanager
def _translate_read_errors(name: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ImeError(f"cannot read {name}: {error.strerror}") from error
