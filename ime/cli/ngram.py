"""`ime ngram`: converts, mixes and prunes back-off models, and rebuilds the default one."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import click

from ime.cli.common import training
from ime.cli.common.options import encoding_option
from ime.cli.common.progress import show_progress
from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.output_guard import check_output_path, make_model_format


@click.group()
def ngram() -> None:
    """Convert, mix and prune n-gram models, or rebuild the default one.

    A MODEL is a binary n-gram model, or an ARPA file (plain or .xz).
    """


@ngram.command()
@click.argument("model_path", metavar="MODEL", type=Path)
@training.output_options
@encoding_option
def convert(model_path: Path, output: Path, bits: int | None, encoding: str) -> None:
    """Convert between ARPA and the binary format, or quantise."""
    from ime.models.ngram.files import load_model

    training.check_ngram_output(output, bits, [model_path])
    with show_progress() as report:
        report(f"Reading {model_path}")
        summary = training.save_ngram_model(load_model(model_path, encoding), output, bits, report)
    click.echo(summary)


def _parse_weights(text: str, model_count: int) -> list[float]:
    """Parse the value of --weights, and scale the weights to sum to one."""
    try:
        weights = [float(weight) for weight in text.split(",")]
    except ValueError:
        weights = []
    if len(weights) != model_count or not (min(weights) >= 0 and 0 < sum(weights) < math.inf):
        raise ImeError(
            f"--weights needs {model_count} positive numbers separated by commas, got {text!r}"
        )
    return [weight / sum(weights) for weight in weights]


@ngram.command()
@click.argument("model_paths", metavar="MODEL...", nargs=-1, required=True, type=Path)
@training.output_options
@click.option("--held-out", type=Path, multiple=True, help="Text on which EM fits the weights.")
@click.option(
    "--weights", "weights_text", metavar="W,W...", help="One per model, instead of --held-out."
)
@training.text_options
def mix(
    model_paths: tuple[Path, ...],
    output: Path,
    bits: int | None,
    held_out: tuple[Path, ...],
    weights_text: str | None,
    **text_options: Any,
) -> None:
    """Interpolate several models into one."""
    from ime.models.ngram.files import load_probabilistic_model
    from ime.models.ngram.mixing import fit_weights, mix_models

    if bool(held_out) == bool(weights_text):
        raise ImeError("give either --held-out TEXT or --weights")
    weights = _parse_weights(weights_text, len(model_paths)) if weights_text else []
    training.check_ngram_output(output, bits, [*model_paths, *held_out, text_options["lexicon"]])
    with show_progress() as report:
        report("Reading the models")
        models = [load_probabilistic_model(path, text_options["encoding"]) for path in model_paths]
        if held_out:
            weights = fit_weights(models, training.read_corpus(held_out, report, **text_options))
        report("Mixing")
        summary = training.save_ngram_model(mix_models(models, weights), output, bits, report)
    for path, weight in zip(model_paths, weights, strict=True):
        click.echo(f"{weight:.4f}  {path}")
    click.echo(summary)


@ngram.command()
@click.argument("model_path", metavar="MODEL", type=Path)
@training.output_options
@click.option(
    "--keep", type=click.IntRange(0), metavar="N", help="Keep N n-grams of two or more words."
)
@click.option(
    "--threshold",
    type=click.FloatRange(0),
    help="Remove each n-gram that lowers perplexity by less than this fraction, such as 1e-8.",
)
@click.option(
    "--order", type=click.IntRange(1), metavar="N", help="First remove n-grams of over N words."
)
@encoding_option
def prune(
    model_path: Path,
    output: Path,
    bits: int | None,
    keep: int | None,
    threshold: float | None,
    order: int | None,
    encoding: str,
) -> None:
    """Prune a model by relative entropy, or remove its highest orders."""
    from ime.models.ngram import pruning
    from ime.models.ngram.files import load_model, load_probabilistic_model

    entropy_option_count = (keep is not None) + (threshold is not None)
    if entropy_option_count > 1 or not (entropy_option_count or order):
        raise ImeError("give either --keep N or --threshold X, or --order N")
    if math.isnan(threshold or 0):
        raise ImeError("--threshold takes a number, got nan")
    training.check_ngram_output(output, bits, [model_path])
    with show_progress() as report:
        report(f"Reading {model_path}")
        load = load_probabilistic_model if entropy_option_count else load_model
        model = load(model_path, encoding)
        report("Pruning")
        if order:
            model = pruning.prune_to_order(model, order)
        if keep is not None:
            model = pruning.prune_to_size(model, keep)
        if threshold is not None:
            model = pruning.prune_by_threshold(model, threshold)
        summary = training.save_ngram_model(model, output, bits, report)
    click.echo(summary)


@ngram.command()
@click.argument("input_directory", metavar="INPUTS", type=Path)
@click.option("-o", "--output", "output_directory", type=Path, required=True, metavar="DIRECTORY")
@click.option(
    "--recipe",
    "recipe_directory",
    type=Path,
    metavar="DIRECTORY",
    help="The directory of recipe.toml and polyphones.toml.",
)
@click.option("--corpus-only", is_flag=True, help="Leave libime's n-grams out of the mixture.")
def rebuild(
    input_directory: Path, output_directory: Path, recipe_directory: Path | None, corpus_only: bool
) -> None:
    """Build the default words.bin and trigram.bin from what `ime recipe fetch` put in INPUTS."""
    from ime.files.ngram import RESIDUALS_KIND, get_residuals_path
    from ime.pinyin.lexicon import KIND as LEXICON_KIND
    from ime.recipe.build import rebuild_default_model
    from ime.recipe.settings import read_recipe

    recipe = read_recipe(recipe_directory or get_bundled_path("recipe.toml").parent)
    if corpus_only:
        recipe = dataclasses.replace(recipe, libime_share=0)
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ImeError(f"cannot create directory {output_directory}: {error.strerror}") from error
    check_output_path(output_directory / "words.bin", make_model_format(LEXICON_KIND))
    training.check_ngram_output(output_directory / "trigram.bin", None)
    residuals_path = get_residuals_path(output_directory / "trigram.bin")
    check_output_path(residuals_path, make_model_format(RESIDUALS_KIND))
    with show_progress() as report:
        weights = rebuild_default_model(recipe, input_directory, output_directory, report)
    for name, weight in weights.items():
        click.echo(f"{weight:.4f}  {name}")
