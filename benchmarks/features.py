"""Ablates the ranking features: refits the weights without each group, and measures the errors.

The weights are fitted on TUNING and evaluated on TEST, two directories of evaluation sets. The
table's last rows remove single features cumulatively, always the one that contributes least.
"""

from collections.abc import Collection
from pathlib import Path
from statistics import mean

import click
import numpy as np

from ime.decoder import Converter, Models
from ime.evaluation.conversion_cases import read_conversion_cases
from ime.evaluation.tuning import NBestDataset, collect_nbest_dataset, fit_weights
from ime.files.model_registry import get_feature_names
from ime.pinyin.syllable_trie import build_syllable_trie
from ime.profile import Profile

LSTM_FEATURES, VECTOR_FEATURES = get_feature_names("rnnlm"), get_feature_names("vectors")
PHRASE_FEATURES = get_feature_names("phrases")
# By row label, the features whose weights are fixed at 0.
ABLATIONS = {
    "nothing": (),
    "the whole reranker": (*LSTM_FEATURES, *VECTOR_FEATURES, *PHRASE_FEATURES),
    "the LSTM": set(LSTM_FEATURES) - {"echo"},
    "the word vectors": VECTOR_FEATURES,
    "their predictor": set(VECTOR_FEATURES) - {"topic", "neighbour"},
    "the phrase tables": PHRASE_FEATURES,
}
UNFITTED_FEATURES = ("learned", "spelling", "misread", "corrected", "parted", "acronym")
TOP1_SET_NAMES = ("words", "initials", "shortened", "typos", "cold-words", "mixed")


def collect_datasets(
    converter: Converter, directory: Path, limit: int | None
) -> list[NBestDataset]:
    """Return the clause sets, then those of `TOP1_SET_NAMES`."""
    paths = sorted(directory.glob("clauses/*.tsv"))
    paths += [directory / f"{name}.tsv" for name in TOP1_SET_NAMES]
    return [collect_nbest_dataset(converter, read_conversion_cases(path)[:limit]) for path in paths]


def find_weakest_feature(
    datasets: list[NBestDataset], weights: dict[str, float], fixed: Collection[str]
) -> str:
    """Return the free feature with the smallest Wald statistic, which allows for refitting."""
    names = datasets[0].names
    free = [index for index, name in enumerate(names) if name not in fixed]
    vector = np.array([weights[name] for name in names])
    information = np.eye(len(names))
    for dataset in datasets:
        information += dataset.select_reachable_lists().compute_moments(vector).covariance
    variances = np.linalg.inv(information[np.ix_(free, free)]).diagonal()
    return names[free[np.argmin(vector[free] ** 2 / variances)]]


def print_row(label: str, datasets: list[NBestDataset], weights: dict[str, float]) -> None:
    metrics = [dataset.compute_metrics(weights) for dataset in datasets]
    clause_set_count = len(metrics) - len(TOP1_SET_NAMES)
    error_rate = mean(each.character_error_rate for each in metrics[:clause_set_count])
    accuracies = [f"{each.top1_accuracy:.1f}" for each in metrics[clause_set_count:]]
    print("|", " | ".join([label, f"{error_rate:.2f}", *accuracies]), "|", flush=True)


@click.command(help=__doc__)
@click.argument("tuning_directory", metavar="TUNING", type=Path)
@click.argument("test_directory", metavar="TEST", type=Path)
@click.option("--limit", type=int, help="The maximum number of rows per set.")
@click.option("--eliminate", default=5, show_default=True, help="Single features to remove.")
def main(tuning_directory: Path, test_directory: Path, limit: int | None, eliminate: int) -> None:
    models = Models(all_features=True)
    converter = Converter(models, build_syllable_trie(), Profile(None, models).create_learner())
    tuning_sets = collect_datasets(converter, tuning_directory, limit)
    test_sets = collect_datasets(converter, test_directory, limit)
    fixed = {name: models.ranking.weights[name] for name in UNFITTED_FEATURES}
    print("|", " | ".join(["Without", "clause errors, %", *TOP1_SET_NAMES]), "|")
    print("| --- |" + " ---: |" * (1 + len(TOP1_SET_NAMES)))
    for label, names in ABLATIONS.items():
        print_row(label, test_sets, fit_weights(tuning_sets, fixed | dict.fromkeys(names, 0.0)))
    weights = fit_weights(tuning_sets, fixed)
    for _ in range(eliminate):
        name = find_weakest_feature(tuning_sets, weights, fixed)
        fixed[name] = 0
        weights = fit_weights(tuning_sets, fixed)
        print_row(f"also `{name}`", test_sets, weights)


if __name__ == "__main__":
    main()
