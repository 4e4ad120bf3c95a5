from collections.abc import Sequence

from ime_ext.decoder.lexicon import Lexicon

def find_words_by_prefix(
    lexicon: Lexicon, symbols: Sequence[int], max_count: int
) -> list[tuple[str, tuple[int, ...], float]]: ...
