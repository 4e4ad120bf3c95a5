"""Labels for the LSTM's word-end prediction, which matters because input ends at a word's end."""

from functools import cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ime.files.bundled import get_bundled_path
from ime.training.segmentation import load_lexicon_segmenter
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import NgramTable


def label_word_ends(text: str) -> NDArray[np.float32]:
    """Segment normalised `text`. Return 1 for each character that ends a word, and otherwise 0."""
    is_boundary = np.zeros(1 + len(text), np.float32)
    is_boundary[list(accumulate(map(len, segment_text(_load_segmenter(), text))))] = 1
    return is_boundary[1:]


@cache
def _load_segmenter() -> NgramTable:
    return load_lexicon_segmenter(get_bundled_path("words.bin"))
