"""The adapter file: the deltas that fine-tuning adds to the weights of the base model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ime.errors import ImeError
from ime.files.model_file import Sections, read_model, write_model
from ime.models.neural.bert.base import BertWeights, WeightArrays, read_base_model
from ime.models.quantisation import pack_int8_table, unpack_table

KIND, VERSION = "bert-adapter", 1


def write_adapter(
    path: Path, code_points: NDArray[np.uint32], base_fingerprint: bytes, deltas: WeightArrays
) -> None:
    """Write `deltas`. That of a vector is NAME, and that of a matrix is NAME.leftᵀ · NAME.right."""
    sections: dict[str, object] = {"characters": code_points, "base": base_fingerprint}
    for name, delta in deltas.items():
        sections |= {name: delta} if delta.ndim == 1 else pack_int8_table(name, delta)
    write_model(path, KIND, VERSION, sections)


def check_adapter(path: Path) -> None:
    """Raise `ImeError` unless `path` is an adapter file with a valid checksum."""
    read_model(path, KIND, VERSION, len)


def read_adapted_model(adapter_path: Path, base_directory: Path) -> BertWeights:
    """Return the model in `base_directory` with the adapter's deltas added."""

    def apply_adapter(sections: Sections) -> BertWeights:
        base = read_base_model(base_directory, np.frombuffer(sections["characters"], np.uint32))
        if base.compute_fingerprint() != sections["base"]:
            raise ImeError(
                f"{base_directory} has another model than the one {adapter_path} was trained on"
            )
        arrays = {
            name: values + _read_delta(sections, name, values.ndim)
            for name, values in base.arrays.items()
        }
        return replace(base, arrays=arrays)

    return read_model(adapter_path, KIND, VERSION, apply_adapter)


def _read_delta(sections: Sections, name: str, axis_count: int) -> NDArray[np.float32]:
    if axis_count == 1:
        return np.frombuffer(sections[name], np.float32)
    left, right = (unpack_table(sections, f"{name}.{factor}") for factor in ("left", "right"))
    return np.asarray(left.T @ right)
