"""The character LSTM as a `LanguageModel`, for `ime eval` and `ime score`. It needs no PyTorch."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from ime.files.model_file import read_model
from ime.files.rnnlm import KIND, VERSION, open_rnnlm
from ime.models.language_model import LanguageModel, WordIdSequence
from ime.rerank.lstm import LINE_START
from ime.training.arrays import FloatArray
from ime_ext.ngram.table import BEGIN, END, UNKNOWN
from ime_ext.nn.lstm import QuantizedLstm
from ime_ext.nn.lstm_state_cache import LstmStateCache

_TOKENS_BY_CHARACTER = {"\n": END, "\ufffd": UNKNOWN}
_CHARACTERS_BY_TOKEN = {END: "\n", UNKNOWN: "\ufffd", BEGIN: "\ufffd"}
_CHUNK_LENGTH = 32  # characters; the kernel scores every prefix of a chunk in one call


class LstmLanguageModel(LanguageModel[str]):
    """Its tokens are characters, and its state is the text of the context."""

    caveat = "approximate: its probabilities only nearly sum to one"

    def __init__(self, lstm: QuantizedLstm, characters: str) -> None:
        tokens = (_TOKENS_BY_CHARACTER.get(character, character) for character in characters)
        vocabulary = [*dict.fromkeys([*tokens, BEGIN, END, UNKNOWN])]
        super().__init__(vocabulary)
        self._lstm = lstm
        self._characters = [_CHARACTERS_BY_TOKEN.get(token, token) for token in vocabulary]

    def read(self, context: WordIdSequence) -> str:
        return LINE_START + self._decode(context)

    def scores(self, state: str, continuations: Sequence[WordIdSequence]) -> FloatArray:
        cache = LstmStateCache(self._lstm, "")
        scores: list[float] = []
        for text in map(self._decode, continuations):
            for start in range(0, len(text), _CHUNK_LENGTH):
                cache.set_context(state + text[:start])
                prefixes = accumulate(text[start : start + _CHUNK_LENGTH])
                totals = cache.score_texts(prefixes, False)[0]
                scores += [total - previous for previous, total in pairwise([0.0, *totals])]
        return np.array(scores)

    def _decode(self, ids: WordIdSequence) -> str:
        return "".join([self._characters[token_id] for token_id in ids])


def open_lstm_model(path: Path) -> LstmLanguageModel:
    characters = read_model(
        path, KIND, VERSION, lambda sections: str(sections["characters"], "utf-32-le")
    )
    return LstmLanguageModel(open_rnnlm(path), characters)
