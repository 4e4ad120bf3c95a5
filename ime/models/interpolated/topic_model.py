"""A mixture of topic n-gram models (Iyer and Ostendorf 1999), weighted by the recent text.

Passages are clustered by their words, and each cluster gets an n-gram model. The evidence of a word
for a topic is ln P(word | topic) - ln P(word). The topic weights are a softmax of the decayed sums
of the evidence of the preceding words.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ime.models.corpus import extract_windows
from ime.models.interpolated.base import InterpolatedLm
from ime.models.interpolated.chunked_corpus import ChunkedCorpus
from ime.models.interpolated.sections import Sections, get_array, open_numbered_submodels
from ime.models.interpolated.training_context import TrainingContext
from ime.models.language_model import WordIdSequence
from ime.training.arrays import FloatArray, IdArray
from ime_ext.ngram.windows import build_distinct_windows, score_table_windows

_EM_ITERATIONS = 12
_CLUSTERING_BYTES_PER_CELL = 48  # a cell is a pair of a topic and a vocabulary word
_BACKGROUND_WEIGHT = 0.2  # of the corpus unigram model in P(word | topic)
_EVIDENCE_DECAY = 0.99  # per word
_EVIDENCE_SCALE = 0.4  # below 1, because the words of a passage are not independent


class TopicModel(InterpolatedLm):
    kind = "topic"
    max_context_words = 1000

    def __init__(self, sections: Sections) -> None:
        super().__init__(sections)
        self._topic_models = open_numbered_submodels(sections, "topic")
        evidence = get_array(sections, "evidence", np.float32)
        self._evidence = evidence.reshape(len(self.vocabulary), len(self._topic_models))

    @staticmethod
    def estimate_sections(context: TrainingContext, **options: Any) -> Sections:
        corpus, memory = context.training_corpus, context.memory
        topic_count = min(options["topics"], len(corpus))
        description = f"{topic_count} topics"
        clustering_bytes = _CLUSTERING_BYTES_PER_CELL * len(corpus.vocabulary)
        bytes_per_topic = max(clustering_bytes, 2 * context.filtered_model_bytes)
        memory.check_available(topic_count * bytes_per_topic, description)
        passage_topics, evidence = _cluster_passages(corpus, topic_count)
        memory.reserve_bytes(
            2 * evidence.nbytes + topic_count * context.filtered_model_bytes, description
        )
        windows = extract_windows(context.held_out_corpus, context.order)
        for topic in range(len(evidence)):
            topic_corpus = corpus.select_passages(passage_topics == topic)
            context.add_submodel(f"topic{topic}", topic_corpus, windows)
        return {"evidence": np.ascontiguousarray(evidence.T)}

    def compute_component_probabilities(
        self, state: WordIdSequence, continuations: Sequence[WordIdSequence]
    ) -> list[FloatArray]:
        order = self.base_model.order
        windows, window_indices = build_distinct_windows(
            state[-order:], continuations, order, self.begin_id, self.end_id
        )
        topic_log_probs = [score_table_windows(model, windows) for model in self._topic_models]
        topic_probabilities = np.exp(topic_log_probs).T[window_indices]
        logits = _EVIDENCE_SCALE * self._sum_recent_evidence(state, continuations)
        topic_weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        mixture = (topic_probabilities * topic_weights).sum(axis=1) / topic_weights.sum(axis=1)
        return [np.exp(self.base_model.score_windows(windows))[window_indices], mixture]

    def _sum_recent_evidence(
        self, state: WordIdSequence, continuations: Sequence[WordIdSequence]
    ) -> FloatArray:
        """Return the decayed sum of the evidence before each word, with shape (words, topics)."""
        lengths = np.array([*map(len, continuations)])
        is_word = np.arange(lengths.max()) < lengths[:, None]  # False for padding
        sums = np.zeros((*is_word.shape, len(self._topic_models)))
        sums[is_word] = self._evidence[np.concatenate(continuations)]
        sums[:, 1:] = sums[:, :-1]
        sums[:, 0] = _EVIDENCE_DECAY ** np.arange(len(state))[::-1] @ self._evidence[[*state]]
        span = 1
        while span < is_word.shape[1]:  # a prefix scan: each pass doubles the span of the sums
            sums[:, span:] += _EVIDENCE_DECAY**span * sums[:, :-span]
            span *= 2
        return sums[is_word]


def _cluster_passages(
    corpus: ChunkedCorpus, topic_count: int
) -> tuple[IdArray, NDArray[np.float32]]:
    """Fit a mixture of unigram models by hard EM. Topics that become empty are dropped.

    Returns each passage's topic, and the evidence with shape (topics, vocabulary).
    """
    passage_topics = np.random.default_rng(0).permutation(len(corpus)) % topic_count
    vocabulary_size, evidence = len(corpus.vocabulary), None
    for _ in range(1 + _EM_ITERATIONS):  # the first pass only counts the random assignment
        counts = np.zeros((topic_count, vocabulary_size), np.int64)
        for batch in corpus.iter_batches():
            if evidence is not None:
                ids, starts = batch.ids.astype(np.intp), batch.boundaries[:-1]
                topic_scores = [np.add.reduceat(row.take(ids), starts) for row in evidence]
                passage_topics[batch.passages] = np.argmax(topic_scores, axis=0)
            row_offsets = passage_topics[batch.passages] * vocabulary_size
            cells = np.repeat(row_offsets, np.diff(batch.boundaries)) + batch.ids
            np.add.at(counts.reshape(-1), cells, 1)
        counts[:, corpus.begin] = 0
        evidence = _compute_evidence(counts[counts.any(axis=1)])
    assert evidence is not None
    return np.unique(passage_topics, return_inverse=True)[1].astype(np.int32), evidence


def _compute_evidence(counts: NDArray[np.int64]) -> NDArray[np.float32]:
    """Return ln P(word | topic) - ln P(word), from `counts` of shape (topics, vocabulary)."""
    corpus_counts = counts.sum(axis=0) + 1.0
    ratios = counts / counts.sum(axis=1, keepdims=True) / (corpus_counts / corpus_counts.sum())
    return np.asarray(np.log(_BACKGROUND_WEIGHT + (1 - _BACKGROUND_WEIGHT) * ratios), np.float32)
