"""Writes the LSTM for the int8 kernel. docs/reference/formats.md has the layout."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from ime.files.model_file import write_model
from ime.files.rnnlm import KIND, VERSION
from ime.models.neural.lstm.network import CharacterLstm
from ime.models.quantisation import pack_gemm_matrix, pack_int4_table, pack_int8_table


def export_lstm(network: CharacterLstm, code_points: NDArray[np.uint32], path: Path) -> None:
    """Quantise and write `network`. `code_points` is its sorted vocabulary."""
    lstm = dict(network.lstm.named_parameters())
    shape = [
        network.characters.embedding_dim,
        network.ngrams.embedding_dim,
        network.lstm.hidden_size,
        network.outputs.shape[1],
    ]
    sections = {
        "shape": np.array(shape, np.uint32),
        "characters": code_points,
        "ngram_keys": network.keys.numpy(force=True).astype(np.uint64),
        "gate_bias": (lstm["bias_ih_l0"] + lstm["bias_hh_l0"]).numpy(force=True),
        "output_bias": network.bias.numpy(force=True),
        "word_end_bias": network.word_end_bias.weight.numpy(force=True),
        "ngram_bits": np.array([4], np.uint32),
        **pack_int4_table("ngrams", network.ngrams.weight.numpy(force=True)),
    }
    tables = {
        "inputs": network.characters.weight,
        "outputs": network.outputs,
        "word_ends": network.word_ends.weight,
    }
    matrices = {
        "from_input": torch.cat([lstm["weight_ih_l0"], network.shortcut.weight]),
        "recurrent": lstm["weight_hh_l0"],
        "projection": network.projection.weight,
    }
    for name, weights in tables.items():
        sections |= pack_int8_table(name, weights.numpy(force=True))
    for name, weights in matrices.items():
        sections |= pack_gemm_matrix(name, weights.numpy(force=True))
    write_model(path, KIND, VERSION, sections)
