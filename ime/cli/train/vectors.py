"""`ime train NAME` for the word vector models.

Each command imports its trainer when it runs, so that `--help` needs neither numpy nor PyTorch.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import IntRange

from ime.cli.common.progress import ProgressCallback, show_progress
from ime.cli.common.training import text_options
from ime.cli.train.neural_options import (
    POSITIVE_FLOAT,
    RESUME_HELP,
    FiniteRange,
    add_loop_options,
    corpus_argument,
    make_step_reporter,
    require_torch,
    sources_option,
)
from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.cpu import get_cpu_count
from ime.files.output_guard import check_output_path
from ime.training.extras import require_extra

if TYPE_CHECKING:
    from ime.models.embeddings.corpus import EmbeddingCorpus
    from ime.models.embeddings.vectors import WordVectors
    from ime.training.loop import TrainingLoop
    from ime.training.torch_trainer import StepCallback

type OptionDecorator = Callable[[Any], Any]
# Takes a `VectorTrainingJob` and the hyperparameters. Returns None if it wrote the output itself.
type VectorTrainer = Callable[..., WordVectors | None]

OUTPUT_FORMAT_HELP = (
    "The output: word2vec's text format if it ends in .txt or .vec, its binary format if it ends in"
    " .w2v, and otherwise the binary that --reranker takes."
)


@dataclass(frozen=True)
class VectorTrainingJob:
    """What a trainer receives besides its hyperparameters."""

    corpus: EmbeddingCorpus
    loop: TrainingLoop
    output: Path
    config_hash: str
    report: ProgressCallback


def _make_command(
    *options: OptionDecorator,
    default_max_words: int = 1_000_000,
    check_dependencies: Callable[[], None] = lambda: None,
) -> Callable[[VectorTrainer], click.Command]:
    """Return a decorator that makes a command with `options` and the options of every trainer."""

    def decorate(trainer: VectorTrainer) -> click.Command:
        def run_command(**parameters: Any) -> None:
            check_dependencies()
            _run_trainer(trainer, **parameters)

        all_options = (
            corpus_argument,
            click.option("-o", "--output", type=Path, required=True, help=OUTPUT_FORMAT_HELP),
            *options,
            _make_count_option("--min-count", default=5, help="Rarer words get no vector."),
            click.option(
                "--words",
                "max_word_count",
                type=IntRange(2),
                default=default_max_words,
                help="The maximum vocabulary size.",
            ),
            text_options,
        )
        for option in reversed(all_options):
            run_command = option(run_command)
        return click.command(
            help=trainer.__doc__, epilog=RESUME_HELP, context_settings={"show_default": True}
        )(run_command)

    return decorate


def _run_trainer(
    trainer: VectorTrainer,
    paths: tuple[Path, ...],
    output: Path,
    min_count: int,
    max_word_count: int,
    segmented: bool,
    lexicon: Path | None,
    encoding: str,
    thread_count: int = 1,
    sources_path: Path | None = None,
    **hyperparameters: Any,
) -> None:
    from ime.models.embeddings.storage import get_output_format, save_vectors
    from ime.training.checkpoint import CheckpointFile, get_checkpoint_path
    from ime.training.loop import TrainingLoop

    if output.suffix.lower() == ".paths" and trainer.__name__ != "brown":
        raise ImeError(f"cannot write {output}: only `ime train brown` writes .paths")
    if (
        hyperparameters.get("add_outputs")
        and hyperparameters["objective"] == "hierarchical-softmax"
    ):
        raise ImeError("--add-outputs needs output vectors of words; hierarchical-softmax has none")
    check_output_path(output, get_output_format(output), [*paths, sources_path, lexicon])
    with show_progress() as report:
        corpus = read_vector_corpus(
            paths, report, sources_path, segmented, lexicon, encoding, min_count, max_word_count
        )
        options = _format_options(hyperparameters)
        config_hash = f"{trainer.__name__} {corpus.compute_digest()} {options}"
        checkpoint = CheckpointFile(get_checkpoint_path(output), config_hash)
        loop = TrainingLoop(thread_count, report, checkpoint)
        job = VectorTrainingJob(corpus, loop, output, config_hash, report)
        if vectors := trainer(job, **hyperparameters):
            save_vectors(vectors, output)
            checkpoint.delete()
    click.echo(f"{output}: {len(corpus.words):,} words; {output.stat().st_size:,} bytes")


def _format_options(hyperparameters: dict[str, Any]) -> str:
    """Format the values for a config hash. The keys are option names, which never change."""
    option_names = {
        parameter.name: parameter.opts[-1].removeprefix("--").replace("-", "_")
        for parameter in click.get_current_context().command.params
    }
    return str(sorted((option_names[name], value) for name, value in hyperparameters.items()))


def read_vector_corpus(
    paths: tuple[Path, ...],
    report: ProgressCallback,
    sources_path: Path | None,
    segmented: bool,
    lexicon: Path | None,
    encoding: str,
    min_count: int = 1,
    max_word_count: int = sys.maxsize,
) -> EmbeddingCorpus:
    """Read and tokenise the corpus files as the command's options specify."""
    from ime.models.corpus import read_blocks
    from ime.models.embeddings.corpus import read_embedding_corpus
    from ime.training.segmentation import load_lexicon_segmenter
    from ime.training.source_weights import read_source_weights

    def iter_files() -> Iterator[Iterator[str]]:
        for file_number, path in enumerate(paths, 1):
            report(f"Reading {path} ({file_number}/{len(paths)})")
            yield read_blocks(path, encoding)

    segmenter = None
    if not segmented:
        segmenter = load_lexicon_segmenter(lexicon or get_bundled_path("words.bin"))
    weights = read_source_weights(paths, sources_path) if sources_path else ()
    return read_embedding_corpus(iter_files(), segmenter, min_count, max_word_count, weights)


def _make_count_option(
    *names: str, default: int | None, maximum: int | None = None, help: str
) -> OptionDecorator:
    return click.option(*names, type=IntRange(1, maximum), default=default, help=help)


def _make_window_option(
    default: int | None, help: str = "Context words on each side."
) -> OptionDecorator:
    return _make_count_option("--window", default=default, maximum=100, help=help)


def _make_epochs_option(default: int) -> OptionDecorator:
    return _make_count_option(
        "--epochs", default=default, maximum=1000, help="Passes over the corpus."
    )


_DIMENSION_OPTION = _make_count_option(
    "--width", "dimension", default=64, maximum=2048, help="The dimension of the vectors."
)
_THREADS_OPTION = _make_count_option(
    "--threads",
    "thread_count",
    default=get_cpu_count(),
    maximum=256,
    help="Worker threads. Only 1 is reproducible.",
)
_SEED_OPTION = click.option(
    "--seed", type=IntRange(0, 2**64 - 1), default=0, help="The random seed."
)
_RANKING_OPTIONS = (
    _DIMENSION_OPTION,
    _make_count_option("--hidden", "hidden_size", default=100, maximum=2048, help="Hidden units."),
    click.option(
        "--noise-power",
        type=FiniteRange(0, 1),
        default=0.75,
        help="Sample replacement words by this power of their counts. The paper uses 0.",
    ),
)
_WORD2VEC_OPTIONS = (
    click.option(
        "--objective",
        type=click.Choice(["negative-sampling", "nce", "hierarchical-softmax"]),
        default="negative-sampling",
        help="The approximation of the softmax.",
    ),
    _DIMENSION_OPTION,
    _make_window_option(5),
    _make_count_option("--negative", default=5, maximum=100, help="Noise words for each target."),
    click.option(
        "--sample",
        type=FiniteRange(0, 1),
        default=1e-4,
        help="Subsample words above this frequency. 0 disables subsampling.",
    ),
    _make_epochs_option(5),
    sources_option,
    _THREADS_OPTION,
    _SEED_OPTION,
    click.option(
        "--add-outputs", is_flag=True, help="Sum the input and output vectors, to model topics."
    ),
)


@_make_command(*_WORD2VEC_OPTIONS)
def skip_gram(job: VectorTrainingJob, **hyperparameters: Any) -> WordVectors:
    """Word vectors trained to predict the neighbouring words."""
    from ime.models.embeddings.word2vec import train_word2vec

    return train_word2vec(job.corpus, job.loop, cbow=False, **hyperparameters)


@_make_command(*_WORD2VEC_OPTIONS)
def cbow(job: VectorTrainingJob, **hyperparameters: Any) -> WordVectors:
    """Word vectors whose mean over a window predicts its middle word."""
    from ime.models.embeddings.word2vec import train_word2vec

    return train_word2vec(job.corpus, job.loop, cbow=True, **hyperparameters)


@_make_command(
    _DIMENSION_OPTION,
    _make_window_option(10),
    click.option(
        "--x-max",
        type=POSITIVE_FLOAT,
        default=10.0,
        help="The co-occurrence count from which a pair has full weight in the loss.",
    ),
    click.option(
        "--shrinkage",
        type=FiniteRange(0, 2),
        default=1.0,
        help="Pull random pairs towards their counts under independence. The paper uses 0.",
    ),
    _make_epochs_option(8),
    _THREADS_OPTION,
    _SEED_OPTION,
)
def glove(job: VectorTrainingJob, **hyperparameters: Any) -> WordVectors:
    """Word vectors whose dot products fit log co-occurrence counts."""
    from ime.models.embeddings.glove import train_glove

    return train_glove(job.corpus, job.loop, **hyperparameters)


@_make_command(
    _DIMENSION_OPTION,
    _make_window_option(None, "Use this many words on each side as contexts, not documents."),
    _make_count_option("--iterations", default=6, maximum=1000, help="Iterations of the SVD."),
    _SEED_OPTION,
    check_dependencies=lambda: require_extra("train", "SciPy", "scipy"),
)
def lsa(job: VectorTrainingJob, **hyperparameters: Any) -> WordVectors:
    """Word vectors from the SVD of a word-document matrix."""
    from ime.models.embeddings.lsa import train_lsa

    return train_lsa(job.corpus, job.loop, **hyperparameters)


@_make_command(
    click.option(
        "--classes", "class_count", type=IntRange(2, 2000), default=256, help="Word clusters."
    ),
    _DIMENSION_OPTION,
    default_max_words=100_000,
)
def brown(job: VectorTrainingJob, **hyperparameters: Any) -> WordVectors:
    """Word vectors and bit strings from a tree of word clusters.

    An output that ends in .paths gets lines of a bit string, a word and a count.
    """
    from ime.models.embeddings.brown import train_brown

    return train_brown(job.corpus, job.loop, **hyperparameters)


@_make_command(
    _make_count_option(
        "--topics", "topic_count", default=48, maximum=1024, help="Topics, for content words."
    ),
    _make_count_option(
        "--classes", "class_count", default=16, maximum=1024, help="Syntactic classes."
    ),
    _make_epochs_option(60),
    _SEED_OPTION,
    default_max_words=100_000,
)
def hmm_lda(job: VectorTrainingJob, **hyperparameters: Any) -> WordVectors:
    """Word vectors from distributions over topics and syntactic classes."""
    from ime.models.embeddings.hmm_lda import train_hmm_lda

    return train_hmm_lda(job.corpus, job.loop, **hyperparameters)


@_make_command(
    *_RANKING_OPTIONS,
    _make_window_option(2),
    add_loop_options(epochs=4),
    default_max_words=100_000,
    check_dependencies=require_torch,
)
def senna(job: VectorTrainingJob, epochs: float, minutes: float, **hyperparameters: Any) -> None:
    """Word vectors of a network that ranks true windows above corrupted ones."""
    from ime.models.embeddings.senna import train_senna
    from ime.training.torch_trainer import TrainingConfig

    config, on_step = TrainingConfig(epochs, minutes), _make_loss_reporter(job.report)
    train_senna(job.corpus, job.output, config, on_step, job.config_hash, **hyperparameters)


@_make_command(
    *_RANKING_OPTIONS,
    _make_window_option(4, "Context words before the target word."),
    _make_count_option(
        "--prototypes",
        "max_prototypes",
        default=3,
        maximum=100,
        help="The maximum number of vectors for one word.",
    ),
    add_loop_options(epochs=4),
    default_max_words=100_000,
    check_dependencies=require_torch,
)
def huang(job: VectorTrainingJob, epochs: float, minutes: float, **hyperparameters: Any) -> None:
    """Word vectors, one for each sense, from local and document context."""
    from ime.models.embeddings.huang import train_huang
    from ime.training.torch_trainer import TrainingConfig

    config, on_step = TrainingConfig(epochs, minutes), _make_loss_reporter(job.report)
    train_huang(
        job.corpus, job.output, config, on_step, job.config_hash, job.report, **hyperparameters
    )


def _make_loss_reporter(report: ProgressCallback) -> StepCallback:
    return make_step_reporter(report, lambda state: f"ranking loss {state.loss:.3f}")
