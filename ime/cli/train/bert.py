"""`ime train bert`."""

from pathlib import Path

import click

from ime.cli.common.options import encoding_option
from ime.cli.common.progress import show_progress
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
from ime.files.bundled import get_bundled_path
from ime.files.output_guard import check_output_path, make_model_format

_VOCABULARY_SIZE = 6144  # characters
_VALIDATION_INTERVAL = 100  # steps


@click.command(context_settings={"show_default": True}, epilog=RESUME_HELP)
@corpus_argument
@click.option(
    "-o", "--output", type=Path, required=True, help="The adapter, for `ime models install bert`."
)
@sources_option
@base_model_option
@click.option(
    "--mistakes-of",
    "ngram_path",
    type=Path,
    metavar="MODEL",
    help="Mine examples by decoding with this n-gram model, which must not have been trained on the"
    " corpus.  [default: the bundled model]",
)
@add_loop_options()
@click.option(
    "--rate", "learning_rate", type=POSITIVE_FLOAT, default=1.5e-4, help="The peak learning rate."
)
@async_steps_option
@encoding_option
def bert(
    paths: tuple[Path, ...],
    output: Path,
    sources_path: Path | None,
    base_directory: Path | None,
    ngram_path: Path | None,
    epochs: float,
    minutes: float,
    seed: int,
    learning_rate: float,
    async_steps: int,
    encoding: str,
) -> None:
    """An adapter that makes bert-base-chinese a reranker.

    Each CORPUS is plain or .xz text, with a blank line between documents.
    """
    require_torch()
    from ime.files.ngram import open_ngram
    from ime.models.neural.bert.adapter import KIND
    from ime.models.neural.bert.base import locate_base_model, read_base_model
    from ime.models.neural.bert.task import BertTask
    from ime.models.neural.character_corpus import read_character_corpus
    from ime.models.neural.character_dataset import CharacterDataset
    from ime.rerank.bert_input import SPECIAL_TOKENS
    from ime.training.torch_trainer import TrainingConfig, train_network

    ngram_path = ngram_path or get_bundled_path("trigram.bin")
    check_output_path(output, make_model_format(KIND), [*paths, sources_path, ngram_path])
    open_ngram(ngram_path)  # rejects an invalid model before the corpus is read
    with locate_base_model(base_directory) as directory, show_progress() as report:
        corpus = read_character_corpus(
            paths, sources_path, encoding, _VOCABULARY_SIZE, report, SPECIAL_TOKENS
        )
        base = read_base_model(directory, corpus.code_points)
        task = BertTask(base, CharacterDataset(corpus, seed), ngram_path, learning_rate, seed)
        format_state = make_perplexity_formatter(task.batch_size, "examples")
        on_step = make_step_reporter(report, format_state)
        config = TrainingConfig(epochs, minutes, _VALIDATION_INTERVAL, async_steps=async_steps)
        config_hash = corpus.compute_config_hash(base.compute_fingerprint(), seed)
        state = train_network(task, output, config, seed, on_step, config_hash)
    click.echo(f"{output}: {format_state(state)}")
