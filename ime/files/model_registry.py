"""The registry of model kinds: identifies a model file and loads it for a given use.

Loaders are named as `module:attribute` strings and imported on demand, so that typing never
imports the training toolkit. To support a new kind of file, add one entry to `MODEL_TYPES`.
"""

import codecs
import re
from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.model_file import read_model_kind
from ime_ext.ngram.table import NgramTable


class ModelType(NamedTuple):
    """The uses of one kind of model. A field is None if the kind does not have that use."""

    # (path) -> LanguageModel. Enables `ime eval` and `ime score`, and `--reranker` too.
    language_model_loader: str | None = None
    # (path) -> Reranker. Only for kinds that are not reranked as generic language models.
    reranker_loader: str | None = None
    # The names of that reranker's features. Only for bundled kinds, which load only if weighted.
    feature_names: str | None = None
    # () -> RescoringModel. The kind's name is then a value of the `reranker` setting.
    rescoring_loader: str | None = None
    # What to do instead, for the error message when such a file is given as a reranker.
    reranker_hint: str | None = None


MODEL_TYPES = {
    "ngram": ModelType("ime.models.ngram.language_model:open_table_model"),
    "arpa": ModelType("ime.models.ngram.language_model:open_arpa_model"),
    "rnnlm": ModelType(
        "ime.models.neural.lstm.language_model:open_lstm_model",
        reranker_loader="ime.rerank.lstm:load_lstm_reranker",
        feature_names="ime.rerank.lstm:FEATURE_NAMES",
    ),
    "word-network": ModelType("ime.models.neural.words.language_model:open_network_model"),
    "class": ModelType("ime.models.interpolated.class_model:ClassModel.open"),
    "topic": ModelType("ime.models.interpolated.topic_model:TopicModel.open"),
    "cache": ModelType("ime.models.interpolated.cache_model:CacheModel.open"),
    "skip": ModelType("ime.models.interpolated.skip_model:SkipModel.open"),
    "trigger": ModelType("ime.models.interpolated.trigger_model:TriggerModel.open"),
    "decision-tree": ModelType("ime.models.interpolated.tree_model:TreeModel.open"),
    "maxent": ModelType("ime.models.interpolated.maxent_model:MaxentModel.open"),
    "vectors": ModelType(
        reranker_loader="ime.rerank.embedding:load_embedding_reranker",
        feature_names="ime_ext.nn.embedding_features:FEATURES",
    ),
    "phrases": ModelType(
        reranker_loader="ime.rerank.phrases:load_phrase_reranker",
        feature_names="ime.rerank.phrases:FEATURE_NAMES",
    ),
    "tagger": ModelType(reranker_loader="ime.models.taggers.reranker:load_tagger_reranker"),
    "bert": ModelType(rescoring_loader="ime.rerank.bert:load_installed_bert"),
    "bert-adapter": ModelType(
        reranker_hint="is an adapter: give it to `ime models install bert --adapter`"
    ),
}
_UNKNOWN_TYPE = ModelType()
# (LanguageModel, the decoder's NgramTable) -> Reranker
_LANGUAGE_MODEL_ADAPTER = "ime.models.language_model_reranker:LanguageModelReranker"

_BUNDLED_MODEL_NAMES = ("trigram", "rnnlm", "vectors")
_HEADER_BYTES = 1 << 16  # enough for the comments before an ARPA file's \data\ line
# After an optional BOM, a text file of vectors starts with `COUNT DIMENSION` (word2vec),
# `WORD NUMBER NUMBER` (GloVe) or `BITS TAB WORD TAB COUNT` (Brown clusters).
_VECTOR_FILE_PATTERN = (
    rb"(\xef\xbb\xbf)?\s*(\d+[ \t]+\d+[ \t]*[\r\n]|\S+([ \t]+[-+.\de]+){2}|[01]+\t\S+\t\d)"
)


def resolve_model_path(name: str | Path) -> Path:
    """Return `name` as a path, or the bundled model of that name if there is no such file."""
    is_bundled = str(name) in _BUNDLED_MODEL_NAMES and not Path(name).is_file()
    return get_bundled_path(f"{name}.bin") if is_bundled else Path(name)


def detect_model_kind(path: str | Path) -> str:
    """Return the kind in a model file's header, or `arpa` or `word2vec` for those formats.

    Raises `ImeError` for any other file.
    """
    from ime.files.text import open_bytes

    try:
        return read_model_kind(path)
    except ImeError as header_error:
        try:
            with open_bytes(path) as stream:
                header = stream.read(_HEADER_BYTES)
        except ImeError:
            raise header_error from None
        if header.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            header = header.decode("utf-16", "ignore").encode()
        if b"\\data\\" in header.replace(b"\0", b""):  # UTF-16 without a BOM has NUL bytes
            return "arpa"
        if re.match(_VECTOR_FILE_PATTERN, header):
            return "word2vec"
        raise


def is_language_model(kind: str) -> bool:
    return MODEL_TYPES.get(kind, _UNKNOWN_TYPE).language_model_loader is not None


def is_rescoring_model(kind: str) -> bool:
    return MODEL_TYPES.get(kind, _UNKNOWN_TYPE).rescoring_loader is not None


def get_feature_names(kind: str) -> Sequence[str]:
    """Return the features of a bundled kind's reranker, without opening a model file."""
    reference = MODEL_TYPES[kind].feature_names
    return _import_attribute(reference) if reference else ()


def load_language_model(path: str | Path) -> Any:
    """Open `path` as an `ime.models.language_model.LanguageModel`, or raise `ImeError`."""
    kind = detect_model_kind(path)
    if not (loader := MODEL_TYPES.get(kind, _UNKNOWN_TYPE).language_model_loader):
        raise ImeError(f"{path} holds a model of kind {kind!r}, which is not a language model")
    return _import_attribute(loader)(Path(path))


def load_reranker(path: str | Path, ngram: NgramTable) -> Any:
    """Open `path` as an `ime.rerank.reranker.Reranker`. `ngram` is the decoder's model."""
    model_type = MODEL_TYPES.get(read_model_kind(path), _UNKNOWN_TYPE)
    if model_type.reranker_hint:
        raise ImeError(f"{path} {model_type.reranker_hint}")
    if model_type.reranker_loader:
        return _import_attribute(model_type.reranker_loader)(Path(path))
    language_model = load_language_model(path)
    return _import_attribute(_LANGUAGE_MODEL_ADAPTER)(language_model, ngram)


def load_rescoring_model(kind: str) -> Any:
    """Open the installed model of `kind` as an `ime.rerank.reranker.RescoringModel`."""
    loader = MODEL_TYPES[kind].rescoring_loader
    assert loader, f"{kind} is not a rescoring model"
    return _import_attribute(loader)()


def _import_attribute(reference: str) -> Any:
    """Resolve `module:attribute`, as `pkgutil.resolve_name` does, without its import time."""
    module_name, _, attribute_path = reference.partition(":")
    return reduce(getattr, attribute_path.split("."), import_module(module_name))
