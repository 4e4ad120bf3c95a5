"""The optional second pass: BERT rescores the hypotheses that the linear model scores closely."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from ime.errors import ImeError
from ime.files.bert import KIND, get_installed_bert_path, open_bert
from ime.rerank.bert_input import BERT_CONTEXT_LENGTH, BertInput, build_bert_input
from ime.rerank.bert_selection import select_competitors
from ime.rerank.weights import FeatureColumns, Weights, add_weighted_columns, load_weights
from ime_ext.decoder.nbest import Hypothesis
from ime_ext.nn.transformer import BertRunner, QuantizedBert

_SKIP_MARGIN = 3.0  # nats. BERT does not run if the top hypothesis leads by more.
_PAIRWISE_MARGIN = 2.0  # nats. If the best two are closer, BERT runs again on those two alone.
_MAX_PAIRWISE_LENGTH = 16  # characters. Longer hypotheses leave no time for that second run.
_CACHE_SIZE = 64  # BERT inputs

type _TokenScores = dict[tuple[int, str], float]  # by (offset in the span, character)


class _BertFeatures(NamedTuple):
    """One value per hypothesis: a competitor's score minus the top hypothesis's, and otherwise 0.

    The field names are the feature names of `.weights` files.
    """

    bert: list[float]  # in BERT's scores
    first_pass: list[float]  # in the linear model's scores


class BertRescoringModel:
    """The `RescoringModel` for `reranker = "bert"`."""

    def __init__(self, bert: QuantizedBert, weights: Weights) -> None:
        self._bert, self.weights = bert, weights

    def create_rescorer(self) -> BertRescorer:
        return BertRescorer(self._bert, self.weights)


class BertRescorer:
    """A `Rescorer` that scores the span in which the best hypotheses differ."""

    def __init__(self, bert: QuantizedBert, weights: Weights) -> None:
        self._runner, self._weights = BertRunner(bert), weights
        self._context = ""
        self._cache: dict[Hashable, _TokenScores] = {}  # least recently used first

    def set_context(self, words: Sequence[str]) -> None:
        self._context = "".join(words[-BERT_CONTEXT_LENGTH:]).rpartition("\n\n")[2]

    def compute_features(
        self, hypotheses: Sequence[Hypothesis], scores: Sequence[float]
    ) -> FeatureColumns:
        texts = select_competitors(hypotheses, scores)
        top, *competitors = texts
        if not competitors or scores[top] - scores[competitors[0]] > _SKIP_MARGIN:
            return _build_features({}, scores, top)
        clause_end_weight = hypotheses[0].clause_end_weight
        span_scores = self._score_spans(texts, clause_end_weight)
        features = _build_features(span_scores, scores, top)

        # Two hypotheses alone leave fewer positions masked, so BERT compares them more accurately.
        # Abbreviated input (clause_end_weight 0) is usually incomplete and not worth that time.
        rescored = add_weighted_columns(scores, features, self._weights)
        best, second, *others = sorted(texts, key=rescored.__getitem__, reverse=True)
        if (
            others
            and clause_end_weight
            and len(texts[best]) <= _MAX_PAIRWISE_LENGTH
            and rescored[best] - rescored[second] < _PAIRWISE_MARGIN
        ):
            pair = self._score_spans({best: texts[best], second: texts[second]}, clause_end_weight)
            span_scores[second] = span_scores[best] + pair[second] - pair[best]
            return _build_features(span_scores, scores, top)
        return features

    def _score_spans(self, texts: dict[int, str], clause_end_weight: float) -> dict[int, float]:
        """Return, under each key of `texts`, the sum of BERT's scores over the differing span."""
        bert_input = build_bert_input(self._context, [*texts.values()], clause_end_weight)
        token_scores = self._get_token_scores(bert_input)
        return {
            index: sum(map(token_scores.__getitem__, enumerate(span_text)))
            for index, span_text in zip(texts, bert_input.span_texts, strict=True)
        }

    def _get_token_scores(self, bert_input: BertInput) -> _TokenScores:
        """Return scores by (span offset, character), through an LRU cache of `_CACHE_SIZE` inputs.

        `bert_input` repeats across keystrokes when the differing span is far from the cursor.
        """
        tokens, span_texts, span_start = bert_input
        queries = frozenset(query for text in span_texts for query in enumerate(text))
        cache_key = (span_start, queries, *(tuple(token.items()) for token in tokens))
        if not (token_scores := self._cache.pop(cache_key, None)):
            self._runner.encode(tokens, span_start, len(span_texts[0]))
            token_scores = {
                (offset, character): self._runner.score_character(character, offset)
                for offset, character in queries
            }
        self._cache[cache_key] = token_scores
        if len(self._cache) > _CACHE_SIZE:
            del self._cache[next(iter(self._cache))]
        return token_scores


def _build_features(
    span_scores: Mapping[int, float], scores: Sequence[float], top: int
) -> FeatureColumns:
    """`span_scores` is by hypothesis index, and `top` is the index of the first pass's best."""
    features = _BertFeatures([0.0] * len(scores), [0.0] * len(scores))
    for index, span_score in span_scores.items():
        features.bert[index] = span_score - span_scores[top]
        features.first_pass[index] = scores[index] - scores[top]
    return features._asdict()


def load_installed_bert() -> BertRescoringModel:
    """Load the model that `ime models install bert` wrote, or raise `ImeError`."""
    if not (path := get_installed_bert_path()).exists():
        raise ImeError("the bert reranker is not installed: run `ime models install bert`")
    try:
        bert = open_bert(path)
    except ImeError as error:
        raise ImeError(f"{error}; run `ime models install bert` again") from error
    return BertRescoringModel(bert, load_weights(KIND))
