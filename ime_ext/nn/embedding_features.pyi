from collections.abc import Iterable, Mapping, Sequence

from ime_ext.core.file_section import FileBackedSection
from ime_ext.nn.predictor import NextWordPredictor

FEATURES: tuple[str, ...]
TOPIC_DECAY: float
TOPIC_NORM_OFFSET: float
PREDICTOR_WINDOW_SIZE: int

class QuantizedVectors:
    dimension: int
    predictor: NextWordPredictor | None
    def __init__(self, sections: Mapping[str, memoryview]) -> None: ...
    def read_rows_from(self, section: FileBackedSection) -> None: ...
    def __len__(self) -> int: ...
    def get_vector(self, word: str) -> list[float] | None: ...

class EmbeddingFeatureExtractor:
    def __init__(self, vectors: QuantizedVectors, context_words: Iterable[str] = ()) -> None: ...
    def set_context(self, words: Iterable[str]) -> None: ...
    def compute_features(
        self,
        word_lists: Iterable[Sequence[str]],
        unseen_bigram_masks: Sequence[int] | None = None,
    ) -> dict[str, list[float]]: ...
