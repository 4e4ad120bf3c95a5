"""Extracts chunks and named entities from tags such as `B-PER` and `I-PER`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

_START_PREFIXES, _END_PREFIXES = "BSU", "ELSU"
_ALL_PREFIXES = {*_START_PREFIXES, *_END_PREFIXES, "I", "M"}


class TaggedSpan(NamedTuple):
    start: int
    end: int  # exclusive
    label: str  # such as PER; empty if the tags have only a prefix


def is_span_scheme(tags: Iterable[str]) -> bool:
    """Return whether `tags` are of an IOB, BIOES, BILOU or BMES scheme, with at least one span."""
    span_tags = set(tags) - {"O"}
    return bool(span_tags) and all(
        tag[0] in _ALL_PREFIXES and tag[1:2] in ("", "-", "_") for tag in span_tags
    )


def extract_spans(tags: Sequence[str]) -> set[TaggedSpan]:
    """Return the spans of one sentence. As in conlleval, an `I-` outside a span starts one."""
    spans = set()
    start, label = None, ""
    for index, tag in enumerate([*tags, "O"]):
        continues_span = tag != "O" and tag[0] not in _START_PREFIXES and tag[2:] == label
        if start is not None and (not continues_span or tags[index - 1][0] in _END_PREFIXES):
            spans.add(TaggedSpan(start, index, label))
            start = None
        if start is None and tag != "O":
            start, label = index, tag[2:]
    return spans
