"""Trains and evaluates every model on one split, for the table in docs/reference/models.md.

Each model's results are stored in the work directory, and a finished model is not run again.
"""

import fcntl
import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from leaderboard_report import ResultRow, format_table, write_docs
from leaderboard_split import LeaderboardSplit
from threadpoolctl import threadpool_limits

from ime import Config, Engine
from ime.decoder import Converter, Models
from ime.evaluation import Metrics
from ime.evaluation.accuracy import measure_ms_per_key
from ime.evaluation.conversion_cases import read_conversion_cases
from ime.evaluation.perplexity import compute_perplexity, interpolate_log_probs
from ime.evaluation.tuning import collect_nbest_dataset, fit_weights
from ime.evaluation.word_scores import make_line_segmenter, read_segmented_documents, score_words
from ime.files.model_registry import detect_model_kind, is_language_model
from ime.models.language_model import open_language_model
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.rerank.weights import format_weights, load_weights

BASELINE = "modified-kneser-ney"  # the trigram that the other models are mixed with and rerank


class LeaderboardEntry(NamedTuple):
    name: str
    family: str
    # The arguments of `ime train`, without `-o`. The placeholders `{train}`, `{train_raw}` and
    # `{held_out}` stand for files of the split.
    arguments: str


def make_entry(family: str, trainer: str, options: str = "", name: str = "") -> LeaderboardEntry:
    """Return the entry of a model that trains on the segmented text, in the split's vocabulary."""
    return LeaderboardEntry(name or trainer, family, f"{trainer} {{train}} --segmented {options}")


BACKOFF_ENTRIES = [
    make_entry("back-off", "mle"),
    make_entry("back-off", "add-one"),
    make_entry("back-off", "add-delta"),
    make_entry("back-off", "good-turing"),
    make_entry("back-off", "good-turing", "--simple", "good-turing-simple"),
    make_entry(
        "back-off", "jelinek-mercer", "--fixed --held-out {held_out}", "jelinek-mercer-fixed"
    ),
    make_entry("back-off", "jelinek-mercer", "--held-out {held_out}"),
    make_entry("back-off", "katz"),
    make_entry("back-off", "absolute-discount"),
    make_entry("back-off", "kneser-ney"),
    make_entry("back-off", "interpolated-kneser-ney"),
    make_entry("back-off", BASELINE),
    make_entry("back-off", "stupid-backoff"),
]

INTERPOLATED_ENTRIES = [
    make_entry("interpolated", trainer)
    for trainer in ("class", "topic", "cache", "skip", "trigger", "decision-tree", "maxent")
]

NEURAL_ENTRIES = [
    make_entry("neural", "nnlm"),
    make_entry("neural", "hierarchical-nnlm", "--epochs 2"),
    make_entry("neural", "factored-rbm", "--epochs 2"),
    make_entry("neural", "temporal-factored-rbm", "--epochs 2"),
    make_entry("neural", "lbl"),
    make_entry("neural", "hlbl"),
    make_entry("neural", "rnnlm", "--cell elman", name="rnnlm-elman"),
    LeaderboardEntry("rnnlm", "neural", "rnnlm {train_raw} --hidden 128 --epochs 1"),
]

VECTOR_ENTRIES = [
    make_entry("word vectors", "skip-gram", "--add-outputs"),
    make_entry("word vectors", "cbow", "--add-outputs"),
    make_entry("word vectors", "glove"),
    make_entry("word vectors", "lsa"),
    make_entry("word vectors", "brown"),
    make_entry("word vectors", "hmm-lda"),
    make_entry("word vectors", "senna", "--epochs 1"),
    make_entry("word vectors", "huang", "--epochs 1"),
]

TAGGER_ENTRIES = [
    *(
        LeaderboardEntry(trainer, "tagger", f"{trainer} {{train_raw}}")
        for trainer in ("hmm", "memm", "crf", "senna-window")
    ),
    LeaderboardEntry("senna-sentence", "tagger", "senna-sentence {train_raw} --epochs 0.3"),
]

ENTRIES = {
    entry.name: entry
    for family in (
        BACKOFF_ENTRIES, INTERPOLATED_ENTRIES, NEURAL_ENTRIES, VECTOR_ENTRIES, TAGGER_ENTRIES
    )
    for entry in family
}  # fmt: skip


def train_model(split: LeaderboardSplit, entry: LeaderboardEntry) -> float:
    """Run `ime train` in a child process, and return its CPU time in seconds."""
    paths = {
        "train": split.get_text_path("train"),
        "train_raw": split.get_raw_text_path("train"),
        "held_out": split.get_text_path("held-out"),
    }
    arguments = [argument.format(**paths) for argument in entry.arguments.split()]
    output = split.get_model_path(entry.name)
    command = [sys.executable, "-m", "ime", "train", *arguments, "-o", output]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise click.ClickException(f"training {entry.name} failed")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_perplexity(split: LeaderboardSplit, path: Path) -> Metrics:
    """Return the test perplexity, alone and mixed with the baseline, for a word language model."""
    model = open_language_model(path) if is_language_model(detect_model_kind(path)) else None
    if model is None or model.is_character_level or not model.probabilistic:
        return {}
    baseline = open_language_model(split.get_model_path(BASELINE))
    if set(model.vocabulary) != set(baseline.vocabulary):
        raise click.ClickException(f"{path} does not have the split's vocabulary")
    segment_line = make_line_segmenter(model, segmented=True)
    documents = read_segmented_documents(split.get_text_path("test"), segment_line, "utf-8")
    log_probs = score_words(model, documents)
    mixed_log_probs, _ = interpolate_log_probs(log_probs, score_words(baseline, documents))
    return {
        "perplexity": compute_perplexity(log_probs),
        "mixed_perplexity": compute_perplexity(mixed_log_probs),
    }


def measure_conversion(split: LeaderboardSplit, path: Path) -> Metrics:
    """Return the character error rate, by 2-fold cross-validation of the weights, and the speed.

    A back-off model decodes alone. Any other reranks the baseline, without the bundled rerankers.
    """
    if detect_model_kind(path) == "ngram":
        ngram_path, reranker = path, "none"
    else:
        ngram_path, reranker = split.get_model_path(BASELINE), str(path)
        # A bundled reranker is loaded only if the weights name its features, and these do not.
        Path(f"{path}.weights").write_text(format_weights(load_weights("none")))
    cases = read_conversion_cases(split.clauses_path)
    converter = Converter(Models(ngram_path, reranker), build_syllable_trie())
    folds = [collect_nbest_dataset(converter, cases[start::2]) for start in (0, 1)]
    error_rates = [
        test_fold.compute_metrics(fit_weights([training_fold], {"learned": 1})).character_error_rate
        for test_fold, training_fold in zip(folds, reversed(folds), strict=True)
    ]
    engine = Engine(ngram_path, config=Config(reranker=reranker))
    return {
        "errors": float(np.average(error_rates, weights=[fold.character_count for fold in folds])),
        "ms_per_key": measure_ms_per_key(engine, cases),
    }


def read_results(split: LeaderboardSplit, name: str) -> ResultRow:
    path = split.get_results_path(name)
    return json.loads(path.read_text()) if path.exists() else {}


def run_entry(split: LeaderboardSplit, entry: LeaderboardEntry, redo: str | None = None) -> None:
    """Do the steps that have no stored result, and the step `redo`: `train` or `measure`."""
    results_path, model_path = split.get_results_path(entry.name), split.get_model_path(entry.name)
    with lock_file(split.directory / f"{entry.name}.lock"):
        results = read_results(split, entry.name)
        if redo == "train" or results.get("arguments") != entry.arguments:
            results = {"arguments": entry.arguments, "seconds": train_model(split, entry)}
            results_path.write_text(json.dumps(results))  # now, in case the evaluation fails
        if redo or "errors" not in results:
            results["bytes"] = model_path.stat().st_size
            results |= measure_perplexity(split, model_path) | measure_conversion(split, model_path)
            results_path.write_text(json.dumps(results))
            click.echo(f"{entry.name}: {results}")


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Hold an exclusive lock, so that several processes can share a work directory."""
    with path.open("w") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        yield


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(ENTRIES)), metavar="[NAME]...")
@click.option(
    "--shared", type=Path, default=Path("../shared"), help="The directory of corpus/ and eval/."
)
@click.option("--work", type=Path, default=Path("build/leaderboard"), show_default=True)
@click.option("--only", is_flag=True, help="Without any NAME, run only the baseline.")
@click.option("--docs", is_flag=True, help="Also write the table and the plot to the docs.")
@click.option(
    "--again", type=click.Choice(["train", "measure"]), help="Redo this step for finished models."
)
def main(
    names: tuple[str, ...], shared: Path, work: Path, only: bool, docs: bool, again: str | None
) -> None:
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # for the trainers' processes
    threadpool_limits(1)  # numpy's spinning threads would otherwise add to the CPU time per key
    split = LeaderboardSplit(work)
    work.mkdir(parents=True, exist_ok=True)
    with lock_file(work / "split.lock"):
        split.write_files(shared)
    run_entry(split, ENTRIES[BASELINE])
    for name in names if names or only else ENTRIES:
        run_entry(split, ENTRIES[name], again)
    rows = [
        {"name": name, "family": entry.family, **read_results(split, name)}
        for name, entry in ENTRIES.items()
    ]
    click.echo(format_table([row for row in rows if not names or row["name"] in names]), nl=False)
    if docs:
        write_docs(rows, BASELINE)


if __name__ == "__main__":
    main()
