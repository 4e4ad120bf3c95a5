"""Opens the quantised character LSTM, which `ime train rnnlm` writes."""

from pathlib import Path

from ime.files.cpu import get_instruction_set
from ime.files.model_file import MappedSections, read_model
from ime_ext.nn.lstm import QuantizedLstm

KIND, VERSION = "rnnlm", 1  # of the model file header


def open_rnnlm(path: str | Path) -> QuantizedLstm:
    """Memory-map an LSTM model file, or raise `ImeError`."""
    return read_model(path, KIND, VERSION, _load_lstm)


def _load_lstm(sections: MappedSections) -> QuantizedLstm:
    lstm = QuantizedLstm(sections, get_instruction_set())
    lstm.read_ngrams_from(sections.evict_section("ngrams"))  # half of the file, sparsely used
    return lstm
