"""Rewriters turn the decoder's candidates into the list that the user sees.

To add one, subclass `Rewriter` in a new module and add a row to `REWRITERS`.
"""

from ime.rewriters.base import Rewriter, RewriteRequest
from ime.rewriters.completion import (
    CompletionRewriter,
    EnglishAsTypedRewriter,
    NumberedWordRewriter,
)
from ime.rewriters.dates import DateRewriter
from ime.rewriters.duplicates import DuplicateRewriter
from ime.rewriters.emoji import EmojiRewriter
from ime.rewriters.fuzzy_hints import FuzzyHintRewriter
from ime.rewriters.latin import LatinSeparatorRewriter, LatinSpacingRewriter
from ime.rewriters.lookup import LookupRewriter
from ime.rewriters.numbers import DigitStringRewriter
from ime.rewriters.phrases import PhraseRewriter, PinRewriter
from ime.rewriters.readings import RareReadingRewriter
from ime.rewriters.script import AlternativeFormRewriter, ScriptRewriter
from ime.rewriters.sentence_prefixes import SentencePrefixRewriter

__all__ = ["REWRITERS", "RewriteRequest", "Rewriter"]

# Applied in this order. If two rewriters insert at the same position, the earlier one comes first.
REWRITERS: tuple[type[Rewriter], ...] = (
    SentencePrefixRewriter,
    RareReadingRewriter,
    FuzzyHintRewriter,
    EmojiRewriter,
    PhraseRewriter,
    PinRewriter,
    NumberedWordRewriter,
    EnglishAsTypedRewriter,
    CompletionRewriter,
    DigitStringRewriter,
    DateRewriter,
    ScriptRewriter,
    AlternativeFormRewriter,
    LookupRewriter,
    LatinSpacingRewriter,
    DuplicateRewriter,
    LatinSeparatorRewriter,
)
