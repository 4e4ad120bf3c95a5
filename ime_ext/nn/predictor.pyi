from collections.abc import Mapping

from ime_ext.core.file_section import FileBackedSection
from ime_ext.nn.quantized_model import QuantizedModel

class NextWordPredictor(QuantizedModel):
    def __init__(
        self, sections: Mapping[str, memoryview], instruction_set: str, vector_dimension: int
    ) -> None: ...
    def read_rows_from(self, section: FileBackedSection) -> None: ...
