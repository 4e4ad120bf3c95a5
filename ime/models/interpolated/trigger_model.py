"""The trigger model (Rosenfeld 1996; Tillmann and Ney 1997): long-distance word pairs.

Each word triggers the words that have the most mutual information with it at a distance, most often
itself. The strength of a pair is the excess of the target's frequency after the trigger over its
unigram probability. Then

    P(w | h) = (base(w | h) + μ Σ strength(a, w)) / (1 + μ Σ strength(a, any word))

where the sums are over the recent words `a`, decayed by distance. Each value of μ is a component.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ime.models.interpolated.base import InterpolatedLm
from ime.models.interpolated.sections import Sections, get_array
from ime.models.interpolated.training_context import TrainingContext
from ime.models.language_model import WordIdSequence
from ime.training.arrays import FloatArray
from ime_ext.training.triggers import (
    TRIGGER_DTYPE,
    TRIGGER_WINDOW_SIZE,
    TriggerSelector,
    TriggerTable,
    split_vocabulary,
)

_MU_VALUES = (0.01, 0.1, 1.0)
_BYTES_PER_PAIR = 24  # target, strength, and two float64 cumulative sums while the table is opened


class TriggerModel(InterpolatedLm):
    kind = "trigger"
    max_context_words = TRIGGER_WINDOW_SIZE

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._triggers = TriggerTable(
            get_array(sections, "starts", np.int32),
            get_array(sections, "targets", np.int32),
            get_array(sections, "strengths", np.float32),
        )

    @staticmethod
    def estimate_sections(context: TrainingContext, **options: Any) -> Sections:
        corpus, starts, spool = context.training_corpus, [0], context.create_spool()
        selector_bytes = context.memory.get_free_bytes() * 3 // 4
        for words in split_vocabulary(corpus.word_counts, corpus.size, selector_bytes):
            selector = TriggerSelector(corpus.word_counts, corpus.size, words)
            for batch in corpus.iter_batches():
                selector.add_passages(batch.ids, batch.boundaries)
            for word in words:
                targets = selector.select_targets(word, options["pairs"])
                starts.append(starts[-1] + len(targets))
                spool.write(targets)
            del selector  # free it before the next one is allocated
        context.memory.reserve_bytes(_BYTES_PER_PAIR * starts[-1], f"{starts[-1]:,} trigger pairs")
        pairs = spool.load(TRIGGER_DTYPE)
        columns = {name: pairs[name].copy() for name in ("targets", "strengths")}
        return {"starts": np.array(starts, np.int32), **columns}

    def compute_component_probabilities(
        self, state: WordIdSequence, continuations: Sequence[WordIdSequence]
    ) -> list[FloatArray]:
        base = np.exp(self.base_model.scores(self.base_model.read(state), continuations))
        word_sums, total_sums = self._triggers.sum_strengths(state, continuations)
        return [base, *((base + mu * word_sums) / (1 + mu * total_sums) for mu in _MU_VALUES)]
