"""Formats numbers and amounts of money in Chinese numerals."""

import re
from typing import NamedTuple


class _NumeralSet(NamedTuple):
    digits: str  # 0 to 9
    units: str  # 1000, 100 and 10


_ORDINARY = _NumeralSet("零一二三四五六七八九", "千百十")
_FINANCIAL = _NumeralSet("零壹贰叁肆伍陆柒捌玖", "仟佰拾")
_MAX_CARDINAL_DIGITS = 16  # up to 9999万亿


def list_number_forms(number: str) -> list[str]:
    """Return the distinct ways to write `number`, ASCII digits with an optional sign and point.

    The order is: cardinal (十二点五), amount of money (壹拾贰元伍角), digit string (一二点五).
    A form that cannot express the number is left out.
    """
    if number.startswith("-"):
        return [f"负{form}" for form in list_number_forms(number[1:])]
    integer_part, _, fraction = number.partition(".")
    decimals = "点" + format_digit_string(fraction, zero="零") if fraction else ""
    forms = []
    if len(integer_part) <= _MAX_CARDINAL_DIGITS:
        forms.append(format_cardinal(int(integer_part)) + decimals)
        if len(fraction) <= 2:
            forms.append(_format_amount(int(integer_part), int(fraction.ljust(2, "0"))))
    forms.append(format_digit_string(integer_part) + decimals)
    return list(dict.fromkeys(forms))


def format_cardinal(number: int) -> str:
    """Return a non-negative `number` as it is read aloud: 1005 is 一千零五."""
    return re.sub("^一十", "十", _format_with_units(number, _ORDINARY))


def format_digit_string(digits: str, zero: str = "〇") -> str:
    """Return ASCII `digits` with one numeral for each: 2006 is 二〇〇六."""
    return digits.translate(str.maketrans("0123456789", zero + _ORDINARY.digits[1:]))


def _format_with_units(number: int, numerals: _NumeralSet) -> str:
    for magnitude, unit in zip((10**8, 10**4, 1000, 100, 10), "亿万" + numerals.units, strict=True):
        if number >= magnitude:
            quotient, remainder = divmod(number, magnitude)
            text = _format_with_units(quotient, numerals) + unit
            if not remainder:
                return text
            zero = numerals.digits[0] if remainder < magnitude // 10 else ""
            return text + zero + _format_with_units(remainder, numerals)
    return numerals.digits[number]


def _format_amount(yuan: int, cents: int) -> str:
    """Return the amount in the financial numerals that cheques and invoices require."""
    digits = _FINANCIAL.digits
    jiao, fen = divmod(cents, 10)
    text = _format_with_units(yuan, _FINANCIAL) + "元" if yuan or not cents else ""
    if not cents:
        return text + "整"
    if jiao:
        text += digits[jiao] + "角"
    elif yuan:
        text += digits[0]
    return text + (digits[fen] + "分" if fen else "")
