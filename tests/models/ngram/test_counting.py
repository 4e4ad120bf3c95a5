"""N-gram counting."""

import pytest
from support.ngram_samples import count_naively, generate_lines, make_corpus

from ime import ImeError
from ime.models.ngram.counting import count_ngrams


@pytest.mark.parametrize("vocabulary_size", [5, 60, 3000])
def test_counts_are_sorted_and_equal_naive_counts(vocabulary_size):
    lines = generate_lines(1, 1500, vocabulary_size)
    table = count_ngrams(make_corpus(lines), 5)
    for level in range(5):
        rows = table.trie.get_ngrams(level).tolist()
        counts = {
            tuple(table.trie.vocabulary[word] for word in row): count
            for row, count in zip(rows, table.counts[level].tolist(), strict=True)
            if count
        }
        assert rows == sorted(rows)
        assert counts == count_naively(lines, level + 1)


def test_count_ngrams_rejects_empty_corpus():
    with pytest.raises(ImeError, match="no text"):
        count_ngrams(make_corpus([[], []]), 3)
