"""The leaderboard's deterministic samples of the corpus and of the clause sets."""

import math
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ime.evaluation.conversion_cases import read_conversion_cases
from ime.files.bundled import get_bundled_path
from ime.models.corpus import read_documents
from ime.training.segmentation import load_lexicon_segmenter
from ime_ext.core.text import normalise_text
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import UNKNOWN

SAMPLE_CHARACTERS = 6_000_000  # about 3M words
PASSAGE_CHARACTERS = 1500  # after this many, a document is split at the next line break
VOCABULARY_SIZE = 10_000  # including <s>, </s> and <unk>
TEST_WORDS, HELD_OUT_WORDS = 50_000, 100_000
CLAUSES_PER_SET = 500


class SampledPassage(NamedTuple):
    raw_text: str
    words: list[str]  # a line break is the word "\n"


@dataclass(frozen=True)
class LeaderboardSplit:
    """The files in the work directory. A `part` is `train`, `held-out` or `test`."""

    directory: Path

    def get_text_path(self, part: str) -> Path:
        """Return the path of the segmented text, in which rare words are <unk>."""
        return self.directory / f"{part}.txt"

    def get_raw_text_path(self, part: str) -> Path:
        return self.directory / f"{part}.raw.txt"

    def get_model_path(self, name: str) -> Path:
        return self.directory / f"{name}.bin"

    def get_results_path(self, name: str) -> Path:
        return self.directory / f"{name}.json"

    @property
    def clauses_path(self) -> Path:
        return self.directory / "clauses.tsv"

    def write_files(self, shared_directory: Path) -> None:
        """Write the texts and the clauses, unless an earlier run has."""
        if self.clauses_path.exists():
            return
        parts = _split_corpus(sorted(shared_directory.glob("corpus/*.xz")))
        counts = Counter(word for passage in parts["train"] for word in passage.words)
        del counts["\n"]
        vocabulary = {"\n", *(word for word, _ in counts.most_common(VOCABULARY_SIZE - 3))}
        for part, passages in parts.items():
            segmented_texts = [
                join_words([word if word in vocabulary else UNKNOWN for word in passage.words])
                for passage in passages
            ]
            raw_texts = [passage.raw_text for passage in passages]
            self.get_text_path(part).write_text("\n\n".join(segmented_texts) + "\n", "utf-8")
            self.get_raw_text_path(part).write_text("\n\n".join(raw_texts) + "\n", "utf-8")
        lines = []
        for path in sorted(shared_directory.glob("eval/clauses/*.tsv")):
            cases = read_conversion_cases(path)
            sample = cases[:: len(cases) // CLAUSES_PER_SET][:CLAUSES_PER_SET]
            lines += ["\t".join(case) + "\n" for case in sample]
        self.clauses_path.write_text("".join(lines), "utf-8")


def join_words(words: list[str]) -> str:
    """Join with spaces, except around line breaks."""
    return " ".join(words).replace(" \n ", "\n")


def _split_corpus(paths: list[Path]) -> dict[str, list[SampledPassage]]:
    """Shuffle the sample, and fill the test, held-out and training parts in that order."""
    segmenter = load_lexicon_segmenter(get_bundled_path("words.bin"))
    parts: dict[str, list[SampledPassage]] = {"test": [], "held-out": [], "train": []}
    word_count = 0
    for text in sorted(_sample_passages(paths), key=_hash_text):
        if word_count < TEST_WORDS:
            part = "test"
        else:
            part = "held-out" if word_count < TEST_WORDS + HELD_OUT_WORDS else "train"
        words = segment_text(segmenter, normalise_text(text))
        parts[part].append(SampledPassage(text, words))
        word_count += len(words)
    return parts


def _sample_passages(paths: list[Path]) -> Iterator[str]:
    """Yield passages without repeated lines. A file's quota is proportional to √(its size)."""
    weights = [math.sqrt(path.stat().st_size) for path in paths]
    seen_lines: set[str] = set()
    for path, weight in zip(paths, weights, strict=True):
        remaining_characters = SAMPLE_CHARACTERS * weight / sum(weights)
        # Hashing the reversed tail makes this order independent of that of the later shuffle.
        for passage in sorted(_read_passages(path), key=lambda text: _hash_text(text[::-1][:200])):
            lines = [line for line in dict.fromkeys(passage.split("\n")) if line not in seen_lines]
            seen_lines.update(lines)
            if lines:
                yield "\n".join(lines)
            remaining_characters -= sum(map(len, lines))
            if remaining_characters <= 0:
                break


def _read_passages(path: Path) -> Iterator[str]:
    for document in read_documents(path):
        start = 0
        while (end := document.find("\n", start + PASSAGE_CHARACTERS)) >= 0:
            yield document[start:end]
            start = end + 1
        yield document[start:]


def _hash_text(text: str) -> int:
    return zlib.crc32(text.encode())
