"""`ime tag`: runs a tagger on unlabelled text."""

from collections.abc import Iterator
from pathlib import Path

import click

from ime.cli.common.options import encoding_option
from ime.cli.common.output import escape_controls
from ime.cli.train.taggers import format_option
from ime.files.text import open_text, write_stdout

_STANDARD_INPUT = Path("/dev/stdin")


@click.command()
@click.argument("model", type=Path)
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=Path)
@format_option
@click.option("--segmented", is_flag=True, help="The text has spaces between its words.")
@encoding_option
def tag(
    model: Path, paths: tuple[Path, ...], input_format: str, segmented: bool, encoding: str
) -> None:
    """Run a tagger on files, or on standard input.

    A word tagger reads one sentence per line, or a CoNLL-style file. It prints one token per line,
    with its tag in the last column. A pinyin tagger prints each line converted to hanzi.
    """
    from ime.models.taggers.inference import (
        append_tag_column,
        convert_pinyin_line,
        parse_untagged_sentences,
    )
    from ime.models.taggers.storage import open_tagger

    tagger = open_tagger(model)
    for path in paths or [_STANDARD_INPUT]:
        lines = _read_lines(_STANDARD_INPUT if str(path) == "-" else path, encoding)
        if encoder := tagger.word_encoder:
            sentences = parse_untagged_sentences(lines, path, encoder, input_format, segmented)
            for rows in append_tag_column(tagger, sentences):
                _print_rows([*rows, []])
        else:
            for line in lines:
                _print_rows([convert_pinyin_line(tagger, line.rstrip("\n")).split("\t")])


def _read_lines(path: Path, encoding: str) -> Iterator[str]:
    with open_text(path, encoding) as stream:
        yield from stream


def _print_rows(rows: list[list[str]]) -> None:
    """Print each row as tab-separated fields, with control characters escaped."""
    write_stdout("".join("\t".join(map(escape_controls, row)) + "\n" for row in rows))
