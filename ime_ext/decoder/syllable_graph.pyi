from collections.abc import Iterable, Mapping

ABBREVIATED: int
CORRECTED: int
LETTER: int
ERHUA: int
COMPOUND_INITIAL: int

class SyllableTrie:
    def __init__(
        self,
        rules: Iterable[tuple[str, int, float, int]],
        first_letter_symbol: int,
        adjacent_keys: Iterable[tuple[str, str, float]],
        costs: Mapping[str, float],
    ) -> None: ...
    def is_exact_spelling(self, letters: str) -> bool: ...
