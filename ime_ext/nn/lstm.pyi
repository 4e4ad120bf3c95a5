from ime_ext.core.file_section import FileBackedSection
from ime_ext.nn.quantized_model import QuantizedModel

class QuantizedLstm(QuantizedModel):
    def read_ngrams_from(self, section: FileBackedSection) -> None: ...
