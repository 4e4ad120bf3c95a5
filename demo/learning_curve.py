"""Replay one writer's text with and without learning, and plot the miss rate over time.

TEXT is Chinese prose, which is typed one clause at a time, or a .tsv file of context, keys and
text. The default is a short invented diary with many names.
"""

import re
import tempfile
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure
from pypinyin import lazy_pinyin

from ime import Engine
from ime.evaluation.conversion_cases import ConversionCase, read_conversion_cases
from ime.files.text import open_text


def read_clauses(path: Path) -> list[ConversionCase]:
    with open_text(path) as lines:
        return [
            ConversionCase(line[: match.start()], "".join(lazy_pinyin(match[0])), match[0])
            for line in lines
            for match in re.finditer("[\u4e00-\u9fff]{1,20}", line)
        ]


def type_case(engine: Engine, case: ConversionCase) -> bool:
    """Enter the text as a user would. Return True if the first candidate was wrong."""
    (first_candidate,) = engine.convert(case.keys, case.context, limit=1)
    if first_candidate.text == case.text:
        engine.learn(first_candidate, case.context, keys=case.keys)
        return False
    session, remaining = engine.session(context=case.context), case.text
    for key in case.keys:
        session.press(key)
    while remaining:
        texts = [candidate.text for candidate in session.candidates(limit=100)]
        selected = max((text for text in texts if remaining.startswith(text)), key=len, default="")
        if not selected or session.select(texts.index(selected)).commit:
            break
        remaining = remaining.removeprefix(selected)
    return True


def plot_miss_rates(misses_by_label: dict[str, list[bool]], path: Path) -> None:
    """Plot each list's moving average over a fifth of its length."""
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for label, misses in misses_by_label.items():
        window = max(1, len(misses) // 5)
        percentages = 100 * np.convolve(misses, np.ones(window) / window, "valid")
        axes.plot(range(window, len(misses) + 1), percentages, label=label)
    axes.set(xlabel="inputs typed", ylabel=f"% missed of the last {window}", ylim=(0, None))
    axes.legend()
    figure.savefig(path)


@click.command(help=__doc__)
@click.argument("text", type=Path, default=Path(__file__).with_name("diary.txt"))
@click.option("-o", "plot_path", type=Path, default="learning.png", show_default=True)
@click.option("--profile", type=Path, help="Keep what is learned in this directory.")
def main(text: Path, plot_path: Path, profile: Path | None) -> None:
    cases = read_conversion_cases(text) if text.suffix == ".tsv" else read_clauses(text)
    if not cases:
        raise click.ClickException(f"{text} has no Chinese text")
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        Engine(profile=profile or temporary_directory) as engine,
    ):
        misses_by_label = {"with learning": [type_case(engine, case) for case in cases]}
    baseline = Engine()
    misses_by_label["without"] = [
        baseline.convert(case.keys, case.context, 1)[0].text != case.text for case in cases
    ]
    for label, misses in misses_by_label.items():
        print(f"{100 * np.mean(misses):.2f}% missed {label}")
    plot_miss_rates(misses_by_label, plot_path)
    print(f"The plot is in {plot_path}")


if __name__ == "__main__":
    main()
