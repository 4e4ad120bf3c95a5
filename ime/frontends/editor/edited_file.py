"""Reads and saves the edited file, keeping its encoding, line endings and byte-order mark."""

import os
from pathlib import Path
from typing import NamedTuple

from ime.errors import ImeError
from ime.files.atomic import save_file
from ime.files.sensitive import is_sensitive_path
from ime.files.text import BYTE_ORDER_MARK, get_codec_name, is_compressed, open_text

MAX_CHARACTERS = 10_000_000


class _FileVersion(NamedTuple):
    """The metadata by which a change on disk is detected."""

    modification_time_ns: int
    size_bytes: int


class EditedFile:
    """A text file, which need not exist yet. Raises `ImeError` if it cannot be edited.

    Attributes:
        text: The content at the latest read or save, with line endings converted to LF.
        is_sensitive: Whether the path is on the list of files that may hold secrets.
    """

    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        self.path, self.encoding = path, get_codec_name(encoding)
        self.text, self._byte_order_mark, self._newline = "", "", "\n"
        self._version = self._read_version()
        self.is_sensitive = is_sensitive_path(path)
        if is_compressed(path):
            raise ImeError(f"cannot edit {path}: it is compressed, so unpack it first")
        if self._version and not path.is_file():
            raise ImeError(f"cannot edit {path}: it is not a regular file")
        if not path.parent.is_dir():
            raise ImeError(f"cannot edit {path}: there is no directory {path.parent}")
        if self._version:
            self._read_text()
        self._adds_final_newline = not self.text  # only to a new or empty file

    @property
    def exists(self) -> bool:
        """Whether the file existed at the latest read or save."""
        return self._version is not None

    def has_changed_on_disk(self) -> bool:
        """Return whether another program has modified it. A deleted file counts as unchanged."""
        return self._read_version() not in (self._version, None)

    def save_text(self, text: str) -> None:
        """Write `text`, or raise `ImeError` and leave the file unchanged."""
        if self._read_version() and not os.access(self.path, os.W_OK):
            raise ImeError(f"cannot write {self.path}: it is read-only")
        content = add_final_newline(text) if self._adds_final_newline else text
        content = self._byte_order_mark + content.replace("\n", self._newline)
        try:
            data = content.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ImeError(
                f"cannot write {self.path}: {self.encoding} has no {character!r}"
            ) from None
        save_file(self.path, data)
        self.text, self._version = text, self._read_version()

    def _read_text(self) -> None:
        with open_text(self.path, self.encoding, verbatim=True) as stream:
            text = stream.read(MAX_CHARACTERS + 1)
            self.encoding = stream.encoding  # includes the byte order, as in utf-16-le
            if stream.newlines in ("\r\n", "\r"):  # mixed line endings are kept, and shown as ^M
                self._newline = str(stream.newlines)
        if len(text) > MAX_CHARACTERS:
            raise ImeError(f"cannot edit {self.path}: it has over {MAX_CHARACTERS:,} characters")
        self._byte_order_mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
        self.text = text.removeprefix(self._byte_order_mark).replace(self._newline, "\n")

    def _read_version(self) -> _FileVersion | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise ImeError(f"cannot open {self.path}: {error.strerror}") from None
        return _FileVersion(status.st_mtime_ns, status.st_size)


def add_final_newline(text: str) -> str:
    """Append a newline, unless `text` is empty or already ends with one."""
    return text if text.endswith("\n") or not text else text + "\n"
