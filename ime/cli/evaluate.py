"""`ime eval`: computes the metrics that apply to a model's kind. It writes no file."""

from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click
from click.core import ParameterSource

from ime.cli.common.options import encoding_option
from ime.cli.common.results import json_option, print_results
from ime.errors import ImeError
from ime.files.model_registry import detect_model_kind, resolve_model_path

# By model kind: `function(model_path, paths, **options) -> EvaluationResults`. It receives those of
# the command's options that it has parameters for. All other kinds are language models.
_EVALUATORS = {
    "vectors": "ime.evaluation.vectors:evaluate_vectors",
    "word2vec": "ime.evaluation.vectors:evaluate_vectors",
    "tagger": "ime.evaluation.taggers:evaluate_tagger",
}
_DEFAULT_EVALUATOR = "ime.evaluation.language_models:evaluate_language_model"


@click.command("eval")
@click.argument("model_path", metavar="MODEL", type=resolve_model_path)
@click.argument("paths", metavar="TEXT...", nargs=-1, required=True, type=Path)
@json_option
@encoding_option
@click.option("--segmented", is_flag=True, help="The text has spaces between its words.")
@click.option(
    "--against",
    "reference_path",
    type=resolve_model_path,
    metavar="MODEL",
    help="A second language model. Adds the KL divergence and the perplexity of their mixture.",
)
@click.option(
    "--model",
    "ngram_path",
    type=resolve_model_path,
    metavar="PATH",
    help="The n-gram model whose hypotheses MODEL reranks.",
)
@click.option(
    "--task",
    type=click.Choice(["similarity", "analogies", "terms", "pairs", "conversion"]),
    help="The task for word vectors.  [default: detected from the rows of TEXT]",
)
@click.pass_context
def evaluate(
    context: click.Context,
    /,
    model_path: Path,
    paths: tuple[Path, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Evaluate a model on text.

    MODEL is a file, or `trigram`, `rnnlm` or `vectors` for a bundled model. For a language model,
    it reports perplexity and coverage on running text, and conversion errors on rows of
    `context TAB keys TAB text`.
    """
    kind = detect_model_kind(model_path)
    evaluate_model = resolve_name(_EVALUATORS.get(kind, _DEFAULT_EVALUATOR))
    parameter_names = signature(evaluate_model).parameters
    accepted_options = {name: options.pop(name) for name in parameter_names if name in options}
    for option in context.command.params:
        name = option.name or ""
        if name in options and context.get_parameter_source(name) != ParameterSource.DEFAULT:
            raise ImeError(f"{option.opts[0]} does not apply to a model of kind {kind!r}")
    print_results(evaluate_model(model_path, paths, **accepted_options), as_json)
