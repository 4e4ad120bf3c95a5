"""Small labelled datasets with known patterns, for the tests of the taggers."""

import random

import numpy as np

from ime.models.taggers.sequences import LabelSet, SequenceBatch, insert_boundaries


def write_conll(path, sentences):
    """Write sentences, each a list of rows of fields, and return `path`."""
    blocks = ("".join("\t".join(row) + "\n" for row in rows) for rows in sentences)
    path.write_text("\n".join(blocks), "utf-8")
    return path


def generate_entity_sentences(count, seed):
    """Return lists of (word, tag). A name is PER after `mr`, LOC after `in`, and otherwise O."""
    rng = random.Random(seed)

    def generate_phrase():
        name, location = rng.choices(["ash", "bay", "elm", "oak"], k=2)
        return rng.choice(
            [
                [("mr", "B-PER"), (name, "I-PER"), ("said", "O")],
                [("in", "B-LOC"), (location, "I-LOC"), ("today", "O")],
                [("the", "O"), (name, "O")],
            ]
        )

    return [
        [row for _ in range(rng.randint(1, 3)) for row in generate_phrase()] for _ in range(count)
    ]


def generate_random_sequences(group_sizes, sentence_lengths, seed):
    """Return a randomly labelled batch and its labels. Tokens have a field `kind` of 1 to 3."""
    rng = np.random.default_rng(seed)
    names = [[f"{group}.{i}" for i in range(size)] for group, size in enumerate(group_sizes)]
    labels = LabelSet([[""], *names], np.ones(1 + sum(group_sizes), np.int64))
    groups = rng.integers(1, len(labels.names), sum(sentence_lengths), np.int32)
    label_indices = rng.integers(labels.group_sizes[groups]).astype(np.int32)
    kinds = rng.integers(1, 4, len(groups), np.uint64)
    kinds, groups, label_indices = (
        insert_boundaries(values, sentence_lengths) for values in (kinds, groups, label_indices)
    )
    return SequenceBatch({"kind": kinds}, groups, label_indices), labels
