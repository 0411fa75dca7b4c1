"""Constant folding and the local rewrites that run as each node is built. The tests prove every rule with z3."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from verifier.terms import operators as op
from verifier.terms.operators import Operator, Shape, ones
from verifier.terms.term import FALSE, TRUE, Term, concat, const, ite, node

if TYPE_CHECKING:
    from verifier.terms.function import Function

results: dict[Any, Term] = {}


def apply(operator: Operator | Function, args: tuple[Term, ...], width: int, low: int = 0) -> Term:
    """The simplest term known for an operator on these operands."""
    key = (operator, args, width, low)
    result = results.get(key)
    if result is None:
        values: list[Any] = [arg.value for arg in args]
        if None not in values:
            return const(operator.integer(Shape(width, tuple([arg.width for arg in args]), low), *values), width)
        if operator is op.EXTRACT:
            result = _extract(args[0], low, width)
        elif operator in _COMMUTATIVE and values[0] is not None:
            result = apply(operator, args[::-1], width)
        elif rule := _RULES.get(operator):
            result = rule(operator, *args)
        results[key] = result = node(operator, args, width, low) if result is None else result
    return result


def _parts(term: Term) -> tuple[Term, ...]:
    return term.args if term.op is op.CONCAT else (term,)


def _extract(term: Term, low: int, width: int) -> Term | None:
    high = low + width - 1
    if width == term.width:
        return term
    if term.op is op.EXTRACT:
        return term.args[0].bits(high + term.low, low + term.low)
    if term.op is op.CONCAT:
        pieces, end = [], term.width
        for part in term.args:
            start = end - part.width
            if start <= low and high < end:
                return part if width == part.width else part.bits(high - start, low - start)
            if start <= high and low < end:
                pieces.append(part.bits(min(high, end - 1) - start, max(low, start) - start))
            end = start
        return concat(*pieces)
    if term.op is op.ITE and term.args[1].value is not None and term.args[2].value is not None:
        return ite(term.args[0], term.args[1].bits(high, low), term.args[2].bits(high, low))
    return None


def _concat(_: Operator, *args: Term) -> Term:
    """Flattens, and joins neighbouring constants and neighbouring slices of one term."""
    parts: list[Term] = []
    for part in [part for arg in args for part in _parts(arg)]:
        last = parts[-1] if parts else None
        if last is not None and last.value is not None and part.value is not None:
            parts[-1] = concat(last, part)
        elif (
            last is not None
            and last.op is part.op is op.EXTRACT
            and last.args[0] is part.args[0]
            and last.low == part.low + part.width
        ):
            parts[-1] = part.args[0].bits(last.low + last.width - 1, part.low)
        else:
            parts.append(part)
    return parts[0] if len(parts) == 1 else node(op.CONCAT, tuple(parts), sum([part.width for part in parts]))


def _constant_end(a: Term, b: Term) -> int:
    """Where to cut two terms so that the pieces at one end are both constant; 0 if there is no such place."""
    if a.op is not op.CONCAT and b.op is not op.CONCAT:
        return 0
    a_parts, b_parts = _parts(a), _parts(b)
    if a_parts[-1].value is not None and b_parts[-1].value is not None:
        return min(a_parts[-1].width, b_parts[-1].width)
    if a_parts[0].value is not None and b_parts[0].value is not None:
        return a.width - min(a_parts[0].width, b_parts[0].width)
    return 0


def _split(a: Term, b: Term, cut: int) -> tuple[Term, Term, Term, Term]:
    if len(a.args) == len(b.args) == 2 and a.op is b.op is op.CONCAT and a.args[1].width == b.args[1].width == cut:
        return a.args[0], b.args[0], a.args[1], b.args[1]
    top = a.width - 1
    return a.bits(top, cut), b.bits(top, cut), a.bits(cut - 1, 0), b.bits(cut - 1, 0)


def _opposite(a: Term, b: Term) -> bool:
    return (a.op is op.NOT and a.args[0] is b) or (b.op is op.NOT and b.args[0] is a)


def _not(_: Operator, a: Term) -> Term | None:
    if a.op is op.CONCAT:
        return concat(*[~part for part in a.args])
    return a.args[0] if a.op is op.NOT else None


def _bitwise(operator: Operator, a: Term, b: Term) -> Term | None:
    everything = ones(a.width)
    if b.value == 0:
        return b if operator is op.AND else a
    if b.value == everything:
        return ~a if operator is op.XOR else a if operator is op.AND else b
    if a is b:
        return a.like(0) if operator is op.XOR else a
    if _opposite(a, b):
        return a.like(0 if operator is op.AND else everything)
    for pair, other in ((a, b), (b, a)):
        if operator is pair.op is op.XOR and other in pair.args:
            return pair.args[pair.args[0] is other]
    if a.op is operator and b.value is not None and a.args[1].value is not None:
        return apply(operator, (a.args[0], apply(operator, (a.args[1], b), a.width)), a.width)
    if a.width == 1:
        return None
    # Fields that are masked and merged stay visible as fields.
    cut = _constant_end(a, b)
    if not cut and a.op is op.CONCAT and (b.value is not None or b.op is op.CONCAT):
        cut = _field_boundary(a, b)
    if not cut:
        return None
    a_high, b_high, a_low, b_low = _split(a, b, cut)
    return concat(apply(operator, (a_high, b_high), a_high.width), apply(operator, (a_low, b_low), cut))


def _field_boundary(a: Term, b: Term) -> int:
    """The width of a constant at the low end of either term, or of a's lowest field under a constant."""
    if b.value is not None:
        return a.args[-1].width
    return next((term.args[-1].width for term in (a, b) if term.args[-1].value is not None), 0)


def _arithmetic(operator: Operator, a: Term, b: Term) -> Term | None:
    if a.width == 1:
        return a & b if operator is op.MUL else a ^ b
    if operator is op.MUL:
        return b if b.value == 0 else a if b.value == 1 else None
    if operator is op.SUB:
        return a.like(0) if a is b else None if b.value is None else a + -b.value
    if b.value is not None and a.op is op.ADD and a.args[1].value is not None:
        return a.args[0] + (a.args[1] + b)
    return a if b.value == 0 else None


def _shift(operator: Operator, a: Term, amount: Term) -> Term | None:
    if amount.value == 0 or a.value == 0:
        return a
    if a.width == 1:
        return a if operator is op.ASHR else a & ~amount
    if amount.value is None:
        return None
    if operator is op.ASHR:
        return a.bits(a.width - 1, min(amount.value, a.width - 1)).sext(a.width)
    if amount.value >= a.width:
        return a.like(0)
    if operator is op.SHL:
        return concat(a.bits(a.width - 1 - amount.value, 0), const(0, amount.value))
    return a.bits(a.width - 1, amount.value).zext(a.width)


def _equal(_: Operator, a: Term, b: Term) -> Term | None:
    if a is b:
        return TRUE
    if a.width == 1:
        return a ^ ~b
    if b.value == 0 and a.op in (op.XOR, op.SUB):
        return a.args[0].eq(a.args[1])
    if b.value is not None and a.op is op.ITE and a.args[1].value is not None and a.args[2].value is not None:
        return ite(a.args[0], a.args[1].eq(b), a.args[2].eq(b))
    if cut := _constant_end(a, b):
        a_high, b_high, a_low, b_low = _split(a, b, cut)
        return a_high.eq(b_high) & a_low.eq(b_low)
    return None


def _less(operator: Operator, a: Term, b: Term) -> Term | None:
    if a is b:
        return FALSE
    if a.width == 1:
        return ~a & b if operator is op.ULT else a & ~b
    if b.value == 0:
        return FALSE if operator is op.ULT else a.sign
    if cut := _constant_end(a, b):
        a_high, b_high, a_low, b_low = _split(a, b, cut)
        low_less = a_low.ult(b_low)
        if low_less is TRUE:
            return ~apply(operator, (b_high, a_high), 1)
        high_less = apply(operator, (a_high, b_high), 1)
        return high_less if low_less is FALSE else high_less | (a_high.eq(b_high) & low_less)
    return None


def _ite(_: Operator, condition: Term, a: Term, b: Term) -> Term | None:
    if condition.value is not None:
        return a if condition.value else b
    if a is b:
        return a
    if condition.op is op.NOT:
        return ite(condition.args[0], b, a)
    if a.op is op.ITE and a.args[0] is condition:
        return ite(condition, a.args[1], b)
    if b.op is op.ITE and b.args[0] is condition:
        return ite(condition, a, b.args[2])
    if a.width == 1:
        if a.value is not None:
            return condition | b if a.value else ~condition & b
        if b.value is not None:
            return ~condition | a if b.value else condition & a
        return condition & a if b is condition else condition | b if a is condition else None
    # A 16-bit value that travels through 32-bit registers is still chosen as 16 bits.
    if cut := _constant_end(a, b):
        a_high, b_high, a_low, b_low = _split(a, b, cut)
        if a_high is b_high:
            return apply(op.CONCAT, (a_high, apply(op.ITE, (condition, a_low, b_low), cut)), a.width)
        if a_low is b_low:
            return apply(op.CONCAT, (apply(op.ITE, (condition, a_high, b_high), a.width - cut), a_low), a.width)
    return None


_COMMUTATIVE = {op.AND, op.OR, op.XOR, op.ADD, op.MUL, op.EQ}
_RULES: dict[Operator | Function, Callable[..., Term | None]] = {
    op.CONCAT: _concat,
    op.NOT: _not,
    op.EQ: _equal,
    op.ITE: _ite,
    op.CLZ: lambda _, a: ~a if a.width == 1 else None,
    **dict.fromkeys((op.AND, op.OR, op.XOR), _bitwise),
    **dict.fromkeys((op.ADD, op.SUB, op.MUL), _arithmetic),
    **dict.fromkeys((op.SHL, op.LSHR, op.ASHR), _shift),
    **dict.fromkeys((op.ULT, op.SLT), _less),
}
