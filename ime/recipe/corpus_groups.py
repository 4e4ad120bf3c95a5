"""Reads the corpus into the recipe's groups, deduplicated and with held-out text set apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ime.errors import ImeError
from ime.models.corpus import read_blocks
from ime.recipe.settings import CorpusGroup, Recipe
from ime.recipe.vocabulary.listed_words import CHARACTERS_PER_WORD
from ime.training.deduplication import iter_unique_sentences
from ime_ext.core.text import normalise_text

_SAMPLE_BLOCK_COUNT = 3  # per file, so that no large source decides the vocabulary
_RAW_SAMPLE_STRIDE = 8  # blocks; sources in date order have new Latin words in later blocks
_MIN_HELD_OUT_LENGTH = 2000  # consecutive characters: most of a held-out document stays unseen


@dataclass
class GroupText:
    """The text of one group, as blocks of whole lines. All but `raw_sample` are normalised."""

    group: CorpusGroup
    blocks: list[str] = field(default_factory=list)  # for training
    held_out: list[str] = field(default_factory=list)
    sample: list[str] = field(default_factory=list)  # the first blocks of each file
    raw_sample: list[str] = field(default_factory=list)  # those and some later ones


def list_corpus_files(corpus_directory: Path) -> list[Path]:
    return sorted([*corpus_directory.glob("*.txt"), *corpus_directory.glob("*.txt.xz")])


def read_groups(
    corpus_directory: Path, recipe: Recipe, report_progress: Callable[[str], None]
) -> list[GroupText]:
    """Return the groups that have text. A long sentence is kept only at its first occurrence."""
    unread_paths = list_corpus_files(corpus_directory)
    sentence_hashes: set[int] = set()
    texts = []
    for group in recipe.groups:
        text = GroupText(group)
        for path in [p for p in unread_paths if any(fnmatchcase(p.name, g) for g in group.files)]:
            report_progress(f"Reading {path.name}")
            unread_paths.remove(path)
            for index, raw_block in enumerate(read_blocks(path)):
                sentences = iter_unique_sentences(normalise_text(raw_block), sentence_hashes)
                text.blocks.append("".join(sentences))
                if index < _SAMPLE_BLOCK_COUNT:
                    text.sample.append(text.blocks[-1])
                if index < _SAMPLE_BLOCK_COUNT or index % _RAW_SAMPLE_STRIDE == 0:
                    text.raw_sample.append(raw_block)
        if any(map(str.strip, text.blocks)):
            held_out_length = recipe.held_out_words * group.held_out * CHARACTERS_PER_WORD
            text.blocks, text.held_out = _split_held_out(text.blocks, held_out_length)
            texts.append(text)
    if not texts:
        raise ImeError(f"{corpus_directory} has no .txt or .txt.xz file with text in it")
    return texts


def weigh_raw_samples(texts: Sequence[GroupText]) -> list[tuple[str, float]]:
    """Return each raw sample block with a weight. A group's weights sum to its `held_out`."""
    return [
        (block, text.group.held_out * len(block) / sum(map(len, text.raw_sample)))
        for text in texts
        for block in text.raw_sample
    ]


def _split_held_out(blocks: Sequence[str], held_out_length: float) -> tuple[list[str], list[str]]:
    """Return (training, held-out) blocks.

    About `held_out_length` characters, and at most a tenth, are taken from the ends of the blocks.
    """
    held_out_share = min(held_out_length / sum(map(len, blocks)), 0.1)
    training, held_out, pending_length = [], [], 0.0
    for block_number, block in enumerate(blocks, 1):
        pending_length += held_out_share * len(block)
        offset = len(block)
        if pending_length >= _MIN_HELD_OUT_LENGTH or block_number == len(blocks):
            offset = block.find("\n", max(offset - int(pending_length), 0)) + 1 or offset
        training.append(block[:offset])
        held_out.append(block[offset:])
        pending_length -= len(block) - offset
    return training, held_out
