"""Brown clusters (Brown et al. 1992) as bit strings, and vectors derived from those."""

from functools import cache

import numpy as np

from ime.models.corpus import Corpus
from ime.models.embeddings.corpus import EmbeddingCorpus
from ime.models.embeddings.vectors import WordVectors, embed_bit_strings
from ime.models.interpolated.brown import BrownClustering
from ime.training.loop import TrainingLoop
from ime_ext.ngram.table import BEGIN, END, UNKNOWN

_WORDS_PER_ROUND = 200
_SPECIAL_TOKENS = [UNKNOWN, END, BEGIN]  # in the order of their ids, which follow the words' ids


def train_brown(
    corpus: EmbeddingCorpus, loop: TrainingLoop, *, class_count: int, dimension: int
) -> WordVectors:
    """Cluster the words into `class_count` classes, then merge the classes into a binary tree."""
    ngram_corpus = _convert_to_ngram_corpus(corpus)
    token_count = len(_SPECIAL_TOKENS) + len(corpus.words)
    assignments = np.full(token_count, -1, np.int32)  # -1 until the word has been clustered

    @cache  # created on first use, after a checkpoint has been restored into `assignments`
    def get_clustering() -> BrownClustering:
        return BrownClustering(ngram_corpus, class_count, assignments[assignments >= 0])

    def train_round(round_index: int) -> None:
        clustering = get_clustering()
        clustering.add_words(_WORDS_PER_ROUND)
        assignments[: token_count - clustering.remaining_word_count] = clustering.slot_assignments

    # Checkpoints store the array under this name.
    loop.run_rounds(-(-token_count // _WORDS_PER_ROUND), {"placed": assignments}, train_round)
    class_ids, class_paths = get_clustering().build_hierarchy()
    bit_strings = [class_paths[class_id] for class_id in class_ids[len(_SPECIAL_TOKENS) :]]
    matrix = embed_bit_strings(bit_strings, dimension)
    return WordVectors(corpus.words, matrix, corpus.frequencies, bit_strings)


def _convert_to_ngram_corpus(corpus: EmbeddingCorpus) -> Corpus:
    """Insert <s> before each line, and give the special tokens the lowest ids.

    `BrownClustering` adds words in the order of their ids, and needs frequent tokens first.
    """
    line_starts = np.append(0, np.flatnonzero(corpus.ids == corpus.line_end_id)[:-1] + 1)
    begin_id = corpus.id_count
    ids = np.insert(corpus.ids, line_starts, begin_id)
    new_ids = np.roll(np.arange(begin_id + 1, dtype=np.int32), -len(_SPECIAL_TOKENS))
    return Corpus(_SPECIAL_TOKENS + corpus.words, new_ids[ids])
