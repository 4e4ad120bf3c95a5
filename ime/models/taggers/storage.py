"""Reads and writes tagger files. docs/reference/formats.md has the layout."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ime.files.model_file import Sections, read_model, write_model
from ime.models.taggers import pinyin
from ime.models.taggers.conll import ConllColumns, Sentence
from ime.models.taggers.senna import SennaNetwork
from ime.models.taggers.sequences import BOUNDARY, LabelSet, parse_template
from ime.models.taggers.tagger import Tagger
from ime.models.taggers.weight_table import WeightTable
from ime.models.taggers.word_encoder import WordClassTable, WordEncoder

KIND, VERSION = "tagger", 1

_MAX_GROUP_SIZE = 5000  # labels; the cost of a trellis step is quadratic in it
_MAX_TEMPLATE_OFFSET = 10  # tokens


def save_tagger(tagger: Tagger, path: str | Path) -> None:
    table, encoder, network = tagger.table, tagger.word_encoder, tagger.network
    metadata: dict[str, Any] = {
        "name": tagger.name,
        "labels": tagger.labels.names,
        "templates": table.templates,
    }
    arrays: dict[str, NDArray[Any]] = {
        "counts": tagger.labels.counts.astype(np.int64),
        **_number_sections("keys", table.keys),
        "starts": table.row_starts,
        "targets": table.targets,
        "weights": table.weights,
    }
    if encoder:
        class_tables = encoder.representations
        metadata["words"] = {
            "columns": asdict(encoder.columns),
            "by_character": encoder.is_character_level,
            "classes": [class_table.classes.shape[1] for class_table in class_tables],
        }
        arrays |= _number_sections("class_keys", (each.keys for each in class_tables))
        arrays |= _number_sections("classes", (each.classes for each in class_tables))
    if network:
        metadata["network"] = {
            "tables": network.templates,
            "window": network.window,
            "shapes": {name: values.shape for name, values in network.weights.items()},
        }
        arrays |= _number_sections("table_keys", network.keys) | dict(network.weights)
    sections = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
    write_model(path, KIND, VERSION, {"about": json.dumps(metadata).encode(), **sections})


def open_tagger(path: str | Path) -> Tagger:
    """Memory-map a tagger file. Raises `ImeError` if it is corrupt or of another kind."""
    return read_model(path, KIND, VERSION, _parse_tagger)


def _number_sections(prefix: str, arrays: Iterable[NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {f"{prefix}{index}": values for index, values in enumerate(arrays)}


def _get_key_arrays(sections: Sections, prefix: str, count: int) -> list[NDArray[np.uint64]]:
    return [np.frombuffer(sections[f"{prefix}{index}"], np.uint64) for index in range(count)]


def _parse_tagger(sections: Sections) -> Tagger:
    """Raises `ValueError` or `KeyError` unless the result is safe to pass to the kernels."""
    metadata = json.loads(bytes(sections["about"]))
    words, network = metadata.get("words"), metadata.get("network")
    tagger = Tagger(
        metadata["name"],
        LabelSet(metadata["labels"], np.frombuffer(sections["counts"], np.int64)),
        WeightTable(
            metadata["templates"],
            _get_key_arrays(sections, "keys", len(metadata["templates"]) + 1),
            np.frombuffer(sections["starts"], np.uint32),
            np.frombuffer(sections["targets"], np.uint32),
            np.frombuffer(sections["weights"], np.float32),
        ),
        _parse_word_encoder(sections, words) if words else None,
        _parse_network(sections, network) if network else None,
    )
    _check_labels(tagger.labels, 2 if tagger.word_encoder else len(pinyin.SYLLABLE_GROUPS) + 1)
    tagger.table.check_sizes()
    if tagger.network:
        tagger.network.check_shapes(tagger.labels)
    _check_templates(tagger)
    return tagger


def _parse_word_encoder(sections: Sections, metadata: dict[str, Any]) -> WordEncoder:
    class_tables = []
    for index, keys in enumerate(_get_key_arrays(sections, "class_keys", len(metadata["classes"]))):
        classes = np.frombuffer(sections[f"classes{index}"], np.uint32)
        shape = len(keys), metadata["classes"][index]
        class_tables.append(WordClassTable(keys, classes.reshape(shape)))
    stored_columns = metadata["columns"]
    columns = ConllColumns(**stored_columns | {"features": tuple(stored_columns["features"])})
    if not all(type(number) is int and number > 0 for number in columns.explicit_numbers):
        raise ValueError(
            f"section 'about': columns must be positive integers, got {stored_columns}"
        )
    return WordEncoder(columns, class_tables, metadata["by_character"])


def _parse_network(sections: Sections, metadata: dict[str, Any]) -> SennaNetwork:
    weights = {
        name: np.frombuffer(sections[name], np.float32).reshape(shape)
        for name, shape in metadata["shapes"].items()
    }
    keys = _get_key_arrays(sections, "table_keys", len(metadata["tables"]))
    return SennaNetwork(metadata["tables"], keys, metadata["window"], weights)


def _check_labels(labels: LabelSet, group_count: int) -> None:
    if len(labels.names) != group_count:
        raise ValueError(
            f"section 'about': expected {group_count} label groups, got {len(labels.names)}"
        )
    sizes = labels.group_sizes
    if sizes[BOUNDARY] != 1:
        raise ValueError(f"section 'about': group 0 must have 1 label, got {sizes[BOUNDARY]}")
    if sizes.min() < 1 or sizes.max() > _MAX_GROUP_SIZE:
        raise ValueError(
            f"section 'about': a group must have 1 to {_MAX_GROUP_SIZE} labels,"
            f" got {sizes.min()} to {sizes.max()}"
        )
    if {*map(type, chain(*labels.names))} != {str}:
        raise ValueError("section 'about': labels must be strings")
    if len(labels.counts) != sizes.sum():
        raise ValueError(
            f"section 'counts': expected {sizes.sum()} items, got {len(labels.counts)}"
        )


def _check_templates(tagger: Tagger) -> None:
    """Check that each template names only fields that the tagger's tokens have."""
    if encoder := tagger.word_encoder:
        sample = Sentence(["a"], features=[["a"]] * len(encoder.columns.features))
        fields = encoder.encode_sentences([sample]).fields
    else:
        fields = pinyin.encode_clauses([]).fields
    for template in [
        *tagger.table.templates,
        *(tagger.network.templates if tagger.network else []),
    ]:
        for name, offset in parse_template(template):
            if name not in fields or abs(offset) > _MAX_TEMPLATE_OFFSET:
                raise ValueError(
                    f"section 'about': template {template!r} has an unknown field,"
                    f" or an offset beyond {_MAX_TEMPLATE_OFFSET}"
                )
