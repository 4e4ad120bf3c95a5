"""Opens quantised word vectors for reranking, with their next-word predictor if there is one."""

from pathlib import Path

from ime.files.cpu import get_instruction_set
from ime.files.model_file import MappedSections, read_model
from ime_ext.nn.embedding_features import QuantizedVectors
from ime_ext.nn.predictor import NextWordPredictor

KIND, VERSION = "vectors", 1  # of the model file header


def open_vectors(path: str | Path) -> QuantizedVectors:
    """Memory-map a model file of word vectors, or raise `ImeError`."""
    return read_model(path, KIND, VERSION, _load_vectors)


def _load_vectors(sections: MappedSections) -> QuantizedVectors:
    vectors = QuantizedVectors(sections)
    vectors.read_rows_from(sections.evict_section("vectors"))
    if "first" in sections:  # the predictor's hidden layer
        vectors.predictor = NextWordPredictor(sections, get_instruction_set(), vectors.dimension)
        if "traits" in sections:  # its auxiliary embeddings
            vectors.predictor.read_rows_from(sections.evict_section("traits"))
    return vectors
