"""The class n-gram model (Brown et al. 1992): P(class | previous classes) P(word | class)."""

from typing import Any

import numpy as np

from ime.models.corpus import TokenStream, extract_windows
from ime.models.interpolated.base import WindowInterpolatedLm
from ime.models.interpolated.sections import Sections, open_submodel
from ime.models.interpolated.training_context import TrainingContext
from ime.models.interpolated.word_classes import SINGLETON_WORDS, BrownClasses
from ime.training.arrays import FloatArray, IdArray
from ime_ext.ngram.windows import score_table_windows


class _ClassStream:
    """A `TokenStream` with each word of `corpus` replaced by its class."""

    def __init__(self, corpus: TokenStream, classes: BrownClasses) -> None:
        self._corpus, self._word_classes = corpus, classes.word_classes
        class_names = map(str, range(len(SINGLETON_WORDS), classes.class_count))
        self.vocabulary = [*SINGLETON_WORDS, *class_names]
        self.size, self.begin = corpus.size, int(self._word_classes[corpus.begin])

    def read(self, start: int, stop: int) -> IdArray:
        return self._word_classes.take(self._corpus.read(start, stop))


class ClassModel(WindowInterpolatedLm):
    kind = "class"

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._classes = BrownClasses(sections, len(self.vocabulary))
        self._class_ngrams = open_submodel(sections, "class")

    @staticmethod
    def estimate_sections(context: TrainingContext, **options: Any) -> Sections:
        classes = BrownClasses.cluster_words(context, options["classes"])
        windows = classes.word_classes[extract_windows(context.held_out_corpus, context.order)]
        context.add_submodel("class", _ClassStream(context.training_corpus, classes), windows)
        return classes.sections

    def compute_window_probabilities(
        self, windows: IdArray, base_probabilities: FloatArray
    ) -> list[FloatArray]:
        class_windows = self._classes.word_classes[windows]
        class_probabilities = np.exp(score_table_windows(self._class_ngrams, class_windows))
        return [class_probabilities * self._classes.emission_probabilities[windows[:, -1]]]
