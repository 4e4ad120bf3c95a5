"""Evaluates arithmetic in decimal, so that 0.1+0.2 is 0.3."""

import ast
import re
from collections.abc import Callable
from decimal import Context, Decimal, DecimalException

_PRECISION = 50  # significant digits. Results are limited to 1e-99 .. 1e99, which bounds the time.
_SHOWN_DIGITS = 12  # significant digits of a result that is not exact
_EXACT_DIGITS = 30  # a result of up to this many digits is shown in full


def evaluate_expression(expression: str) -> str | None:
    """Return the value of numbers joined by `+ - * / % ^` and parentheses.

    Returns None if `expression` is incomplete, undefined or out of range.
    """
    numbers = [Decimal(number) for number in re.findall(r"\d+\.?\d*|\.\d+", expression)]
    # Python parses the structure, with each number replaced by its index in `numbers`.
    indices = iter(range(len(numbers)))
    source = re.sub(r"\d+\.?\d*|\.\d+", lambda _: f" {next(indices)} ", expression)
    context = Context(prec=_PRECISION, Emin=-99, Emax=99)
    try:
        tree = ast.parse(source.replace("^", "**").strip(), mode="eval")
        value = _evaluate_node(tree.body, numbers, context).normalize(context)
    except SyntaxError, DecimalException, ValueError:
        return None
    if not value.is_finite():
        return None
    if len(value.as_tuple().digits) > _EXACT_DIGITS:
        value = value.normalize(Context(prec=max(_SHOWN_DIGITS, value.adjusted() + 3)))
    return format(value or Decimal(0), "f" if abs(value.adjusted()) < _EXACT_DIGITS else ".11e")


def _evaluate_node(node: ast.expr, numbers: list[Decimal], context: Context) -> Decimal:
    operations: dict[type[ast.operator], Callable[[Decimal, Decimal], Decimal]] = {
        ast.Add: context.add,
        ast.Sub: context.subtract,
        ast.Mult: context.multiply,
        ast.Div: context.divide,
        ast.Mod: context.remainder,
        ast.Pow: context.power,
    }
    match node:
        case ast.Constant(int(index)):
            return numbers[index]
        case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
            value = _evaluate_node(operand, numbers, context)
            return context.minus(value) if isinstance(sign, ast.USub) else value
        case ast.BinOp(left, operator, right) if type(operator) in operations:
            operands = (_evaluate_node(each, numbers, context) for each in (left, right))
            return operations[type(operator)](*operands)
    raise ValueError(f"{type(node).__name__} is not arithmetic")
