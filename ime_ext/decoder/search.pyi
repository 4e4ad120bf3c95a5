from collections.abc import Iterable, Mapping, Sequence

from ime_ext.adaptation.cache_lm import CacheLm
from ime_ext.decoder.english import EnglishModel
from ime_ext.decoder.lexicon import Lexicon
from ime_ext.decoder.syllable_graph import SyllableTrie
from ime_ext.ngram.table import NgramTable

MAX_KEYS: int

class Decoder:
    def __init__(
        self,
        ngram: NgramTable,
        syllable_trie: SyllableTrie,
        limits: Mapping[str, float],
        english: EnglishModel | None = None,
        names: tuple[Lexicon, Lexicon] | None = None,
    ) -> None: ...
    def reset(
        self,
        history: Sequence[str],
        lexicons: Iterable[Lexicon],
        cache: CacheLm | None = None,
        latin_lexicon: Lexicon | None = None,
        cost_offsets: tuple[float, float, float] = (0, 0, 0),
    ) -> None: ...
    def set_keys(self, typed: str) -> None: ...
    @property
    def is_abbreviated(self) -> bool: ...
