from collections.abc import Mapping

SUPPORTED_INSTRUCTION_SETS: tuple[str, ...]

class QuantizedModel:
    def __init__(self, sections: Mapping[str, memoryview], instruction_set: str) -> None: ...
