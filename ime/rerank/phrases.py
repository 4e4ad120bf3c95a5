"""Ranking features from two unigram tables: listed phrases, and the words of everyday speech.

docs/reference/reranker.md defines each feature.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ime.files.model_file import Sections, read_model
from ime.rerank.isolation import compute_isolation_weight
from ime.rerank.weights import FeatureColumns
from ime_ext.decoder.nbest import Hypothesis
from ime_ext.decoder.phrase_table import MAX_PHRASE_LENGTH, PhraseTable

KIND, VERSION = "phrases", 1  # of the model file header
LISTED_PREFIX, EVERYDAY_PREFIX = "listed_", "everyday_"  # of the two tables' section names
_CONTEXT_LENGTH = MAX_PHRASE_LENGTH - 1  # characters; a phrase can start this far back


class _PhraseFeatures(NamedTuple):
    """One value per hypothesis. The field names are the feature names of `.weights` files."""

    phrases: Sequence[float]  # ln P of the best segmentation into listed phrases
    phrase_segments: Sequence[float]  # the length of that segmentation
    # The last two are multiplied by `compute_isolation_weight`.
    everyday: Sequence[float]  # ln P of the best segmentation into everyday words
    everyday_length: Sequence[float]  # characters, which offsets the bias of `everyday` to brevity


FEATURE_NAMES = _PhraseFeatures._fields


class PhraseReranker:
    """The `Reranker` for a model file of kind `phrases`."""

    def __init__(self, sections: Sections) -> None:
        self._listed = PhraseTable(sections, LISTED_PREFIX)
        self._everyday = PhraseTable(sections, EVERYDAY_PREFIX)

    def scorer(self) -> PhraseScorer:
        return PhraseScorer(self._listed, self._everyday)


class PhraseScorer:
    """A `Scorer` that segments the end of the context together with each hypothesis."""

    def __init__(self, listed: PhraseTable, everyday: PhraseTable) -> None:
        self._listed, self._everyday = listed, everyday
        self._context = ""

    def read(self, words: Sequence[str]) -> None:
        self._context = "".join(words[-_CONTEXT_LENGTH:])[-_CONTEXT_LENGTH:]

    def features(self, hypotheses: Sequence[Hypothesis]) -> FeatureColumns:
        texts = [hypothesis.normalised_text for hypothesis in hypotheses]
        everyday = lengths = [0.0] * len(texts)
        if scale := compute_isolation_weight(bool(self._context), hypotheses[0].consumed):
            # The table lacks the user's words, so their lexicon frequency is the lower bound.
            log_probs = self._everyday.score_texts("", texts)[0]
            everyday = [
                scale * (max(log_prob, each.unigram_log_prob) if each.has_user_word else log_prob)
                for log_prob, each in zip(log_probs, hypotheses, strict=True)
            ]
            # Two syllables on the keys of one (tu'an for tuan) count as one character.
            pairs = zip(texts, hypotheses, strict=True)
            lengths = [scale * (len(text) - each.split_syllable_count) for text, each in pairs]
        listed_columns = self._listed.score_texts(self._context, texts)
        return _PhraseFeatures(*listed_columns, everyday, lengths)._asdict()


def load_phrase_reranker(path: Path) -> PhraseReranker:
    return read_model(path, KIND, VERSION, PhraseReranker)
