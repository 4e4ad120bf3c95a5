"""Measure how often the first candidate is wrong while the engine learns one writer's text.

Each TEXT is a .tsv file of context, keys and expected text, typed in order into a new profile. The
engine is closed and reopened at a fixed interval, which discards all that is kept only in memory.
The script uses only the documented API, so it also measures other releases.
"""

import statistics
import tempfile
from itertools import batched
from pathlib import Path

import click

from ime import Engine

CANDIDATE_LIMIT = 100  # how far the simulated user searches the candidate list


def type_input(engine: Engine, context: str, keys: str, expected: str) -> bool:
    """Type `keys` and select the longest matching candidates. Return whether Space sufficed."""
    session = engine.session(context=context)
    for key in keys:
        session.press(key)
    ranks, remaining = [], expected
    while remaining:
        texts = [candidate.text for candidate in session.candidates(limit=CANDIDATE_LIMIT)]
        selected = max((text for text in texts if remaining.startswith(text)), key=len, default="")
        if not selected:
            break
        ranks.append(texts.index(selected))
        remaining = remaining.removeprefix(selected)
        if session.select(ranks[-1]).commit:
            return not remaining and ranks == [0]
    return False


def measure_miss_rate(path: Path, restart_interval: int) -> float:
    """Return the percentage of the inputs in `path` that Space alone did not get right."""
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")[:-1]]
    correct_count = 0
    with tempfile.TemporaryDirectory() as directory:
        for batch in batched(rows, restart_interval or len(rows), strict=False):
            with Engine(profile=directory) as engine:
                correct_count += sum(type_input(engine, *row) for row in batch)
    return 100 * (1 - correct_count / len(rows))


@click.command(help=__doc__)
@click.argument("texts", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--restart-interval", default=250, show_default=True, help="Inputs per engine; 0 for all."
)
def main(texts: tuple[Path, ...], restart_interval: int) -> None:
    rates = []
    for path in texts:
        rates.append(measure_miss_rate(path, restart_interval))
        print(f"{path.stem:12}{rates[-1]:6.2f}% missed", flush=True)
    print(f"{'mean':12}{statistics.mean(rates):6.2f}% missed")


if __name__ == "__main__":
    main()
