"""The corpus split, n-gram sub-models and memory budget of one training run."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ime.errors import ImeError
from ime.models.corpus import TokenStream
from ime.models.interpolated.chunked_corpus import ChunkedCorpus
from ime.models.ngram.binary import compile_model, spool_sections
from ime.models.ngram.kneser_ney import modified_kneser_ney
from ime.models.ngram.model import BackoffModel, NgramSource
from ime.models.ngram.runner import LocalRunner
from ime.models.ngram.training import train
from ime.training.arrays import IdArray
from ime.training.memory import estimate_fixed_bytes, estimate_min_task_bytes
from ime.training.memory_budget import MemoryBudget, trim_heaps
from ime.training.spill import SpillFile, Spool

# For each document, or part of a long one, in the offset arrays of the corpus and its subsets.
_BYTES_PER_PASSAGE = 80
# The size of a filtered sub-model, for each vocabulary word and for each n-gram that it keeps.
_FILTERED_BYTES_PER_WORD, _FILTERED_BYTES_PER_NGRAM = 32, 12


class TrainingContext:
    """What an `InterpolatedLm` is trained with.

    `corpus` is split into `training_corpus` and `held_out_corpus`. The mixture weights are fitted
    on the latter. Each n-gram sub-model is kept in two forms, both as sections named
    `NAME.SECTION`: complete and on disk in `submodel_sections`, and in memory in
    `filtered_sections`, with only the n-grams that the held-out corpus queries.
    """

    def __init__(
        self,
        corpus: ChunkedCorpus,
        order: int,
        memory_limit: int = sys.maxsize,
        spill_directory: Path | None = None,
        report: Callable[[str], None] = lambda message: None,
    ) -> None:
        if not len(corpus):
            raise ImeError("the corpus has no text to train on")
        self.corpus, self.order, self.report = corpus, order, report
        self.training_corpus, self.held_out_corpus = corpus.split_held_out()
        self.submodel_sections: dict[str, Spool] = {}
        self.filtered_sections: dict[str, Any] = {}
        self._spill_directory = spill_directory
        self._spill_file = SpillFile(spill_directory)
        vocabulary_size = len(corpus.vocabulary)
        self.filtered_model_bytes = (
            _FILTERED_BYTES_PER_WORD * vocabulary_size
            + _FILTERED_BYTES_PER_NGRAM * order * self.held_out_corpus.size
        )
        self.memory = MemoryBudget(
            memory_limit,
            estimate_fixed_bytes(vocabulary_size),
            estimate_min_task_bytes(corpus.size, order + 1),
        )
        self.memory.reserve_bytes(
            _BYTES_PER_PASSAGE * len(corpus) + max(order, 2) * self.filtered_model_bytes,
            f"{corpus.size:,} words, {vocabulary_size:,} of them distinct,",
        )

    def create_runner(self) -> LocalRunner:
        """Return a runner for one counting job, which may use all unreserved memory."""
        trim_heaps()
        memory = self.memory
        return LocalRunner(memory.limit_bytes, self._spill_directory, memory.reserved_bytes)

    def create_spool(self) -> Spool:
        """Return an append-only buffer on disk."""
        return Spool(self._spill_file)

    def train_ngram(self, corpus: TokenStream, gap: int | None = None) -> NgramSource:
        """Train a Modified Kneser-Ney model. `gap` is the index of a history word to skip."""
        return train(corpus, modified_kneser_ney, self.order, self.create_runner(), gap=gap)

    def add_submodel(
        self, name: str, corpus: TokenStream, held_out_windows: IdArray, gap: int | None = None
    ) -> None:
        """Train an n-gram model, and keep it in both forms.

        The initial reservation covers `order - 1` filtered sub-models, and at least one. A caller
        that adds more must reserve `filtered_model_bytes` for each.
        """
        model = self.train_ngram(corpus, gap)
        self.store_submodel(name, model)
        self.add_filtered_submodel(name, model, held_out_windows)

    def store_submodel(self, name: str, model: NgramSource) -> None:
        sections = spool_sections(model, self._spill_file)
        self.submodel_sections |= {f"{name}.{key}": data for key, data in sections.items()}

    def add_filtered_submodel(self, name: str, model: NgramSource, windows: IdArray) -> None:
        """Keep the part of `model` that is needed to score `windows`."""
        sections = compile_model(BackoffModel.filter_model(model, windows)).sections
        self.filtered_sections |= {f"{name}.{key}": data for key, data in sections.items()}
