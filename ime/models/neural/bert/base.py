"""Locates and reads the pretrained BERT, with its vocabulary restricted to given characters."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xxhash
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from ime.errors import ImeError
from ime.files.text import open_text
from ime.rerank.bert_input import MASK_TOKEN, SEPARATOR_TOKEN, START_TOKEN, TYPED_TOKEN

type WeightArrays = dict[str, NDArray[np.float32]]

MAX_POSITIONS = 128
LAYER_NORM_EPSILON = 1e-12

_REPOSITORY = "google-bert/bert-base-chinese"
_FILE_NAMES = ("config.json", "vocab.txt", "model.safetensors")
# The tokens of BERT's vocabulary that represent characters which it lacks.
_SUBSTITUTE_TOKENS = {START_TOKEN: "[CLS]", SEPARATOR_TOKEN: "[SEP]", MASK_TOKEN: "[MASK]"}
_SUBSTITUTE_TOKENS |= {"A": "a", "“": "「", "”": "」", "—": "-", "…": "..."}


@dataclass(frozen=True)
class BertWeights:
    """A BERT whose `arrays` have the names that model files store.

    - `inputs`, `positions`: the token and position embeddings.
    - `N.attend`, `N.mix`: layer N's query, key and value projections, and its attention output.
    - `N.up`, `N.down`: layer N's feed-forward block.
    - `head`, `outputs`: the transform and the output embeddings of the masked-LM head.

    A matrix NAME may have NAME.bias, and NAME.gain and NAME.shift for a layer norm after it.
    """

    code_points: NDArray[np.uint32]  # the sorted vocabulary; a character's id is its index
    layer_count: int
    head_count: int
    arrays: WeightArrays

    def compute_fingerprint(self) -> bytes:
        """Hash the one-dimensional weights, which distinguishes models of the same shape."""
        vectors = [values for _, values in sorted(self.arrays.items()) if values.ndim == 1]
        return xxhash.xxh3_64_digest(np.concatenate(vectors).tobytes())


@contextmanager
def locate_base_model(
    directory: Path | None, download_parent: Path | None = None
) -> Iterator[Path]:
    """Yield `directory` if given, else the model's copy in Hugging Face's cache, else a download.

    A download goes to a temporary directory in `download_parent`, which is deleted on exit.
    """
    if directory:
        yield directory
        return
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached_paths = [try_to_load_from_cache(_REPOSITORY, name) for name in _FILE_NAMES]
    if all(isinstance(path, str) for path in cached_paths):
        yield Path(str(cached_paths[0])).parent
        return
    with ExitStack() as stack:
        try:
            temporary = TemporaryDirectory(prefix=".download-", dir=download_parent)
            download_directory = stack.enter_context(temporary)
            for name in _FILE_NAMES:
                hf_hub_download(_REPOSITORY, name, local_dir=download_directory)
        except Exception as error:  # the client and its HTTP library have no common error type
            cause = str(error).strip().partition("\n")[0]
            raise ImeError(
                f"cannot download {_REPOSITORY} (--base takes a local copy): {cause}"
            ) from error
        yield Path(download_directory)


def read_base_model(directory: Path, code_points: NDArray[np.uint32]) -> BertWeights:
    """Read a masked language model in Hugging Face's layout, keeping only `code_points`."""
    if missing := [name for name in _FILE_NAMES if not (directory / name).is_file()]:
        raise ImeError(f"{directory} lacks {', '.join(missing)} of {_REPOSITORY}")
    try:
        with open_text(directory / "config.json") as stream:
            config = json.load(stream)
        with open_text(directory / "vocab.txt") as stream:
            token_ids = {line.rstrip("\n"): token_id for token_id, line in enumerate(stream)}
        stored = {
            name.replace(".gamma", ".weight").replace(".beta", ".bias"): values
            for name, values in load_file(directory / "model.safetensors").items()
        }
        layer_count = config["num_hidden_layers"]
        arrays = _extract_embeddings(stored, token_ids, code_points)
        arrays |= _extract_dense_layers(stored, layer_count)
        arrays = {name: values.astype(np.float32, copy=False) for name, values in arrays.items()}
        return BertWeights(code_points, layer_count, config["num_attention_heads"], arrays)
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise ImeError(f"{directory} is damaged or is not a masked BERT model: {error}") from error


def _extract_embeddings(
    stored: WeightArrays, token_ids: dict[str, int], code_points: NDArray[np.uint32]
) -> WeightArrays:
    tokens = [_SUBSTITUTE_TOKENS.get(text, text) for text in map(chr, code_points.tolist())]
    rows = [token_ids.get(token, token_ids["[UNK]"]) for token in tokens]
    words, positions, segments = (
        stored[f"bert.embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    return {
        # TYPED_TOKEN has no pretrained meaning, so its embedding starts at zero.
        "inputs": words[rows] * (code_points != ord(TYPED_TOKEN))[:, None],
        "positions": positions[np.arange(MAX_POSITIONS)] + segments[0],
        "inputs.gain": stored["bert.embeddings.LayerNorm.weight"],
        "inputs.shift": stored["bert.embeddings.LayerNorm.bias"],
        "outputs": words[rows],
        "outputs.bias": stored["cls.predictions.bias"][rows],
    }


def _extract_dense_layers(stored: WeightArrays, layer_count: int) -> WeightArrays:
    arrays = {}

    def add_layer(name: str, prefix: str, parts: list[str], has_layer_norm: bool) -> None:
        """Stack the stored modules `prefix.PART` as the matrix `name`."""
        arrays[name] = np.concatenate([stored[f"{prefix}.{part}.weight"] for part in parts])
        arrays[f"{name}.bias"] = np.concatenate([stored[f"{prefix}.{part}.bias"] for part in parts])
        if has_layer_norm:
            arrays[f"{name}.gain"] = stored[f"{prefix}.LayerNorm.weight"]
            arrays[f"{name}.shift"] = stored[f"{prefix}.LayerNorm.bias"]

    for index in range(layer_count):
        prefix, projections = f"bert.encoder.layer.{index}", ["query", "key", "value"]
        add_layer(f"{index}.attend", f"{prefix}.attention.self", projections, has_layer_norm=False)
        add_layer(f"{index}.mix", f"{prefix}.attention.output", ["dense"], has_layer_norm=True)
        add_layer(f"{index}.up", f"{prefix}.intermediate", ["dense"], has_layer_norm=False)
        add_layer(f"{index}.down", f"{prefix}.output", ["dense"], has_layer_norm=True)
    add_layer("head", "cls.predictions.transform", ["dense"], has_layer_norm=True)
    return arrays
