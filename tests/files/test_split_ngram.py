import random

import pytest
from support.ngram_samples import make_corpus

from ime import ImeError
from ime.files.ngram import get_residuals_path, open_ngram, write_split_ngram
from ime.recipe.trigram import prune_to_size, train_component

HANZI = [chr(code) for code in range(0x5E00, 0x5F00)]


def make_lines(seed):
    rng = random.Random(seed)
    return [rng.choices(HANZI, k=12) for _ in range(1500)]


def make_table(seed):
    return prune_to_size(train_component(make_corpus(make_lines(seed))), [], 30_000, 6, 16_000)


def test_split_model_scores_as_the_whole_one(tmp_path):
    table, lines = make_table(0), make_lines(0)[:20]
    write_split_ngram(tmp_path / "a.bin", table)
    opened = open_ngram(tmp_path / "a.bin")
    expected = [table.score_with_residuals(line) for line in lines]
    assert expected != [table.scores(line) for line in lines]
    assert [opened.score_with_residuals(line) for line in lines] == expected


def test_missing_residuals_are_named(tmp_path):
    write_split_ngram(tmp_path / "a.bin", make_table(0))
    get_residuals_path(tmp_path / "a.bin").unlink()
    with pytest.raises(ImeError, match=r"cannot read .*a\.residuals\.bin"):
        open_ngram(tmp_path / "a.bin")


def test_residuals_of_another_model_are_refused(tmp_path):
    write_split_ngram(tmp_path / "a.bin", make_table(0))
    write_split_ngram(tmp_path / "b.bin", make_table(1))
    get_residuals_path(tmp_path / "b.bin").replace(get_residuals_path(tmp_path / "a.bin"))
    with pytest.raises(ImeError, match="belongs to another model"):
        open_ngram(tmp_path / "a.bin")
