"""A trained tagger of any of the five types."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ime.models.taggers.conll import Sentence
from ime.models.taggers.senna import SennaNetwork
from ime.models.taggers.sequences import BOUNDARY, Int32Array, LabelSet, SequenceBatch
from ime.models.taggers.weight_table import WeightTable
from ime.models.taggers.word_encoder import WordEncoder
from ime.training.arrays import NUMPY_BACKEND
from ime_ext.tagging.chain import LinearChain

_BATCH_TOKENS = 4096  # approximately, since a batch has whole sentences


@dataclass(frozen=True)
class Tagger:
    """Tagging does not modify it, so threads may share one."""

    name: str  # its `ime train` command
    labels: LabelSet
    table: WeightTable
    word_encoder: WordEncoder | None = None  # None if it converts pinyin
    network: SennaNetwork | None = None

    def build_chain(self, sequences: SequenceBatch) -> LinearChain:
        """Return the linear chain that scores label paths through `sequences`."""
        network = self.network
        output = network.score_labels(sequences, self.labels, NUMPY_BACKEND) if network else None
        rows = self.table.find_rows(sequences)
        return self.table.build_chain(sequences, self.labels, rows, self.name == "memm", output)

    def predict_labels(self, sequences: SequenceBatch) -> list[list[str]]:
        """Return the label names on the most probable path of each sentence."""
        predictions: list[list[str]] = []
        for batch in _split_into_batches(sequences):
            label_indices: Int32Array = np.zeros_like(batch.groups)
            self.build_chain(batch).find_best_labels(label_indices)
            is_token = batch.groups != BOUNDARY
            names = iter(self.labels.get_names(batch.groups[is_token], label_indices[is_token]))
            lengths = (np.diff(batch.boundaries) - 1).tolist()
            predictions += [list(islice(names, length)) for length in lengths]
        return predictions

    def tag(self, sentences: Sequence[Sentence]) -> list[list[str]]:
        """Return the tags of each sentence. Raises `TypeError` for a pinyin tagger."""
        if not self.word_encoder:
            raise TypeError("tag() needs a word tagger, and this tagger converts pinyin")
        if not sentences:
            return []
        return self.predict_labels(self.word_encoder.encode_sentences(sentences))


def _split_into_batches(sequences: SequenceBatch) -> Iterator[SequenceBatch]:
    batch_starts = np.flatnonzero(np.diff(sequences.boundaries[:-1] // _BATCH_TOKENS)) + 1
    return map(sequences.select_sentences, np.split(np.arange(len(sequences)), batch_starts))
