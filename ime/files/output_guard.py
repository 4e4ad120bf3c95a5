"""The check that every command runs on an output path before it starts its work."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ime.errors import ImeError
from ime.files.model_file import parse_model_kind

PROFILE_DATABASE_NAME = "profile.sqlite"  # a directory that has this file is a profile
_HEADER_BYTES = 1 << 16


class OutputFormat(NamedTuple):
    """The file format that a command writes. Only a file of this format may be replaced."""

    description: str  # with its article, for error messages: "an ARPA model"
    matches_header: Callable[[bytes], bool]  # receives the first 64 KB of an existing file


def make_model_format(*kinds: str) -> OutputFormat:
    """Return the format of the binary model files whose header names one of `kinds`."""
    description = f"a model of kind {' or '.join(map(repr, kinds))}"
    return OutputFormat(description, lambda header: parse_model_kind(header) in kinds)


def make_pattern_format(description: str, pattern: bytes) -> OutputFormat:
    """Return the format of the files whose first bytes match the regular expression `pattern`."""
    return OutputFormat(description, lambda header: re.match(pattern, header) is not None)


def check_output_path(
    output: str | Path,
    output_format: OutputFormat | None,
    inputs: Iterable[str | Path | None] = (),
) -> None:
    """Raise `ImeError` if writing `output` would fail or would destroy data.

    The check refuses a path in a profile's directory, one of `inputs` under any of its names, and a
    non-empty file that does not have `output_format`. If `output_format` is None, it refuses every
    existing file. Items of `inputs` that are None or do not exist are ignored.
    """
    target = Path(os.path.realpath(output))
    try:
        _check_directory(output, target)
        if target.exists():
            _check_existing_file(output, output_format, inputs)
    except OSError as error:
        raise ImeError(f"cannot write {output}: {error.strerror}") from error


def _check_directory(output: str | Path, target: Path) -> None:
    """Check the directory of `target`, which is `output` with its symbolic links resolved."""
    for directory in (Path(output).parent, target.parent):
        if os.path.lexists(directory / PROFILE_DATABASE_NAME):
            raise ImeError(f"cannot write {output}: it is inside the profile {directory}")
    if not target.parent.is_dir():
        raise ImeError(f"cannot write {output}: directory {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise ImeError(f"cannot write {output}: directory {target.parent} is not writable")


def _check_existing_file(
    output: str | Path, output_format: OutputFormat | None, inputs: Iterable[str | Path | None]
) -> None:
    path = Path(output)
    if not path.is_file():
        raise ImeError(f"cannot write {output}: it is not a regular file")
    if any(each and Path(each).exists() and path.samefile(each) for each in inputs):
        raise ImeError(f"cannot write {output}: it is also an input")
    if output_format is None:
        raise ImeError(f"cannot write {output}: it exists; choose a new name")
    if not os.access(path, os.W_OK):
        raise ImeError(f"cannot write {output}: it is read-only")
    with path.open("rb") as stream:
        header = stream.read(_HEADER_BYTES)
    if header and not output_format.matches_header(header):
        raise ImeError(
            f"cannot write {output}: it exists and is not {output_format.description};"
            " choose another name or delete it first"
        )
