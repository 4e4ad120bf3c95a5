"""Measures engines side by side on the test half of the evaluation sets. See README.md."""

import json
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import mean

import click
from engines import DEFAULT_BUILD_DIRECTORY, IME_VARIANTS, PEER_NAMES, EngineLauncher
from halves import HALVES, read_sets
from timing import EvaluationSets, Metrics, measure_batch, measure_latency

from ime.evaluation.conversion_cases import compute_edit_distance

CLAUSE_SET_COUNT = 4  # "all clauses" is reported only if none of them is left out


def normalise_latin(text: str) -> str:
    """Remove case and spaces, which the keys of the `mixed` set do not specify."""
    return text.lower().replace(" ", "")


def measure_accuracy(engine: EngineLauncher, sets: EvaluationSets, limit: int | None) -> Metrics:
    """Return the first candidate's character error rate and exact matches per set, in percent."""
    metrics = {}
    with engine.start_driver() as send_request:
        for set_name in sorted(sets, key=lambda name: not name.startswith("clauses/")):
            if set_name.startswith("authors/"):
                continue
            cases = sets[set_name][:limit]
            responses = (send_request("convert", case.context, case.keys) for case in cases)
            actual = [normalise_latin(response.split("\t")[0]) for response in responses]
            expected = [normalise_latin(case.text) for case in cases]
            distances = list(map(compute_edit_distance, actual, expected, strict=True))
            metrics[f"{set_name} CER"] = 100 * sum(distances) / sum(map(len, expected))
            metrics[f"{set_name} top-1"] = 100 * distances.count(0) / len(cases)
    clause_sets = [name for name in sets if name.startswith("clauses/")]
    if len(clause_sets) >= CLAUSE_SET_COUNT:
        for metric in ("CER", "top-1"):
            values = [metrics[f"{name} {metric}"] for name in clause_sets]
            metrics[f"all clauses {metric}"] = mean(values)
    return metrics


def measure_learning(engine: EngineLauncher, sets: EvaluationSets, limit: int | None) -> Metrics:
    """Enter each author's text in order. Return the percentage of wrong first candidates."""
    metrics = {}
    for set_name, cases in sets.items():
        if set_name.startswith("authors/"):
            with engine.start_driver() as send_request:
                misses = [
                    send_request("enter", case.keys, case.text, case.context) != "0"
                    for case in cases[:limit]
                ]
            metrics[f"{set_name.removeprefix('authors/')} missed"] = 100 * mean(misses)
    return metrics | ({"all authors missed": mean(metrics.values())} if metrics else {})


# An accuracy measurement takes one engine, and a speed measurement takes all of them.
ACCURACY_MEASUREMENTS = {"accuracy": measure_accuracy, "learning": measure_learning}
SPEED_MEASUREMENTS = {"latency": measure_latency, "batch": measure_batch}


def print_table(metrics_by_engine: dict[str, Metrics]) -> None:
    print(f"{'':32}", *(f"{name:>12}" for name in metrics_by_engine))
    for label in next(iter(metrics_by_engine.values())):
        print(f"{label:32}", *(f"{metrics[label]:12.3f}" for metrics in metrics_by_engine.values()))


@click.command(help=__doc__)
@click.argument("measurement", type=click.Choice([*ACCURACY_MEASUREMENTS, *SPEED_MEASUREMENTS]))
@click.argument("engines", nargs=-1, required=True, type=click.Choice([*IME_VARIANTS, *PEER_NAMES]))
@click.option("--sets", "sets_directory", type=Path, required=True, help="The sets' directory.")
@click.option("--half", type=click.Choice(HALVES), default="test", show_default=True)
@click.option("--only", "patterns", multiple=True, help="A glob of set names, such as 'cold-*'.")
@click.option("--limit", type=click.IntRange(1), help="Rows per set, counted within the half.")
@click.option("--settings", type=json.loads, default="{}", help="ime's settings, as a JSON object.")
@click.option("--python", default=sys.executable, help="Measure the ime that this Python imports.")
@click.option("--profile", type=Path, help="The profile that ime-profile starts from a copy of.")
@click.option(
    "--peers",
    "build_directory",
    type=Path,
    default=DEFAULT_BUILD_DIRECTORY,
    help="The output of build.sh.",
)
@click.option("--json", "prints_json", is_flag=True, help="Print JSON instead of a table.")
def main(
    measurement: str,
    engines: tuple[str, ...],
    sets_directory: Path,
    half: str,
    patterns: tuple[str, ...],
    limit: int | None,
    settings: dict[str, object],
    python: str,
    profile: Path | None,
    build_directory: Path,
    prints_json: bool,
) -> None:
    sets = {
        set_name: cases
        for set_name, cases in read_sets(sets_directory, half).items()
        if cases and any(fnmatchcase(set_name, pattern) for pattern in patterns or ["*"])
    }
    launchers = [
        EngineLauncher(name, build_directory, python, settings, profile) for name in engines
    ]
    for launcher in launchers:
        launcher.check_files()
    if measure := ACCURACY_MEASUREMENTS.get(measurement):
        metrics_by_engine = {each.name: measure(each, sets, limit) for each in launchers}
    else:
        metrics_by_engine = SPEED_MEASUREMENTS[measurement](launchers, sets, limit)
    if not metrics_by_engine[engines[0]]:
        raise click.ClickException(f"none of the selected sets is used for {measurement}")
    if prints_json:
        print(json.dumps(metrics_by_engine))
    else:
        print_table(metrics_by_engine)


if __name__ == "__main__":
    main()
