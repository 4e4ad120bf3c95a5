"""Compares the size, speed and accuracy of storage schemes for one back-off model.

    python benchmarks/storage.py MODEL TEXT --work DIRECTORY

TEXT has spaces between its words. It is scored word by word, in order and shuffled: the decoder's
hypotheses, like shuffled words, are mostly n-grams that the model lacks. Sizes exclude the
vocabulary, which is the same in all schemes. Needs Cython and a C compiler.
"""

import heapq
import importlib
import math
import shutil
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from ime.models.corpus import Corpus, read_blocks
from ime.models.ngram.binary import UNQUANTISED_BITS, compile_model
from ime.models.ngram.files import load_model, save_model
from ime.models.ngram.model import BackoffModel, ScoreArray
from ime.models.ngram.quantisation import Codebook
from ime.training.arrays import IdArray, IntArray

ROOT = Path(__file__).resolve().parent.parent
REPETITIONS = 3
FIXED_POINT_UNIT = -1e-6 * math.log(10)  # six decimals of a log10; negative, as all scores are


class StorageScheme(NamedTuple):
    name: str
    size: int  # in bytes
    score: Callable[[IdArray, int], float]  # (word ids, id of <s>) to ln P


def compile_kernels(work_directory: Path) -> Any:
    """Compile storage_schemes.pyx in `work_directory`, and return the module."""
    source = shutil.copy2(ROOT / "benchmarks" / "storage_schemes.pyx", work_directory)
    script = (
        f"import sys; sys.path.append({str(ROOT)!r}); import Cython.Build.Cythonize as c; c.main()"
    )
    subprocess.run([sys.executable, "-c", script, "-qi", source], check=True, stdout=sys.stderr)
    sys.path.append(str(work_directory))
    return importlib.import_module("storage_schemes")


def compute_huffman_lengths(values: IntArray) -> IntArray:
    """Return the length of the code of each value, or 0 if it does not occur."""
    counts = np.bincount(values)
    heap = [(count, node) for node, count in enumerate(counts.tolist()) if count]
    heapq.heapify(heap)
    parents, next_node = {}, len(counts)
    while len(heap) > 1:
        (left_count, left), (right_count, right) = heapq.heappop(heap), heapq.heappop(heap)
        parents[left] = parents[right] = next_node
        heapq.heappush(heap, (left_count + right_count, next_node))
        next_node += 1
    depths = [0] * next_node
    for child in reversed(parents):
        depths[child] = depths[parents[child]] + 1
    return np.maximum(depths[: len(counts)], counts > 0)


def build_schemes(model: BackoffModel, kernels: Any) -> Iterator[StorageScheme]:
    trie = model.trie
    int32, packed, varint = kernels.IntColumn, kernels.PackedColumn, kernels.VarintColumn

    def encode_huffman(values: IntArray) -> Any:
        return kernels.HuffmanColumn(values, compute_huffman_lengths(values))

    def encode_floats(scores: ScoreArray) -> Any:
        return kernels.ScoreColumn(int32(scores.view(np.uint32)))

    def encode_fixed_point(scores: ScoreArray) -> Any:
        codes = packed(np.rint(scores / FIXED_POINT_UNIT))
        return kernels.ScoreColumn(codes, unit=FIXED_POINT_UNIT)

    def encode_quantised(bits: int, encode_codes: Any, scores: ScoreArray) -> Any:
        codebook = Codebook([scores], len(scores), bits)
        return kernels.ScoreColumn(encode_codes(codebook.encode(scores)), codebook.scores)

    @cache
    def encode_level(encode_scores: Any, level: int) -> tuple[Any, Any]:
        """Return the columns of scores and of back-off weights (None at the highest order)."""
        backoffs = encode_scores(model.backoffs[level]) if level + 1 < trie.order else None
        return encode_scores(model.scores[level]), backoffs

    def build_scheme(name: str, build_level: Callable[[int], Any]) -> StorageScheme:
        unigrams = kernels.NgramLevel(*encode_level(encode_floats, 0))
        levels = unigrams, *map(build_level, range(1, trie.order))
        size = sum(level.size for level in levels)
        return StorageScheme(name, size, partial(kernels.score_levels, levels))

    def build_sorted_level(level: int) -> Any:
        return kernels.SortedRowsLevel(*encode_level(encode_floats, level), trie.get_ngrams(level))

    def build_trie(
        name: str, encode_scores: Any, encode_words: Any, encode_offsets: Any, bloom: bool = False
    ) -> StorageScheme:
        def build_level(level: int) -> Any:
            return kernels.TrieLevel(
                *encode_level(encode_scores, level),
                encode_words(trie.words[level]),
                encode_offsets(trie.get_child_offsets(level)),
                kernels.BloomFilter(trie.parents[level], trie.words[level]) if bloom else None,
            )

        return build_scheme(name, build_level)

    packed_8_bit, packed_4_bit = (partial(encode_quantised, bits, packed) for bits in (8, 4))
    huffman_8_bit = partial(encode_quantised, 8, encode_huffman)
    yield build_scheme("Sorted rows of ids", build_sorted_level)
    yield build_trie("Trie of 32-bit fields", encode_floats, int32, int32)
    yield build_trie("Bit-packed trie", encode_floats, packed, packed)
    yield build_trie("Bit-packed, six decimals", encode_fixed_point, packed, packed)
    yield build_trie("Bit-packed, 8-bit values", packed_8_bit, packed, packed)
    yield build_trie("Bit-packed, 4-bit values", packed_4_bit, packed, packed)
    yield build_trie("Varint, 8-bit values", packed_8_bit, varint, varint)
    yield build_trie("Huffman, 8-bit values", huffman_8_bit, encode_huffman, packed)
    yield build_trie("Bloom filter, bit-packed, 8-bit values", packed_8_bit, packed, packed, True)
    for name, bits in (("The engine's", UNQUANTISED_BITS), ("The engine's, `--bits 6`", 6)):
        table = compile_model(model, bits)
        size = sum(len(data) for section, data in table.sections.items() if "word_" not in section)
        yield StorageScheme(name, size, partial(kernels.score_table, table))


@click.command(help=__doc__)
@click.argument("model_path", metavar="MODEL", type=Path)
@click.argument("text_path", metavar="TEXT", type=Path)
@click.option("--work", "work_directory", type=Path, required=True, help="For temporary files.")
def main(model_path: Path, text_path: Path, work_directory: Path) -> None:
    work_directory.mkdir(parents=True, exist_ok=True)
    model, corpus = load_model(model_path), Corpus.from_segmented(read_blocks(text_path))
    begin_id, ngram_count = model.trie.ids["<s>"], sum(model.sizes)
    ids = model.trie.get_ids(corpus.vocabulary)[corpus.ids]
    ids[ids < 0] = model.trie.ids["<unk>"]
    shuffled_ids, is_predicted = ids.copy(), ids != begin_id
    shuffled_ids[is_predicted] = np.random.default_rng(0).permutation(ids[is_predicted])
    word_count = np.count_nonzero(is_predicted)

    arpa_path = work_directory / "storage.arpa"
    save_model(model, arpa_path)
    print(f"{ngram_count:,} n-grams, {word_count:,} words\n")
    print("| Scheme | Bytes per n-gram | Text, ns per word | Shuffled | Perplexity |")
    print("| --- | ---: | ---: | ---: | ---: |")
    print(f"| ARPA text | {arpa_path.stat().st_size / ngram_count:.1f} | | | |")
    arpa_path.unlink()
    schemes = list(build_schemes(model, compile_kernels(work_directory)))
    seconds = np.empty((REPETITIONS, len(schemes), 2))
    for repetition, row, column in np.ndindex(seconds.shape):  # interleaved, to spread out noise
        score_text = partial(schemes[row].score, (ids, shuffled_ids)[column], begin_id)
        seconds[repetition, row, column] = timeit.timeit(score_text, number=1)
    nanoseconds = seconds.min(axis=0) * 1e9 / word_count
    for scheme, (text_time, shuffled_time) in zip(schemes, nanoseconds, strict=True):
        perplexity = math.exp(-scheme.score(ids, begin_id) / word_count)
        print(
            f"| {scheme.name} | {scheme.size / ngram_count:.1f} | {text_time:.0f}"
            f" | {shuffled_time:.0f} | {perplexity:.2f} |"
        )


if __name__ == "__main__":
    main()
