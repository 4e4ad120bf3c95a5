"""Numbers and amounts of money in Chinese numerals."""

import pytest

from ime.rewriters.numerals import format_cardinal, list_number_forms


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (0, "零"),
        (15, "十五"),
        (110, "一百一十"),
        (1005, "一千零五"),
        (10100, "一万零一百"),
        (101000, "十万一千"),
        (100000001, "一亿零一"),
        (120000000, "一亿二千万"),
        (1000200000000, "一万零二亿"),
    ],
)
def test_format_cardinal_writes_units_and_zeros(number, expected):
    assert format_cardinal(number) == expected


@pytest.mark.parametrize(
    ("number", "amount"),
    [
        ("10", "壹拾元整"),
        ("0.05", "伍分"),
        ("0", "零元整"),
        ("1409.50", "壹仟肆佰零玖元伍角"),
        ("6007.14", "陆仟零柒元壹角肆分"),
        ("16409.02", "壹万陆仟肆佰零玖元零贰分"),
    ],
)
def test_number_forms_include_financial_amount(number, amount):
    assert amount in list_number_forms(number)


def test_number_forms_have_only_digit_string_when_over_16_digits():
    assert list_number_forms("10" * 9) == ["一〇" * 9]
