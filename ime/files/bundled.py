"""The location of the default model, which is installed as the package `ime.lexicon`."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ime.errors import ImeError


def get_bundled_path(name: str) -> Path:
    """Return the installed path of the file `name` of the repository's `lexicon/` directory."""
    return _find_bundled_directory() / name


@cache
def _find_bundled_directory() -> Path:
    spec = find_spec("ime.lexicon")
    if spec is None or spec.origin is None:
        raise ImeError("the default model is not installed: run `pip install .` in the project")
    return Path(spec.origin).parent
