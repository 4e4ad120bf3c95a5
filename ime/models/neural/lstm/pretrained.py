"""Reads an exported LSTM back into PyTorch tensors, for `--start-from`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from xxhash import xxh3_64_hexdigest

from ime.files.cpu import get_instruction_set
from ime.files.model_file import Sections, read_model
from ime.files.rnnlm import KIND, VERSION
from ime.models.neural.lstm.network import CharacterLstm, LstmShape
from ime.models.quantisation import unpack_gemm_matrix, unpack_table
from ime_ext.nn.lstm import QuantizedLstm


@dataclass(frozen=True)
class PretrainedLstm:
    """The dequantised contents of an LSTM file."""

    characters: str  # the vocabulary, in the order of the ids
    shape: LstmShape
    ngram_keys: Tensor
    weights: dict[str, Tensor]  # by parameter name in `CharacterLstm`
    fingerprint: str  # a hash of the file's sections

    def copy_weights_to(self, network: CharacterLstm) -> None:
        """Parameters that the file lacks keep their values."""
        network.load_state_dict(network.state_dict() | self.weights)


def read_pretrained_lstm(path: Path) -> PretrainedLstm:
    return read_model(path, KIND, VERSION, _parse_sections)


def _parse_sections(sections: Sections) -> PretrainedLstm:
    QuantizedLstm(sections, get_instruction_set())  # validates the sections' sizes

    def get_floats(name: str) -> NDArray[np.float32]:
        return np.frombuffer(sections[name], np.float32)

    characters = bytes(sections["characters"]).decode("utf-32-le")
    character_dimension, ngram_dimension, hidden_size, output_dimension = sections["shape"].cast(
        "I"
    )
    gates, shortcut = np.split(unpack_gemm_matrix(sections, "from_input"), [4 * hidden_size])
    arrays = {
        "characters.weight": unpack_table(sections, "inputs"),
        "ngrams.weight": unpack_table(sections, "ngrams", is_int4="ngram_bits" in sections),
        "lstm.weight_ih_l0": gates,
        "lstm.weight_hh_l0": unpack_gemm_matrix(sections, "recurrent"),
        "lstm.bias_ih_l0": get_floats("gate_bias") / 2,
        "lstm.bias_hh_l0": get_floats("gate_bias") / 2,
        "projection.weight": unpack_gemm_matrix(sections, "projection"),
        "shortcut.weight": shortcut,
        "outputs": unpack_table(sections, "outputs"),
        "bias": get_floats("output_bias"),
    }
    if "word_ends" in sections:  # optional in the file format
        arrays["word_ends.weight"] = unpack_table(sections, "word_ends")
        arrays["word_end_bias.weight"] = get_floats("word_end_bias")[:, None]
    shape = LstmShape(
        vocabulary_size=len(characters),
        character_dimension=character_dimension,
        ngram_dimension=ngram_dimension,
        hidden_size=hidden_size,
        output_dimension=output_dimension,
    )
    return PretrainedLstm(
        characters,
        shape,
        ngram_keys=torch.tensor(np.frombuffer(sections["ngram_keys"], np.int64)),
        weights={name: torch.tensor(array) for name, array in arrays.items()},
        fingerprint=xxh3_64_hexdigest(b"".join(sections.values())),
    )
