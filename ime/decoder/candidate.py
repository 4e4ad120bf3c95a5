"""One entry of the candidate list."""

from dataclasses import dataclass, field

from ime.rerank.nbest_list import NBestList
from ime_ext.decoder.nbest import DecodedWord


@dataclass(frozen=True, slots=True)
class Candidate:
    """Text that the user can select.

    Attributes:
        text: what a selection inserts.
        consumed: the number of leading keys that it covers, including apostrophes.
        pinyin: its syllables, joined by apostrophes.
        words: its segmentation. Empty for text that was not decoded, such as a date or an emoji.
        comment: an annotation that is shown beside the text.
        nbest: the ranked hypotheses that it was listed with, which a commit learns from.
        start: the number of keys before those that it covers. It is 0 except in a session whose
            cursor is inside the keys.
    """

    text: str
    consumed: int
    pinyin: str
    words: tuple[DecodedWord, ...] = field(default=(), repr=False, compare=False)
    comment: str = ""
    nbest: NBestList | None = field(default=None, repr=False, compare=False)
    start: int = field(default=0, repr=False)
