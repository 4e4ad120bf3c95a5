from collections.abc import Iterable, Mapping

MAX_PHRASE_LENGTH: int
COST_UNITS_PER_NAT: int

def hash_phrase(phrase: str) -> int: ...

class PhraseTable:
    def __init__(self, sections: Mapping[str, bytes | memoryview], section_prefix: str) -> None: ...
    def score_texts(self, context: str, texts: Iterable[str]) -> tuple[list[float], list[int]]: ...
