"""Evaluates the taggers on parts of speech, names and chunks, and the CRF against CRFsuite."""

import itertools
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
from click.testing import CliRunner
from tagging_sets import write_datasets

from ime.cli import cli
from ime.evaluation import Metrics
from ime.evaluation.taggers import compute_tagging_metrics
from ime.models.taggers.conll import ConllColumns, read_conll
from ime.models.taggers.datasets import build_word_dataset
from ime.models.taggers.loglinear import get_default_config, train_loglinear
from ime.models.taggers.sequences import SequenceBatch
from ime.models.taggers.tagger import Tagger

TASKS = ("speech", "names", "chunks")
TAGGERS = ("hmm", "memm", "crf", "senna-window", "senna-sentence")
TAGGERS_WITH_VECTORS = ("crf", "senna-window")


def get_main_score(metrics: Metrics) -> float:
    """Return the span F1 if the task has spans, and otherwise the accuracy."""
    return metrics.get("span_f1_percent", metrics["accuracy_percent"])


def time_call[T](function: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """Return the function's result, and its CPU time in seconds."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def iter_crfsuite_items(
    sequences: SequenceBatch, templates: list[str]
) -> Iterator[list[list[str]]]:
    """Yield each sentence's attributes in CRFsuite's form: a list of strings per token."""
    keys = np.stack([sequences.hash_template(template) for template in templates], 1).tolist()
    for first, last in itertools.pairwise(sequences.boundaries):
        items = [[f"{i}={key:x}" for i, key in enumerate(row)] for row in keys[first + 1 : last]]
        items[0].append("first")  # these two emulate our transitions from and to the boundaries
        items[-1].append("last")
        yield items


def compare_with_crfsuite(work_directory: Path, task: str) -> None:
    import pycrfsuite

    training_set = read_conll(work_directory / f"{task}.train.conll", ConllColumns())
    test_set = read_conll(work_directory / f"{task}.test.conll", ConllColumns())
    dataset = build_word_dataset(training_set, ConllColumns())
    sequences, labels, templates = dataset.sequences, dataset.labels, dataset.templates
    test_sequences = dataset.word_encoder.encode_sentences(test_set)

    def print_result(
        name: str, training_seconds: float, predicted: list[list[str]], tagging_seconds: float
    ) -> None:
        metrics = compute_tagging_metrics(predicted, [sentence.tags for sentence in test_set])
        click.echo(
            f"{task:7}{name:6}{get_main_score(metrics):7.2f}  training {training_seconds:6.2f} s"
            f"  tagging {1e6 * tagging_seconds / test_sequences.token_count:.2f} µs per token"
        )

    config = get_default_config(sequences.token_count)
    table, seconds = time_call(train_loglinear, sequences, labels, templates, config)
    tagger = Tagger("crf", labels, table)
    print_result("ime", seconds, *time_call(tagger.predict_labels, test_sequences))

    test_items = [*map(pycrfsuite.ItemSequence, iter_crfsuite_items(test_sequences, templates))]
    model_path = str(work_directory / "crfsuite.model")
    for algorithm, parameters in ("lbfgs", {}), ("l2sgd", {"max_iterations": config.epochs}):
        parameters |= {"c2": config.l2, "feature.possible_transitions": 1}
        trainer = pycrfsuite.Trainer(algorithm, parameters, verbose=False)
        training_items = iter_crfsuite_items(sequences, templates)
        for items, sentence in zip(training_items, training_set, strict=True):
            trainer.append(items, sentence.tags)
        _, seconds = time_call(trainer.train, model_path)
        crfsuite_tagger = pycrfsuite.Tagger()
        crfsuite_tagger.open(model_path)
        print_result(algorithm, seconds, *time_call(list, map(crfsuite_tagger.tag, test_items)))


def run_ime(*arguments: object) -> str:
    return CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False).stdout


@click.group(help=__doc__)
@click.option("--shared", type=Path, default=Path("../shared"), help="The directory of probes/.")
@click.option("--work", type=Path, default=Path("build/taggers"), show_default=True)
@click.pass_context
def main(context: click.Context, shared: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    write_datasets(shared, work)
    context.obj = work


@main.command()
@click.argument("tasks", nargs=-1, type=click.Choice(TASKS))
@click.pass_obj
def crfsuite(work_directory: Path, tasks: tuple[str, ...]) -> None:
    """Compare at equal attributes and L2 penalty. Times start from attributes in memory."""
    for task in tasks or TASKS:
        compare_with_crfsuite(work_directory, task)


@main.command()
@click.option("--vectors", multiple=True, help="Also train with this --vectors. May be repeated.")
@click.argument("names", nargs=-1, type=click.Choice(TAGGERS))
@click.pass_obj
def scores(work_directory: Path, vectors: tuple[str, ...], names: tuple[str, ...]) -> None:
    """Train each tagger at its defaults. Print accuracy on parts of speech, and otherwise F1."""
    model_path = work_directory / "tagger.bin"
    for vectors_name, name, task in itertools.product(["", *vectors], names or TAGGERS, TASKS):
        if vectors_name and (name not in TAGGERS_WITH_VECTORS or task == "speech"):
            continue
        options = ["--vectors", vectors_name] if vectors_name else []
        run_ime("train", name, work_directory / f"{task}.train.conll", "-o", model_path, *options)
        output = run_ime("eval", model_path, work_directory / f"{task}.test.conll", "--json")
        (metrics,) = json.loads(output).values()
        click.echo(f"{name:15}{task:7}{get_main_score(metrics):7.2f}  {vectors_name}")


if __name__ == "__main__":
    main()
