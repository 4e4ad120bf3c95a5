from collections.abc import Mapping, Sequence

from ime_ext.decoder.nbest import Hypothesis

DECODER_FEATURES: tuple[str, ...]

class FeatureMatrix:
    def __init__(
        self, hypotheses: Sequence[Hypothesis], columns: Mapping[str, Sequence[float]]
    ) -> None: ...
    @property
    def names(self) -> tuple[str, ...]: ...
    def __getitem__(self, name: str) -> list[float]: ...
    def with_columns(
        self, columns: Mapping[str, Sequence[float]], rows: Sequence[int] | None = None
    ) -> FeatureMatrix: ...
    def compute_scores(self, weights: Mapping[str, float]) -> list[float]: ...
