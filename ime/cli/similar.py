"""`ime similar`: nearest neighbours, analogies, cosines and plots of word vectors."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ime.cli.common.options import encoding_option
from ime.cli.common.output import escape_controls, format_json_line
from ime.cli.common.results import json_option, print_results
from ime.errors import ImeError
from ime.files.model_registry import resolve_model_path
from ime.files.output_guard import check_output_path

if TYPE_CHECKING:
    from ime.models.embeddings.vectors import WordVectors

type CosinesByQuery = dict[str, dict[str, float]]  # {query: {word: cosine}}

_DEFAULT_NEIGHBOUR_COUNT = 10
_MAX_COMPARED_WORDS = 200


@click.command(context_settings={"show_default": True})
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
@click.option(
    "--vectors",
    "vectors_path",
    type=resolve_model_path,
    default="vectors",
    metavar="PATH",
    help="A file of word vectors in any format.  [default: the bundled vectors]",
    show_default=False,
)
@click.option(
    "-n",
    "neighbour_count",
    type=click.IntRange(0),
    help="Neighbours for each word.  [default: 10, or 0 with --map]",
)
@click.option("--analogy", is_flag=True, help="Given words A B C, find D: A is to B as C is to D.")
@click.option("--between", is_flag=True, help="Print the cosine of each pair of the words.")
@click.option("--map", "map_path", type=Path, metavar="OUT.svg", help="Plot the words in 2-D.")
@json_option
@encoding_option
def similar(
    words: tuple[str, ...],
    vectors_path: Path,
    neighbour_count: int | None,
    analogy: bool,
    between: bool,
    map_path: Path | None,
    as_json: bool,
    encoding: str,
) -> None:
    """List the words whose vectors are nearest to each WORD's."""
    from ime.models.embeddings.storage import load_vectors
    from ime.models.embeddings.word_map import WORD_MAP_FORMAT

    if analogy + between + bool(map_path) > 1:
        raise ImeError("choose one of --analogy, --between and --map")
    if analogy and len(words) != 3:
        raise ImeError(f"--analogy takes three words, got {len(words)}")
    if map_path:
        if map_path.suffix.lower() != ".svg":
            raise ImeError(f"--map needs a file name that ends in .svg, got {map_path}")
        check_output_path(map_path, WORD_MAP_FORMAT, [vectors_path])
    vectors = load_vectors(vectors_path, encoding)
    if between:
        _print_pairwise_cosines(vectors, words, as_json)
    elif map_path:
        _write_map(vectors, words, neighbour_count or 0, map_path)
    else:
        run_query = _complete_analogy if analogy else _find_neighbours
        count = _DEFAULT_NEIGHBOUR_COUNT if neighbour_count is None else neighbour_count
        _print_neighbours(run_query(vectors, words, count), as_json)


def _find_neighbours(vectors: WordVectors, words: tuple[str, ...], count: int) -> CosinesByQuery:
    """Return the neighbours of each word, and of each of its prototypes as WORD#N."""
    from ime.models.embeddings.neighbours import find_nearest_words, get_word_ids

    results = {}
    for word, word_id in zip(words, get_word_ids(vectors, words), strict=True):
        results[word] = find_nearest_words(vectors, vectors.matrix[word_id], count, [word_id])
        for sense, prototype in enumerate(vectors.prototypes.get(word, []), 1):
            results[f"{word}#{sense}"] = find_nearest_words(vectors, prototype, count, [word_id])
    return results


def _complete_analogy(vectors: WordVectors, words: tuple[str, ...], count: int) -> CosinesByQuery:
    import numpy as np

    from ime.models.embeddings.neighbours import (
        build_analogy_queries,
        find_nearest_words,
        get_word_ids,
    )

    word_ids = get_word_ids(vectors, words)
    query = build_analogy_queries(vectors, np.array(word_ids))
    return {"{} : {} :: {}".format(*words): find_nearest_words(vectors, query, count, word_ids)}


def _print_neighbours(results: CosinesByQuery, as_json: bool) -> None:
    if as_json:
        click.echo(format_json_line(results))
        return
    for query, cosines in results.items():
        neighbours = "  ".join(f"{word} {cosine:.2f}" for word, cosine in cosines.items())
        click.echo(f"{escape_controls(query)}\t{escape_controls(neighbours)}")


def _print_pairwise_cosines(vectors: WordVectors, words: tuple[str, ...], as_json: bool) -> None:
    from ime.models.embeddings.neighbours import get_word_ids

    if not 2 <= len(words) <= _MAX_COMPARED_WORDS:
        raise ImeError(f"--between takes 2 to {_MAX_COMPARED_WORDS} words, got {len(words):,}")
    unit_vectors = vectors.unit_vectors[get_word_ids(vectors, words)]
    rows = [dict(zip(words, row, strict=True)) for row in (unit_vectors @ unit_vectors.T).tolist()]
    print_results(dict(zip(words, rows, strict=True)), as_json)


def _write_map(vectors: WordVectors, words: tuple[str, ...], count: int, path: Path) -> None:
    """Plot `words` and `count` neighbours of each. A neighbour has the colour of its word."""
    from ime.models.embeddings.neighbours import find_nearest_words, get_word_ids
    from ime.models.embeddings.word_map import draw_word_map

    word_ids = get_word_ids(vectors, words)
    colour_indices = {word: index if count else 0 for index, word in enumerate(words)}
    for index, word_id in enumerate(word_ids if count else []):
        for neighbour in find_nearest_words(vectors, vectors.matrix[word_id], count, [word_id]):
            colour_indices.setdefault(neighbour, index)
    matrix = vectors.matrix[get_word_ids(vectors, [*colour_indices])]
    draw_word_map([*map(escape_controls, colour_indices)], matrix, [*colour_indices.values()], path)
    click.echo(f"{path}: {len(colour_indices):,} words")
