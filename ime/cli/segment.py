"""`ime segment`: word segmentation."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from ime.cli.common.line_filter import run_line_filter
from ime.cli.common.options import encoding_option
from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.model_registry import resolve_model_path


@click.command()
@click.argument("sentences", metavar="[TEXT]...", nargs=-1)
@click.option("--lexicon", type=Path, help="Segment with this lexicon instead of the default.")
@click.option(
    "--model", type=resolve_model_path, metavar="PATH", help="Segment with this n-gram model."
)
@encoding_option
def segment(
    sentences: tuple[str, ...], lexicon: Path | None, model: Path | None, encoding: str
) -> None:
    """Put spaces between the words of each TEXT, or else of each line of standard input."""
    from ime.files.ngram import open_ngram
    from ime.training.segmentation import load_lexicon_segmenter, segment_raw_text

    if lexicon and model:
        raise ImeError("give either --lexicon or --model")
    if model:
        segmenter = open_ngram(model)
    else:
        segmenter = load_lexicon_segmenter(
            lexicon or get_bundled_path("words.bin"), target_text="".join(sentences) or None
        )

    def segment_lines(lines: Sequence[str]) -> Iterable[str]:
        return (" ".join(segment_raw_text(segmenter, line)) for line in lines)

    run_line_filter(sentences, encoding, segment_lines)
