from itertools import combinations

import numpy as np
from support.interpolated_samples import generate_documents, make_chunked_corpus

from ime.models.interpolated import chunked_corpus


def test_passages_are_documents_and_long_documents_split_between_lines():
    corpus = make_chunked_corpus(["a b\nc", "d", "\n".join(["e " * 398] * 7)])
    assert np.diff(corpus.boundaries).tolist() == [7, 3, 1200, 800, 800]


def test_passage_boundaries_do_not_depend_on_batch_size(monkeypatch):
    expected = make_chunked_corpus(generate_documents(9, 0)).boundaries.tolist()
    monkeypatch.setattr(chunked_corpus, "_BATCH_WORDS", 5)
    assert make_chunked_corpus(generate_documents(9, 0)).boundaries.tolist() == expected


def test_selected_passages_read_as_their_concatenation():
    corpus = make_chunked_corpus(generate_documents(9, 0))
    passages = np.split(corpus.read(0, corpus.size), corpus.boundaries[1:-1])
    indices = [3, 4, 8, 0, 1, 2]
    selection = corpus.select_passages(np.array(indices))
    expected = np.concatenate([passages[index] for index in indices])
    for start, stop in combinations([0, 1, 95, 96, 97, 192, 300, 576, 999], 2):
        assert selection.read(start, stop).tolist() == expected[start:stop].tolist()
