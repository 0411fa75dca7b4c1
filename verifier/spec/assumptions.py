"""A manifest's `assume` lines, such as "finite(value)" or "0 <= a < 256", applied to each element of the inputs."""

import ast
import math
from collections.abc import Callable, Mapping
from functools import cache
from itertools import pairwise

from verifier.base.errors import InputError, choose
from verifier.base.formats import Format
from verifier.spec import numbers
from verifier.terms import Term, all_of, any_of
from verifier.terms.formula import formula

Element = tuple[Term, Format]

_TESTS: dict[str, Callable[[Term, Format], Term]] = {
    "finite": numbers.is_finite,
    "nan": numbers.is_nan,
    "subnormal": numbers.is_subnormal,
    "zero": numbers.is_zero,
    "negative": numbers.is_negative,
}
_COMPARISONS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


class Assumption:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._tree = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise InputError(f"assume {text!r}: {error}") from None
        called = {node.func for node in ast.walk(self._tree) if isinstance(node, ast.Call)}
        names = {node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name) and node not in called}
        self.names = sorted(names - {"inf"})
        if not self.names:
            raise InputError(f"assume {text!r}: it names no input")
        self._judge = formula(self._condition)

    def over(self, *formats: Format) -> Callable[[list[Term]], Term]:
        """The condition on one element of each input that it names, which have these formats."""
        return lambda terms: self._judge(terms, formats)

    def _condition(self, terms: list[Term], formats: tuple[Format, ...]) -> Term:
        try:
            return _condition(self._tree, dict(zip(self.names, zip(terms, formats, strict=True), strict=True)))
        except InputError as error:
            raise InputError(f"assume {self.text!r}: {error}") from None


assumption_from = cache(Assumption)  # So that two kernels under one line get the very same terms.


def _condition(node: ast.expr, elements: Mapping[str, Element]) -> Term:
    match node:
        case ast.BoolOp(op=operator, values=values):
            return (all_of if isinstance(operator, ast.And) else any_of)(_condition(v, elements) for v in values)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return ~_condition(operand, elements)
        case ast.Call(func=ast.Name(id=test), args=[ast.Name(id=name)], keywords=[]) if name in elements:
            return choose("test", test, _TESTS)(*elements[name])
        case ast.Compare(left=left, ops=operators, comparators=rest) if all(type(o) in _COMPARISONS for o in operators):
            pairs = zip(operators, pairwise([left, *rest]), strict=True)
            return all_of(_compare(type(operator), sides, elements) for operator, sides in pairs)
    raise InputError(f"`{ast.unparse(node)}` is not a comparison, a test such as finite(x), or and/or/not of them")


def _compare(operator: type[ast.cmpop], sides: tuple[ast.expr, ast.expr], elements: Mapping[str, Element]) -> Term:
    relation = _COMPARISONS[operator]
    left, right = [elements.get(side.id) if isinstance(side, ast.Name) else None for side in sides]
    if left and right and left[1] == right[1]:
        return numbers.compare(relation, left[0], right[0], left[1])
    if left and not right:
        return numbers.compare_to_number(relation, left[0], _number(sides[1]), left[1])
    if right and not left:
        return numbers.compare_to_number(_MIRRORED.get(relation, relation), right[0], _number(sides[0]), right[1])
    raise InputError("a comparison needs an input on one side, and a number or an input of its format on the other")


def _number(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.Name(id="inf"):
            return math.inf
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return -_number(operand) if isinstance(sign, ast.USub) else _number(operand)
    raise InputError(f"`{ast.unparse(node)}` is not an input's name or a number")
