"""The options, corpus reading and output handling that the training commands share."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ime.cli.common.options import encoding_option
from ime.cli.common.progress import ProgressCallback
from ime.errors import ImeError
from ime.files.bundled import get_bundled_path
from ime.files.ngram import KIND as NGRAM_KIND
from ime.files.output_guard import check_output_path, make_model_format, make_pattern_format
from ime_ext.core.text import normalise_text
from ime_ext.ngram.table import MAX_CODE_BITS

if TYPE_CHECKING:
    from ime.models.corpus import Corpus, EncodedText
    from ime.models.ngram.model import NgramSource


_ARPA_FORMAT = make_pattern_format("an ARPA model", rb"(?s).*?\\data\\\s+ngram\s+1\s*=")
_BLOCKS_PER_REPORT = 16  # a block is about a million characters
_MEMORY_SIZE_PATTERN = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([MGT])(?:i?B)?", re.IGNORECASE)
_MIN_MEMORY_BYTES = 256 << 20


def _parse_memory_size(context: click.Context, option: click.Parameter, text: str) -> int:
    """Return the bytes of a size such as 500M or 1.5GiB. Units are powers of 1024."""
    match = _MEMORY_SIZE_PATTERN.fullmatch(text)
    size = int(float(match[1]) * 1024 ** (2 + "MGT".index(match[2].upper()))) if match else 0
    if size < _MIN_MEMORY_BYTES:
        raise ImeError(f"--memory takes a size of 256M or more, such as 500M or 4G, got {text!r}")
    return size


memory_option = click.option(
    "--memory",
    metavar="SIZE",
    default="2G",
    show_default=True,
    callback=_parse_memory_size,
    help="The memory limit. Data that does not fit goes to temporary files in OUT's directory.",
)
characters_option = click.option(
    "--characters", is_flag=True, help="Train a model of characters, not of words."
)


def output_options[F: Callable[..., Any]](command: F) -> F:
    """Add `--output` and `--bits`, for a command that writes an n-gram model."""
    command = click.option(
        "--bits",
        type=click.IntRange(1, MAX_CODE_BITS),
        help="Quantise the binary's scores to this many bits or a few more.  [default: exact]",
    )(command)
    return click.option(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="The model: ARPA if it ends in .arpa, else the binary that --model takes.",
    )(command)


def text_options[F: Callable[..., Any]](command: F) -> F:
    """Add `--segmented`, `--lexicon` and `--encoding`, which `tokenize_files` takes."""
    command = click.option(
        "--lexicon", type=Path, help="Segment raw text with this lexicon, not the default one."
    )(encoding_option(command))
    return click.option(
        "--segmented", is_flag=True, help="The text already has spaces between its words."
    )(command)


def check_ngram_output(output: Path, bits: int | None, inputs: Iterable[Path | None] = ()) -> None:
    """Run the output guard for an n-gram model, which is ARPA if `output` ends in .arpa."""
    is_arpa = output.suffix.lower() == ".arpa"
    if bits and is_arpa:
        raise ImeError("--bits is for the binary format: ARPA is not quantised")
    check_output_path(output, _ARPA_FORMAT if is_arpa else make_model_format(NGRAM_KIND), inputs)


def read_corpus(
    paths: Sequence[Path], report: ProgressCallback, *arguments: Any, **options: Any
) -> Corpus:
    """Load the files into memory. The other parameters are those of `tokenize_files`."""
    from ime.models.corpus import Corpus

    return Corpus.from_numbered(tokenize_files(paths, report, *arguments, **options))


def tokenize_files(
    paths: Sequence[Path],
    report: ProgressCallback,
    segmented: bool,
    lexicon: Path | None,
    encoding: str,
    characters: bool = False,
    block_filter: Callable[[Iterator[str]], Iterator[str]] = iter,
    memory: int | None = None,
) -> EncodedText:
    """Return the files as a lazy stream of token ids.

    Tokens are characters if `characters`, else the space-separated words if `segmented`, else the
    words of `lexicon` (by default the bundled one). `block_filter` is applied to each file's blocks
    of lines before they are tokenized. A line too long to tokenize in `memory` bytes is refused.
    """
    from ime.models import corpus
    from ime.training import segmentation
    from ime.training.memory import get_max_line_length

    max_line_length = get_max_line_length(memory, segmented and not characters) if memory else None

    def read_all_blocks() -> Iterator[str]:
        character_count = 0
        for file_number, path in enumerate(paths, 1):
            step = f"Reading {path} ({file_number}/{len(paths)})"
            file_blocks = block_filter(corpus.read_blocks(path, encoding, max_line_length))
            for index, block in enumerate(file_blocks):
                character_count += len(block)
                if index % _BLOCKS_PER_REPORT == 0:
                    report(f"{step}: {character_count:,} characters")
                yield block

    blocks = read_all_blocks()
    if segmented:
        return corpus.number_segmented(map(_separate_characters, blocks) if characters else blocks)
    if characters:
        segmenter = segmentation.build_unigram_segmenter({})
    else:
        segmenter = segmentation.load_lexicon_segmenter(lexicon or get_bundled_path("words.bin"))
    return corpus.number_normalised(map(normalise_text, blocks), segmenter)


def _separate_characters(text: str) -> str:
    """Return `text` with spaces between its characters. <s>, </s> and <unk> stay whole."""
    parts = re.split(r"(</?s>|<unk>)", text)
    parts[::2] = map(" ".join, parts[::2])
    return " ".join(parts)


def save_ngram_model(
    model: NgramSource, output: Path, bits: int | None, report: ProgressCallback
) -> str:
    """Save `model`, and return a summary line with its n-gram counts and its file size."""
    from ime.models.ngram.files import save_model

    report(f"Writing {output}")
    save_model(model, output, bits)
    sizes = ", ".join(f"{size:,} {order}-grams" for order, size in enumerate(model.sizes, 1))
    return f"{output}: {sizes}; {output.stat().st_size:,} bytes"
