"""`ime train NAME` for the count-based models that are interpolated with an n-gram model."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import click

from ime.cli.common import training
from ime.cli.common.progress import show_progress
from ime.files.output_guard import check_output_path, make_model_format
from ime_ext.ngram.table import MAX_NGRAM_ORDER

_CORPUS_HELP = "Each CORPUS is plain or .xz text, with a blank line between documents."


class IntegerOption(NamedTuple):
    """A model's option `--name`, which takes 1 to `max_value`."""

    name: str
    default: int
    max_value: int
    help_text: str


_CLASSES_OPTION = IntegerOption(
    "classes", 256, 2000, "Number of Brown classes. Training time is quadratic in it."
)


def _make_train_command(class_path: str, summary: str, *options: IntegerOption) -> click.Command:
    """Return the command that trains `class_path`: `module:Class` in `ime.models.interpolated`."""

    @click.command(help=f"{summary}\n\n{_CORPUS_HELP}")
    @click.argument("paths", metavar="CORPUS...", nargs=-1, required=True, type=Path)
    @click.option(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="A model for --reranker."
    )
    @click.option(
        "--order",
        type=click.IntRange(1, MAX_NGRAM_ORDER),
        default=3,
        show_default=True,
        help="N-gram order.",
    )
    @training.characters_option
    @training.text_options
    @training.memory_option
    def train(
        paths: tuple[Path, ...], output: Path, order: int, memory: int, **reader_options: Any
    ) -> None:
        from ime.models.interpolated.chunked_corpus import ChunkedCorpus, DocumentIndex
        from ime.models.interpolated.training_context import TrainingContext
        from ime.models.ngram.stored_corpus import StoredCorpus

        model_class = resolve_name(f"ime.models.interpolated.{class_path}")
        model_options = {option.name: reader_options.pop(option.name) for option in options}
        inputs = [*paths, reader_options["lexicon"]]
        check_output_path(output, make_model_format(model_class.kind), inputs)
        with show_progress() as report:
            documents = DocumentIndex()
            tokens = training.tokenize_files(
                paths,
                report,
                block_filter=documents.record_boundaries,
                memory=memory,
                **reader_options,
            )
            corpus = ChunkedCorpus.from_documents(StoredCorpus(tokens, output.parent), documents)
            context = TrainingContext(corpus, order, memory, output.parent, report)
            sections = model_class.train_sections(context, **model_options)
            report(f"Writing {output}")
            model_class.save(sections, output)
        weights = ", ".join(f"{weight:.2f}" for weight in sections["weights"])
        size = output.stat().st_size
        click.echo(f"{output}: {len(corpus.vocabulary):,} words; weights {weights}; {size:,} bytes")

    for option in options:
        add_option = click.option(
            f"--{option.name}",
            type=click.IntRange(1, option.max_value),
            default=option.default,
            show_default=True,
            help=option.help_text,
        )
        add_option(train)
    return train


class_model = _make_train_command(
    "class_model:ClassModel", "An n-gram model over Brown word classes.", _CLASSES_OPTION
)
topic_model = _make_train_command(
    "topic_model:TopicModel",
    "An n-gram model per topic, weighted by the recent text.",
    IntegerOption("topics", 8, 100, "Number of document clusters."),
)
cache_model = _make_train_command(
    "cache_model:CacheModel", "A cache of the n-grams in the current document."
)
skip_model = _make_train_command("skip_model:SkipModel", "N-grams with a gap in the history.")
trigger_model = _make_train_command(
    "trigger_model:TriggerModel",
    "Long-distance trigger pairs of words.",
    IntegerOption("pairs", 64, 10_000, "Maximum number of targets per trigger word."),
)
tree_model = _make_train_command(
    "tree_model:TreeModel",
    "A decision tree over the word classes in the history.",
    _CLASSES_OPTION,
    IntegerOption("leaves", 4096, 100_000, "Maximum number of leaves."),
)
maxent_model = _make_train_command(
    "maxent_model:MaxentModel",
    "A maximum-entropy model of word, class and distant features.",
    _CLASSES_OPTION._replace(default=128),
    IntegerOption("epochs", 1, 100, "Number of passes over the corpus."),
)
