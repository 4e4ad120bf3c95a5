"""Splits the evaluation sets into a tuning half and a test half.

As a script, it writes one half of each set in SETS_DIRECTORY to OUTPUT_DIRECTORY, under the same
file names. The sets in authors/ are not split, and are not written.
"""

import zlib
from collections.abc import Iterable
from pathlib import Path

import click

from ime.evaluation.conversion_cases import ConversionCase

HALVES = ("test", "tuning", "all")


def select_half(set_name: str, cases: list[ConversionCase], half: str) -> list[ConversionCase]:
    """Return the cases in `half`, one of `HALVES`. `cases` is the whole set, in file order.

    A case is in the test half if the CRC-32 of its expected text and context is odd, so equal cases
    are in the same half in every set. The cold-* sets have no context and repeat each word as often
    as it occurs: a hash would put all copies of a common word in one half, so there the odd indices
    are the test half. An author's text is entered in order, and is returned whole.
    """
    if half == "all" or set_name.startswith("authors/"):
        return cases

    def is_test_case(index: int, case: ConversionCase) -> bool:
        if set_name.startswith("cold-"):
            return index % 2 == 1
        return zlib.crc32((case.text + case.context).encode()) % 2 == 1

    return [
        case for index, case in enumerate(cases) if is_test_case(index, case) == (half == "test")
    ]


def read_sets(
    sets_directory: Path, half: str = "test", output_directory: Path | None = None
) -> dict[str, list[ConversionCase]]:
    """Return `half` of each set by name, such as "clauses/news".

    With `output_directory`, also write that half of each split set there.
    """
    sets = {}
    for path in sorted(sets_directory.rglob("*.tsv")):
        set_name = path.relative_to(sets_directory).with_suffix("").as_posix()
        lines = path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
        sets[set_name] = select_half(
            set_name, [ConversionCase(*line.split("\t")) for line in lines], half
        )
        if output_directory and not set_name.startswith("authors/"):
            write_set(output_directory, set_name, sets[set_name])
    if not sets:
        raise click.ClickException(f"{sets_directory} has no .tsv files: run build_sets.py first")
    return sets


def write_set(directory: Path, set_name: str, cases: Iterable[ConversionCase]) -> None:
    path = directory / f"{set_name}.tsv"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(case) + "\n" for case in cases), encoding="utf-8")


@click.command(help=__doc__)
@click.argument("sets_directory", type=Path)
@click.argument("output_directory", type=Path)
@click.option("--half", type=click.Choice(HALVES[:2]), default="tuning", show_default=True)
def main(sets_directory: Path, output_directory: Path, half: str) -> None:
    if output_directory.resolve().is_relative_to(sets_directory.resolve()):
        raise click.UsageError("OUTPUT_DIRECTORY must be outside SETS_DIRECTORY")
    read_sets(sets_directory, half, output_directory)


if __name__ == "__main__":
    main()
