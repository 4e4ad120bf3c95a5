"""`ime train rnnlm`: the character LSTM, or the Elman word network with `--cell elman`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ime.cli.common.options import encoding_option
from ime.cli.common.progress import ProgressCallback, show_progress
from ime.cli.train.neural_options import (
    POSITIVE_FLOAT,
    RESUME_HELP,
    add_loop_options,
    async_steps_option,
    base_model_option,
    corpus_argument,
    make_perplexity_formatter,
    make_step_reporter,
    require_torch,
    sources_option,
)
from ime.cli.train.word_networks import cell_option, elman
from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.output_guard import check_output_path, make_model_format
from ime.files.rnnlm import KIND

if TYPE_CHECKING:
    from ime.models.neural.character_dataset import CharacterDataset
    from ime.models.neural.lstm.teacher import CausalBert

# These two apply to the teacher and to its student, which are meant to run on a GPU.
_DISTILLATION_VALIDATION_INTERVAL = 1500  # steps
_DISTILLATION_WARM_UP_STEPS = 100
_MAX_TEACHER_EPOCHS = 2


class _CellDispatchCommand(click.Command):
    """Delegates to the `elman` command if the arguments contain `--cell elman`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Add the Elman network's own options as hidden ones, to reject them with a hint."""
        super().__init__(*args, **kwargs)
        own_names = {name for parameter in self.params for name in parameter.opts}
        self.params += [
            click.Option(
                option.opts,
                is_flag=option.is_flag,
                hidden=True,
                expose_value=False,
                callback=_reject_elman_option,
            )
            for option in elman.params
            if isinstance(option, click.Option) and own_names.isdisjoint(option.opts)
        ]

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        cell_parser = click.Command(None, params=[click.Option(["--cell"])], add_help_option=False)
        cell = cell_parser.make_context(
            None, [*args], ignore_unknown_options=True, resilient_parsing=True
        ).params["cell"]
        if cell == "elman":
            return elman.make_context(info_name, args, parent, **extra)
        return super().make_context(info_name, args, parent, **extra)


def _reject_elman_option(context: click.Context, option: click.Parameter, value: Any) -> None:
    if value:
        raise click.UsageError(f"{option.opts[0]} needs --cell elman")


@click.command(
    cls=_CellDispatchCommand, context_settings={"show_default": True}, epilog=RESUME_HELP
)
@corpus_argument
@click.option("-o", "--output", type=Path, required=True, help="The model that --reranker takes.")
@sources_option
@cell_option
@add_loop_options()
@click.option(
    "--hidden",
    "hidden_size",
    type=click.IntRange(16, 4096),
    default=448,
    help="LSTM units, a multiple of 16.",
)
@click.option(
    "--start-from",
    metavar="MODEL",
    help="Fine-tune this LSTM, keeping its shape and vocabulary. rnnlm names the bundled model.",
)
@click.option(
    "--teacher-minutes",
    type=POSITIVE_FLOAT,
    help="Fine-tune BERT on the corpus for this long, then distil it. Use a GPU.",
)
@base_model_option
@async_steps_option
@encoding_option
def rnnlm(
    paths: tuple[Path, ...],
    output: Path,
    sources_path: Path | None,
    epochs: float,
    minutes: float,
    hidden_size: int,
    start_from: str | None,
    teacher_minutes: float | None,
    base_directory: Path | None,
    async_steps: int,
    seed: int,
    encoding: str,
) -> None:
    """A character LSTM, like that of the default reranker.

    Each CORPUS is plain or .xz text, with a blank line between documents.
    """
    require_torch()
    if hidden_size % 16:
        raise ImeError(f"--hidden must be a multiple of 16, got {hidden_size}")
    if base_directory and not teacher_minutes:
        raise ImeError("--base names the teacher's base model, so it needs --teacher-minutes")
    pretrained_path = None
    if start_from:
        context = click.get_current_context()
        if context.get_parameter_source("hidden_size") != ParameterSource.DEFAULT:
            raise ImeError("--start-from keeps that model's hidden size: leave out --hidden")
        is_bundled = start_from == "rnnlm"
        pretrained_path = get_bundled_path("rnnlm.bin") if is_bundled else Path(start_from)
    check_output_path(output, make_model_format(KIND), [*paths, sources_path, pretrained_path])
    from ime.models.neural.character_corpus import read_character_corpus
    from ime.models.neural.character_dataset import CharacterDataset
    from ime.models.neural.lstm.network import LstmShape
    from ime.models.neural.lstm.pretrained import read_pretrained_lstm
    from ime.models.neural.lstm.task import LstmTask
    from ime.training.checkpoint import append_suffix
    from ime.training.torch_trainer import TrainingConfig, train_network

    pretrained = read_pretrained_lstm(pretrained_path) if pretrained_path else None
    shape = pretrained.shape if pretrained else LstmShape(hidden_size=hidden_size)
    new_character_count = 0 if pretrained else shape.vocabulary_size
    reserved_characters = pretrained.characters if pretrained else ""
    teacher, teacher_path = None, append_suffix(output, ".teacher")
    config = TrainingConfig(epochs, minutes, async_steps=async_steps)
    with show_progress() as report:
        corpus = read_character_corpus(
            paths, sources_path, encoding, new_character_count, report, reserved_characters
        )
        dataset = CharacterDataset(corpus, seed)
        if teacher_minutes:
            teacher = _load_or_train_teacher(
                dataset, base_directory, teacher_path, teacher_minutes, seed, report
            )
            config = replace(
                config,
                validation_interval=_DISTILLATION_VALIDATION_INTERVAL,
                min_warm_up_steps=_DISTILLATION_WARM_UP_STEPS,
            )
        task = LstmTask(dataset, shape, seed, teacher, pretrained)
        config_hash = corpus.compute_config_hash(shape.format_for_hash(), seed, teacher_minutes)
        if pretrained:
            config_hash += pretrained.fingerprint
        format_state = make_perplexity_formatter(task.batch_size, "characters")
        on_step = make_step_reporter(report, format_state)
        state = train_network(task, output, config, seed, on_step, config_hash)
    if teacher:
        teacher_path.unlink()
    click.echo(f"{output}: {format_state(state)}")


def _load_or_train_teacher(
    dataset: CharacterDataset,
    base_directory: Path | None,
    path: Path,
    minutes: float,
    seed: int,
    report: ProgressCallback,
) -> CausalBert:
    """Return the teacher at `path`, after training it unless an earlier run finished doing so."""
    from ime.models.neural.bert.base import locate_base_model, read_base_model
    from ime.models.neural.lstm.teacher import CausalBert, TeacherTask
    from ime.training.checkpoint import CheckpointFile, get_checkpoint_path
    from ime.training.torch_trainer import TrainingConfig, train_network

    with locate_base_model(base_directory) as directory:
        base = read_base_model(directory, dataset.corpus.code_points)
    teacher = CausalBert(base)
    config_hash = dataset.corpus.compute_config_hash(base.compute_fingerprint(), seed, minutes)
    teacher_file = CheckpointFile(path, config_hash)
    # `load` raises for a file of another run, so training never overwrites one. While the teacher's
    # own checkpoint exists, the file only has the best weights so far.
    while (trained := teacher_file.load()) is None or get_checkpoint_path(path).exists():
        task = TeacherTask(teacher, dataset, config_hash)
        format_state = make_perplexity_formatter(task.batch_size, "characters for the teacher")
        config = TrainingConfig(
            _MAX_TEACHER_EPOCHS,
            minutes,
            _DISTILLATION_VALIDATION_INTERVAL,
            min_warm_up_steps=_DISTILLATION_WARM_UP_STEPS,
        )
        on_step = make_step_reporter(report, format_state)
        state = train_network(task, path, config, seed, on_step, config_hash)
        click.echo(f"{path}: {format_state(state)}")
    teacher.restore(trained)
    return teacher
