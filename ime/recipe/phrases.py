"""Builds `phrases.bin`, the two unigram tables behind `ime.rerank.phrases`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from ime.files.model_file import write_model
from ime.files.text import open_text
from ime.models.corpus import Corpus, read_blocks
from ime.recipe.vocabulary.word_lists import iter_word_list_rows
from ime.rerank.phrases import EVERYDAY_PREFIX, KIND, LISTED_PREFIX, VERSION
from ime.training.segmentation import load_lexicon_segmenter
from ime_ext.core.text import LATIN_TOKEN, is_all_hanzi
from ime_ext.decoder.phrase_table import COST_UNITS_PER_NAT, MAX_PHRASE_LENGTH, hash_phrase

_MIN_LISTED_WEIGHT = 11  # the lists give 10 to every phrase that their corpus lacks
_MIN_EVERYDAY_FREQUENCY = 2e-7
_LATIN_SHARE = 0.002  # of a table's probability, for a run of Latin letters
_ENTRIES_PER_BUCKET = 5


def build_phrase_tables(input_directory: Path, lexicon_path: Path, output_path: Path) -> None:
    """Read the `phrases` and `frequencies` word lists and the `chat` files of the corpus."""
    listed: dict[str, float] = defaultdict(float)
    for text, _, weight in iter_word_list_rows(input_directory / "word-lists", "phrases"):
        if weight >= _MIN_LISTED_WEIGHT:
            listed[text] += weight
    everyday: dict[str, float] = defaultdict(float)
    for counts in _iter_everyday_counts(input_directory, lexicon_path):
        total_count = sum(counts.values())
        for word, count in counts.items():
            everyday[word] += count / total_count
    everyday = {word: p for word, p in everyday.items() if p >= _MIN_EVERYDAY_FREQUENCY}
    sections = compile_phrase_table(listed, LISTED_PREFIX)
    sections |= compile_phrase_table(everyday, EVERYDAY_PREFIX)
    write_model(output_path, KIND, VERSION, sections)


def compile_phrase_table(weights: Mapping[str, float], section_prefix: str) -> dict[str, bytes]:
    """Return the sections of a `PhraseTable` in which P(phrase) is proportional to `weights`.

    Phrases that are too long or have other characters than hanzi are left out.
    """
    weights = {
        phrase: weight
        for phrase, weight in weights.items()
        if len(phrase) <= MAX_PHRASE_LENGTH and is_all_hanzi(phrase)
    }
    weights[LATIN_TOKEN] = _LATIN_SHARE * sum(weights.values()) or 1
    hashes = np.fromiter(map(hash_phrase, weights), np.uint64)
    values = np.fromiter(weights.values(), np.float64)
    costs = np.rint(np.log(values.sum() / values) * COST_UNITS_PER_NAT).clip(0, 255)
    bucket_count = 1 + len(hashes) // _ENTRIES_PER_BUCKET
    buckets = (hashes >> 32) * bucket_count >> 32
    order = np.lexsort((costs, buckets))  # on a fingerprint collision, the commoner phrase wins
    offsets = np.searchsorted(buckets[order], np.arange(bucket_count + 1, dtype=np.uint64))
    return {
        f"{section_prefix}offsets": offsets.astype("<u4").tobytes(),
        f"{section_prefix}fingerprints": hashes[order].astype("<u2").tobytes(),
        f"{section_prefix}costs": costs[order].astype(np.uint8).tobytes(),
    }


def _iter_everyday_counts(input_directory: Path, lexicon_path: Path) -> Iterator[dict[str, int]]:
    """Yield the word counts of all chat text together, then of each list of `word count` rows."""
    chat_paths = sorted(input_directory.glob("corpus/chat--*"))
    blocks = (block for path in chat_paths for block in read_blocks(path))
    yield Corpus.from_text(blocks, load_lexicon_segmenter(lexicon_path)).word_counts()
    for path in sorted(input_directory.glob("word-lists/frequencies--*.txt")):
        with open_text(path) as stream:
            yield {row[0]: int(row[1]) for row in map(str.split, stream) if len(row) == 2}
