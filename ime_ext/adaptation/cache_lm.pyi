from collections.abc import Iterable, Sequence

from ime_ext.adaptation.ngram_counts import NgramCountTable

class CacheLm:
    def __init__(
        self,
        user_counts: NgramCountTable | None,
        weights: Sequence[float],
        smoothing_counts: Sequence[float],
        cache_scale: float,
    ) -> None: ...
    def set_context(self, words: Sequence[str], weights: Sequence[float]) -> None: ...
    def score_words(self, words: Iterable[str], model_scores: Iterable[float]) -> list[float]: ...
    def get_unigram_log_prob(self, word: str) -> float: ...
    def compute_e_step(
        self, words: Iterable[str], model_scores: Iterable[float]
    ) -> tuple[list[float], list[float]]: ...
