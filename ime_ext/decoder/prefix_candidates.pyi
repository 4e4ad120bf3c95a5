from collections.abc import Iterator

from ime_ext.decoder.nbest import Hypothesis
from ime_ext.decoder.search import Decoder

def iter_prefix_candidates(
    decoder: Decoder, max_count: int, inexact_margin: float, syllable_bonus: float
) -> Iterator[Hypothesis]: ...
def get_completions(decoder: Decoder, min_syllables: int) -> list[Hypothesis]: ...
