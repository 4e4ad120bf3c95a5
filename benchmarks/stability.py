"""Measure what each PROFILE costs on unrelated text: the error rates of the clause sets and
`cold-words`, in characters.

`demo/learning_curve.py TEXT --profile PROFILE` creates the profile of one writer, and
`ime words import DICTIONARY --profile PROFILE` that of an import.
"""

import statistics
import tempfile
from pathlib import Path

import click

from ime import Engine
from ime.evaluation.conversion_cases import (
    ConversionCase,
    compute_edit_distance,
    read_conversion_cases,
)


def measure_error_rate(engine: Engine, cases: list[ConversionCase]) -> float:
    """Return the character error rate of the first candidates, in percent."""
    error_count = sum(
        compute_edit_distance(engine.convert(case.keys, case.context, limit=1)[0].text, case.text)
        for case in cases
    )
    return 100 * error_count / sum(len(case.text) for case in cases)


@click.command(help=__doc__)
@click.argument("profiles", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--shared", type=Path, default=Path("../shared"), help="The parent of eval/.")
@click.option("--limit", type=int, help="Use only this many rows of each set.")
def main(profiles: tuple[Path, ...], shared: Path, limit: int | None) -> None:
    paths = sorted(shared.glob("eval/clauses/*.tsv"))
    cases_by_set = {path.stem: read_conversion_cases(path)[:limit] for path in paths}
    print(f"{'':12}", *(f"{name:>8}" for name in [*cases_by_set, "all", "cold"]))
    word_cases = read_conversion_cases(shared / "eval/cold-words.tsv")[:limit]
    with tempfile.TemporaryDirectory() as temporary_directory:
        for profile in (Path(temporary_directory, "empty"), *profiles):
            with Engine(profile=profile, incognito=True) as engine:
                rates = [measure_error_rate(engine, cases) for cases in cases_by_set.values()]
                rates += [statistics.mean(rates), measure_error_rate(engine, word_cases)]
            print(f"{profile.name:12}", *(f"{rate:8.2f}" for rate in rates), flush=True)


if __name__ == "__main__":
    main()
