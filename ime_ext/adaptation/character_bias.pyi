from ime_ext.adaptation.ngram_counts import NgramCountTable
from ime_ext.decoder.nbest import Hypothesis
from ime_ext.ngram.table import NgramTable

ANY_POSITION: int
SINGLE_CHARACTER_WORD: int
FIRST_POSITION: int
POSITION_CLASSES: tuple[int, ...]

class CharacterBiasModel:
    def __init__(
        self,
        model: NgramTable,
        counts: NgramCountTable,
        recency_weight: float,
        recency_scale: float,
        residual_weight: float,
        position_weight: float,
    ) -> None: ...
    def compute_relevance(self, context: str) -> float: ...
    def rescore_ranking(
        self, ranking: list[tuple[float, Hypothesis]], relevance: float
    ) -> list[tuple[float, Hypothesis]]: ...
