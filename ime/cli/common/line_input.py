"""Input for the commands that print one result per line of input."""

import io
import sys
from collections.abc import Iterable, Sequence
from typing import cast

from ime.errors import ImeError
from ime.files.text import read_line_batches


def read_input_batches(
    arguments: Sequence[str], encoding: str, description: str
) -> Iterable[Sequence[str]]:
    """Return `arguments` as one batch or, if there are none, batches of standard input's lines.

    `description` names the expected input, such as "pinyin", in the error for a closed stream.
    """
    if arguments:
        return [arguments]
    if not sys.stdin.readable():
        raise ImeError(f"give {description} as arguments or on standard input")
    return read_line_batches(cast(io.BufferedIOBase, sys.stdin.buffer), encoding, "standard input")
