"""The skipping model (Huang et al. 1993; Goodman 2001): n-grams with a gap in the history.

At order 3, `w` after `a b c` is predicted from `b c` by the base model, and from `a c` and `a b`.
"""

from typing import Any

import numpy as np

from ime.models.corpus import extract_windows
from ime.models.interpolated.base import WindowInterpolatedLm
from ime.models.interpolated.sections import Sections, open_numbered_submodels
from ime.models.interpolated.training_context import TrainingContext
from ime.models.ngram.shards import remove_gap_column
from ime.training.arrays import FloatArray, IdArray
from ime_ext.ngram.windows import score_table_windows


class SkipModel(WindowInterpolatedLm):
    kind = "skip"
    extra_history_words = 1

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._gap_models = open_numbered_submodels(sections, "gap")
        order = self.base_model.order
        if len(self._gap_models) != order - 1:
            raise ValueError(
                f"order {order} requires {order - 1} gap models, got {len(self._gap_models)}"
            )

    @staticmethod
    def estimate_sections(context: TrainingContext, **options: Any) -> Sections:
        windows = extract_windows(context.held_out_corpus, context.order + 1)
        for gap in range(context.order - 1):
            gap_windows = remove_gap_column(windows, gap)
            context.add_submodel(f"gap{gap}", context.training_corpus, gap_windows, gap)
        return {}

    def compute_window_probabilities(
        self, windows: IdArray, base_probabilities: FloatArray
    ) -> list[FloatArray]:
        return [
            np.exp(score_table_windows(model, remove_gap_column(windows, gap)))
            for gap, model in enumerate(self._gap_models)
        ]
