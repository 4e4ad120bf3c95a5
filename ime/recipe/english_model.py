"""Builds english.bin: a letter n-gram model, and the PMI of English words with their neighbours."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np

from ime.decoder.english import KIND, VERSION
from ime.files.model_file import write_model
from ime.files.text import open_text
from ime.models.corpus import read_blocks
from ime.recipe.corpus_groups import list_corpus_files
from ime_ext.decoder.english import (
    LETTER_COUNT,
    LETTER_ORDER,
    SCORE_UNITS_PER_NAT,
    compile_pair_table,
)

type PairCounts = Counter[tuple[str, str]]

_MAX_FILE_CHARACTERS = 16_000_000  # so that no large source decides the statistics
# Up to three Latin words that touch a hanzi, with the hanzi on each side. Longer runs are English
# sentences or code.
_LATIN_RUN = re.compile(
    r"([一-鿿]) ?([A-Za-z]+(?: [A-Za-z]+){0,2})(?![\w./@-](?<![一-鿿]))(?= ?([一-鿿])|)"
    r"|(?<=[\n，。：、])([A-Za-z]+(?: [A-Za-z]+){0,2})(?= ?([一-鿿]))"
)
_CAMEL_CASE_PART = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MIN_WORD_COUNT = 12  # for a word to have pairs
_MIN_PAIR_COUNT = 3
_PAIR_DISCOUNT = 1.5  # above the usual, since a document repeats its pairs
_MAX_PAIR_COUNT = 90_000  # the most frequent are kept, at 6 bytes each
_LETTER_DISCOUNT = 0.9
_LISTED_WORD_WEIGHT = 0.5  # of a word from a word list; a word of the corpus has 1


def build_english_model(input_directory: Path, output_path: Path) -> None:
    """Read `corpus/` and `word-lists/english--*.txt` under `input_directory`."""
    left_counts: PairCounts = Counter()  # (Latin word, the hanzi before it)
    right_counts: PairCounts = Counter()
    latin_counts: PairCounts = Counter()  # (Latin word, the next one)
    word_counts: Counter[str] = Counter()
    for left, run, right in _iter_latin_runs(input_directory / "corpus"):
        words = run.lower().split()
        word_counts.update(words)
        if left:
            left_counts[words[0], left] += 1
        if right:
            right_counts[words[-1], right] += 1
        parts = [part.lower() for part in _CAMEL_CASE_PART.findall(run)]
        latin_counts.update(pairwise(parts))

    rows = [
        *_iter_pmi_rows(right_counts),
        *((count, other, word, pmi) for count, word, other, pmi in _iter_pmi_rows(left_counts)),
        *(row for row in _iter_pmi_rows(latin_counts, word_counts) if row[2]),
    ]
    scores = {row[1:3]: row[3] for row in sorted(rows, reverse=True)[:_MAX_PAIR_COUNT]}
    word_weights = dict.fromkeys(_iter_listed_words(input_directory), _LISTED_WORD_WEIGHT)
    word_weights |= dict.fromkeys(word_counts, 1.0)
    sections = {
        "letters": _estimate_letter_costs(word_weights),
        "pairs": compile_pair_table(scores),
    }
    write_model(output_path, KIND, VERSION, sections)


def _iter_latin_runs(corpus_directory: Path) -> Iterator[tuple[str, str, str]]:
    """Yield (hanzi before, Latin words, hanzi after). Either hanzi may be empty.

    A line that is repeated within a block counts once.
    """
    for path in list_corpus_files(corpus_directory):
        character_count = 0
        for block in read_blocks(path):
            lines = "\n".join(dict.fromkeys(re.findall("(?m)^[^A-Za-z\n]*+[A-Za-z].*", block)))
            for left, run, right, first_run, first_right in _LATIN_RUN.findall("\n" + lines):
                yield left, run or first_run, right or first_right
            character_count += len(block)
            if character_count >= _MAX_FILE_CHARACTERS:
                break


def _iter_listed_words(input_directory: Path) -> Iterator[str]:
    for path in sorted((input_directory / "word-lists").glob("english--*.txt")):
        with open_text(path) as stream:
            for line in stream:
                if match := re.match("[A-Za-z]+(?=\t)", line):
                    yield match[0].lower()


def _iter_pmi_rows(
    pair_counts: PairCounts, background_counts: Counter[str] | None = None
) -> Iterator[tuple[int, str, str, float]]:
    """Yield (count, word, neighbour, ln P(neighbour | word) - ln P(neighbour)).

    P(neighbour | word) is estimated by absolute discounting. The neighbour "" stands for all that
    get no row. P(neighbour) comes from `background_counts`, by default the marginal counts.
    """
    word_counts: Counter[str] = Counter()
    neighbour_counts = Counter(background_counts)
    for (word, neighbour), count in pair_counts.items():
        word_counts[word] += count
        neighbour_counts[neighbour] += count
    kept_counts = {
        pair: count
        for pair, count in pair_counts.items()
        if count >= _MIN_PAIR_COUNT and word_counts[pair[0]] >= _MIN_WORD_COUNT
    }
    backoff_weights: dict[str, float] = {}
    for (word, _), count in kept_counts.items():
        share = (count - _PAIR_DISCOUNT) / word_counts[word]
        backoff_weights[word] = backoff_weights.get(word, 1) - share
    total_count = neighbour_counts.total()
    for (word, neighbour), count in kept_counts.items():
        share = (count - _PAIR_DISCOUNT) / word_counts[word]
        ratio = share * total_count / neighbour_counts[neighbour] + backoff_weights[word]
        yield count, word, neighbour, math.log(ratio)
    for word, weight in backoff_weights.items():
        yield word_counts[word], word, "", math.log(weight)


def _estimate_letter_costs(word_weights: Mapping[str, float]) -> bytes:
    """Return the section `letters`: an interpolated, absolutely discounted model of word types."""
    boundary = chr(ord("a") - 1)
    padded_words = [boundary * (LETTER_ORDER - 1) + word + boundary for word in word_weights]
    letters = np.frombuffer("".join(padded_words).encode(), np.uint8) - ord(boundary)
    weights = np.repeat([*word_weights.values()], [*map(len, padded_words)])[LETTER_ORDER - 1 :]
    counts = np.zeros((LETTER_COUNT,) * LETTER_ORDER)
    if padded_words:
        ngrams = np.lib.stride_tricks.sliding_window_view(letters, LETTER_ORDER)
        is_in_word = ngrams[:, -2:].any(axis=1)
        np.add.at(counts, tuple(ngrams[is_in_word].T), weights[is_in_word])
    probabilities = np.full(LETTER_COUNT, 1 / LETTER_COUNT)
    for dropped_count in reversed(range(LETTER_ORDER)):
        order_counts = counts.sum(axis=tuple(range(dropped_count)))
        discounted = np.maximum(order_counts - _LETTER_DISCOUNT, 0)
        totals = order_counts.sum(axis=-1, keepdims=True) + 1
        backoff_counts = totals - discounted.sum(axis=-1, keepdims=True)
        probabilities = (discounted + backoff_counts * probabilities) / totals
    costs = np.rint(-np.log(probabilities) * SCORE_UNITS_PER_NAT)
    return bytes(np.minimum(costs, 255).astype(np.uint8).data)
