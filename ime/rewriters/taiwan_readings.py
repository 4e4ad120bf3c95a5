"""The readings that words have in Taiwan and not on the mainland: 液體 yiti, 垃圾 lese."""

from functools import lru_cache
from math import log

from ime.decoder import Models
from ime.pinyin.lexicon import LexiconEntry, build_lexicon
from ime.pinyin.syllables import get_symbol_ids
from ime.rewriters.tables import open_table
from ime_ext.decoder.lexicon import Lexicon

# ln P(reading | word). A character's other reading competes with many common characters.
_WORD_LOG_PROB = log(0.5)
_CHARACTER_LOG_PROB = log(0.05)
# ln P(word) outside the n-gram vocabulary. The model's `<unk>` is the sum over all such words.
_UNKNOWN_LOG_PROB = -19.0


@lru_cache(maxsize=1)
def build_taiwan_lexicon(models: Models) -> Lexicon:
    """Return the entries that `models.lexicon` lacks, to be searched together with it."""
    entries = []
    for word, codes in open_table("taiwan-readings.tsv").read_all().items():
        log_prob = _WORD_LOG_PROB if len(word) > 1 else _CHARACTER_LOG_PROB
        is_known = word in models.ngram
        unigram_log_prob = models.ngram.scores([word])[0] if is_known else _UNKNOWN_LOG_PROB
        for reading in (tuple(code.split("'")) for code in codes.split()):
            if all(text != word for text, *_ in models.lexicon.lookup(get_symbol_ids(reading))):
                entries.append(LexiconEntry(word, reading, log_prob, unigram_log_prob))
    return build_lexicon(entries)
