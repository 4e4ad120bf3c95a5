"""Typed access to the sections of an interpolated model. docs/reference/formats.md lists them."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ime_ext.ngram.table import NgramTable

type Sections = Mapping[str, Any]  # buffers by section name


def open_submodel(sections: Sections, name: str) -> NgramTable:
    """Open the n-gram model that is stored in the sections named `name.SECTION`."""
    prefix = f"{name}."
    return NgramTable(
        {key.removeprefix(prefix): data for key, data in sections.items() if key.startswith(prefix)}
    )


def open_numbered_submodels(sections: Sections, prefix: str) -> list[NgramTable]:
    """Open the n-gram models named `prefix` followed by 0, 1 and so on."""
    models: list[NgramTable] = []
    while f"{prefix}{len(models)}.shape" in sections:
        models.append(open_submodel(sections, f"{prefix}{len(models)}"))
    return models


def get_array(sections: Sections, name: str, dtype: DTypeLike) -> NDArray[Any]:
    """Return a one-dimensional view of a section."""
    return np.frombuffer(sections[name], dtype)


def check_length(name: str, values: Sized, expected: int) -> None:
    """Raise `ValueError` unless `values`, which came from section `name`, has `expected` items."""
    if len(values) != expected:
        raise ValueError(f"section {name!r}: expected {expected} items, got {len(values)}")
