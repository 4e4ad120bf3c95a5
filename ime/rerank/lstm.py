"""Ranking features from the character LSTM. docs/reference/reranker.md defines each one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ime.files.rnnlm import open_rnnlm
from ime.rerank.isolation import compute_isolation_weight
from ime.rerank.weights import FeatureColumns
from ime_ext.decoder.nbest import Hypothesis
from ime_ext.nn.lstm import QuantizedLstm
from ime_ext.nn.lstm_state_cache import LstmStateCache

LINE_START = "。\n"  # the LSTM reads this before the first character of a document
_LSTM_CONTEXT_LENGTH = 16  # characters; a longer context does not improve the ranking
_ECHO_CONTEXT_LENGTH = 64
_CLAUSE_END_CHARACTERS = "，。？！…～\n"


class _LstmFeatures(NamedTuple):
    """One value per hypothesis. The field names are the feature names of `.weights` files."""

    rnnlm: list[float]  # ln P(text | context)
    rnnlm_ending: list[float]  # ln P(the clause ends after the text), times `clause_end_weight`
    isolated_rnnlm: list[float]  # `rnnlm` times `compute_isolation_weight`
    word_end: list[float]  # ln P(a word ends with the text)
    either_model: list[float]  # the higher of the LSTM's and the n-gram model's scores
    echo: list[int]  # characters that occur in the context, whose recurrence the LSTM underrates


FEATURE_NAMES = _LstmFeatures._fields


class LstmReranker:
    """The `Reranker` for a model file of kind `rnnlm`."""

    def __init__(self, lstm: QuantizedLstm) -> None:
        self._lstm = lstm

    def scorer(self) -> LstmScorer:
        return LstmScorer(self._lstm)


class LstmScorer:
    """A `Scorer` that keeps the LSTM's states from key to key."""

    def __init__(self, lstm: QuantizedLstm) -> None:
        self._states = LstmStateCache(lstm, _CLAUSE_END_CHARACTERS)
        self._context_characters: set[str] = set()
        self._has_context = False

    def read(self, words: Sequence[str]) -> None:
        text = "".join(words[-_ECHO_CONTEXT_LENGTH:]).lstrip("\n")
        # In training text a blank line separates documents; in a buffer it separates paragraphs.
        while "\n\n" in text:
            text = text.replace("\n\n", "\n")
        self._states.set_context((LINE_START + text)[-_LSTM_CONTEXT_LENGTH:])
        self._context_characters = set(text[-_ECHO_CONTEXT_LENGTH:])
        self._has_context = bool(words)

    def features(self, hypotheses: Sequence[Hypothesis]) -> FeatureColumns:
        clause_end_weight = hypotheses[0].clause_end_weight
        texts = [hypothesis.normalised_text for hypothesis in hypotheses]
        scores, clause_ends, word_ends = self._states.score_texts(texts, clause_end_weight > 0)
        ngram_scores = [hypothesis.ngram_score for hypothesis in hypotheses]
        isolation_weight = compute_isolation_weight(self._has_context, hypotheses[0].consumed)
        return _LstmFeatures(
            rnnlm=scores,
            rnnlm_ending=[clause_end_weight * log_prob for log_prob in clause_ends],
            isolated_rnnlm=[isolation_weight * score for score in scores],
            word_end=word_ends,
            either_model=[*map(max, scores, ngram_scores, strict=True)],
            echo=[sum(map(self._context_characters.__contains__, text)) for text in texts],
        )._asdict()


def load_lstm_reranker(path: Path) -> LstmReranker:
    return LstmReranker(open_rnnlm(path))
