"""The calculator's arithmetic."""

import random
from fractions import Fraction

import pytest

from ime.rewriters.arithmetic import evaluate_expression


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0.1+0.2", "0.3"),
        ("1/3", "0.333333333333"),
        ("1/3*3", "1"),
        ("10*10", "100"),
        ("007+1", "8"),
        ("2^64", "18446744073709551616"),
        ("2**-1", "0.5"),
        ("(-2)^2", "4"),
        ("7%4", "3"),
        ("0*-1", "0"),
        ("10^40/3", "3.33333333333e+39"),
    ],
)
def test_evaluate_expression_returns_decimal_value(expression, expected):
    assert evaluate_expression(expression) == expected


@pytest.mark.parametrize(
    "expression", ["1+", "(", "()", "1/0", "0^-1", "9^9^9", "(1)(2)", "1.2.3+1", "(-1)^.5", "(...)"]
)
def test_evaluate_expression_returns_none_when_undefined(expression):
    assert evaluate_expression(expression) is None


def test_evaluate_expression_agrees_with_fractions():
    generator = random.Random(0)
    for _ in range(200):
        a, b, c = (generator.randint(1, 9999) for _ in range(3))
        actual = Fraction(evaluate_expression(f"{a}-{b}/({c}+.5)"))
        assert actual == pytest.approx(a - b / Fraction(2 * c + 1, 2), rel=1e-11)


@pytest.mark.filterwarnings("error")
def test_evaluate_expression_never_raises_for_calculator_keys():
    generator = random.Random(0)
    for _ in range(3000):
        expression = "".join(generator.choices("0199..+-*/%^()", k=generator.randint(1, 9)))
        value = evaluate_expression(expression)
        assert value is None or abs(float(value)) < 1e100
