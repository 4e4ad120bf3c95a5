"""Encodes words as token fields: their spelling, other CoNLL columns and word representations."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ime.errors import ImeError
from ime.models.taggers.conll import ConllColumns, Sentence
from ime.models.taggers.sequences import (
    Int64Array,
    KeyArray,
    LabelSet,
    SequenceBatch,
    find_keys,
    hash_texts,
    insert_boundaries,
)
from ime.models.taggers.weight_table import BIAS_TEMPLATE

MAX_TAGS = 500
UNKNOWN_CLASS = 1  # for a word that a representation lacks; 0 is the boundary, and the rest follow
_MAX_PREDICATE_DISTANCE = 10  # words; longer distances are clipped
_DIGITS = re.compile(r"\d+")

# By field name, the part of the normalised word that is hashed.
_SPELLING_FIELDS: dict[str, Callable[[str], str]] = {
    "word": lambda word: word,
    "prefix1": lambda word: word[:1],
    "prefix2": lambda word: word[:2],
    "suffix1": lambda word: word[-1:],
    "suffix2": lambda word: word[-2:],
    "suffix3": lambda word: word[-3:],
}


def normalise_word(word: str) -> str:
    """Apply NFKC and lower case, and replace each run of digits with `0`."""
    return _DIGITS.sub("0", unicodedata.normalize("NFKC", word).lower())


def _get_word_shape(word: str) -> str:
    """Return the first four runs of Unicode categories, and the length up to 5.

    Numerals that are letters, such as 三, get the category `N`. Model files store hashes of this.
    """
    categories = ("N" if c.isnumeric() and c.isalpha() else unicodedata.category(c) for c in word)
    return f"{[category for category, _ in groupby(categories)][:4]}{min(len(word), 5)}"


@dataclass
class WordClassTable:
    """One word representation, discretised into one or more class ids per word."""

    keys: KeyArray  # the sorted hashes of the normalised words
    classes: NDArray[np.uint32]  # shape (keys, class ids per word)


@dataclass
class WordEncoder:
    """Defines the fields of a word tagger's tokens, and the templates that use them."""

    columns: ConllColumns
    representations: list[WordClassTable] = field(default_factory=list)
    is_character_level: bool = False  # whether the training tokens were single characters

    def encode_sentences(
        self, sentences: Sequence[Sentence], labels: LabelSet | None = None
    ) -> SequenceBatch:
        """With `labels`, which must have every tag, the batch has the correct labels too."""
        words, word_ids = _assign_ids(word for sentence in sentences for word in sentence.words)
        fields = {name: values[word_ids] for name, values in self._encode_words(words).items()}
        for index, name in enumerate(self._feature_fields):
            values = (value for sentence in sentences for value in sentence.features[index])
            fields[name] = hash_texts(values)
        lengths = [len(sentence.words) for sentence in sentences]
        if self.columns.predicate:
            starts = np.cumsum([0, *lengths[:-1]])
            predicates = np.repeat(
                starts + [sentence.predicate_index for sentence in sentences], lengths
            )
            limit = _MAX_PREDICATE_DISTANCE
            distances = (np.arange(len(word_ids)) - predicates).clip(-limit, limit)
            fields["distance"] = (distances + limit + 1).astype(np.uint64)
            fields["predicate"] = fields["word"][predicates]
        label_indices = np.zeros(len(word_ids), np.int32)
        if labels:
            tag_indices = {tag: index for index, tag in enumerate(labels.names[1])}
            label_indices[:] = [tag_indices[tag] for sentence in sentences for tag in sentence.tags]
        return SequenceBatch(
            {name: insert_boundaries(values, lengths) for name, values in fields.items()},
            insert_boundaries(np.ones(len(word_ids), np.int32), lengths),
            insert_boundaries(label_indices, lengths),
        )

    def get_class_fields(self, representation_index: int) -> list[str]:
        """Return the names of the fields of one of the `representations`."""
        column_count = self.representations[representation_index].classes.shape[1]
        return [f"class{representation_index}.{column}" for column in range(column_count)]

    def build_templates(self) -> list[str]:
        """Return the attribute templates of a MEMM or CRF."""
        own_fields = [name for name in (*_SPELLING_FIELDS, "shape") if name != "word"]
        templates = [BIAS_TEMPLATE, *(f"{name}@0" for name in own_fields)]
        templates += ["shape@-1", "shape@1", "suffix1@-1", "prefix1@1"]
        for name in ("word", *self._feature_fields):
            templates += [f"{name}@{offset}" for offset in range(-2, 3)]
            templates += [f"{name}@-1 {name}@0", f"{name}@0 {name}@1"]
        templates += [f"{name}@{offset}" for name in self._class_fields for offset in (-1, 0, 1)]
        if self.columns.predicate:
            templates += ["distance@0", "distance@0 word@0", "distance@0 predicate@0"]
        return templates

    def build_network_templates(self) -> list[str]:
        """Return one template per lookup table of a SENNA network, with the word table first."""
        names = ["word", "shape", "prefix1", "suffix1", "suffix2"]
        names += [*self._feature_fields, *self._class_fields]
        names += ["distance"] if self.columns.predicate else []
        return [f"{name}@0" for name in names]

    def _encode_words(self, words: Sequence[str]) -> dict[str, KeyArray]:
        """Return the fields that depend only on the word, with one value per item of `words`."""
        normalised = [normalise_word(word) for word in words]
        fields = {
            name: hash_texts(map(part, normalised)) for name, part in _SPELLING_FIELDS.items()
        }
        fields["shape"] = hash_texts(map(_get_word_shape, words))
        for index, table in enumerate(self.representations):
            rows = find_keys(table.keys, fields["word"])
            for name, classes in zip(self.get_class_fields(index), table.classes.T, strict=True):
                fields[name] = np.where(rows < 0, UNKNOWN_CLASS, classes[rows]).astype(np.uint64)
        return fields

    @property
    def _class_fields(self) -> list[str]:
        indices = range(len(self.representations))
        return [name for index in indices for name in self.get_class_fields(index)]

    @property
    def _feature_fields(self) -> list[str]:
        return [f"column{number}" for number in self.columns.features]


def build_tag_labels(sentences: Sequence[Sentence]) -> LabelSet:
    """Return the tags of `sentences` as group 1, in descending order of frequency."""
    tag_counts = Counter(tag for sentence in sentences for tag in sentence.tags)
    if not 1 < len(tag_counts) <= MAX_TAGS:
        raise ImeError(
            f"a tagger needs 2 to {MAX_TAGS} distinct tags, got {len(tag_counts):,}:"
            " check --tag-column"
        )
    tags, counts = zip(*tag_counts.most_common(), strict=True)
    return LabelSet([[""], list(tags)], np.array([len(sentences) + 1, *counts]))


def _assign_ids(texts: Iterable[str]) -> tuple[list[str], Int64Array]:
    """Return the distinct texts in order of first occurrence, and each text's index among them."""
    ids: dict[str, int] = {}
    text_ids = np.array([ids.setdefault(text, len(ids)) for text in texts], np.int64)
    return list(ids), text_ids
