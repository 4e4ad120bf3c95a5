from collections.abc import Iterable
from typing import Final

from ime_ext.decoder.search import Decoder

class DecodedWord:
    text: Final[str]
    reading: Final[tuple[str, ...]]
    syllable_ends: Final[tuple[int, ...]]
    is_corrected: Final[tuple[bool, ...]]
    pronunciation_log_prob: Final[float]
    is_abbreviated: Final[bool]
    def __init__(
        self,
        text: str,
        reading: tuple[str, ...],
        syllable_ends: tuple[int, ...],
        is_corrected: tuple[bool, ...],
        pronunciation_log_prob: float,
        is_abbreviated: bool = False,
    ) -> None: ...

class Hypothesis:
    text: Final[str]
    consumed: Final[int]
    flags: Final[int]
    word_count: Final[int]
    single_character_words: Final[str]
    has_user_word: Final[bool]
    reading_conflict_count: Final[int]
    split_syllable_count: Final[int]
    name_count: Final[int]
    unigram_log_prob: Final[float]
    score: Final[float]
    ngram_score: Final[float]
    cache_score: Final[float]
    clause_end_weight: Final[float]
    unseen_bigram_mask: Final[int]
    @property
    def normalised_text(self) -> str: ...
    def get_word_texts(self) -> list[str]: ...
    def get_words(self, symbols: tuple[str, ...]) -> tuple[DecodedWord, ...]: ...

def format_pinyin(words: Iterable[DecodedWord]) -> str: ...
def extract_nbest(decoder: Decoder, max_count: int, margin: float) -> list[Hypothesis]: ...
