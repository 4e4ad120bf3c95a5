"""Alternative spellings of years and digit strings."""

import pytest

from ime.rewriters.numbers import list_digit_string_variants


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("三〇二室", ["三零二室", "302室"]),
        ("九九六", ["996"]),
        ("二零二四年十二月三十一号", ["二〇二四年十二月三十一号", "2024年12月31号"]),
        ("周一二三", []),
        ("一千零二十四", []),
        ("一万零三四", []),
    ],
)
def test_variants_are_listed_for_digit_strings_only(text, expected):
    assert list_digit_string_variants(text) == expected
