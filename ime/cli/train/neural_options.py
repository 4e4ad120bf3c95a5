"""Options and progress messages that the commands of the iterative trainers share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ime.cli.common.progress import ProgressCallback
from ime.training.extras import require_extra
from ime.training.state import TrainingState

type StateFormatter = Callable[[TrainingState], str]

RESUME_HELP = "After an interruption, the same command resumes from OUTPUT.checkpoint."
_REPORT_INTERVAL = 50  # steps


class FiniteRange(click.FloatRange):
    """A `click.FloatRange` that also rejects nan and infinity."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


POSITIVE_FLOAT = FiniteRange(0, min_open=True)

corpus_argument = click.argument("paths", metavar="CORPUS...", nargs=-1, required=True, type=Path)
async_steps_option = click.option(
    "--overlap",
    "async_steps",
    type=click.IntRange(1, 4),
    default=1,
    help="Steps to compute concurrently. More than 1 is faster, but not exactly reproducible.",
)
sources_option = click.option(
    "--sources",
    "sources_path",
    type=Path,
    help='A TOML file of "PATTERN" = WEIGHT: how often an epoch reads each matching file.',
)
base_model_option = click.option(
    "--base",
    "base_directory",
    type=Path,
    help="A directory with the files of bert-base-chinese, instead of a download.",
)


def require_torch() -> None:
    """Raise `ImeError`, with installation instructions, if the `train` extra is missing."""
    require_extra("train", "PyTorch", "torch", "safetensors")


def add_loop_options[F: Callable[..., Any]](epochs: float | None = 1) -> Callable[[F], F]:
    """Return a decorator that adds --epochs, with the default `epochs`, --minutes and --seed."""

    def add_options(command: F) -> F:
        command = click.option(
            "--seed",
            type=click.IntRange(0, 2**31 - 1),
            default=0,
            show_default=True,
            help="The random seed.",
        )(command)
        command = click.option(
            "--minutes",
            type=POSITIVE_FLOAT,
            callback=lambda context, option, value: value or math.inf,
            help="The time limit of training.",
        )(command)
        return click.option(
            "--epochs",
            type=POSITIVE_FLOAT,
            default=epochs,
            show_default=True,
            help="Passes over the corpus.",
        )(command)

    return add_options


def make_step_reporter(
    report: ProgressCallback, format_state: StateFormatter
) -> Callable[[TrainingState], None]:
    """Return an `on_step` callback for `train_network` that reports progress periodically."""

    def report_step(state: TrainingState) -> None:
        if state.step % _REPORT_INTERVAL == 0:
            report(f"{state.progress:.1%}: {format_state(state)}")

    return report_step


def make_perplexity_formatter(batch_size: int, unit: str) -> StateFormatter:
    """Return a formatter for a task whose loss is a cross-entropy. `unit` names a batch's items."""

    def format_state(state: TrainingState) -> str:
        text = f"{state.step * batch_size:,} {unit}"
        if state.best_held_out_loss < math.inf:
            text += f", held-out perplexity {math.exp(state.best_held_out_loss):.1f}"
        return text

    return format_state
