"""Writes a BERT for the int8 kernel. docs/reference/formats.md has the layout."""

from pathlib import Path
from typing import Any

import numpy as np

from ime.files.bert import KIND, VERSION
from ime.files.model_file import write_model
from ime.models.neural.bert.base import MAX_POSITIONS, BertWeights
from ime.models.quantisation import pack_gemm_matrix, pack_int8_table


def export_bert(bert: BertWeights, path: Path) -> None:
    arrays = dict(bert.arrays)
    feed_forward_size, dimension = arrays["0.up"].shape
    shape = [bert.layer_count, bert.head_count, dimension, feed_forward_size, MAX_POSITIONS]
    sections: dict[str, Any] = {
        "shape": np.array(shape, np.uint32),
        "characters": bert.code_points,
        "positions": arrays.pop("positions"),
        **pack_int8_table("inputs", arrays.pop("inputs")),
        **pack_int8_table("outputs", arrays.pop("outputs")),
    }
    for name, values in arrays.items():
        sections |= {name: values} if values.ndim == 1 else pack_gemm_matrix(name, values)
    write_model(path, KIND, VERSION, sections)
