"""Word segmentation by unigram probabilities. Imports no numpy, so `ime segment` starts quickly."""

import re
from array import array
from collections.abc import Mapping
from pathlib import Path

from ime.pinyin.lexicon import open_lexicon
from ime_ext.core.vocabulary import index_words
from ime_ext.ngram.segmenter import segment_text
from ime_ext.ngram.table import BEGIN, END, ENTRY_PADDING, UNKNOWN, NgramTable
from ime_ext.training.word_frequencies import extract_unigram_log_probs

_HANZI = "〇\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_ALPHANUMERIC_RUN = rf"(?:[^\W{_HANZI}]|[\u0300-\u036f])+"
# A variation selector, a skin tone, or a zero-width joiner with the character that it joins.
_EMOJI_MODIFIER = "[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d\\S"
# Group 1 is a run of hanzi. Group 2 is one other token: a Latin word, number or address, or a
# character (group 3) with its repetitions and modifiers.
_SPAN = re.compile(
    rf"([{_HANZI}]+)"
    rf"|({_ALPHANUMERIC_RUN}(?:[-.:/'@]+{_ALPHANUMERIC_RUN})*|(\S)(?:\3|{_EMOJI_MODIFIER})*)"
)


def build_unigram_segmenter(log_probs: Mapping[str, float]) -> NgramTable:
    """Build an order-1 table from {word: ln P(word)}, for `segment_text`.

    It segments several times as fast as a trigram. An empty mapping segments into characters.
    """
    scores = {**log_probs, BEGIN: 0, END: 0, UNKNOWN: min(log_probs.values(), default=0)}
    order, word_bits, code_bits = 1, len(scores).bit_length(), 32
    return NgramTable(
        {
            "shape": array("I", [order, word_bits, code_bits, len(scores)]).tobytes(),
            **index_words(scores),
            "unigrams": array("f", [*scores.values()]).tobytes(),
            "entries": bytes(ENTRY_PADDING),
            "contexts": bytes(16),  # the empty context and the terminating record
            "codebook": b"",
            "ranks": b"",
        }
    )


def load_lexicon_segmenter(path: str | Path, target_text: str | None = None) -> NgramTable:
    """Build a unigram segmenter from the lexicon file at `path`.

    If `target_text` is given, the segmenter is valid for that text alone, and is built much faster.
    """
    return build_unigram_segmenter(extract_unigram_log_probs(open_lexicon(path), target_text))


def segment_raw_text(segmenter: NgramTable, text: str) -> list[str]:
    """Segment `text` without normalising it. Only whitespace is dropped.

    A Latin word, a number or a run of one punctuation character is a single token.
    """
    words: list[str] = []
    for hanzi, other_token, _ in _SPAN.findall(text):
        words += segment_text(segmenter, hanzi) if hanzi else [other_token]
    return words
