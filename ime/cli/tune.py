"""`ime tune`: fits the weights of the linear ranking model."""

from pathlib import Path

import click

from ime.cli.common.options import encoding_option
from ime.decoder import Converter, Models
from ime.errors import ImeError
from ime.files.atomic import write_atomically
from ime.files.output_guard import check_output_path, make_pattern_format
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.profile import Profile
from ime.rerank.nbest_list import CACHE_FEATURE
from ime.rerank.weights import format_weights

_MAX_FIXED_WEIGHT = 1000  # in absolute value. Fitted weights are below 10, and huge ones overflow.
# After an optional BOM: at least one `feature weight` line, and otherwise comments or blank lines.
_IGNORED_LINES = rb"(?:#.*\n|[ \t\r]*\n)*"
_WEIGHT_LINE = rb"[ \t]*[A-Za-z_]\w*[ \t]+[-+]?[\d.]+(?:[eE][-+]?\d+)?[ \t\r]*(?:\n|\Z)"
_WEIGHTS_FORMAT = make_pattern_format(
    "a weights file",
    rb"(?:\xef\xbb\xbf)?%s(?:%s%s)+(?:#.*)?\Z" % (_IGNORED_LINES, _WEIGHT_LINE, _IGNORED_LINES),
)


@click.command()
@click.argument("case_paths", metavar="SETS...", nargs=-1, required=True, type=Path)
@click.option(
    "-o",
    "--out",
    "output_path",
    type=Path,
    required=True,
    help="The weights file to write. The reranker MODEL reads MODEL.weights.",
)
@click.option("--model", "ngram_path", help="A back-off n-gram model to decode with.")
@click.option("--reranker", default="rnnlm", show_default=True, help="none, rnnlm, bert or a path.")
@click.option(
    "--fix",
    "assignments",
    multiple=True,
    metavar="FEATURE=WEIGHT",
    help="Keep a feature's weight at this value.",
)
@encoding_option
def tune(
    case_paths: tuple[Path, ...],
    output_path: Path,
    ngram_path: str | None,
    reranker: str,
    assignments: tuple[str, ...],
    encoding: str,
) -> None:
    """Fit a reranker's weights on rows of `context TAB keys TAB text`."""
    from ime.evaluation.conversion_cases import read_conversion_cases
    from ime.evaluation.tuning import collect_nbest_dataset, fit_weights

    fixed = dict(map(_parse_assignment, assignments))
    check_output_path(output_path, _WEIGHTS_FORMAT, [*case_paths, ngram_path, reranker])
    case_sets = [read_conversion_cases(path, encoding) for path in case_paths]
    models = Models(ngram_path, reranker, all_features=True)
    converter = Converter(models, build_syllable_trie(), Profile(None, models).create_learner())
    names = collect_nbest_dataset(converter, case_sets[0][:1]).names
    if unknown := fixed.keys() - names:
        raise ImeError(f"--fix: {min(unknown)!r} is not one of the features {', '.join(names)}")
    datasets = [collect_nbest_dataset(converter, cases) for cases in case_sets]

    ranking = models.ranking
    # A rescoring model is tuned on top of the first pass, whose weights stay as they are.
    first_pass = dict(ranking.weights) if ranking.rescoring_model else {}
    # The cases have no user history, so they cannot determine the cache LM's weight.
    fixed = {CACHE_FEATURE: ranking.weights.get(CACHE_FEATURE, 1), **fixed, **first_pass}
    weights = fit_weights(datasets, fixed)
    with write_atomically(output_path) as stream:
        tuned = {name: weight for name, weight in weights.items() if name not in first_pass}
        stream.write(format_weights(tuned).encode())

    old_weights = dict(ranking.weights)
    if ranking.rescoring_model:
        old_weights.update(ranking.rescoring_model.weights)
    for path, dataset in zip(case_paths, datasets, strict=True):
        before = dataset.compute_metrics(old_weights).character_error_rate
        after = dataset.compute_metrics(weights).character_error_rate
        click.echo(f"{path}: {before:.2f}% of characters wrong before, {after:.2f}% after")


def _parse_assignment(assignment: str) -> tuple[str, float]:
    """Parse one `--fix FEATURE=WEIGHT` value, or raise `ImeError`."""
    name, _, value = assignment.partition("=")
    try:
        weight = float(value)
    except ValueError:
        raise ImeError(f"--fix: expected FEATURE=WEIGHT, got {assignment!r}") from None
    if not abs(weight) <= _MAX_FIXED_WEIGHT:  # also true for NaN
        raise ImeError(
            f"--fix: the weight of {name!r} must be a number from -{_MAX_FIXED_WEIGHT}"
            f" to {_MAX_FIXED_WEIGHT}, got {value.strip()}"
        )
    return name, weight
