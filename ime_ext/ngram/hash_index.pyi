from ime_ext.ngram.table import NgramTable

MAX_BYTES_PER_NGRAM: int

class NgramHashIndex:
    def __init__(self, model: NgramTable) -> None: ...
