"""Saves and opens word networks. docs/reference/formats.md has the layout."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ime.files.model_file import Sections, read_model, write_model
from ime.models.neural.words.config import MAX_ORDER
from ime.models.neural.words.elman import Elman
from ime.models.neural.words.hierarchical_nnlm import HierarchicalNnlm
from ime.models.neural.words.hlbl import Hlbl
from ime.models.neural.words.lbl import Lbl
from ime.models.neural.words.network import WordNetwork
from ime.models.neural.words.nnlm import Nnlm
from ime.models.neural.words.rbm import FactoredRbm, TemporalFactoredRbm
from ime.models.neural.words.tree import TreeNetwork, WordTree
from ime_ext.ngram.table import END, UNKNOWN

KIND, VERSION = "word-network", 1

_NETWORK_CLASSES: list[type[WordNetwork]] = [
    Nnlm,
    HierarchicalNnlm,
    FactoredRbm,
    TemporalFactoredRbm,
    Lbl,
    Hlbl,
    Elman,
]
_CLASSES_BY_NAME = {network_class.name: network_class for network_class in _NETWORK_CLASSES}


def save_network(path: Path, network: WordNetwork, vocabulary: list[str]) -> None:
    """Write a network whose weights are numpy arrays."""
    header = {
        "network": network.name,
        "order": network.order,
        "shapes": {name: weights.shape for name, weights in network.weights.items()},
    }
    sections: dict[str, Any] = {
        "header": json.dumps(header).encode(),
        "words": "\n".join(vocabulary).encode(),
    }
    for name, weights in network.weights.items():
        sections[name] = np.ascontiguousarray(weights, np.float32)
    if isinstance(network, TreeNetwork):
        sections |= vars(network.tree)
    write_model(path, KIND, VERSION, sections)


def open_network(path: str | Path) -> tuple[WordNetwork, list[str]]:
    """Return the network, whose weights stay memory-mapped, and its vocabulary."""
    return read_model(path, KIND, VERSION, _parse_sections)


def _parse_sections(sections: Sections) -> tuple[WordNetwork, list[str]]:
    header = json.loads(bytes(sections["header"]))
    network_class, order = _CLASSES_BY_NAME[header["network"]], header["order"]
    weights = {
        name: np.frombuffer(sections[name], np.float32).reshape(shape)
        for name, shape in header["shapes"].items()
    }
    vocabulary = bytes(sections["words"]).decode().split("\n")
    if len(vocabulary) != (row_count := len(weights["features"])):
        raise ValueError(f"section 'words': expected {row_count} words, got {len(vocabulary)}")
    if vocabulary[:2] != [END, UNKNOWN]:
        raise ValueError(f"section 'words': the first two words must be {END} and {UNKNOWN}")
    if order not in range(2, MAX_ORDER + 1):
        raise ValueError(f"section 'header': order must be 2 to {MAX_ORDER}, got {order!r}")
    if issubclass(network_class, TreeNetwork):
        arrays = (np.frombuffer(sections[field.name], np.int32) for field in fields(WordTree))
        network: WordNetwork = network_class(order, weights, WordTree(*arrays))
    else:
        network = network_class(order, weights)
    network.validate()
    return network, vocabulary
