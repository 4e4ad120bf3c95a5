"""Per-file sampling weights of a corpus, as the `--sources` option gives them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ime.errors import ImeError
from ime.files.toml import read_toml

_MAX_WEIGHT = 100


def read_source_weights(paths: Sequence[Path], weights_path: Path | None) -> list[float]:
    """Return a weight for each of `paths`.

    `weights_path` is a TOML file of `"GLOB" = WEIGHT` lines. The first glob that matches a file's
    name gives its weight. The default weight is 1.
    """
    weights = read_toml(weights_path) if weights_path else {}
    for pattern, weight in weights.items():
        if type(weight) not in (int, float) or not 0 <= weight <= _MAX_WEIGHT:
            raise ImeError(
                f"{weights_path}: {pattern!r} needs a weight from 0 to {_MAX_WEIGHT},"
                f' as in "a*" = 2, got {weight!r}'
            )
    return [
        next((weight for pattern, weight in weights.items() if fnmatchcase(path.name, pattern)), 1)
        for path in paths
    ]
