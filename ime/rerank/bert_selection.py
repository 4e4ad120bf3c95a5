"""Selects the part of the n-best that BERT rescores. Training and typing both use it."""

import re
from collections.abc import Sequence

from ime_ext.decoder.nbest import Hypothesis

MAX_COMPETITORS = 8  # including the top hypothesis

_SCORE_MARGIN = 4.5  # nats below the top hypothesis
_MAX_SPAN_LENGTH = 12  # characters from the first differing position to the last
_CACHE_SCORE_MARGIN = 2.0  # nats by which the user's cache LM may favour the top hypothesis
_LATIN_RUN = re.compile(r"[A-Za-z]+")


def select_competitors(hypotheses: Sequence[Hypothesis], scores: Sequence[float]) -> dict[int, str]:
    """Select at most `MAX_COMPETITORS` hypotheses of equal length, starting with the top one.

    Returns {index in `hypotheses`: normalised text}, in descending order of `scores`.
    """
    order = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
    top = hypotheses[order[0]]
    top_text = top.normalised_text
    texts: dict[int, str] = {}
    differing: list[int] = []  # offsets at which a selected text differs from `top_text`
    for index in order:
        if scores[index] < scores[order[0]] - _SCORE_MARGIN or len(texts) == MAX_COMPETITORS:
            break
        text = hypotheses[index].normalised_text
        if len(text) == len(top_text) and _can_displace(hypotheses[index], top):
            offsets = differing + [i for i in range(len(text)) if text[i] != top_text[i]]
            if max(offsets, default=0) - min(offsets, default=0) < _MAX_SPAN_LENGTH:
                texts[index], differing = text, offsets
    return texts


def _can_displace(competitor: Hypothesis, top: Hypothesis) -> bool:
    """BERT has no user model and does not score English, so it must not overrule either."""
    return (
        competitor.has_user_word >= top.has_user_word
        and competitor.cache_score > top.cache_score - _CACHE_SCORE_MARGIN
        and _LATIN_RUN.findall(competitor.text) == _LATIN_RUN.findall(top.text)
    )
