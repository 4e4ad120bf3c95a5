"""`ime vectors`: commands that derive one file of word vectors from another."""

from functools import partial
from pathlib import Path

import click

from ime.cli.common.options import encoding_option
from ime.cli.common.progress import show_progress
from ime.cli.common.training import text_options
from ime.cli.train.neural_options import (
    RESUME_HELP,
    add_loop_options,
    corpus_argument,
    make_step_reporter,
    require_torch,
    sources_option,
)
from ime.cli.train.vectors import OUTPUT_FORMAT_HELP, read_vector_corpus
from ime.files.model_registry import resolve_model_path
from ime.files.output_guard import check_output_path, make_model_format
from ime.files.vectors import KIND

_PREDICTOR_VALIDATION_INTERVAL = 1000  # steps

_vectors_argument = click.argument("vectors_path", metavar="VECTORS", type=resolve_model_path)


@click.group("vectors")
def vectors_group() -> None:
    """Convert and extend files of word vectors."""


@vectors_group.command(context_settings={"show_default": True})
@_vectors_argument
@click.option("-o", "--output", type=Path, required=True, help=OUTPUT_FORMAT_HELP)
@click.option(
    "--half-bytes", "use_int4", is_flag=True, help="Quantise the binary to 4 bits, instead of 8."
)
@encoding_option
def convert(vectors_path: Path, output: Path, use_int4: bool, encoding: str) -> None:
    """Write word vectors in another format, such as the one that --reranker takes."""
    from ime.models.embeddings.storage import get_output_format, load_vectors, save_vectors

    check_output_path(output, get_output_format(output), [vectors_path])
    vectors = load_vectors(vectors_path, encoding)
    save_vectors(vectors, output, use_int4)
    click.echo(f"{output}: {len(vectors.words):,} words; {output.stat().st_size:,} bytes")


@vectors_group.command(context_settings={"show_default": True}, epilog=RESUME_HELP)
@_vectors_argument
@corpus_argument
@click.option("-o", "--output", type=Path, required=True, help="The binary that --reranker takes.")
@click.option(
    "--words",
    "word_row_count",
    type=click.IntRange(0),
    default=55_000,
    help="The number of frequent words that get their own auxiliary embedding.",
)
@sources_option
@add_loop_options()
@text_options
def add_predictor(
    vectors_path: Path,
    paths: tuple[Path, ...],
    output: Path,
    word_row_count: int,
    sources_path: Path | None,
    epochs: float,
    minutes: float,
    seed: int,
    segmented: bool,
    lexicon: Path | None,
    encoding: str,
) -> None:
    """Copy a binary of word vectors, and add a network that predicts the next word."""
    require_torch()
    inputs = [vectors_path, *paths, sources_path, lexicon]
    check_output_path(output, make_model_format(KIND), inputs)
    from xxhash import xxh3_64_hexdigest

    from ime.models.embeddings.predictor_task import PredictorTask
    from ime.models.embeddings.storage import load_native_vectors, save_with_predictor
    from ime.training.torch_trainer import TrainingConfig, train_network

    vectors, sections = load_native_vectors(vectors_path)
    with show_progress() as report:
        corpus = read_vector_corpus(paths, report, sources_path, segmented, lexicon, encoding)
        save_sections = partial(save_with_predictor, sections)
        task = PredictorTask(vectors, corpus, word_row_count, seed, save_sections)
        vectors_digest = xxh3_64_hexdigest(sections["vectors"])
        config_hash = f"{corpus.compute_digest()} {vectors_digest} {word_row_count} {seed}"
        config = TrainingConfig(epochs, minutes, _PREDICTOR_VALIDATION_INTERVAL)
        on_step = make_step_reporter(report, lambda state: f"loss {state.loss:.3f}")
        loss = train_network(task, output, config, seed, on_step, config_hash).best_held_out_loss
    click.echo(f"{output}: held-out loss {loss:.3f}; {output.stat().st_size:,} bytes")
