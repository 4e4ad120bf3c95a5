"""`ime train NAME` for the n-gram smoothers, each of which turns counts into a back-off model."""

import math
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from ime.cli.common import training
from ime.cli.common.progress import show_progress
from ime.errors import ImeError
from ime_ext.ngram.table import MAX_NGRAM_ORDER

if TYPE_CHECKING:
    from ime.models.ngram.runner import Runner
    from ime.models.ngram.smoother import Smoother

_TEXT_OPTION_NAMES = ("segmented", "lexicon", "encoding", "characters")


def _parse_min_counts(
    context: click.Context, option: click.Parameter, text: str | None
) -> list[int]:
    if text is not None and not re.fullmatch(r"[1-9]\d{0,8}(,[1-9]\d{0,8})*", text):
        raise ImeError(
            f"--min-count takes counts of 1 or more separated by commas, such as 1,2, got {text!r}"
        )
    return [int(count) for count in text.split(",")] if text else []


def _reject_nan(
    context: click.Context, option: click.Parameter, value: float | None
) -> float | None:
    if value is not None and math.isnan(value):
        raise ImeError(f"--{option.name} takes a number, got nan")
    return value


def _open_runner(
    cluster_address: str | None, limit_bytes: int, spill_directory: Path
) -> AbstractContextManager[Runner]:
    from ime.models.ngram.cluster import open_cluster_runner
    from ime.models.ngram.runner import LocalRunner

    if cluster_address is None:
        return nullcontext(LocalRunner(limit_bytes, spill_directory))
    return open_cluster_runner(cluster_address, limit_bytes, spill_directory)


def _import_lazily(name: str) -> Callable[..., Smoother]:
    """Return a constructor of "module:Class" in `ime.models.ngram` that imports it when called."""
    return lambda **options: resolve_name(f"ime.models.ngram.{name}")(**options)


def _make_command(
    make_smoother: Callable[..., Smoother], summary: str, *extra_options: Any
) -> click.Command:
    """Return the command of one smoother.

    `extra_options` are click decorators. Their values, except --held-out, are the keyword
    arguments of `make_smoother`.
    """

    @click.command(help=f"{summary}\n\nEach CORPUS is plain or .xz text.")
    @click.argument("corpus_paths", metavar="CORPUS...", nargs=-1, required=True, type=Path)
    @training.output_options
    @click.option("--order", type=click.IntRange(1, MAX_NGRAM_ORDER), default=3, show_default=True)
    @training.characters_option
    @training.text_options
    @click.option(
        "--min-count",
        "min_counts",
        metavar="N,N...",
        callback=_parse_min_counts,
        help="List only the 2-grams, 3-grams and so on that occur at least this often.",
    )
    @training.memory_option
    @click.option(
        "--cluster", metavar="ADDRESS", help="Count and smooth on this Dask scheduler, or 'local'."
    )
    def train_model(
        corpus_paths: tuple[Path, ...],
        output: Path,
        bits: int | None,
        order: int,
        min_counts: list[int],
        memory: int,
        cluster: str | None,
        held_out: tuple[Path, ...] = (),
        **options: Any,
    ) -> None:
        from ime.models.ngram.stored_corpus import StoredCorpus
        from ime.models.ngram.training import expand_min_counts, train

        text_options = {name: options.pop(name) for name in _TEXT_OPTION_NAMES}
        smoother = make_smoother(**options)
        expand_min_counts(min_counts, order)  # validates them before the corpus is read
        inputs = [*corpus_paths, *held_out, text_options["lexicon"]]
        training.check_ngram_output(output, bits, inputs)
        with _open_runner(cluster, memory, output.parent) as runner, show_progress() as report:

            def store_corpus(paths: tuple[Path, ...]) -> StoredCorpus:
                text = training.tokenize_files(paths, report, memory=memory, **text_options)
                return StoredCorpus(text, output.parent)

            held_out_corpus = store_corpus(held_out) if held_out else None
            model = train(
                store_corpus(corpus_paths),
                smoother,
                order,
                runner,
                min_counts=min_counts,
                held_out=held_out_corpus,
                report=report,
            )
            model_summary = training.save_ngram_model(model, output, bits, report)
        click.echo(model_summary)

    for add_option in extra_options:
        add_option(train_model)
    return train_model


def _make_good_turing(threshold: int | None, simple: bool) -> Smoother:
    from ime.models.ngram.good_turing import GoodTuring, SimpleGoodTuring

    if threshold is None:
        return SimpleGoodTuring() if simple else GoodTuring()
    if simple:
        raise ImeError("Simple Good-Turing has no threshold: give --simple or --threshold")
    return GoodTuring(threshold)


_THRESHOLD_RANGE = click.IntRange(1, 1000)
_THRESHOLD_HELP = "Do not adjust counts above this."
_discount_option = click.option(
    "--discount",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    callback=_reject_nan,
    help="Subtract this from every count.  [default: estimated for each order]",
)

mle = _make_command(
    _import_lazily("additive:MaximumLikelihood"), "An n-gram model of relative frequencies."
)
add_one = _make_command(
    _import_lazily("additive:AddDelta"), "An n-gram model that adds 1 to every count."
)
add_delta = _make_command(
    _import_lazily("additive:AddDelta"),
    "An n-gram model that adds a fraction to every count.",
    click.option(
        "--delta",
        type=click.FloatRange(1e-12, 1e6),
        default=0.001,
        show_default=True,
        callback=_reject_nan,
        help="Add this to every count.",
    ),
)
good_turing = _make_command(
    _make_good_turing,
    "An n-gram model with Good-Turing counts.",
    click.option("--threshold", type=_THRESHOLD_RANGE, help=f"{_THRESHOLD_HELP}  [default: 8]"),
    click.option("--simple", is_flag=True, help="Use Gale and Sampson's Simple Good-Turing."),
)
jelinek_mercer = _make_command(
    _import_lazily("jelinek_mercer:JelinekMercer"),
    "An n-gram model that interpolates all orders, with weights fitted by EM.",
    click.option(
        "--by-context/--fixed",
        "has_context_buckets",
        default=True,
        show_default=True,
        help="Fit a weight per bucket of history counts, or only one per order.",
    ),
    click.option(
        "--held-out",
        type=Path,
        multiple=True,
        help="Text to fit the weights to.  [default: a sample of the corpus]",
    ),
)
katz = _make_command(
    _import_lazily("katz:Katz"),
    "An n-gram model with Katz's back-off.",
    click.option(
        "--threshold", type=_THRESHOLD_RANGE, default=5, show_default=True, help=_THRESHOLD_HELP
    ),
)
absolute_discount = _make_command(
    _import_lazily("kneser_ney:AbsoluteDiscount"),
    "An n-gram model with interpolated absolute discounting.",
    _discount_option,
)
kneser_ney = _make_command(
    _import_lazily("kneser_ney:KneserNey"),
    "An n-gram model with Kneser and Ney's back-off.",
    _discount_option,
)
interpolated_kneser_ney = _make_command(
    _import_lazily("kneser_ney:InterpolatedKneserNey"),
    "An n-gram model with interpolated Kneser-Ney smoothing.",
    _discount_option,
)
modified_kneser_ney = _make_command(
    _import_lazily("kneser_ney:ModifiedKneserNey"),
    "An n-gram model with Modified Kneser-Ney smoothing.",
)
stupid_backoff = _make_command(
    _import_lazily("stupid_backoff:StupidBackoff"),
    "An n-gram model with Stupid Backoff, whose scores are not probabilities.",
)
