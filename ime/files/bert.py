"""Locates and opens the quantised BERT model file, which `ime models install bert` writes."""

from pathlib import Path

from ime.files.cpu import get_instruction_set
from ime.files.model_file import read_model
from ime_ext.nn.transformer import QuantizedBert

KIND, VERSION = "bert", 1  # of the model file header


def get_installed_bert_path() -> Path:
    """Return the file's path in the user's data directory. The file may not exist."""
    from platformdirs import user_data_path

    return user_data_path("ime", appauthor=False) / "models" / "bert.bin"


def open_bert(path: str | Path) -> QuantizedBert:
    """Memory-map a BERT model file, or raise `ImeError`."""
    return read_model(
        path, KIND, VERSION, lambda sections: QuantizedBert(sections, get_instruction_set())
    )
