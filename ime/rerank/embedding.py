"""Ranking features from word vectors: how similar each word is to the words before it."""

from collections.abc import Sequence
from pathlib import Path

from ime.files.vectors import open_vectors
from ime.rerank.weights import FeatureColumns
from ime_ext.decoder.nbest import Hypothesis
from ime_ext.nn.embedding_features import EmbeddingFeatureExtractor, QuantizedVectors

_MAX_CONTEXT_WORDS = 60


class EmbeddingReranker:
    """The `Reranker` for a model file of kind `vectors`."""

    def __init__(self, vectors: QuantizedVectors) -> None:
        self._vectors = vectors

    def scorer(self) -> EmbeddingScorer:
        return EmbeddingScorer(self._vectors)


class EmbeddingScorer:
    """A `Scorer` that passes the words of each hypothesis to `EmbeddingFeatureExtractor`."""

    def __init__(self, vectors: QuantizedVectors) -> None:
        self._extractor = EmbeddingFeatureExtractor(vectors)

    def read(self, words: Sequence[str]) -> None:
        self._extractor.set_context(["\n", *words[-_MAX_CONTEXT_WORDS:]][-_MAX_CONTEXT_WORDS:])

    def features(self, hypotheses: Sequence[Hypothesis]) -> FeatureColumns:
        return self._extractor.compute_features(
            [hypothesis.get_word_texts() for hypothesis in hypotheses],
            [hypothesis.unseen_bigram_mask for hypothesis in hypotheses],
        )


def load_embedding_reranker(path: Path) -> EmbeddingReranker:
    return EmbeddingReranker(open_vectors(path))
