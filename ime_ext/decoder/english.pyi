from collections.abc import Buffer, Mapping

LETTER_COUNT: int
LETTER_ORDER: int
SCORE_UNITS_PER_NAT: int

class EnglishModel:
    def __init__(self, sections: Mapping[str, Buffer]) -> None: ...

def compile_pair_table(scores: dict[tuple[str, str], float]) -> bytes: ...
