"""Base classes: an n-gram base model, linearly interpolated with further components."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from ime.files.model_file import read_model, write_model
from ime.models.corpus import extract_windows
from ime.models.interpolated.sections import Sections, get_array, open_submodel
from ime.models.interpolated.training_context import TrainingContext
from ime.models.language_model import LanguageModel, WordIdSequence
from ime.models.ngram.language_model import NgramLanguageModel
from ime.models.ngram.mixing import fit_mixture_weights
from ime.training.arrays import FloatArray, IdArray
from ime_ext.ngram.windows import build_distinct_windows

VERSION = 1
_BASE_MODEL_PREFIX = "plain"  # of its section names
_DEFAULT_BASE_WEIGHT = 0.8  # used if the corpus is too small to hold out any text


class InterpolatedLm(LanguageModel[WordIdSequence]):
    """P(word | history) as a weighted sum of components, of which the first is the base model.

    A subclass implements `estimate_sections`, which trains its components, and
    `compute_component_probabilities`, which evaluates them.
    """

    kind: ClassVar[str]  # in the header of the model file
    max_context_words: ClassVar[int] = 8  # earlier words have no effect

    def __init__(self, sections: Sections) -> None:
        self.base_model = NgramLanguageModel(open_submodel(sections, _BASE_MODEL_PREFIX))
        super().__init__(self.base_model.vocabulary)
        self.weights = get_array(sections, "weights", np.float64)

    @staticmethod
    @abstractmethod
    def estimate_sections(context: TrainingContext, **options: Any) -> Sections:
        """Train on `context.training_corpus`, and return the model's arrays.

        N-gram sub-models go to `context.add_submodel` instead. `options` are those of `ime train`.
        """

    @abstractmethod
    def compute_component_probabilities(
        self, state: WordIdSequence, continuations: Sequence[WordIdSequence]
    ) -> list[FloatArray]:
        """Return one array per component, with a probability per word of all continuations."""

    def get_word_id(self, word: str) -> int:
        return self.base_model.get_word_id(word)

    def read(self, context: WordIdSequence) -> WordIdSequence:
        return context[-self.max_context_words :]

    def scores(self, state: WordIdSequence, continuations: Sequence[WordIdSequence]) -> FloatArray:
        probabilities = self.weights @ self.compute_component_probabilities(state, continuations)
        return np.asarray(np.log(np.maximum(probabilities, 1e-99)))

    def fit_weights(self, passages: Sequence[WordIdSequence]) -> Sequence[float]:
        """Fit the mixture weights to held-out `passages` by EM. Without any, return defaults."""
        if passages:
            probabilities = [self.compute_component_probabilities((), [each]) for each in passages]
            return fit_mixture_weights(np.concatenate(probabilities, axis=1))
        extra_count = len(self.compute_component_probabilities((), [[self.end_id]])) - 1
        if not extra_count:
            return [1]
        return [_DEFAULT_BASE_WEIGHT, *[(1 - _DEFAULT_BASE_WEIGHT) / extra_count] * extra_count]

    @classmethod
    def train_sections(cls, context: TrainingContext, **options: Any) -> Sections:
        """Train a model, and return the sections of its file.

        The weights are fitted on the held-out corpus. The base model is then retrained on the whole
        corpus, but the other components are not.
        """
        training, held_out = context.training_corpus, context.held_out_corpus
        context.report(f"Estimating the {cls.kind} model on {training.size:,} words")
        arrays = cls.estimate_sections(context, **options)
        context.report(f"Fitting the mixture weights on {held_out.size:,} words")
        context.add_filtered_submodel(
            _BASE_MODEL_PREFIX,
            context.train_ngram(training),
            extract_windows(held_out, context.order),
        )
        unweighted = cls({**arrays, **context.filtered_sections, "weights": b""})
        weights = np.array(unweighted.fit_weights([*held_out.iter_passages()]), np.float64)
        del unweighted  # its lookup tables would count against the memory limit
        context.report("Estimating the base model")
        context.store_submodel(_BASE_MODEL_PREFIX, context.train_ngram(context.corpus))
        return {**arrays, **context.submodel_sections, "weights": weights}

    @classmethod
    def save(cls, sections: Sections, path: Path) -> None:
        write_model(path, cls.kind, VERSION, sections)

    @classmethod
    def open(cls, path: Path) -> Self:
        """Memory-map a model file. Raises `ImeError` if it is corrupt or of another kind."""
        return read_model(path, cls.kind, VERSION, cls._load_validated)

    @classmethod
    def _load_validated(cls, sections: Sections) -> Self:
        model = cls(sections)
        model.scores((), [[model.end_id]])  # raises ValueError unless each component has a weight
        return model


class WindowInterpolatedLm(InterpolatedLm):
    """A model whose components see only a fixed number of preceding words in the line."""

    extra_history_words: ClassVar[int] = 0  # beyond the history of the base model

    @abstractmethod
    def compute_window_probabilities(
        self, windows: IdArray, base_probabilities: FloatArray
    ) -> list[FloatArray]:
        """Return P(last word | history) per row of `windows`, for all components but the base."""

    def compute_component_probabilities(
        self, state: WordIdSequence, continuations: Sequence[WordIdSequence]
    ) -> list[FloatArray]:
        window_size = self.base_model.order + self.extra_history_words
        windows, window_indices = build_distinct_windows(
            state, continuations, window_size, self.begin_id, self.end_id
        )
        base_probabilities = np.exp(self.base_model.score_windows(windows))
        extra = self.compute_window_probabilities(windows, base_probabilities)
        return [probabilities[window_indices] for probabilities in (base_probabilities, *extra)]
