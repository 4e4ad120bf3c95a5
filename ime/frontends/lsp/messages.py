"""LSP's `Content-Length` framing, and access to the fields of its messages.

pygls is not used because its classes for the whole protocol take 25 MB and half a second to load.
"""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from ime.errors import ImeError
from ime.frontends.jsonrpc import JsonObject, encode_message
from ime.frontends.lsp.document import Position

MAX_MESSAGE_BYTES = 256 << 20
_MAX_HEADER_BYTES = 4096
_CONTENT_LENGTH = re.compile(rb"content-length:\s*(\d{1,18})\s*\Z", re.IGNORECASE)


def read_message_bodies(stream: BinaryIO) -> Iterator[bytes]:
    """Yield the JSON of each message. A header block without `Content-Length` is skipped."""
    length = None
    while header := stream.readline(_MAX_HEADER_BYTES):
        if match := _CONTENT_LENGTH.search(header):
            length = int(match[1])
            if length > MAX_MESSAGE_BYTES:
                limit = f"{MAX_MESSAGE_BYTES >> 20} MiB"
                raise ImeError(f"Content-Length is {length} bytes, over the limit of {limit}")
        elif header.isspace() and length is not None:
            yield stream.read(length)
            length = None


def write_message(stream: BinaryIO, message: JsonObject | list[JsonObject]) -> None:
    body = encode_message(message)
    stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    stream.flush()


def get_field[T](value: Any, path: str, expected_type: type[T], default: T | None = None) -> T:
    """Return the field of `value` at a dotted `path`, such as `textDocument.uri`.

    If it is missing or of another type, return `default`, or raise `ImeError` if that is None.
    """
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    if type(value) is expected_type:
        return value
    if default is None:
        raise ImeError(f"{path} is missing, or is not of type {expected_type.__name__}")
    return default


def parse_position(value: Any, path: str) -> Position:
    """Return the LSP position at the dotted `path` of `value`. Negative numbers become 0."""
    line, column = get_field(value, f"{path}.line", int), get_field(value, f"{path}.character", int)
    return Position(max(line, 0), max(column, 0))


def serialize_position(position: Position) -> JsonObject:
    return {"line": position.line, "character": position.column}


def parse_uri_path(uri: str) -> str:
    """Return the percent-decoded path of a document's URI, whatever its scheme."""
    from urllib.parse import unquote, urlsplit

    try:
        return unquote(urlsplit(uri).path)
    except ValueError as error:
        raise ImeError(f"textDocument.uri cannot be {uri!r}: {error}") from None
