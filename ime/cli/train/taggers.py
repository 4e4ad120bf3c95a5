"""`ime train NAME` for the taggers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ime.cli.common.progress import ProgressCallback, show_progress
from ime.cli.common.training import read_corpus, text_options
from ime.cli.train import neural_options
from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.output_guard import check_output_path, make_model_format

if TYPE_CHECKING:
    from ime.models.taggers.datasets import TaggerDataset

_CORPUS_HELP = """Raw text trains a pinyin converter, which --reranker accepts. A CoNLL-style file
trains a word tagger. `ime tag` runs either."""
_COLUMN_NUMBER = click.IntRange(1, 1000)

format_option = click.option(
    "--format",
    "input_format",
    type=click.Choice(["auto", "text", "conll"]),
    default="auto",
    help="The input format. By default it is detected from the file name and the first lines.",
)


def _combine_decorators[F: Callable[..., Any]](
    *decorators: Callable[[Any], Any],
) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


_corpus_options = _combine_decorators(
    click.argument("paths", metavar="CORPUS...", nargs=-1, required=True, type=Path),
    click.option("-o", "--output", type=Path, required=True, metavar="OUT", help="The model."),
    format_option,
    text_options,
    click.option(
        "--word-column",
        type=_COLUMN_NUMBER,
        metavar="N",
        help="The column of the words.  [default: 1, or 2 after a column of ids]",
    ),
    click.option(
        "--tag-column",
        type=_COLUMN_NUMBER,
        metavar="N",
        help="The column of the tags.  [default: the last, or UPOS in CoNLL-U]",
    ),
)
_feature_options = _combine_decorators(
    click.option(
        "--feature-column",
        "feature_columns",
        type=_COLUMN_NUMBER,
        metavar="N",
        multiple=True,
        help="An extra input column, such as parts of speech. May be repeated.",
    ),
    click.option(
        "--predicate-column",
        type=_COLUMN_NUMBER,
        metavar="N",
        help="For semantic roles: the column that marks the predicate, with - on other lines.",
    ),
    click.option(
        "--vectors",
        "vector_paths",
        type=Path,
        multiple=True,
        help="Word vectors or Brown clusters to use as features. May be repeated.",
    ),
)


def _check_output(output: Path, paths: Sequence[Path], options: dict[str, Any]) -> None:
    """Run the output guard, with every file that the command's `options` name as an input."""
    from ime.models.taggers.storage import KIND

    inputs = [*paths, *options.get("vector_paths", ()), options["lexicon"]]
    check_output_path(output, make_model_format(KIND), inputs)


def _detect_input_format(paths: Sequence[Path], encoding: str) -> str:
    """Return `conll` or `text`. All of `paths` must have the same format."""
    from ime.models.taggers.conll import is_conll_file

    if pipes := [path for path in paths if path.is_fifo()]:
        raise ImeError(f"{pipes[0]} can be read only once: pass --format text or --format conll")
    paths_by_format = {"conll" if is_conll_file(path, encoding) else "text": path for path in paths}
    if len(paths_by_format) > 1:
        raise ImeError(
            f"{paths_by_format['conll']} looks like a CoNLL-style file, and"
            f" {paths_by_format['text']} like raw text: use files of one format, or pass --format"
        )
    return next(iter(paths_by_format))


def _read_dataset(
    paths: Sequence[Path],
    report: ProgressCallback,
    *,
    input_format: str,
    word_column: int | None,
    tag_column: int | None,
    feature_columns: tuple[int, ...] = (),
    predicate_column: int | None = None,
    vector_paths: tuple[Path, ...] = (),
    is_for_network: bool = False,
    **reader_options: Any,
) -> TaggerDataset:
    """Read the training files. The keyword arguments are the command's options."""
    from ime.files.model_registry import resolve_model_path
    from ime.models.embeddings.storage import load_vectors
    from ime.models.taggers.conll import ConllColumns, read_conll
    from ime.models.taggers.datasets import build_pinyin_dataset, build_word_dataset

    columns = ConllColumns(word_column, tag_column, feature_columns, predicate_column)
    encoding = reader_options["encoding"]
    if input_format == "auto":
        input_format = (
            "conll" if columns.explicit_numbers else _detect_input_format(paths, encoding)
        )
    if input_format == "text":
        if vector_paths or columns.explicit_numbers:
            raise ImeError(
                f"column options and --vectors need CoNLL-style files, and {paths[0]} is raw text"
            )
        lexicon_path = reader_options["lexicon"] or get_bundled_path("words.bin")
        return build_pinyin_dataset(read_corpus(paths, report, **reader_options), lexicon_path)
    report("Reading the sentences")
    sentences = [sentence for path in paths for sentence in read_conll(path, columns, encoding)]
    representations = (load_vectors(resolve_model_path(path)) for path in vector_paths)
    return build_word_dataset(sentences, columns, representations, is_for_network)


def _print_summary(output: Path, dataset: TaggerDataset) -> None:
    token_count, label_count = dataset.sequences.token_count, (dataset.labels.counts[1:] > 0).sum()
    description = (
        f"tags words, with {label_count:,} tags learned from {token_count:,} tokens"
        if dataset.word_encoder
        else f"converts pinyin, with {label_count:,} labels learned from {token_count:,} hanzi"
    )
    click.echo(f"{output}: {description}; {output.stat().st_size:,} bytes")


@click.command(help=f"A hidden Markov model tagger.\n\n{_CORPUS_HELP}")
@_corpus_options
def hmm(paths: tuple[Path, ...], output: Path, **input_options: Any) -> None:
    from ime.models.taggers.hmm import train_hmm
    from ime.models.taggers.storage import save_tagger
    from ime.models.taggers.tagger import Tagger

    _check_output(output, paths, input_options)
    with show_progress() as report:
        dataset = _read_dataset(paths, report, **input_options)
        report("Counting")
        table = train_hmm(dataset.sequences, dataset.labels)
        save_tagger(Tagger("hmm", dataset.labels, table, dataset.word_encoder), output)
    _print_summary(output, dataset)


def _make_loglinear_command(name: str, summary: str) -> click.Command:
    @click.command(name, help=f"{summary}\n\n{_CORPUS_HELP} {neural_options.RESUME_HELP}")
    @_corpus_options
    @_feature_options
    @click.option(
        "--epochs",
        type=click.IntRange(1, 10**6),
        help="Passes over the corpus.  [default: 30 for a small corpus, down to 3]",
    )
    @click.option(
        "--l2",
        type=neural_options.FiniteRange(0, 1000),
        help="The coefficient of the L2 penalty.  [default: 0.1]",
    )
    @click.option(
        "--min-count",
        type=click.IntRange(1),
        help="Drop attributes that occur less often.  [default: 1, or 2 above a million tokens]",
    )
    @click.option(
        "--seed", type=click.IntRange(0), default=0, show_default=True, help="The random seed."
    )
    def train(
        paths: tuple[Path, ...],
        output: Path,
        epochs: int | None,
        l2: float | None,
        min_count: int | None,
        seed: int,
        **input_options: Any,
    ) -> None:
        from ime.models.taggers.loglinear import get_default_config, train_loglinear
        from ime.models.taggers.storage import save_tagger
        from ime.models.taggers.tagger import Tagger
        from ime.training.checkpoint import get_checkpoint_path

        _check_output(output, paths, input_options)
        checkpoint_path = get_checkpoint_path(output)
        overrides: dict[str, Any] = {"epochs": epochs, "l2": l2, "min_count": min_count}
        with show_progress() as report:
            dataset = _read_dataset(paths, report, **input_options)
            report("Indexing the features")
            config = replace(
                get_default_config(dataset.sequences.token_count, name == "memm"),
                seed=seed,
                **{field: value for field, value in overrides.items() if value is not None},
            )
            table = train_loglinear(
                dataset.sequences,
                dataset.labels,
                dataset.templates,
                config,
                checkpoint_path,
                report,
            )
            save_tagger(Tagger(name, dataset.labels, table, dataset.word_encoder), output)
        checkpoint_path.unlink(missing_ok=True)
        _print_summary(output, dataset)

    return train


def _make_senna_command(name: str, summary: str, default_window: int) -> click.Command:
    @click.command(name, help=f"{summary}\n\n{_CORPUS_HELP} {neural_options.RESUME_HELP}")
    @_corpus_options
    @_feature_options
    @click.option(
        "--likelihood",
        type=click.Choice(["sentence", "word"]),
        default="sentence",
        show_default=True,
        help="A softmax over whole label paths, with transitions, or one per word.",
    )
    @click.option(
        "--window",
        type=click.IntRange(1, 21),
        default=default_window,
        show_default=True,
        help="Tokens in the window. Must be odd.",
    )
    @click.option(
        "--dimensions",
        type=click.IntRange(1, 1024),
        default=50,
        show_default=True,
        help="The dimension of the word or syllable embeddings.",
    )
    @click.option(
        "--hidden",
        type=click.IntRange(1, 4096),
        default=300,
        show_default=True,
        help="Units per hidden layer.",
    )
    @neural_options.add_loop_options(epochs=None)
    def train(
        paths: tuple[Path, ...],
        output: Path,
        likelihood: str,
        window: int,
        dimensions: int,
        hidden: int,
        epochs: float | None,
        minutes: float,
        seed: int,
        **input_options: Any,
    ) -> None:
        neural_options.require_torch()
        if window % 2 == 0:
            raise ImeError(f"--window must be odd, so that a token is at its centre, got {window}")
        _check_output(output, paths, input_options)
        with show_progress() as report:
            dataset = _read_dataset(paths, report, is_for_network=True, **input_options)
            # PyTorch takes seconds to import, so errors in the input are reported first.
            from ime.models.taggers.senna_training import SennaArchitecture, SennaTaggerTask
            from ime.training.torch_trainer import train_network

            architecture = SennaArchitecture(
                name == "senna-sentence", window, dimensions, hidden, likelihood == "sentence"
            )
            task = SennaTaggerTask(dataset, architecture, seed)
            config = task.make_training_config(epochs, minutes)
            format_state = neural_options.make_perplexity_formatter(task.batch_size, "tokens")
            on_step = neural_options.make_step_reporter(report, format_state)
            train_network(task, output, config, seed, on_step, task.compute_config_hash())
        _print_summary(output, dataset)

    return train


memm = _make_loglinear_command("memm", "A maximum-entropy Markov model tagger.")
crf = _make_loglinear_command("crf", "A linear-chain conditional random field tagger.")
senna_window = _make_senna_command("senna-window", "A tagger with SENNA's window network.", 5)
senna_sentence = _make_senna_command(
    "senna-sentence", "A tagger with SENNA's convolutional sentence network.", 3
)
