from pkgutil import resolve_name

import pytest

from ime import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.model_registry import MODEL_TYPES, load_reranker
from ime.files.ngram import open_ngram


@pytest.mark.parametrize("kind", MODEL_TYPES)
def test_registered_loaders_exist(kind):
    model_type = MODEL_TYPES[kind]
    loaders = [value for field, value in model_type._asdict().items() if field.endswith("_loader")]
    assert any(loaders) or model_type.reranker_hint
    assert all(callable(resolve_name(loader)) for loader in filter(None, loaders))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("words.bin", "kind 'lexicon', which is not a language model"),
        ("bert-adapter.bin", "adapter"),
    ],
)
def test_load_reranker_rejects_kind_that_cannot_rerank(name, message):
    with pytest.raises(ImeError, match=message):
        load_reranker(get_bundled_path(name), open_ngram(get_bundled_path("trigram.bin")))
