"""Converts keys to an ordered list of candidates: beam search, then ranking, then list order."""

from ime.decoder.candidate import Candidate
from ime.decoder.converter import Converter
from ime.decoder.models import Models
from ime.rerank.nbest_list import NBestList
from ime_ext.decoder.nbest import DecodedWord, format_pinyin
from ime_ext.decoder.search import MAX_KEYS

__all__ = [
    "MAX_KEYS",
    "Candidate",
    "Converter",
    "DecodedWord",
    "Models",
    "NBestList",
    "format_pinyin",
]
