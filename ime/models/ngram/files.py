"""Loads and saves back-off models in either format: binary or ARPA."""

from pathlib import Path

from ime.errors import ImeError
from ime.files.model_file import read_model_kind
from ime.models.ngram.arpa import read_arpa, write_arpa
from ime.models.ngram.binary import UNQUANTISED_BITS, read_binary, write_binary
from ime.models.ngram.model import BackoffModel, NgramSource


def load_model(path: str | Path, encoding: str = "utf-8") -> BackoffModel:
    """Load a binary if the file has a model header, and ARPA otherwise, whatever its suffix."""
    try:
        read_model_kind(path)
    except ImeError:
        return read_arpa(path, encoding)
    return read_binary(path)


def load_probabilistic_model(path: str | Path, encoding: str = "utf-8") -> BackoffModel:
    """Load a model for mixing or entropy pruning. Raises `ImeError` if it is not normalised."""
    model = load_model(path, encoding)
    if not model.probabilistic:
        raise ImeError(f"{path} has scores that are not probabilities: train another smoother")
    return model


def save_model(model: NgramSource, path: str | Path, bits: int | None = None) -> None:
    """Write ARPA if `path` ends in .arpa, and otherwise a binary, quantised to `bits` if given."""
    if Path(path).suffix.lower() == ".arpa":
        write_arpa(model, path)
    else:
        write_binary(model, path, bits or UNQUANTISED_BITS)
