"""The checkpoint file of every trainer: a `TrainingState` and named numpy arrays.

It is a model container of kind `checkpoint`. docs/reference/formats.md has the layout.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ime.errors import ImeError
from ime.files.model_file import Sections, parse_model_kind, read_model, write_model
from ime.files.text import open_bytes
from ime.training.state import TrainingState

type NamedArrays = Mapping[str, NDArray[Any]]

_KIND, _VERSION = "checkpoint", 1
_HEADER_BYTES = 64  # enough to identify the format


@dataclass(frozen=True)
class Checkpoint:
    """The contents of a checkpoint file. The arrays may be read-only."""

    config_hash: str
    state: TrainingState
    arrays: NamedArrays

    def copy_arrays_to(self, targets: NamedArrays) -> None:
        """Overwrite each target in place with the bytes of the stored array of the same name.

        Raises `KeyError` if a name is missing, and `ValueError` if the sizes differ.
        """
        for name, target in targets.items():
            target[...] = self.arrays[name].reshape(-1).view(target.dtype).reshape(target.shape)


@dataclass(frozen=True)
class CheckpointFile:
    """The checkpoint of one training run.

    `config_hash` is any text that identifies the corpus and the hyperparameters. It is stored, so a
    trainer that changes how it is computed can no longer resume its older checkpoints.
    """

    path: Path
    config_hash: str

    def save(self, state: TrainingState, arrays: NamedArrays) -> None:
        """Replace the file atomically. Call `load` first, which refuses a file of another run."""
        # Section names are limited to 24 bytes, so arrays are numbered and listed in an index.
        index = [[name, array.dtype.str, array.shape] for name, array in arrays.items()]
        sections = {
            "identity": self.config_hash.encode(),
            "standing": state.to_json().encode(),
            "arrays": json.dumps(index).encode(),
            **{str(position): array.ravel() for position, array in enumerate(arrays.values())},
        }
        write_model(self.path, _KIND, _VERSION, sections)

    def load(self) -> Checkpoint | None:
        """Return the stored checkpoint, or None if the file does not exist.

        Raises `ImeError` if the file is damaged, is not a checkpoint or has another config hash.
        """
        if not self.path.exists():
            return None
        try:
            checkpoint = _read_checkpoint(self.path)
        except ImeError as error:
            raise self.make_resume_error(str(error)) from error
        if checkpoint.config_hash != self.config_hash:
            raise self.make_resume_error("it was written with other settings or text")
        return checkpoint

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)

    def make_resume_error(self, reason: str) -> ImeError:
        return ImeError(
            f"cannot resume from {self.path}: {reason}; delete it or choose another output"
        )


def get_checkpoint_path(output: Path) -> Path:
    """Return OUTPUT.checkpoint."""
    return append_suffix(output, ".checkpoint")


def append_suffix(path: Path, suffix: str) -> Path:
    """Return `path` with `suffix` added after any suffix that it already has."""
    return path.with_name(path.name + suffix)


def format_record(type_name: str, **fields: object) -> str:
    """Return `type_name(field=value, ...)`, for use in a config hash.

    Unlike a dataclass's `repr`, the result does not change when the class or a field is renamed.
    """
    return f"{type_name}({', '.join(f'{name}={value!r}' for name, value in fields.items())})"


def _read_checkpoint(path: Path) -> Checkpoint:
    """Read the current format, or one of the three that the first release wrote."""
    with open_bytes(path) as stream:
        kind = parse_model_kind(stream.read(_HEADER_BYTES))
    if kind is None:
        return _migrate_safetensors(path)
    if kind == "vector-training":
        return read_model(path, kind, 1, lambda found: _migrate(found, "identity", "rounds"))
    if kind == "tagger-state":
        return read_model(path, kind, 1, lambda found: _migrate(found, "run", "steps"))
    return read_model(path, _KIND, _VERSION, _parse_sections)


def _parse_sections(sections: Sections) -> Checkpoint:
    arrays = {
        name: np.frombuffer(sections[str(position)], dtype).reshape(shape)
        for position, (name, dtype, shape) in enumerate(json.loads(bytes(sections["arrays"])))
    }
    state = TrainingState.from_json(str(sections["standing"], "utf-8"))
    return Checkpoint(str(sections["identity"], "utf-8"), state, arrays)


def _migrate(sections: Sections, hash_section: str, step_section: str) -> Checkpoint:
    """Convert a first-release container, which has one untyped section for each array."""
    step = int.from_bytes(sections.get(step_section, b""), "little")  # OUTPUT.first has no step
    arrays = {name: np.frombuffer(data, np.uint8) for name, data in sections.items()}
    return Checkpoint(str(sections[hash_section], "utf-8"), TrainingState(step), arrays)


def _migrate_safetensors(path: Path) -> Checkpoint:
    """Convert a file that a PyTorch trainer of the first release wrote."""
    try:
        from safetensors import SafetensorError, safe_open
    except ImportError as error:
        raise ImeError("it is not a checkpoint of this trainer") from error
    try:
        with safe_open(path, "numpy") as stored:
            metadata, names = stored.metadata(), stored.keys()
            arrays = {name: stored.get_tensor(name) for name in names}
        stored_state = metadata.get("standing")  # OUTPUT.teacher has no state
        state = TrainingState.from_json(stored_state) if stored_state else TrainingState()
        return Checkpoint(metadata["identity"], state, arrays)
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise ImeError("it is damaged or is not a checkpoint") from error
