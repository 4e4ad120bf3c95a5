"""Builds BERT's input from competing hypotheses. Training and typing both use it."""

from collections.abc import Sequence
from typing import NamedTuple

# Control characters, except the line break, do not occur in normalised text.
START_TOKEN = "\x01"  # BERT's [CLS]
SEPARATOR_TOKEN = "\n"  # BERT's [SEP]
MASK_TOKEN = "\x03"  # BERT's [MASK]
TYPED_TOKEN = "\x04"  # added to each position of a hypothesis, to distinguish it from context
SPECIAL_TOKENS = START_TOKEN + MASK_TOKEN + TYPED_TOKEN

BERT_CONTEXT_LENGTH = 16  # maximum number of tokens before the differing span
_MIN_CONTEXT_LENGTH = 5
_TARGET_TOKEN_COUNT = 18  # to stay within it, the context shrinks as far as _MIN_CONTEXT_LENGTH
_MAX_TRAILING_LENGTH = 6  # tokens after the differing span
_MASK_WEIGHT = 0.6  # of MASK_TOKEN, at a position where the hypotheses differ

# {character: weight}. The token's embedding is the weighted sum of the characters' embeddings.
type BlendedToken = dict[str, float]


class BertInput(NamedTuple):
    """One input sequence. The span runs from the first differing position to the last."""

    tokens: list[BlendedToken]
    span_texts: list[str]  # each hypothesis's characters in the span
    span_start: int  # the index in `tokens` of the span's first position


def build_bert_input(context: str, texts: Sequence[str], clause_end_weight: float) -> BertInput:
    """Build one sequence that represents all `texts`, which must have equal lengths.

    A position where the texts differ blends their characters with the mask token. The blend does
    not depend on first-pass scores, which BERT would learn to copy. After the texts comes a comma
    with weight `clause_end_weight` (0 to 1), blended with the mask token.
    """
    alternatives = [sorted(set(characters)) for characters in zip(*texts, strict=True)]
    differing = [index for index, each in enumerate(alternatives) if len(each) > 1] or [0]
    start, end = differing[0], differing[-1] + 1
    clause_end = {"，": clause_end_weight, MASK_TOKEN: 1 - clause_end_weight}
    typed = [*map(_blend_characters, alternatives), clause_end]
    from_span = typed[start : end + _MAX_TRAILING_LENGTH]
    context_length = min(
        BERT_CONTEXT_LENGTH, max(_MIN_CONTEXT_LENGTH, _TARGET_TOKEN_COUNT - len(from_span))
    )
    context_tokens = [{character: 1.0} for character in context[-context_length:]]
    before_span = [*context_tokens, *typed[:start]][-context_length:]
    tokens = [{START_TOKEN: 1.0}, *before_span, *from_span, {SEPARATOR_TOKEN: 1.0}]
    return BertInput(tokens, [text[start:end] for text in texts], 1 + len(before_span))


def _blend_characters(characters: list[str]) -> BlendedToken:
    mask_weight = _MASK_WEIGHT if len(characters) > 1 else 0
    character_weights = dict.fromkeys(characters, (1 - mask_weight) / len(characters))
    return {**character_weights, MASK_TOKEN: mask_weight, TYPED_TOKEN: 1}
