"""Adapts a back-off n-gram model to the `LanguageModel` interface."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ime.files.ngram import open_ngram
from ime.models.language_model import WindowModel
from ime.training.arrays import FloatArray, IdArray
from ime_ext.ngram.table import NgramTable
from ime_ext.ngram.windows import get_matched_lengths, score_table_windows


class NgramLanguageModel(WindowModel):
    """Scores with `table`, without its residuals, which are not normalised."""

    def __init__(self, table: NgramTable) -> None:
        self.table, self.probabilistic = table, table.probabilistic
        super().__init__(_LazyVocabulary(table), table.order)

    def get_word_id(self, word: str) -> int:
        return self.table.word_id(word)

    def score_windows(self, rows: IdArray) -> FloatArray:
        return score_table_windows(self.table, rows)

    def get_matched_lengths(self, rows: IdArray) -> IdArray:
        """Return, for each row of word ids, the length of its longest suffix in the table."""
        return get_matched_lengths(self.table, rows)


class _LazyVocabulary(Sequence[str]):
    """The words of a table by id, decoded on access."""

    def __init__(self, table: NgramTable) -> None:
        self._table = table

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, index: Any) -> Any:
        ids = range(len(self))[index]
        return self._table.word(ids) if isinstance(ids, int) else [self[i] for i in ids]


def open_table_model(path: Path) -> NgramLanguageModel:
    """Memory-map a binary model."""
    return NgramLanguageModel(open_ngram(path))


def open_arpa_model(path: Path) -> NgramLanguageModel:
    """Read an ARPA model and compile it in memory."""
    from ime.models.ngram.binary import compile_model
    from ime.models.ngram.files import load_model

    return NgramLanguageModel(compile_model(load_model(path)))
