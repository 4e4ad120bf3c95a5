"""Builds a tagger's training set from CoNLL-style sentences or from raw text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ime.models.corpus import Corpus
from ime.models.embeddings.vectors import WordVectors
from ime.models.taggers import pinyin
from ime.models.taggers.conll import ConllColumns, Sentence
from ime.models.taggers.representations import build_cluster_features, build_embedding_features
from ime.models.taggers.sequences import Float32Array, LabelSet, SequenceBatch
from ime.models.taggers.word_encoder import WordEncoder, build_tag_labels


@dataclass
class TaggerDataset:
    sequences: SequenceBatch
    labels: LabelSet
    word_encoder: WordEncoder | None = None  # None if the tokens are syllables
    # Pretrained lookup tables of a SENNA network, by template. Training does not change them.
    frozen_embeddings: dict[str, Float32Array] = field(default_factory=dict)

    @property
    def templates(self) -> list[str]:
        """The attribute templates of a MEMM or CRF."""
        return self.word_encoder.build_templates() if self.word_encoder else pinyin.TEMPLATES

    @property
    def network_templates(self) -> list[str]:
        """One template per lookup table of a SENNA network."""
        encoder = self.word_encoder
        return encoder.build_network_templates() if encoder else pinyin.NETWORK_TEMPLATES


def build_pinyin_dataset(corpus: Corpus, lexicon_path: Path) -> TaggerDataset:
    """Return the runs of hanzi in `corpus`, as syllables labelled with their hanzi."""
    clauses = pinyin.annotate_corpus(corpus, lexicon_path)
    return TaggerDataset(*pinyin.label_clauses(clauses, lexicon_path))


def build_word_dataset(
    sentences: Sequence[Sentence],
    columns: ConllColumns,
    representations: Iterable[WordVectors] = (),
    is_for_network: bool = False,
) -> TaggerDataset:
    """Return tagged `sentences` as a dataset, with `representations` as extra features.

    They are clustered, except that `is_for_network` keeps dense vectors as frozen embeddings.
    """
    labels = build_tag_labels(sentences)
    lengths = [len(word) for sentence in sentences for word in sentence.words]
    encoder = WordEncoder(columns, is_character_level=lengths.count(1) > 0.99 * len(lengths))
    frozen_embeddings = {}
    for index, vectors in enumerate(representations):
        if is_for_network and not vectors.bit_strings:
            class_table, embeddings = build_embedding_features(vectors)
            encoder.representations.append(class_table)
            frozen_embeddings[f"{encoder.get_class_fields(index)[0]}@0"] = embeddings
        else:
            encoder.representations.append(build_cluster_features(vectors))
    sequences = encoder.encode_sentences(sentences, labels)
    return TaggerDataset(sequences, labels, encoder, frozen_embeddings)
