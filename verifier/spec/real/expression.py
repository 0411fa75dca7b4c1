"""Reads an expression such as "a * sigmoid(a)" into steps of a few operations."""

import ast
import math
from collections.abc import Mapping
from functools import cache, reduce
from itertools import pairwise
from typing import NamedTuple

from verifier.base.errors import InputError, require_known
from verifier.spec.real.primitives import PRIMITIVES

OPERANDS = ("a", "b")
_LONGEST_TEXT, _MOST_STEPS = 1000, 400
_LARGEST_PRODUCT = 4  # A whole power up to this is multiplied out, which is faster and more often exact.

# The operations that each way of evaluating has, beside the primitives, and how many operands each takes.
# A truth is 1 or 0. As in IEEE 754 of 2019, `min` and `max` pass a NaN on, and put -0 below +0.
_BASIC = {
    **dict.fromkeys(("_negate", "abs", "floor", "_rint", "isnan", "signbit"), 1),
    **dict.fromkeys(("_add", "_multiply", "_divide", "_less", "_equal", "min", "max", "pow", "fmod", "atan2"), 2),
    "where": 3,
}
# Written so that float64 loses little to cancellation or overflow, and so that special values come out as in C.
_DEFINITIONS = {
    "ceil(x)": "-floor(-x)",
    "trunc(x)": "copysign(floor(abs(x)), x)",
    "round(x)": "_rint(x)",  # Halves go to even.
    "round(x, n)": "_rint(x * 10**n) / 10**n",
    "frac(x)": "x - trunc(x)",
    "copysign(x, y)": "where(signbit(y), -abs(x), abs(x))",
    "sign(x)": "where(x > 0, 1, where(x < 0, -1, x))",
    "heaviside(x, y)": "where(x == 0, y, max(sign(x), 0))",
    "isinf(x)": "abs(x) == inf",
    "isfinite(x)": "abs(x) < inf",
    "clip(x, low, high)": "min(max(x, low), high)",
    "fmin(x, y)": "where(isnan(x), y, where(isnan(y), x, min(x, y)))",
    "fmax(x, y)": "where(isnan(x), y, where(isnan(y), x, max(x, y)))",
    "remainder(x, y)": "_with_sign_of_divisor(fmod(x, y), y)",  # As in Python and PyTorch.
    "_with_sign_of_divisor(r, y)": "where(r == 0, copysign(0, y), where((r < 0) == (y < 0), r, r + y))",
    "hypot(x, y)": "where(isinf(x) or isinf(y), inf, sqrt(x * x + y * y))",
    "rsqrt(x)": "1 / sqrt(x)",
    "tan(x)": "sin(x) / cos(x)",
    "cosh(x)": "_cosh(abs(x))",
    "i0(x)": "_i0(abs(x))",
    "i1(x)": "copysign(_i1(abs(x)), x)",
    "relu(x)": "max(x, 0)",
    "sigmoid(x)": "1 / (1 + exp(-x))",
    "softplus(x)": "max(x, 0) + log1p(exp(-abs(x)))",
    "silu(x)": "x * sigmoid(x)",
    "gelu(x)": "x / 2 * erfc(-x / sqrt(2))",
    "_angle(x)": "pi * (x - round(x))",
    "lgamma(x)": "where(x >= 0, _lgamma(x), where(x == -inf, inf, log(pi / abs(sin(_angle(x)))) - _lgamma(1 - x)))",
    "digamma(x)": "where(x > 0, _digamma(x), where(x == 0, -1 / x, _reflected_digamma(x)))",
    "_reflected_digamma(x)": "where(x == floor(x), nan, _digamma(1 - x) - pi * cos(_angle(x)) / sin(_angle(x)))",
    "trigamma(x)": "where(x >= 0, _trigamma(x), (pi / sin(_angle(x)))**2 - _trigamma(1 - x))",
}
_ALIASES = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"minimum": "min", "maximum": "max", "power": "pow", "rint": "round", "fabs": "abs", "clamp": "clip"},
    **{"expit": "sigmoid", "gammaln": "lgamma"},
}
_POLYGAMMAS = ("digamma", "trigamma")
_BINARY = {ast.Add: "_add", ast.Mult: "_multiply", ast.Div: "_divide", ast.Pow: "pow", ast.Mod: "remainder"}


class Step(NamedTuple):
    operation: str  # Or "number", "pi", or the name of an operand.
    operands: tuple[int, ...] = ()  # Earlier steps.
    number: str = ""  # As `float.hex` writes it, which tells the zeros apart.


class Expression(NamedTuple):
    steps: tuple[Step, ...]
    result: int

    @property
    def names(self) -> set[str]:
        return {step.operation for step in self.steps} & set(OPERANDS)


@cache
def parse(text: str) -> Expression:
    reader = _Reader()
    try:
        if len(text) > _LONGEST_TEXT:
            raise InputError(f"it is longer than {_LONGEST_TEXT:,} characters")
        result = reader.read(ast.parse(" ".join(text.split()), mode="eval").body, None)
    except (InputError, SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        raise InputError(f"the expression {text[:_LONGEST_TEXT]!r}: {error}") from None
    return Expression(tuple(reader.steps), result)


@cache
def _definitions() -> dict[tuple[str, int], tuple[list[str], ast.expr]]:
    """By name and number of operands: the parameters and the body."""
    found = {}
    for head, body in _DEFINITIONS.items():
        name, *parameters = head.replace("(", ", ").removesuffix(")").split(", ")
        found[name, len(parameters)] = parameters, ast.parse(body, mode="eval").body
    return found


def function_names() -> set[str]:
    names = {*_BASIC, *PRIMITIVES, *_ALIASES, *[name for name, _ in _definitions()], "polygamma"}
    return {name for name in names if not name.startswith("_")}


class _Reader:
    def __init__(self) -> None:
        self.steps: dict[Step, int] = {}

    def _step(self, operation: str, *operands: int, number: str = "") -> int:
        if len(self.steps) > _MOST_STEPS:
            raise InputError(f"it has more than {_MOST_STEPS} steps")
        return self.steps.setdefault(Step(operation, operands, number), len(self.steps))

    def _number(self, value: float) -> int:
        return self._step("number", number=float(value).hex())

    def _value_of(self, position: int) -> float:
        """NaN unless the step is a plain number."""
        return float.fromhex(list(self.steps)[position].number or "nan")

    def read(self, node: ast.expr, parameters: Mapping[str, int] | None) -> int:
        """`parameters` are those of a definition, or None in the user's own text."""

        def read(part: ast.expr) -> int:
            return self.read(part, parameters)

        match node:
            case ast.Constant(value=int(value) | float(value)):
                return self._number(value)
            case ast.Name(id=name):
                return parameters[name] if parameters and name in parameters else self._named(name)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return read(operand)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self._step("_negate", read(operand))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self._not(read(operand))
            case ast.BinOp(left=left, op=ast.Sub(), right=right):
                return self._step("_add", read(left), self._step("_negate", read(right)))
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _BINARY:
                return self._call(_BINARY[type(operator)], [read(left), read(right)])
            case ast.BoolOp(op=operator, values=values):
                truths = [self._not(self._not(read(value))) for value in values]
                return self._joined("min" if isinstance(operator, ast.And) else "max", truths)
            case ast.Compare(left=left, ops=operators, comparators=rest):
                pairs = zip(operators, pairwise(map(read, [left, *rest])), strict=True)
                return self._joined("min", [self._comparison(operator, *sides) for operator, sides in pairs])
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                return self._step("where", read(test), read(then), read(otherwise))
            case ast.Call(func=ast.Name(id=name), args=operands, keywords=[]):
                if parameters is None:
                    require_known("function", [name], function_names())
                return self._call(_ALIASES.get(name, name), [read(operand) for operand in operands])
        raise InputError(f"`{ast.unparse(node)}` is no number, name, arithmetic, comparison or plain call")

    def _named(self, name: str) -> int:
        require_known("name", [name], [*OPERANDS, "pi", "e", "inf", "nan"])
        if name == "e":
            return self._step("exp", self._number(1))
        return self._number(float(name)) if name in ("inf", "nan") else self._step(name)

    def _joined(self, operation: str, operands: list[int]) -> int:
        return reduce(lambda x, y: self._step(operation, x, y), operands)

    def _not(self, truth: int) -> int:
        return self._step("_equal", truth, self._number(0))

    def _comparison(self, operator: ast.cmpop, x: int, y: int) -> int:
        if isinstance(operator, ast.Gt | ast.GtE):
            x, y = y, x
        match operator:
            case ast.Lt() | ast.Gt():
                return self._step("_less", x, y)
            case ast.LtE() | ast.GtE():
                return self._step("max", self._step("_less", x, y), self._step("_equal", x, y))
            case ast.Eq():
                return self._step("_equal", x, y)
            case ast.NotEq():
                return self._not(self._step("_equal", x, y))
        raise InputError("numbers are compared with <, <=, >, >=, == and !=")

    def _call(self, name: str, operands: list[int]) -> int:
        if name == "polygamma" and len(operands) == 2:
            if (order := self._value_of(operands[0])) not in range(len(_POLYGAMMAS)):
                raise InputError("the order of polygamma must be 0 or 1")
            return self._call(_POLYGAMMAS[math.floor(order)], operands[1:])
        if (
            name == "pow"
            and len(operands) == 2
            and (power := self._value_of(operands[1])) in range(1, _LARGEST_PRODUCT + 1)
        ):
            return self._joined("_multiply", operands[:1] * math.floor(power))
        if definition := _definitions().get((name, len(operands))):
            parameters, body = definition
            return self.read(body, dict(zip(parameters, operands, strict=True)))
        if len(operands) != (1 if name in PRIMITIVES else _BASIC.get(name)):
            raise InputError(f"{name} does not take {len(operands)} arguments")
        return self._step(name, *operands)
