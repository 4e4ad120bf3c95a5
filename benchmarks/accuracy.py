"""Measures conversion errors on the evaluation sets, with any model, spelling cost or beam limit.

It runs in one process and without a profile.
"""

import sys
import time
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import click

from ime.decoder import Converter, Models
from ime.decoder.beam_config import DEFAULT_BEAM_CONFIG
from ime.evaluation.conversion_cases import (
    ConversionCase,
    compute_edit_distance,
    read_conversion_cases,
)
from ime.pinyin.costs import DEFAULT_COSTS
from ime.pinyin.syllable_trie import build_syllable_trie


class AccuracyMetrics(NamedTuple):
    """In percent."""

    character_error_rate: float
    top1_accuracy: float
    nbest_recall: float  # the cases whose expected text is in the n-best list


def override_fields(defaults: tuple, assignments: tuple[str, ...]) -> tuple:
    """Return the named tuple `defaults` with each `NAME=VALUE` assignment applied."""
    pairs = (assignment.split("=") for assignment in assignments)
    return defaults._replace(
        **{name: int(value) if value.isdigit() else float(value) for name, value in pairs}
    )


def measure_accuracy(
    converter: Converter, cases: list[ConversionCase], print_errors: bool
) -> AccuracyMetrics:
    error_count = correct_count = recalled_count = 0
    for context, keys, expected in cases:
        converter.set_context(context)
        candidate = converter.convert_sentence(keys)
        hypotheses = candidate.nbest.hypotheses if candidate.nbest else [candidate]
        error_count += compute_edit_distance(candidate.text, expected)
        correct_count += candidate.text == expected
        recalled_count += any(hypothesis.text == expected for hypothesis in hypotheses)
        if print_errors and candidate.text != expected:
            print(context[-10:], keys, expected, candidate.text, sep="\t", file=sys.stderr)
    return AccuracyMetrics(
        100 * error_count / sum(len(case.text) for case in cases),
        100 * correct_count / len(cases),
        100 * recalled_count / len(cases),
    )


@click.command(help=__doc__)
@click.option("--shared", type=Path, default=Path("../shared"), help="The parent of eval/.")
@click.option("--sets", default="clauses/*", help="Comma-separated glob patterns of set names.")
@click.option("--model", help="The path of a back-off n-gram model.")
@click.option("--lexicon", help="The path of a lexicon.")
@click.option("--reranker", default="none", show_default=True)
@click.option("--limit", type=int, help="The maximum number of rows per set.")
@click.option("--cost", multiple=True, metavar="NAME=VALUE", help="Set a SpellingCosts field.")
@click.option("--beam", multiple=True, metavar="NAME=VALUE", help="Set a BeamConfig field.")
@click.option("--exact", is_flag=True, help="Disable typo correction and English.")
@click.option("--errors", is_flag=True, help="Print each wrong conversion to stderr.")
def main(
    shared: Path,
    sets: str,
    model: str | None,
    lexicon: str | None,
    reranker: str,
    limit: int | None,
    cost: tuple[str, ...],
    beam: tuple[str, ...],
    exact: bool,
    errors: bool,
) -> None:
    costs = override_fields(DEFAULT_COSTS, cost)
    converter = Converter(
        Models(model, reranker, lexicon),
        build_syllable_trie(slips=not exact, english=not exact, costs=costs),
        beam_config=override_fields(DEFAULT_BEAM_CONFIG, beam),
    )
    paths = [path for each in sets.split(",") for path in sorted(shared.glob(f"eval/{each}.tsv"))]
    clause_metrics = []
    print(f"{'set':12} {'CER':>7} {'top-1':>7} {'n-best':>7} {'µs/key':>7}")
    for path in paths:
        cases = read_conversion_cases(path)[:limit]
        start = time.process_time()
        metrics = measure_accuracy(converter, cases, errors)
        microseconds = 1e6 * (time.process_time() - start) / sum(len(case.keys) for case in cases)
        print(f"{path.stem:12}", *(f"{value:7.2f}" for value in metrics), f"{microseconds:7.0f}")
        if path.parent.name == "clauses":
            clause_metrics.append(metrics)
    if clause_metrics:
        columns = zip(*clause_metrics, strict=True)
        print("all clauses ", *(f"{mean(column):7.2f}" for column in columns))


if __name__ == "__main__":
    main()
