"""`ime score`: the log probability of sentences under a language model."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from ime.cli.common.line_filter import run_line_filter
from ime.cli.common.options import encoding_option
from ime.cli.common.output import format_json_line
from ime.errors import ImeError
from ime.files.model_registry import resolve_model_path


@click.command()
@click.argument("sentences", metavar="[TEXT]...", nargs=-1)
@click.option(
    "--model",
    "model_path",
    type=resolve_model_path,
    default="trigram",
    metavar="PATH",
    help="Any language model.",
)
@click.option("--segmented", is_flag=True, help="The text has spaces between its words.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each word's score.")
@encoding_option
def score(
    sentences: tuple[str, ...], model_path: Path, segmented: bool, as_json: bool, encoding: str
) -> None:
    """Score each TEXT, or else each line of standard input, as a separate sentence.

    Prints three tab-separated fields: the natural log probability, including the end of the
    sentence; the number of out-of-vocabulary words; and the words.
    """
    from ime.evaluation.word_scores import (
        ZERO_PROBABILITY_THRESHOLD,
        make_line_segmenter,
        score_words,
    )
    from ime.models.language_model import open_language_model
    from ime_ext.ngram.table import END

    if sentences and sentences[0].endswith((".bin", ".arpa")) and Path(sentences[0]).is_file():
        raise ImeError(f"to score with that model, write --model {sentences[0]}")
    model = open_language_model(model_path)
    segment_line = make_line_segmenter(model, segmented, "".join(sentences) or None)

    def format_sentence(words: list[str], scores: list[float]) -> str:
        total = sum(scores) if min(scores) >= ZERO_PROBABILITY_THRESHOLD else -math.inf
        unknown_words = [word for word in words if model.get_word_id(word) == model.unknown_id]
        if not as_json:
            return f"{total:.4f}\t{len(unknown_words)}\t{' '.join(words[:-1])}"
        return format_json_line(
            {
                "score": round(total, 4) if total > -math.inf else None,
                "unknown": unknown_words,
                "words": words,
                "scores": [
                    round(value, 4) if value >= ZERO_PROBABILITY_THRESHOLD else None
                    for value in scores
                ],
            }
        )

    def score_lines(lines: Sequence[str]) -> Iterable[str]:
        word_lists = [[*segment_line(" ".join(line.split())), END] for line in lines]
        all_scores = iter(score_words(model, word_lists).tolist())
        for words in word_lists:
            yield format_sentence(words, [next(all_scores) for _ in words])

    run_line_filter(sentences, encoding, score_lines)
