"""A pinyin tagger as a reranker.

A tagger models P(hanzi | syllables), but not which syllables were meant. So it can only move
probability among hypotheses that have the same syllables. Within such a set, the feature `tagger`
is a hypothesis's normalised log probability under the tagger, minus that under the n-gram model.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ime.errors import ImeError
from ime.models.taggers.pinyin import SYLLABLE_GROUPS, encode_clauses
from ime.models.taggers.storage import open_tagger
from ime.models.taggers.tagger import Tagger
from ime.pinyin.syllables import SYMBOLS
from ime_ext.decoder.nbest import Hypothesis

_MAX_CONTEXT_HANZI = 3

type _GroupAndHanzi = tuple[int, str]  # not a named tuple: hundreds are created per key


class TaggerReranker:
    def __init__(self, tagger: Tagger) -> None:
        self.tagger = tagger
        names = tagger.labels.names
        # The last label of a group stands for all hanzi that training did not see.
        self._label_indices = [
            {hanzi: index for index, hanzi in enumerate(group[:-1])} for group in names
        ]
        labels = [(hanzi, group) for group, homophones in enumerate(names) for hanzi in homophones]
        ascending = sorted(zip(tagger.labels.counts.tolist(), labels, strict=True))
        self.most_frequent_groups = dict(label for count, label in ascending if count)  # by hanzi

    def get_label_path(self, tokens: Sequence[_GroupAndHanzi]) -> list[int]:
        """Return the label index of each token, between those of the two sentence boundaries."""
        indices = self._label_indices
        return [0, *[indices[group].get(hanzi, len(indices[group])) for group, hanzi in tokens], 0]

    def scorer(self) -> TaggerScorer:
        return TaggerScorer(self)


class TaggerScorer:
    def __init__(self, model: TaggerReranker) -> None:
        self._model = model
        self._context: list[_GroupAndHanzi] = []

    def read(self, words: Sequence[str]) -> None:
        """Keep the last hanzi of the left context, back to punctuation or an unknown character."""
        self._context = []
        for character in "".join(words[-_MAX_CONTEXT_HANZI:])[-_MAX_CONTEXT_HANZI:]:
            group = self._model.most_frequent_groups.get(character)
            self._context = [*self._context, (group, character)] if group else []

    def features(self, hypotheses: Sequence[Hypothesis]) -> dict[str, list[float]]:
        # By syllable sequence, and then by hypothesis index: the label path.
        label_paths: dict[tuple[int, ...], dict[int, list[int]]] = defaultdict(dict)
        for index, hypothesis in enumerate(hypotheses):
            tokens = self._context + _get_tokens(hypothesis)
            groups = tuple(group for group, _ in tokens)
            label_paths[groups][index] = self._model.get_label_path(tokens)
        homophone_sets = {groups: paths for groups, paths in label_paths.items() if len(paths) > 1}
        values = [0.0] * len(hypotheses)
        if homophone_sets:
            chain = self._model.tagger.build_chain(encode_clauses(list(homophone_sets)))
            for sentence, paths in enumerate(homophone_sets.values()):
                tagger_scores = _apply_log_softmax(
                    chain.compute_log_probs(sentence, paths.values())
                )
                ngram_scores = _apply_log_softmax([hypotheses[i].ngram_score for i in paths])
                for i, tagger_score, ngram_score in zip(
                    paths, tagger_scores, ngram_scores, strict=True
                ):
                    values[i] = tagger_score - ngram_score
        return {"tagger": values}


def _get_tokens(hypothesis: Hypothesis) -> list[_GroupAndHanzi]:
    return [
        (SYLLABLE_GROUPS[symbol], word.text[index : index + 1])
        for word in hypothesis.get_words(SYMBOLS)
        for index, symbol in enumerate(word.reading)
    ]


def _apply_log_softmax(scores: Sequence[float]) -> list[float]:
    max_score = max(scores)
    log_total = max_score + math.log(sum(math.exp(score - max_score) for score in scores))
    return [score - log_total for score in scores]


def load_tagger_reranker(path: Path) -> TaggerReranker:
    """Open a pinyin tagger. Raises `ImeError` for a word tagger."""
    tagger = open_tagger(path)
    if tagger.word_encoder:
        raise ImeError(f"{path} tags words, so it cannot rerank: train a tagger on raw text")
    return TaggerReranker(tagger)
