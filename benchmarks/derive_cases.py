"""Derives larger versions of the evaluation sets `words` and `shortened` from the clause sets.

The originals are too small to separate similar models. Use the derived sets only for evaluation:
`accuracy.py --shared OUTPUT_DIRECTORY --sets words,shortened --reranker rnnlm`.
This script needs `pip install jieba`.
"""

import random
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import click
import jieba
from pypinyin import lazy_pinyin

from ime.evaluation.conversion_cases import ConversionCase, read_conversion_cases
from ime.models.neural.bert.keystrokes import abbreviate_random_syllables

SAMPLES_PER_CLAUSE = {"words": 2, "shortened": 12}  # by set name; duplicate samples count once
MIN_TEXT_LENGTHS = {"words": 1, "shortened": 3}  # by set name, in characters


def sample_cases(
    clause: ConversionCase, set_name: str, rng: random.Random
) -> Iterator[ConversionCase]:
    """Yield spans of one to three words, or nothing if pypinyin disagrees with the keys."""
    context, keys, text = clause
    syllables = lazy_pinyin(text)
    if "".join(syllables) != keys or len(syllables) != len(text):
        return
    boundaries = [0, *accumulate(map(len, jieba.cut(text)))]
    first_words = rng.choices(range(len(boundaries) - 1), k=SAMPLES_PER_CLAUSE[set_name])
    spans = {
        (boundaries[first], boundaries[first:][: rng.randint(2, 4)][-1]) for first in first_words
    }
    for start, end in sorted(spans):
        if end - start >= MIN_TEXT_LENGTHS[set_name]:
            typed = syllables[start:end]
            if set_name == "shortened":  # the first syllable is complete, and the last an initial
                typed = [typed[0], abbreviate_random_syllables(typed[1:-1], rng), typed[-1][0]]
            yield ConversionCase(context + text[:start], "".join(typed), text[start:end])


@click.command(help=__doc__)
@click.argument("output_directory", type=Path)
@click.option("--shared", type=Path, default=Path("../shared"), help="The parent of eval/.")
def main(output_directory: Path, shared: Path) -> None:
    (output_directory / "eval").mkdir(parents=True, exist_ok=True)
    paths = sorted(shared.glob("eval/clauses/*.tsv"))
    clauses = [case for path in paths for case in read_conversion_cases(path)]
    rng = random.Random(0)
    for set_name in SAMPLES_PER_CLAUSE:
        cases = [case for clause in clauses for case in sample_cases(clause, set_name, rng)]
        lines = ["\t".join(case) + "\n" for case in cases]
        (output_directory / "eval" / f"{set_name}.tsv").write_text("".join(lines), encoding="utf-8")
        print(f"{set_name}: {len(lines):,} rows")


if __name__ == "__main__":
    main()
