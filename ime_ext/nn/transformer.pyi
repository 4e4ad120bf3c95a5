from collections.abc import Mapping, Sequence

from ime_ext.nn.quantized_model import QuantizedModel

class QuantizedBert(QuantizedModel):
    max_tokens: int

class BertRunner:
    def __init__(self, bert: QuantizedBert) -> None: ...
    def encode(
        self, tokens: Sequence[Mapping[str, float]], span_start: int, span_length: int
    ) -> None: ...
    def score_character(self, character: str, span_offset: int) -> float: ...
