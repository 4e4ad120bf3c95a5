"""Alternative spellings of years and digit strings: 二〇〇六年, 二零零六年, 2006年."""

import re
from collections.abc import Iterable
from typing import override

from ime.decoder import Candidate
from ime.rewriters.base import Rewriter, RewriteRequest
from ime.rewriters.insertion import enumerate_insertions, insert_at_positions
from ime.rewriters.numerals import format_cardinal

_DIGIT = "[〇零一二三四五六七八九]"
# Three or more digits that are not part of a cardinal, optionally followed by 年, month and day.
_DIGIT_STRING = (
    f"(?<![十百千万亿]|{_DIGIT})(?P<digits>{_DIGIT}{{3,}})(?![十百千万亿]|{_DIGIT})"
    "(?:(?P<year_suffix>年)"
    "(?:(?P<month>十?[一二三四五六七八九]?月)(?P<day>[二三]?十?[一二三四五六七八九]?[日号])?)?)?"
)
_THREE_DIGITS = re.compile(_DIGIT + "{3}")  # much cheaper to compile and run than `_DIGIT_STRING`
_TO_ASCII_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789")


class DigitStringRewriter(Rewriter):
    """Inserts the other spellings of the best candidate directly after it."""

    @override
    def rewrite(
        self, candidates: Iterable[Candidate], request: RewriteRequest
    ) -> Iterable[Candidate]:
        text = request.best.text
        if not (_THREE_DIGITS.search(text) and (variants := list_digit_string_variants(text))):
            return candidates
        insertions = enumerate_insertions(variants, start=1)
        return insert_at_positions(
            candidates, insertions, len(request.keys), request.best, reuse_decoded=True
        )


def list_digit_string_variants(text: str) -> list[str]:
    """Return `text` with 〇 and 零 exchanged, and with ASCII digits, where these differ from it.

    The first digit string must be a year, contain a zero, or be the whole text. Any other, such as
    that of 周一二三, is usually an enumeration and gives no variants.
    """
    match = re.search(_DIGIT_STRING, text)
    if not match:
        return []
    digits = match["digits"]
    if not (match["year_suffix"] or digits == text or re.search("[〇零]", digits)):
        return []
    exchange_zeros = str.maketrans("〇零", "零〇")
    variants = (
        re.sub(_DIGIT_STRING, lambda each: each[0].translate(exchange_zeros), text),
        re.sub(_DIGIT_STRING, _convert_to_ascii_digits, text),
    )
    return [variant for variant in variants if variant != text]


def _convert_to_ascii_digits(match: re.Match[str]) -> str:
    digits, year_suffix, month, day = match.groups("")
    ascii_numbers = {format_cardinal(number): str(number) for number in range(1, 32)}
    date_parts = [ascii_numbers.get(part[:-1], part[:-1]) + part[-1:] for part in (month, day)]
    return digits.translate(_TO_ASCII_DIGITS) + year_suffix + "".join(date_parts)
