"""`ime eval` for language models."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ime.config import Config
from ime.engine import Engine
from ime.errors import ImeError
from ime.evaluation import EvaluationResults, Metrics
from ime.evaluation.accuracy import (
    compute_engine_metrics,
    create_reranking_engine,
    is_conversion_file,
)
from ime.evaluation.conversion_cases import read_conversion_cases
from ime.evaluation.perplexity import compute_comparison_metrics, compute_perplexity_metrics
from ime.evaluation.word_scores import make_line_segmenter, read_segmented_documents
from ime.files.model_registry import detect_model_kind
from ime.models.language_model import open_language_model


def evaluate_language_model(
    model_path: Path,
    paths: Sequence[Path],
    encoding: str = "utf-8",
    segmented: bool = False,
    reference_path: Path | None = None,
    ngram_path: Path | None = None,
) -> EvaluationResults:
    """Evaluate on each of `paths`: conversion on rows of keys, and perplexity on other text.

    `reference_path` is a second language model to compare with on running text. `ngram_path` is the
    back-off model whose n-best lists the model reranks.
    """
    open_model = cache(open_language_model)

    def evaluate_file(path: Path) -> Metrics:
        if is_conversion_file(path, encoding):
            engine = _create_engine(model_path, ngram_path)
            return compute_engine_metrics(engine, read_conversion_cases(path, encoding))
        model = open_model(model_path)
        documents = read_segmented_documents(path, make_line_segmenter(model, segmented), encoding)
        metrics = compute_perplexity_metrics(model, documents)
        if reference_path:
            metrics |= compute_comparison_metrics(model, open_model(reference_path), documents)
        return metrics

    return {str(path): evaluate_file(path) for path in paths}


def _create_engine(model_path: Path, ngram_path: Path | None) -> Engine:
    """Return an engine in which a back-off model decodes alone, and any other model reranks."""
    kind = detect_model_kind(model_path)
    if kind == "arpa":
        raise ImeError(f"to convert with {model_path}, compile it first with `ime ngram convert`")
    if kind == "ngram" and ngram_path is None:
        return Engine(model_path, config=Config(reranker="none"))
    return create_reranking_engine(model_path, ngram_path)
