"""Tokenising, document boundaries and file weights of `EmbeddingCorpus`."""

import numpy as np
import pytest
from support.vector_samples import parse_corpus

from ime.models.embeddings.corpus import read_embedding_corpus


@pytest.fixture
def corpus():
    return parse_corpus("\n\na b <unk>\nb c\n \n\u3000\nb a\n\n", min_count=2)


@pytest.fixture
def weighted_corpus():
    files = [["甲 乙\n\n甲\n"] * 300, [], ["丙 丙 乙\n"] * 2000, ["丁 丁\n"] * 9]
    return read_embedding_corpus(files, None, 5, 100, [3, 1, 0.25, 0])


def test_vocabulary_has_frequent_words_in_descending_order(corpus):
    assert (corpus.words, corpus.counts.tolist()) == (["b", "a"], [3, 2])


def test_ids_mark_unknown_words_and_line_ends(corpus):
    assert corpus.ids.tolist() == [1, 0, 2, 3, 0, 2, 3, 0, 1, 3]


def test_blank_lines_separate_documents(corpus):
    assert corpus.document_bounds.tolist() == [0, 7, 10]


def test_split_documents_gives_equal_parts_within_the_limit(corpus):
    assert corpus.split_documents(3).tolist() == [0, 2, 4, 7, 10]


def test_counts_are_weighted_by_file(weighted_corpus):
    counts = dict(zip(weighted_corpus.words, weighted_corpus.counts, strict=True))
    assert counts == {"甲": 1800, "乙": 1400, "丙": 1000}


def test_epoch_reads_each_file_as_often_as_its_weight(weighted_corpus):
    spans = weighted_corpus.sample_epoch_spans(8, np.random.default_rng(0))
    counts = np.bincount(np.concatenate([weighted_corpus.ids[start:stop] for start, stop in spans]))
    assert counts[0] == 1800 and counts[1:3] == pytest.approx([1400, 1000], rel=0.15)
    assert counts[weighted_corpus.unknown_id] == 0
