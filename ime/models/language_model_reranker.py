"""Adapts any `LanguageModel` to the `Reranker` protocol.

The features compare the model with the decoder's n-gram model, word by word. A word that is out of
the model's vocabulary keeps the n-gram model's score. Scoring it as <unk> would favour it if <unk>
was frequent in training, and rule it out if <unk> never occurred.
"""

from collections.abc import Sequence, Sized
from itertools import accumulate, chain, islice
from typing import Any, NamedTuple

import numpy as np

from ime.models.language_model import MAX_CONTEXT_WORDS, LanguageModel
from ime.rerank.weights import FeatureColumns
from ime_ext.core.text import normalise_text
from ime_ext.decoder.nbest import Hypothesis
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import BEGIN, END, MAX_NGRAM_ORDER, NgramTable

_MIXTURE_WEIGHT = 0.3  # of the model, in its linear interpolation with the n-gram model
_MAX_LOG_RATIO = 4.0  # nats per word; a model trained on little text is overconfident
_CLAUSE_END = "，"
_WORD_CACHE_SIZE = 20_000


class _EncodedWord(NamedTuple):
    token: str  # the normalised text
    ids: list[int]  # one id, or one per character for a character model
    is_in_model: bool
    is_in_ngram: bool


class LanguageModelReranker:
    """A `Reranker` that compares `model` with `ngram`, the decoder's n-gram model."""

    def __init__(self, model: LanguageModel[Any], ngram: NgramTable) -> None:
        self._model, self._ngram = model, ngram

    def scorer(self) -> LanguageModelScorer:
        return LanguageModelScorer(self._model, self._ngram)


class LanguageModelScorer:
    """A `Scorer` whose features are sums over the words of a hypothesis and a final comma."""

    def __init__(self, model: LanguageModel[Any], ngram: NgramTable) -> None:
        self._model, self._ngram = model, ngram
        self._is_character_ngram = ngram.is_character_level
        self._word_cache: dict[str, _EncodedWord] = {}
        self.read(())

    def read(self, words: Sequence[str]) -> None:
        ids: list[int] = []
        history = [BEGIN]
        for word in words:
            if word != "\n":
                ids += self._encode_word(word).ids
                history.append(word)
            elif len(history) > 1:
                ids.append(self._model.get_word_id(END))
                history = [BEGIN]
        self._ngram_history = history[-MAX_NGRAM_ORDER:]
        self._state = self._model.read(ids[-MAX_CONTEXT_WORDS:])

    def features(self, hypotheses: Sequence[Hypothesis]) -> FeatureColumns:
        comma = self._encode_word(_CLAUSE_END)
        clauses = [[*map(self._encode_word, self._get_words(each)), comma] for each in hypotheses]
        words = [*chain.from_iterable(clauses)]
        continuations = [[id_ for word in clause for id_ in word.ids] for clause in clauses]
        scores = self._model.scores(self._state, continuations)
        if len(scores) > len(words):  # a character model: sum over each word
            scores = np.add.reduceat(scores, _get_start_offsets([word.ids for word in words]))
        ngram_scores = [
            *chain.from_iterable(map(self._score_with_ngram, hypotheses, clauses, strict=True))
        ]
        is_known = np.array([word.is_in_model for word in words])
        log_ratios = np.clip(scores - np.array(ngram_scores), -_MAX_LOG_RATIO, _MAX_LOG_RATIO)
        log_ratios *= is_known
        word_features = {
            "mixture": np.log(1 - _MIXTURE_WEIGHT + _MIXTURE_WEIGHT * np.exp(log_ratios)),
            "log_ratio": log_ratios,
            "unknown_words": ~is_known,
        }
        values = np.stack([*word_features.values()])  # shape (feature, word)
        starts = _get_start_offsets(clauses)
        comma_indices = np.array([*starts[1:], len(words)]) - 1
        values[:, comma_indices] *= hypotheses[0].clause_end_weight
        sums = np.add.reduceat(values, starts, axis=1).tolist()
        return dict(zip(word_features, sums, strict=True))

    def _get_words(self, hypothesis: Hypothesis) -> list[str]:
        """Return the segmentation that `hypothesis.ngram_score` was computed for."""
        if hypothesis.has_user_word:
            return segment_text(self._ngram, normalise_text(hypothesis.text)) or [hypothesis.text]
        return hypothesis.get_word_texts()

    def _score_with_ngram(self, hypothesis: Hypothesis, clause: list[_EncodedWord]) -> list[float]:
        """Return the n-gram score of each word of `clause`, which ends with the comma.

        The decoder scored out-of-vocabulary words with the lexicon's unigram probabilities. Those
        words share the difference from `hypothesis.ngram_score` equally.
        """
        tokens = [word.token for word in clause]
        if self._is_character_ngram:
            character_scores = iter(self._ngram.scores("".join(tokens), self._ngram_history))
            scores = [sum(islice(character_scores, len(token))) for token in tokens]
        else:
            scores = self._ngram.score_with_residuals(tokens, self._ngram_history)
        if unknown := [index for index, word in enumerate(clause[:-1]) if not word.is_in_ngram]:
            correction = (hypothesis.ngram_score - sum(scores[:-1])) / len(unknown)
            for index in unknown:
                scores[index] += correction
        return scores

    def _encode_word(self, text: str) -> _EncodedWord:
        if text not in self._word_cache:
            if len(self._word_cache) >= _WORD_CACHE_SIZE:
                self._word_cache.clear()
            model, token = self._model, normalise_text(text) or text
            ids = model.ids(token if model.is_character_level else [token])
            ngram_units = token if self._is_character_ngram else [token]
            is_in_ngram = all(unit in self._ngram for unit in ngram_units)
            is_in_model = model.unknown_id not in ids
            self._word_cache[text] = _EncodedWord(token, ids, is_in_model, is_in_ngram)
        return self._word_cache[text]


def _get_start_offsets(groups: Sequence[Sized]) -> list[int]:
    """Return the offset of each group in the concatenation of `groups`."""
    return [*accumulate(map(len, groups[:-1]), initial=0)]
